"""What the columns of a CSV file mean."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dynamics_node.errors import InputError
from dynamics_node.files.names import listed, match_names, normalised, only_topic, topics_named

# Our name of a table -> the word that ends its columns' names.
WORDS = {
    "positions": "position",
    "velocities": "velocity",
    "accelerations": "acceleration",
    "efforts": "effort",
    "commands": "command",
    "references": "reference",
    "saturated": "saturated",
}
_FIELDS = {word: field for field, word in WORDS.items()} | {field: field for field in WORDS}
_FIELDS |= {"pos": "positions", "vel": "velocities", "acc": "accelerations"}
_TIME = re.compile(
    r"(?i)[_%]*(time[ _]?from[ _]?start|time[ _]?stamp|time|stamp|t)(?:[ _/]+(\w+))?"
)
_STAMP = re.compile(r"(/.*)/header/stamp(/sec|/nanosec|/nsec)?")
_UNIT = re.compile(r"(?s)(.*?\S)\s*[\[(]([^\[\]()]*)[\])]")
_NUMBERED = re.compile(r"(?i)(^|[./])positions?[.\[/_]?\d+\]?$")

_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e3, "us": 1e6, "μs": 1e6, "ns": 1e9}
_LENGTHS = {"rad": 1.0, "m": 1.0, "mm": 1e3, "deg": 180 / math.pi, "°": 180 / math.pi}
_EFFORTS = {"nm": 1.0, "n*m": 1.0, "n·m": 1.0, "n.m": 1.0, "n": 1.0, "a": 1.0}
# How many of each unit make one SI unit.
_UNITS = {
    "time": _SECONDS,
    "positions": _LENGTHS,
    "references": _LENGTHS,
    "velocities": {f"{unit}/s": size for unit, size in _LENGTHS.items()} | {"rpm": 30 / math.pi},
    "accelerations": {
        f"{unit}/s{power}": size for unit, size in _LENGTHS.items() for power in ("2", "^2", "²")
    },
    "efforts": _EFFORTS,
    "commands": _EFFORTS,
}


class Column(NamedTuple):
    """A column that is understood: ``field`` is a key of WORDS, "time", "stamp" or "nanosec"."""

    cell: int
    field: str
    joint: str = ""
    topic: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Header:
    """The columns to read.

    Attributes:
        columns: Those of the chosen topic, with each joint spelt one way.
        divisors: For each, what turns its numbers into SI units.
        joints: Those with a position column, in their order.
        topic: The chosen topic, in a file from PlotJuggler.
        notes: What was converted or ignored.
    """

    columns: tuple[Column, ...]
    divisors: tuple[float, ...]
    joints: tuple[str, ...]
    topic: str
    notes: tuple[str, ...]

    def find(self, field: str) -> dict[str, int]:
        """Return, by joint, where the columns of ``field`` are among ``columns``."""
        return {item.joint: i for i, item in enumerate(self.columns) if item.field == field}


def recognise(cells: Sequence[str]) -> list[Column]:
    """Return the columns that a row would name if it were the header; none without positions."""
    stamps = {index: found for index, cell in enumerate(cells) if (found := _STAMP.fullmatch(cell))}
    topics = sorted({found[1] for found in stamps.values()}, key=len, reverse=True)
    # "elbow_position" counts only where no column is called like "elbow.position".
    for separator in (r"\s*[./]\s*", r"[\s_:-]+"):
        pattern = re.compile(rf"(?is)(.*?\S){separator}({'|'.join(_FIELDS)})")
        columns = []
        for index, cell in enumerate(cells):
            if len(cell) > 500:
                continue
            name, unit = found.groups() if (found := _UNIT.fullmatch(cell)) else (cell, "")
            if stamp := stamps.get(index):
                field = "stamp" if stamp[2] in (None, "/sec") else "nanosec"
                columns.append(Column(index, field, topic=stamp[1]))
            elif (time := _TIME.fullmatch(name)) and normalised(time[2] or "s") in _SECONDS:
                columns.append(Column(index, "time", unit=unit or time[2] or ""))
            elif (found := pattern.fullmatch(name)) and found[2].lower() in _FIELDS:
                is_path = "/" in name[found.end(1) :]
                joint, topic = _joint_and_topic(found[1], topics) if is_path else (found[1], "")
                columns.append(Column(index, _FIELDS[found[2].lower()], joint, topic, unit))
        if any(column.field == "positions" for column in columns):
            return columns
    return []


def is_unit_row(cells: Sequence[str]) -> bool:
    """Tell whether a row holds units, such as "s, rad, rad/s", and no numbers."""
    units = [normalised(cell.strip("[]()")) for cell in cells]
    known = any(unit in table for unit in units for table in _UNITS.values())
    return (known or (set(units) == {""} and "-" in cells)) and not any(
        re.match(r"[+.,]?\d", unit) for unit in units
    )


def missing_header_hint(lines: Sequence[str]) -> str:
    """Return the cure for a file whose first ``lines`` hold no header."""
    if any(_NUMBERED.search(cell) for line in lines for cell in re.split(r'[,;\t"]', line)):
        return "Its position columns are numbered; name each after its joint, as <joint>.position."
    return "Start it with a row such as: time,elbow.position,elbow.velocity"


def interpret(
    cells: Sequence[str], units: Sequence[str], joints: Sequence[str], topic: str, source: str
) -> Header:
    """Return what to read, given the header's ``cells`` and those of a row of ``units``, if any."""
    known = recognise(cells)
    topic = _choose_topic(known, joints, topic, source)
    names = tuple(item.joint for item in known if (item.field, item.topic) == ("positions", topic))
    chosen: dict[tuple[str, str], Column] = {}
    # Of several clocks, the one that is called "time" counts.
    clocks = [item for item in known if item.field == "time"]
    plain = [item for item in clocks if normalised(cells[item.cell]) == "time"]
    for column in known:
        if column.field == "time":
            if plain and column not in plain:
                continue
        elif column.topic != topic:
            continue
        elif column.joint and column.joint not in names:
            column = column._replace(joint=match_names([column.joint], names)[0])
        if (earlier := chosen.setdefault((column.field, column.joint), column)) is not column:
            raise InputError(
                f"{source} has both '{cells[earlier.cell]}' and '{cells[column.cell]}' (columns "
                f"{earlier.cell + 1} and {column.cell + 1}). Remove one."
            )
    columns = tuple(item for item in chosen.values() if item.joint in ("", *names))
    divisors = tuple(_divisor(column, cells, units, source) for column in columns)
    notes = []
    if converted := [cells[c.cell] for c, size in zip(columns, divisors, strict=True) if size != 1]:
        notes.append(f"Converted to SI units: {listed(converted)}.")
    used = {column.cell for column in columns}
    ignored = [cell for index, cell in enumerate(cells) if cell and index not in used]
    if ignored and not topic:
        notes.append(f"Ignored columns: {listed(ignored)}.")
    return Header(columns, divisors, names, topic, tuple(notes))


