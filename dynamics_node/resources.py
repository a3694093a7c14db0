"""Locate the files that ship beside the code, without ROS."""

from pathlib import Path


def config_directory() -> Path:
    """Return the directory of the example robots and their parameter files.

    That is ``config/`` of the checkout when the code runs from one, as in an editable install,
    and otherwise ``share/dynamics_node/config`` under the prefix that holds the code.

    Raises:
        FileNotFoundError: If the package was installed without its data files.
    """
    package = Path(__file__).resolve().parent
    candidates = [prefix / "share" / "dynamics_node" / "config" for prefix in package.parents]
    if (package.parent / "package.xml").is_file():
        candidates.insert(0, package.parent / "config")
    for candidate in candidates:
        if candidate.is_dir():
            return candidate
    raise FileNotFoundError(
        f"no share/dynamics_node/config in any directory above {package}; reinstall the package"
    )
