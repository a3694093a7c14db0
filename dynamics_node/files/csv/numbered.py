"""Headers that number the joints instead of naming them, as vendors' logs do."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from dynamics_node.errors import InputError
from dynamics_node.files.chain import numbered_joints
from dynamics_node.files.csv.columns import (
    Column,
    Header,
    Request,
    clock_column,
    header_of,
    title_and_unit,
)
from dynamics_node.files.csv.vendors import LOGS, PLAIN, ROSTOPIC, Log, Signal
from dynamics_node.files.names import listed, only_topic, topics_named

_NUMBER = r"[ _./]?\[?(?P<number>\d{1,3})\]?"
_NOT_MEASURED = re.compile(
    r"(?i)(?<![a-z])(target|cmd|command(ed)?|des(ired)?|ref(erence)?|goal|setpoint)s?(?![a-z])"
)


class _Match(NamedTuple):
    cell: int
    signal: Signal
    number: int  # -1 for a clock
    prefix: str  # the topic or structure that the title starts with
    unit: str


def numbered_cells(cells: Sequence[str]) -> set[int]:
    """Return the columns that a row would name if it were such a header; none without positions."""
    found = _recognise(cells)
    return {item.cell for item in found[1]} if found else set()


def interpret_numbered(
    cells: Sequence[str], units: Sequence[str], request: Request, source: str
) -> Header:
    """Return what to read of a header that has :func:`numbered_cells`."""
    found = _recognise(cells)
    assert found is not None
    log, matches = found
    prefix = _choose_prefix(matches, request.topic, source)
    clocks = _clocks(cells, matches, prefix)
    matches = _preferred(
        [x for x in matches if x.prefix.lower() == prefix.lower() and x.number >= 0]
    )
    positions = sorted(
        (item for item in matches if item.signal.field == "positions"), key=lambda x: x.number
    )
    span = " to ".join(dict.fromkeys(cells[item.cell] for item in (positions[0], positions[-1])))
    numbers = list(dict.fromkeys(item.number for item in positions))
    if numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers):
        raise InputError(
            f"{source} has positions numbered {listed(map(str, numbers))}, so which joints they "
            "are is unclear. Number all from 0 or 1, or name each as <joint>.position."
        )
    if strays := [cells[item.cell] for item in matches if item.number not in numbers]:
        raise InputError(
            f"{source} has '{strays[0]}', but positions only from {span}. Number them alike."
        )
    what = f"{source} numbers {len(numbers)} joint(s), {span}"
    names = numbered_joints(len(numbers), log.joints, request.robot, request.joints, what)
    columns = [
        Column(
            item.cell,
            item.signal.field,
            names[item.number - numbers[0]],
            unit=item.unit,
            effort_source=item.signal.effort_source,
            usual_unit=item.signal.unit,
        )
        for item in matches
        if request.recording or not item.signal.effort_source  # a plan's efforts get commanded
    ]
    topic = prefix if prefix.startswith("/") else ""
    header = header_of([*clocks, *columns], names, cells, units, request, source, topic)
    notes = [f"Read {span}{f' of {log.name}' if log.name else ''} as {listed(names)}."]
    if request.recording and not header.find("efforts"):
        first = numbers[0]
        notes.append(f"No column is a known effort. If one is, call it tau{first}, and so on.")
    return replace(header, log=log, notes=(*notes, *header.notes))


def _recognise(cells: Sequence[str]) -> tuple[Log, list[_Match]] | None:
    """Return the first kind of log whose positions the row names, and all that it names of it."""
    titles = [title_and_unit(cell if len(cell) <= 500 else "") for cell in cells]
    for log in LOGS:
        if log.marker and not any(_pattern(log.marker).fullmatch(name) for name, _ in titles):
            continue
        own = [signal for signal in log.signals if signal.field == "positions"]
        positions = _matches(own, titles)
        if positions and not (log.from_one and any(item.number == 0 for item in positions)):
            if log.estimates:
                titles = [
                    ("", "") if _pattern(log.estimates).fullmatch(x[0]) else x for x in titles
                ]
            others = (*ROSTOPIC, *log.signals, *PLAIN.signals)
            others = tuple(dict.fromkeys(x for x in others if x.field != "positions"))
            return log, positions + _matches(others, titles)
    return None


def _matches(signals: Sequence[Signal], titles: Sequence[tuple[str, str]]) -> list[_Match]:
    """Return the titles that ``signals`` describe, in the order of the signals."""
    return [
        _Match(cell, signal, int(found.groupdict().get("number", -1)), found["prefix"] or "", unit)
        for signal in signals
        for cell, (name, unit) in enumerate(titles)
        if (found := _pattern(signal.title).fullmatch(name))
        and not _NOT_MEASURED.search(found["prefix"] or "")
    ]


@cache
def _pattern(title: str) -> re.Pattern[str]:
    title = re.sub(r"(?<! )_(?!\?)", "[ _]", title).replace("#", _NUMBER)
    return re.compile(rf"(?is)(?:(?P<prefix>[^\s,;|]*)[./])?(?:{title})")


def _choose_prefix(matches: Sequence[_Match], topic: str, source: str) -> str:
    prefixes = list(dict.fromkeys(x.prefix for x in matches if x.signal.field == "positions"))
    if len(prefixes) == 1 and not prefixes[0].startswith("/"):
        return prefixes[0]
    return only_topic(topics_named(prefixes, topic, source), "positions", source)


def _preferred(matches: Sequence[_Match]) -> list[_Match]:
    """Keep the first signal for each thing."""
    first: dict[tuple[str, str], Signal] = {}
    return [
        item
        for item in matches
        if first.setdefault((item.signal.field, item.signal.effort_source), item.signal)
        == item.signal
    ]


def _clocks(cells: Sequence[str], matches: Sequence[_Match], prefix: str) -> list[Column]:
    """Return the log's own clocks; where it has none, those that any file may have."""
    own = _preferred([x for x in matches if x.number < 0 and x.prefix in ("", prefix)])
    usual = [column for index, cell in enumerate(cells) if (column := clock_column(index, cell))]
    return [
        Column(item.cell, item.signal.field, unit=item.unit, usual_unit=item.signal.unit)
        for item in own
    ] or [column._replace(topic="") for column in usual if column.topic in ("", prefix)]
