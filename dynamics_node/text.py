"""Text and YAML as people save them, read tolerantly and written without losing any."""

import codecs
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from dynamics_node.errors import InputError
from dynamics_node.sizes import MAX_TEXT_BYTES, check_size

PathLike = str | os.PathLike[str]

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_MAX_NESTING = 100
_TUPLE = "tag:yaml.org,2002:python/tuple"
_TAGS = (None, "!degrees", "tag:yaml.org,2002:str", _TUPLE)


def detect_encoding(head: bytes) -> str:
    """Return the encoding of a file that starts with ``head``."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    if head[1:4:2] == b"\0\0":
        return "utf-16-le"
    if head[0:4:2] == b"\0\0":
        return "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def read_text(path: PathLike) -> str:
    """Return a file's text with Unix line ends, whatever its encoding."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(str(path), size, MAX_TEXT_BYTES, "bytes", "Is it the right file?")
            data = file.read(MAX_TEXT_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    text = data.decode(detect_encoding(data), errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Is it the right file?")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


class _Loader(yaml.SafeLoader):
    """Reads numbers as ROS does, and refuses a key that has two different values."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:  # noqa: ARG002
        mapping: dict[Any, Any] = {}
        for key_node, value_node in node.value:
            key = str(key_node.value)
            value = self.construct_object(value_node, deep=True)
            mapping = _merged(mapping, key, value, key_node.start_mark)
        return mapping


def _merged(mapping: dict[Any, Any], key: str, value: Any, mark: Any) -> dict[Any, Any]:
    known = mapping.setdefault(key, value)
    if known is not value and isinstance(known, dict) and isinstance(value, dict):
        for inner_key, inner_value in value.items():
            _merged(known, inner_key, inner_value, mark)
    elif known is not value and known != value:
        problem = f"'{key}' is given twice with different values; keep one"
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
    return mapping


# YAML 1.1 takes 1e-3 for text; ROS and people do not.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)
# Vendors' joint_limits.yaml files are written for xacro, which knows this tag.
_Loader.add_constructor("!degrees", lambda _, node: math.radians(float(node.value)))
# launch_ros writes the lists of a launch file's parameters with this one.
_Loader.add_constructor(_TUPLE, _Loader.yaml_constructors["tag:yaml.org,2002:seq"])


def parse_yaml(text: str, source: str) -> Any:
    """Parse one small YAML document, such as a parameter file. All keys come back as text."""
    try:
        _check_structure(text)
        documents = [item for item in yaml.load_all(text, _Loader) if item is not None]
    except (yaml.YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or " ".join(str(error).split())
        cure = " Replace its tabs and no-break spaces." if re.search("[\t\xa0]", text) else ""
        raise InputError(f"{source}{place} is not valid YAML: {problem}.{cure}") from error
    if len(documents) > 1:
        raise InputError(f"{source} holds {len(documents)} YAML documents; keep one.")
    return documents[0] if documents else None


def _check_structure(text: str) -> None:
    """Refuse aliases and tags, as ROS does, and nesting that would exhaust the stack."""
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            problem = "ROS 2 does not read aliases; write the value out"
        elif getattr(event, "tag", None) not in _TAGS:
            problem = "ROS 2 does not read this tag; write the plain value"
        elif depth > _MAX_NESTING:
            problem = "it is nested too deeply"
        else:
            continue
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block has ended without an error."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text; a failure leaves what was at ``path`` as it was."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def format_cell(value: object) -> str:
    """Return a table cell: a number with four digits, or "-" for one that is unknown."""
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{round(value, 12) + 0.0:.4g}"
    return "-" if value is None or isinstance(value, float) else str(value)
