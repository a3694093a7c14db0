"""Generate the package in interfaces/ against the ROS wheels, with no ROS installation."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

PACKAGE = "dynamics_node_interfaces"
HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent / "interfaces"


def requirements() -> list[str]:
    """List what `generate` needs installed."""
    lines = (HERE / "requirements" / "interfaces.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def obstacle() -> str | None:
    """Say what keeps this machine from generating the interfaces, or return None."""
    if not _ros_wheels_exist():
        return "the ROS wheels need CPython 3.10 to 3.13 on x86_64 Linux with glibc 2.28 or newer"
    for variable, language, names in (
        ("CC", "C", ("cc", "gcc", "clang")),
        ("CXX", "C++", ("c++", "g++", "clang++")),
    ):
        candidates = os.environ.get(variable, "").split()[:1] or names
        if not any(shutil.which(name) for name in candidates):
            return f"there is no {language} compiler (Debian, Ubuntu: apt install g++)"
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        return "Python's headers are missing (Debian, Ubuntu: apt install python3-dev)"
    return None


def generate(build: Path, site_packages: Path, data: Path) -> None:
    """Build the interfaces in `build`, and copy what Python needs into the two roots of a wheel."""
    _compile(build)
    share = data / "share" / PACKAGE
    for origin, patterns, destination in (
        (build / "rosidl_generator_py" / PACKAGE, ("**/*.py", "*.so"), site_packages / PACKAGE),
        # The ROS wheels put <prefix>/lib on the library path, so type support must land there.
        (build, ("*.so",), data / "lib"),
        (build / "ament_cmake_index", ("**/packages/*", "**/rosidl_interfaces/*"), data),
        (build / "rosidl_adapter" / PACKAGE, ("*/*.idl",), share),
        (SOURCE, ("package.xml", "msg/*.msg", "srv/*.srv"), share),
    ):
        for file in (file for pattern in patterns for file in origin.glob(pattern)):
            target = destination / file.relative_to(origin)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)


def _compile(build: Path) -> None:
    ros = _ros_prefix()
    # Replacing both paths keeps a sourced ROS installation out of the build.
    environment = os.environ | {"AMENT_PREFIX_PATH": str(ros), "CMAKE_PREFIX_PATH": str(ros)}
    configure = [
        f"-S{SOURCE}",
        f"-B{build}",
        "-GNinja",
        "-DBUILD_TESTING=OFF",
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_PROJECT_INCLUDE={HERE / 'ros_wheels.cmake'}",
        "-DCMAKE_SKIP_RPATH=ON",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DWITH_CPP=OFF",
    ]
    for arguments in (configure, ["--build", str(build)]):
        subprocess.run(["cmake", *arguments], env=environment, check=True)


def _ros_wheels_exist() -> bool:
    libc, version = platform.libc_ver()
    return (
        sysconfig.get_platform() == "linux-x86_64"
        and sys.implementation.name == "cpython"
        and not sysconfig.get_config_var("Py_GIL_DISABLED")
        and sys.version_info < (3, 14)
        and libc == "glibc"
        and tuple(int(part) for part in version.split(".")[:2]) >= (2, 28)
    )


def _ros_prefix() -> Path:
    """Find where the ROS wheels are; in pip's isolated build that is not `sys.prefix`."""
    try:
        files = metadata.files("ros-ament-cmake") or []
    except metadata.PackageNotFoundError:
        files = []
    for file in files:
        if file.match("share/ament_cmake/package.xml"):
            return Path(file.locate()).resolve().parents[2]
    raise SystemExit(
        "The ROS generators are not installed. Build with isolation, or first run: "
        f"pip install -r {HERE / 'requirements' / 'interfaces.txt'}"
    )


if __name__ == "__main__":
    sys.exit(obstacle())
