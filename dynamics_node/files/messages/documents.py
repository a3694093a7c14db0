"""YAML and JSON as plain lists and dictionaries, quickly enough for long trajectories.

YAML's scalars stay text: whoever reads them knows whether "010" or "on" is a number or a name.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from dynamics_node.errors import InputError
from dynamics_node.files.names import normalised
from dynamics_node.text import read_text

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_NESTING = 50
# Code fences, comments in JSON, and what a terminal shows around `ros2 topic echo`'s messages.
_SURROUNDING_TEXT = re.compile(
    r"(?m)^(```.*|[ \t]*//.*|\^C.*|(\S+@\S+)?\$ .*|WARNING: .*|\[(WARN|INFO)\] .*"
    r"|A message was lost!!!|\ttotal count.*?(?=---$|$))"
)


class _ContentError(Exception):
    """The text is well formed, but does not say one thing."""


def read_documents(path: Path) -> list[Any]:
    """Return the file's documents. Keys come back in lower case, without separators."""
    text = _SURROUNDING_TEXT.sub("", read_text(path))
    json_error = None
    try:
        if text.lstrip().startswith(("{", "[")):
            try:
                return [json.loads(text, object_pairs_hook=_mapping)]
            except (ValueError, RecursionError) as error:
                json_error = error  # YAML takes trailing commas and bare keys
        return _parse_yaml(text)
    except _ContentError as error:
        raise InputError(f"{path} {error}.") from error
    except yaml.YAMLError as error:
        if isinstance(json_error, json.JSONDecodeError) and path.suffix.lower() == ".json":
            problem = f", line {json_error.lineno}, is not valid JSON: {json_error.msg}"
        else:
            mark = getattr(error, "problem_mark", None)
            reason = getattr(error, "problem", None) or " ".join(str(error).split())
            problem = f"{f', line {mark.line + 1},' if mark else ''} is not valid YAML: {reason}"
        raise InputError(f"{path}{problem}. Is it complete?") from error


def _mapping(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise _ContentError("has a key that is not text. Check its brackets and colons")
        if key == "<<" and isinstance(value, dict):
            merged = value
        elif mapping.setdefault(normalised(key), value) is not value:
            raise _ContentError(
                f"has the key '{key:.80}' twice in one place. Keep one; messages are separated by "
                "a line '---'"
            )
    return merged | mapping


def _parse_yaml(text: str) -> list[Any]:
    """Build from the parser's events, as PyYAML's own tree takes ten times the time and memory."""
    items: list[Any] = []
    outer: list[tuple[list[Any], str | None]] = []
    anchors: dict[str | None, Any] = {}
    for event in yaml.parse(text, _LOADER):
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value, anchor = event.value, event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(outer) > _MAX_NESTING:
                raise _ContentError("is nested too deeply. Is it the right file")
            outer.append((items, event.anchor))
            items = []
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            is_list = isinstance(event, yaml.SequenceEndEvent)
            value = items if is_list else _mapping(zip(items[::2], items[1::2], strict=True))
            items, anchor = outer.pop()
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _ContentError(f"uses the unknown alias *{event.anchor}. Write the value out")
            value, anchor = anchors[event.anchor], None
        else:
            continue
        items.append(value)
        if anchor:
            anchors[anchor] = value
    return [document for document in items if document]
