"""Finding a file by path or ``package://`` address, and expanding xacro."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dynamics_node.errors import ModelError, ParameterError, require
from dynamics_node.model.description.markup import parse_xml, uses_xacro
from dynamics_node.text import PathLike, read_text


def locate(address: PathLike) -> Path:
    """Return the file that a path, ``file://`` or ``package://`` address names."""
    text = os.fspath(address).removeprefix("file://")
    if not text.startswith("package://"):
        return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for ~nobody)
    package, _, inside = text.removeprefix("package://").partition("/")
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    for prefix in filter(None, prefixes):
        if (share := Path(prefix, "share", package)).is_dir():
            return share / inside
    raise ModelError(
        f"Cannot find the package '{package}' of {address}. Source the workspace that has it, or "
        "give the file's path."
    )


def read_expanded(path: Path, xacro_arguments: Sequence[str]) -> str:
    """Return a file's XML, expanded if it uses xacro."""
    text = read_text(path)
    if path.suffix != ".xacro" and not uses_xacro(parse_xml(text, str(path))):
        return text
    if malformed := [argument for argument in xacro_arguments if ":=" not in argument]:
        raise ParameterError(f"Write the xacro argument '{malformed[0]}' as name:=value.")
    mappings = dict(argument.split(":=", 1) for argument in xacro_arguments)
    xacro = require("xacro", f"Reading {path}")
    try:
        return str(xacro.process_file(str(path), mappings=mappings).toprettyxml(indent="  "))
    except Exception as error:  # xacro passes on whatever the file's expressions raise
        raise ModelError(
            f"xacro cannot expand {path}: {' '.join(str(error).split())}. Arguments go in the "
            "xacro_arguments parameter, as name:=value."
        ) from error
