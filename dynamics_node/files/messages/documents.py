"""YAML and JSON as plain lists and dictionaries, quickly enough for long trajectories.

YAML's scalars stay text: whoever reads them knows whether "010" or "on" is a number or a name.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from dynamics_node.errors import InputError
from dynamics_node.files.names import normalised
from dynamics_node.text import describe_yaml_error, read_text

HIDDEN = "# dynamics_node reads: "  # starts a line of YAML that is a comment to all others

_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# Code fences, comments in JSON, and what a terminal shows around `ros2 topic echo`'s messages.
_SURROUNDING_TEXT = re.compile(
    r"(?m)^(```.*|[ \t]*//.*|\^C.*|(\S+@\S+)?\$ .*|WARNING: .*|\[(WARN|INFO)\] .*"
    r"|A message was lost!!!|\ttotal count.*?(?=---$|$))"
)


class _PlainLoader(_BaseLoader, yaml.composer.Composer):  # type: ignore[misc]
    """PyYAML's composer, made to keep values in place of its nodes.

    With the nodes, a long trajectory takes five times the time and memory.
    """

    def __init__(self, text: str) -> None:
        _BaseLoader.__init__(self, text)
        self.anchors = {}

    def documents(self) -> Iterator[Any]:
        while event := self.get_event():
            if isinstance(event, yaml.DocumentStartEvent):
                yield self.compose_node(None, None)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.ScalarEvent) and not event.anchor:
            return self.get_event().value
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be set again
        return super().compose_node(parent, index).value

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        node.value = _mapping(node.value)
        return node


def read_documents(path: Path) -> list[Any]:
    """Return the file's documents. Keys come back in lower case, without separators."""
    return parse_documents(read_text(path), str(path))


def parse_documents(text: str, source: str) -> list[Any]:
    """Do as :func:`read_documents` for a text that ``source`` names."""
    text = _SURROUNDING_TEXT.sub("", text).replace(f"\n{HIDDEN}", "\n")
    json_error = None
    try:
        if text.lstrip().startswith(("{", "[")):
            try:
                return [json.loads(text, object_pairs_hook=_mapping)]
            except (ValueError, RecursionError) as error:
                json_error = error  # YAML takes trailing commas and bare keys
        return [document for document in _PlainLoader(text).documents() if document]
    except _BadKeyError as error:
        raise InputError(f"{source} {error}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        problem = describe_yaml_error(error, source)
        if isinstance(json_error, json.JSONDecodeError) and source.lower().endswith(".json"):
            problem = f"{source}, line {json_error.lineno}, is not valid JSON: {json_error.msg}."
        raise InputError(f"{problem} Is it complete?") from error


class _BadKeyError(Exception):
    """The text is well formed, but a key is repeated or is not text."""


def _mapping(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise _BadKeyError("has a key that is not text. Check its brackets and colons")
        if key == "<<" and isinstance(value, dict):
            merged = value
        elif mapping.setdefault(normalised(key), value) is not value:
            raise _BadKeyError(
                f"has the key '{key:.80}' twice in one place. Keep one; messages are separated by "
                "a line '---'"
            )
    return merged | mapping
