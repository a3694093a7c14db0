"""The libraries that this package needs, and how to install them on the running Python.

setup.py reads ``LIBRARIES`` from this file, so it imports only the standard library.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from importlib.util import find_spec

# By module: the name for pip, the oldest release that works, and the name for apt.
LIBRARIES = {
    "bs4": ("beautifulsoup4", "4.12", "python3-bs4"),
    "lxml": ("lxml", "5.2", "python3-lxml"),
    "matplotlib": ("matplotlib", "3.6", "python3-matplotlib"),
    "numpy": ("numpy", "1.26", "python3-numpy"),
    "pinocchio": ("pin", "3.4", "ros-{}-pinocchio"),
    "proxsuite": ("proxsuite", "0.6", "ros-{}-proxsuite"),
    "rosbags": ("rosbags", "0.10.11", ""),
    "scipy": ("scipy", "1.11", "python3-scipy"),
    "xacro": ("xacro", "2", "ros-{}-xacro"),
    "yaml": ("PyYAML", "6", "python3-yaml"),
}
_CHANGE_NUMPY = {"numpy", "pin"}  # the wheels of pin need NumPy 2
CREATE_VENV = (
    "sudo apt install g++ python3-dev python3-venv && python3 -m venv ~/dynamics && "
    "source ~/dynamics/bin/activate && pip install '.[standalone]'"
)


def is_system_python() -> bool:
    """Tell whether apt manages this Python, so that pip needs leave to install (PEP 668)."""
    return sys.prefix == "/usr"


def pip_command(verb: str, *arguments: str) -> str:
    """Return the shell command that runs pip on the running Python."""
    leave = "PIP_BREAK_SYSTEM_PACKAGES=1 " if is_system_python() else ""  # old pips lack the flag
    return leave + shlex.join([sys.executable, "-m", "pip", verb, *arguments])


def unmet(modules: Iterable[str]) -> str:
    """Import modules; return one line on those that are missing or old, with the cure, or ""."""
    lacking = {}
    for module in modules:
        top = module.partition(".")[0]
        name, floor, _ = LIBRARIES.get(top, (top, "", ""))
        # An old release can crash on import beside a new NumPy, so its metadata is asked first.
        found = floor if top in sys.modules else _installed_version(name) or floor
        try:
            if _release(found) >= _release(floor):
                library = __import__(module)  # returns the top-level package
                found = getattr(library, "__version__", floor)
                if top == "pinocchio" and not hasattr(library, "Model"):
                    removal = pip_command("uninstall", top)
                    return f"Pinocchio, but PyPI's pinocchio is another project. Run: {removal}"
        except ImportError as error:
            lacking[top] = f"{top} ({' '.join(str(error).split())})"
        if _release(found) < _release(floor):
            lacking[top] = f"{top} {floor} or newer (found {found})"
    return f"{', '.join(lacking.values())}. {_cure(lacking)}" if lacking else ""


def _installed_version(name: str) -> str:
    from importlib.metadata import distributions  # slow to import

    return next((found.version for found in distributions(name=name)), "")


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _cure(modules: Iterable[str]) -> str:
    """Say how to get modules without replacing the NumPy that ROS was compiled against."""
    system, distro = is_system_python(), os.environ.get("ROS_DISTRO")
    apt, pip = [], {}
    for module in modules:
        name, floor, debian = LIBRARIES.get(module, (module, "", ""))
        from_system = system and debian.startswith("python3-")
        if (from_system and not find_spec(module)) or (distro and debian.startswith("ros-")):
            apt.append(debian.format(distro))
        elif from_system or ((system or distro) and name in _CHANGE_NUMPY):
            return (
                "Use the Python of ROS 2 Jazzy or newer, and source it. Or, with no ROS sourced, "
                f"run in the checkout: {CREATE_VENV}"
            )
        else:
            pip[name] = f"{name}>={floor}" if floor else name
    if pip and "numpy" in sys.modules and _CHANGE_NUMPY.isdisjoint(pip):
        pip["numpy"] = f"numpy=={sys.modules['numpy'].__version__}"
    options = ["--user"] if system else []
    if "pin" in pip:  # it accepts old releases of libraries that it cannot load
        options += ["--upgrade", "--upgrade-strategy=eager"]
    if pip and system and not find_spec("pip"):
        apt.append("python3-pip")
    commands = [f"sudo apt update && sudo apt install {' '.join(apt)}"] if apt else []
    commands += [pip_command("install", *options, *pip.values())] if pip else []
    return f"Run: {' && '.join(commands)}"
