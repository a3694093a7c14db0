"""The build backend for pip: setuptools, plus the generated ROS interfaces where they can be built.

An extra cannot change what pip builds, so the interfaces travel in the main wheel. Where the ROS
wheels or a compiler are missing, the wheel is pure Python. colcon does not use this module.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from setuptools import build_meta

import wheel_interfaces

Settings = dict[str, str | list[str] | None] | None

SWITCH = "DYNAMICS_NODE_BUILD_INTERFACES"

build_sdist = build_meta.build_sdist
get_requires_for_build_sdist = build_meta.get_requires_for_build_sdist
prepare_metadata_for_build_editable = build_meta.prepare_metadata_for_build_editable
prepare_metadata_for_build_wheel = build_meta.prepare_metadata_for_build_wheel


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:  # noqa: ARG001
    """Ask for the ROS generators only if they will be used."""
    return [] if reason_to_omit_interfaces() else wheel_interfaces.requirements()


get_requires_for_build_editable = get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    """Build a wheel and return its file name."""
    return _build(
        lambda into: build_meta.build_wheel(into, config_settings, metadata_directory),
        Path(wheel_directory),
    )


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    """Build an editable wheel and return its file name. Its interfaces are a fixed copy."""
    return _build(
        lambda into: build_meta.build_editable(into, config_settings, metadata_directory),
        Path(wheel_directory),
    )


def reason_to_omit_interfaces() -> str | None:
    """Say why this build has no interfaces, or return None if it has them."""
    choice = os.environ.get(SWITCH) or "auto"
    if choice not in {"auto", "0", "1"}:
        raise SystemExit(f"{SWITCH} must be 0, 1 or auto, not {choice!r}")
    if choice == "0":
        return f"{SWITCH} is 0"
    obstacle = wheel_interfaces.obstacle()
    if obstacle and choice == "1":
        raise SystemExit(f"{SWITCH} is 1, but the interfaces cannot be built: {obstacle}")
    return obstacle


def _build(build_pure_wheel: Callable[[str], str], destination: Path) -> str:
    reason = reason_to_omit_interfaces()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        # In the checkout's build/, deleted modules would linger and reach later wheels.
        settings = scratch / "setup.cfg"
        settings.write_text(f"[build]\nbuild_base = {scratch / 'build'}\n")
        os.environ["DIST_EXTRA_CONFIG"] = str(settings)
        try:
            wheel = scratch / build_pure_wheel(temporary)
        finally:
            del os.environ["DIST_EXTRA_CONFIG"]

        if reason:
            warnings.warn(
                f"dynamics_node is built without its ROS interfaces: {reason}. The library and "
                "the offline commands work; the nodes do not. See docs/installation.md.",
                stacklevel=1,
            )
        else:
            wheel = _with_interfaces(wheel, scratch)
        destination.mkdir(parents=True, exist_ok=True)
        shutil.copy(wheel, destination)
        return wheel.name


def _with_interfaces(pure_wheel: Path, scratch: Path) -> Path:
    """Repack a pure wheel as a platform wheel that also holds the interfaces."""
    _wheel_tool("unpack", pure_wheel, scratch / "unpacked")
    (root,) = (scratch / "unpacked").iterdir()
    try:
        wheel_interfaces.generate(scratch / "interfaces", root, root / f"{root.name}.data" / "data")
    except subprocess.CalledProcessError:
        raise SystemExit(
            "Generating the ROS interfaces failed; the cause is above. To install only the "
            f"library and the offline commands, set {SWITCH}=0."
        ) from None

    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    platform = sysconfig.get_platform().replace("-", "_")
    (root / f"{root.name}.dist-info" / "WHEEL").write_text(
        "Wheel-Version: 1.0\nGenerator: dynamics_node\nRoot-Is-Purelib: false\n"
        f"Tag: {python}-{python}-{platform}\n"
    )
    _wheel_tool("pack", root, scratch / "packed")
    (wheel,) = (scratch / "packed").iterdir()
    return wheel


def _wheel_tool(verb: str, source: Path, destination: Path) -> None:
    destination.mkdir()
    subprocess.run([sys.executable, "-m", "wheel", verb, source, "-d", destination], check=True)