def _joint_and_topic(name: str, topics: Sequence[str]) -> tuple[str, str]:
    """Split PlotJuggler's /topic/joint, either of which may hold slashes, into joint and topic."""
    for topic in topics:
        if name.startswith(f"{topic}/"):
            return name[len(topic) + 1 :], topic
    if found := re.fullmatch(r"(?i)(.*?joint_states)/(.+)|(/.+)/([^/]+)", name):
        return found[2] or found[4], found[1] or found[3]
    return name, ""


def _choose_topic(known: Sequence[Column], joints: Sequence[str], topic: str, source: str) -> str:
    positions = [column for column in known if column.field == "positions"]
    topics = list(dict.fromkeys(column.topic for column in positions))
    if topics == [""] or ("" in topics and not topic):
        return ""
    topics = topics_named(topics, topic, source)
    asked = set(map(normalised, joints))
    fitting = {column.topic for column in positions if normalised(column.joint) in asked}
    return only_topic([name for name in topics if name in fitting] or topics, "positions", source)


def _divisor(column: Column, cells: Sequence[str], units: Sequence[str], source: str) -> float:
    below = units[column.cell].strip("[]()") if column.cell < len(units) else ""
    unit = column.unit or below
    table = _UNITS.get(column.field)
    if table is None or not normalised(unit):
        return 1.0
    if normalised(unit) not in table:
        raise InputError(
            f"{source}: column '{cells[column.cell]}' has the unit '{unit}'. "
            f"Use one of {', '.join(table)}."
        )
    return table[normalised(unit)]
