"""The text of our own message types, which a bag carries so that it can be read without them."""

import os
from importlib.util import find_spec
from pathlib import Path

from dynamics_node.errors import MissingDependencyError


def definition_of(type_name: str) -> str:
    """Return the installed .msg text of a type such as "dynamics_node_interfaces/msg/Payload"."""
    package = find_spec(type_name.partition("/")[0])
    prefixes = [
        *(Path(package.origin).parents if package and package.origin else ()),
        *map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))),
    ]
    for prefix in prefixes:
        if (file := prefix / "share" / f"{type_name}.msg").is_file():
            return file.read_text(encoding="utf-8")
    raise MissingDependencyError(
        f"share/{type_name}.msg is not installed. Build or install the package again."
    )
