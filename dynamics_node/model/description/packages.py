"""Finding a ROS package by name: in source trees, as colcon does, or among the installed ones."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from dynamics_node.errors import InputError, ModelError
from dynamics_node.model.description.markup import parse_xml
from dynamics_node.sizes import MAX_SEARCHED_ENTRIES
from dynamics_node.text import read_text

_IGNORE_MARKERS = {"COLCON_IGNORE", "AMENT_IGNORE", "CATKIN_IGNORE"}
_INDEX = "share/ament_index/resource_index/packages"


def find_package(name: str, package_path: Sequence[str] = (), user: Path | None = None) -> Path:
    """Return a package's folder: from the first of ``package_path`` that has it, else installed.

    Args:
        name: As in its package.xml.
        package_path: Folders that are a package, or hold packages at any depth.
        user: The file that asks for it, for the message.

    Raises:
        ModelError: If there is none, or one tree has two.
    """
    seen: list[str] = []
    for tree in map(source_tree, package_path):
        found = _packages(tree).get(name, [])
        if len(found) != 1 or not found[0].is_dir():  # the tree may have changed since
            _packages.cache_clear()
            found = _packages(tree).get(name, [])
        if len(found) > 1:
            raise ModelError(
                f"The package '{name}' is both {found[0]} and {found[1]}. Give the one to use as "
                "the first --package-path, or put a file COLCON_IGNORE in the other."
            )
        if found:
            return found[0]
        seen += _packages(tree)
    prefixes = filter(None, [*os.getenv("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix])
    # A folder that the index does not list may be left over from an earlier build.
    for prefix in sorted(prefixes, key=lambda prefix: not Path(prefix, _INDEX, name).exists()):
        if name and (share := Path(prefix, "share", name)).is_dir():
            return share
    searched = f", nor in {', '.join(package_path)}" if package_path else ""
    above = user.resolve().parents if user else ()
    home = next((folder for folder in above if _package_name(folder) == name), None)
    cure = f"Give --package-path {home}" if home else "Give its source folder with --package-path"
    raise ModelError(
        f"Cannot find the package '{name}' among the installed ones{searched}. {cure} (the "
        "parameter package_path), or source the workspace that has it."
        + "".join(f" Did you mean '{near}'?" for near in get_close_matches(name, seen, 1, 0.85))
    )


def source_tree(folder: str) -> Path:
    """Return an entry of ``package_path`` as an absolute path; refuse one that is no folder."""
    tree = os.path.realpath(os.path.expanduser(folder))  # noqa: PTH111 (pathlib raises for ~nobody)
    if not (folder and os.path.isdir(tree)):  # noqa: PTH112 (and for a name that is too long)
        raise ModelError(
            f"'{folder}' is not a folder. As --package-path or package_path, give a package's "
            "source folder or one above it."
        )
    return Path(tree)


@lru_cache(maxsize=16)  # every mesh and every include asks
def _packages(tree: Path) -> dict[str, list[Path]]:
    """Return the packages of a tree by name. Nothing hidden, ignored or in a package counts."""
    packages: dict[str, list[Path]] = {}
    visited, entries = set(), 0
    for path, folders, files in os.walk(tree, followlinks=True):
        entries += len(folders) + len(files)
        if entries > MAX_SEARCHED_ENTRIES:
            raise ModelError(
                f"{tree} has more than {MAX_SEARCHED_ENTRIES:,} files outside packages. As "
                "--package-path or package_path, give a folder that is nearer to the packages."
            )
        folder = Path(path).resolve()
        below = sorted(name for name in folders if not name.startswith("."))
        folders.clear()
        if folder in visited or (folder != tree and _IGNORE_MARKERS.intersection(files + below)):
            continue
        visited.add(folder)
        if "package.xml" in files and (name := _package_name(folder)):
            packages.setdefault(name, []).append(folder)
        else:
            folders += below
    return packages


def _package_name(folder: Path) -> str:
    """Return the name in a folder's package.xml. One that is broken must not hide the others."""
    if (manifest := folder / "package.xml").is_file():
        with suppress(InputError):
            return str(parse_xml(read_text(manifest), str(manifest)).findtext("name", "")).strip()
    return ""
