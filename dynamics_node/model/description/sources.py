"""Finding a file by path or ``package://`` address, and expanding xacro."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from dynamics_node.errors import ModelError, ParameterError, require
from dynamics_node.model.description.markup import parse_xml, uses_xacro
from dynamics_node.model.description.packages import find_package
from dynamics_node.overwriting import note_input
from dynamics_node.text import PathLike, read_text

_XACRO_IN_USE = threading.Lock()  # it keeps its state in its module


def locate(address: PathLike, package_path: Sequence[str] = ()) -> Path:
    """Return the file that a path, ``file://`` or ``package://`` address names.

    Packages in the source trees of ``package_path`` come before installed ones.
    """
    text = os.fspath(address).removeprefix("file://")
    if not text.startswith("package://"):
        return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for ~nobody)
    package, _, inside = text.removeprefix("package://").partition("/")
    try:
        return find_package(package, package_path) / inside.lstrip("/")
    except ModelError as error:
        raise ModelError(f"{address}: {error}") from error


@dataclass(frozen=True)
class Finder:
    """Finds the files that a description in ``folder`` names; text has no folder."""

    folder: Path | None = None
    package_path: tuple[str, ...] = ()

    def find(self, address: str) -> Path:
        """Return the file for a path or an address, which need not exist; no URL is fetched.

        Raises:
            ModelError: If it names a package that is not there.
        """
        home = (self.folder or Path()).absolute()
        scheme, _, inside = address.partition("://")
        if scheme in ("model", "package"):  # Gazebo's folders, and those that the file lies in
            models = os.environ.get("GZ_SIM_RESOURCE_PATH", "").split(os.pathsep)
            bases = [home, *home.parents[:4], *map(Path, filter(None, models))]
            near = [x for x in (Path(base, inside) for base in bases) if os.path.exists(x)]  # noqa: PTH110
            try:
                return locate(f"package://{inside}", self.package_path)
            except ModelError:
                if not near:
                    raise
                return near[0]
        return home / locate(address)


def read_expanded(
    path: Path, xacro_arguments: Sequence[str], package_path: Sequence[str] = ()
) -> str:
    """Return a file's XML, expanded if it uses xacro. ``$(find)`` looks as :func:`locate` does."""
    text = read_text(path)
    if path.suffix != ".xacro" and not uses_xacro(parse_xml(text, str(path))):
        return text
    if malformed := [argument for argument in xacro_arguments if ":=" not in argument]:
        raise ParameterError(f"Write the xacro argument '{malformed[0]}' as name:=value.")
    mappings = dict(argument.split(":=", 1) for argument in xacro_arguments)
    xacro = require("xacro", f"Reading {path}")
    with _XACRO_IN_USE, _finding(lambda name: str(find_package(name, package_path, path))):
        try:
            document = xacro.process_file(str(path), mappings=mappings)
        except Exception as error:  # xacro passes on whatever the file's expressions raise
            raise ModelError(f"xacro cannot expand {path}: {_explained(error)}") from error
        note_input(*xacro.all_includes)
    return str(document.toprettyxml(indent="  "))


@contextmanager
def _finding(find: Callable[[str], str]) -> Iterator[None]:
    """Let ``find`` answer xacro's ``$(find)``, which offers no hook and asks ament alone."""
    module: Any = import_module("xacro.substitution_args")
    before = module._eval_find
    module._eval_find = find
    try:
        yield
    finally:
        module._eval_find = before


def _explained(error: Exception) -> str:
    """Return the cause and the cure of what xacro raised."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ModelError):  # ours, which xacro has wrapped
        cause = cause.__context__
    if cause:
        return str(cause)
    return (
        f"{' '.join(str(error).split())}. Arguments go in the xacro_arguments parameter, as in "
        '--set "xacro_arguments=[name:=value, other:=value]".'
    )
