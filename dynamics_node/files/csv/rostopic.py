"""Joint states from ROS 1's ``rostopic echo -p``, in which each row names its own joints."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

import numpy as np

from dynamics_node.errors import InputError
from dynamics_node.files.csv.columns import WORDS
from dynamics_node.files.csv.table import Table
from dynamics_node.files.repair.samples import RowGroup, Samples
from dynamics_node.files.repair.states import STATE_FIELDS, repair_states
from dynamics_node.motion.recording import Recording

_BLOCK = 4096  # rows
_NAME = re.compile(r"(?i)\s*(?!(nan|inf)\s*$)[a-z_/]")

_Layout = tuple[tuple[str, ...], tuple[str, ...]]  # a row's joints and fields


def recording_from_echo(table: Table, source: str, joints: Sequence[str] | None) -> Recording:
    """Return the rows as joint states. The header describes only the first message."""
    titles = [title.lower() for title in table.titles]
    arrays = {
        field: [
            titles.index(title)
            for index in range(len(titles))
            if (title := f"field.{WORDS.get(field, field)}{index}") in titles
        ]
        for field in ("name", *STATE_FIELDS)
    }
    clocks = [titles.index(title) for title in ("%time", "field.header.stamp") if title in titles]
    if not clocks:
        raise InputError(f"{source} has no '%time' column. Save all of rostopic's output.")
    samples, rows, skipped = Samples(source, joints), table.rows(), 0
    while block := list(islice(rows, _BLOCK)):
        times: list[list[float]] = []
        groups: dict[_Layout, list[list[float]]] = {}
        for line, cells in block:
            layout, used = _layout(cells, arrays, len(titles))
            if not used or len(cells) <= max(clocks):
                skipped += 1
                continue
            values = table.numbers(cells, [*clocks, *used], line)
            groups.setdefault(layout, []).append([len(times), *values[len(clocks) :]])
            times.append(values[: len(clocks)])
        if times:
            seconds = np.array(times) / 1e9
            received = seconds[:, 0] if len(clocks) > 1 else None
            samples.add(seconds[:, -1], received, [_group(*item) for item in groups.items()])
    notes = [f"Skipped {skipped:,} row(s) that are no whole joint state."] * bool(skipped)
    return repair_states(samples, notes)[0]


def _layout(
    cells: Sequence[str], arrays: dict[str, list[int]], width: int
) -> tuple[_Layout, list[int]]:
    """Return what a row holds, and the cells of its values; none if it is not whole."""
    start = arrays["name"][0]
    fields = tuple(x for x in STATE_FIELDS if len(arrays[x]) == len(arrays["name"]))
    if len(cells) == width and "positions" in fields:
        names = tuple(cells[index].strip() for index in arrays["name"])
        if all(map(_NAME.match, names)) and not _NAME.match(cells[arrays["positions"][0]]):
            return (names, fields), [index for field in fields for index in arrays[field]]
    names = tuple(name.strip() for name in takewhile(_NAME.match, cells[start:]))
    first = start + len(names)
    count, rest = divmod(len(list(filter(None, cells[first:]))), len(names) or 1)
    if rest or not names or not 1 <= count <= len(STATE_FIELDS):
        return ((), ()), []
    # An empty array leaves no trace, so the second of only two could be velocity or effort.
    fields = STATE_FIELDS if count == len(STATE_FIELDS) else STATE_FIELDS[:1]
    return (names, fields), list(range(first, first + len(fields) * len(names)))


def _group(layout: _Layout, rows: list[list[float]]) -> RowGroup:
    (names, fields), values = layout, np.array(rows)
    tables = dict(zip(fields, np.hsplit(values[:, 1:], len(fields)), strict=True))
    return RowGroup(values[:, 0].astype(np.intp), names, tables)
