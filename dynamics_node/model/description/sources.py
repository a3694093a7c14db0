"""Finding a robot description: a URDF or xacro file, by path or ``package://`` address."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from dynamics_node.errors import ModelError, ParameterError, require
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


def read_urdf(address: PathLike, xacro_arguments: Sequence[str] = ()) -> str:
    """Return the URDF at ``address`` as XML, expanded if the file uses xacro."""
    path = locate(address)
    text = read_text(path)
    if path.suffix != ".xacro" and "<xacro:" not in re.sub(r"(?s)<!--.*?-->", "", text):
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
