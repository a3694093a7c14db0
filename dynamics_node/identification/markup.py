"""Changing values in a URDF's text, and leaving every other character as it is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import unescape

import numpy as np
import pinocchio as pin

from dynamics_node.model.description.urdf import INERTIA_ATTRIBUTES
from dynamics_node.model.loads import Payload, inertia_tensor

_TOKEN = re.compile(
    r"""(?sx) <!--.*?--> | <\?.*?\?> | <!\[CDATA\[.*?\]\]>
    | <(?P<closes>/?)(?P<tag>[^\s/>!]+)(?:"[^"]*"|'[^']*'|[^"'>])*>"""
)
_ATTRIBUTE = re.compile(r"""([^\s=<]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")

_Edit = tuple[int, int, str]  # replace this span of the text by that


@dataclass
class _Element:
    """Where an element stands in the text."""

    tag: str
    opening: re.Match[str]
    children: list["_Element"] = field(default_factory=list)

    def find(self, tag: str) -> "_Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def spans(self) -> dict[str, tuple[int, int]]:
        found = _ATTRIBUTE.finditer(self.opening.string, *self.opening.span())
        return {item[1]: item.span(2 if item[2] is not None else 3) for item in found}

    def get(self, attribute: str, default: str = "") -> str:
        span = self.spans().get(attribute)
        return unescape(self.opening.string[slice(*span)]) if span else default

    def setting(self, values: Mapping[str, str]) -> Iterator[_Edit]:
        spans = self.spans()
        end = self.opening.start() + len(self.opening[0].rstrip("/> \t\n"))
        yield from ((*spans[name], value) for name, value in values.items() if name in spans)
        if added := {name: value for name, value in values.items() if name not in spans}:
            yield end, end, _attributes(added)

    def adding(self, lines: list[str]) -> _Edit:
        """Put lines in front of the children, indented as they are."""
        end = self.opening.end()
        indent = self.children[0].indent if self.children else self.indent + "  "
        block = "".join(f"\n{indent}{line}" for line in lines)
        if self.opening[0].endswith("/>"):
            return end - 2, end, f">{block}\n{self.indent}</{self.tag}>"
        return end, end, block

    @property
    def indent(self) -> str:
        text, start = self.opening.string, self.opening.start()
        line = text[text.rfind("\n", 0, start) + 1 : start]
        return line[: len(line) - len(line.lstrip())]


def with_values(
    xml: str, links: Mapping[str, Payload], dynamics: Mapping[str, Mapping[str, float]]
) -> str:
    """Return a checked URDF with new inertials, and new attributes in joints' ``<dynamics>``."""
    edits: list[_Edit] = []
    for element in _root(xml).children:
        name = element.get("name")
        if element.tag == "link" and name in links:
            edits += _inertial(element, links[name])
        elif element.tag == "joint" and name in dynamics:
            values = {key: _text(value) for key, value in dynamics[name].items()}
            edits += _children(element, {"dynamics": values})
    for start, end, text in sorted(edits, reverse=True):
        xml = xml[:start] + text + xml[end:]
    return xml


def _root(xml: str) -> _Element:
    stack: list[_Element] = []
    for token in _TOKEN.finditer(xml):
        if token["closes"]:
            if len(stack) == 1:
                break
            stack.pop()
        elif token["tag"]:
            element = _Element(token["tag"], token)
            if stack:
                stack[-1].children.append(element)
            if not token[0].endswith("/>"):
                stack.append(element)
    return stack[0]


def _inertial(link: _Element, body: Payload) -> list[_Edit]:
    inertial = link.find("inertial")
    origin = inertial.find("origin") if inertial else None
    angles = origin.get("rpy", "0 0 0") if origin else "0 0 0"
    turn = pin.rpy.rpyToMatrix(np.array(angles.split(), dtype=np.float64))  # the user's axes stay
    entries = (turn.T @ inertia_tensor(body.inertia) @ turn)[np.triu_indices(3)]
    values = {
        "origin": {"xyz": " ".join(map(_text, body.center_of_mass))},
        "mass": {"value": _text(body.mass)},
        "inertia": dict(zip(INERTIA_ATTRIBUTES, map(_text, entries), strict=True)),
    }
    if inertial:
        return _children(inertial, values)
    lines = [f"  <{tag}{_attributes(attributes)}/>" for tag, attributes in values.items()]
    return [link.adding(["<inertial>", *lines, "</inertial>"])]


def _children(parent: _Element, values: Mapping[str, Mapping[str, str]]) -> list[_Edit]:
    """Set attributes of children, and add the children that are missing."""
    edits: list[_Edit] = []
    missing = []
    for tag, attributes in values.items():
        if child := parent.find(tag):
            edits += child.setting(attributes)
        else:
            missing.append(f"<{tag}{_attributes(attributes)}/>")
    return [*edits, parent.adding(missing)] if missing else edits


def _attributes(values: Mapping[str, str]) -> str:
    return "".join(f' {name}="{value}"' for name, value in values.items())


def _text(value: float) -> str:
    return f"{value + 0.0:.9g}"
