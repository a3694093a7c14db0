"""Collecting joint values as they are read, in tables that grow without being copied."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynamics_node.arrays import Array, Indices
from dynamics_node.files.names import match_names
from dynamics_node.sizes import MAX_JOINTS, MAX_RECORDED_VALUES, check_size

Stamps = NDArray[Any]  # whole nanoseconds, or seconds as floats

_LARGEST_VALUE = 1e9  # beyond any robot, so a driver's mark for "unknown"


class RowGroup(NamedTuple):
    """Some rows of a block that name the same joints; each table has shape (rows, names)."""

    rows: Indices
    names: tuple[str, ...]
    tables: Mapping[str, Array]


class Samples:
    """Rows in the order of their arrival, with NaN for each value that a row lacks.

    Attributes:
        source: Where they come from, for messages.
        names: The columns: the joints that were asked for, or else all in order of appearance.
        seen: Every joint that the rows named, kept or not.
        count: The number of rows.
    """

    def __init__(self, source: str, joints: Sequence[str] | None) -> None:
        self.source = source
        self.names = list(joints or ())
        self.seen: dict[str, None] = {}
        self.count = 0
        self._open = not joints
        self._columns: dict[tuple[str, ...], tuple[list[int], list[int]]] = {}
        self._tables: dict[str, bytearray] = {}  # the allocator extends these in place
        self._clocks = (bytearray(), bytearray())
        self._clock_type = np.dtype(np.float64)

    def add(self, stamps: Stamps, received: Stamps | None, groups: Sequence[RowGroup]) -> None:
        """Append a block of rows. Those that name none of the kept joints are left out."""
        places = [self._place(group.names) for group in groups]
        used = np.zeros(len(stamps), dtype=bool)
        blocks = {field: self._blank(len(stamps)) for field in self._tables}
        for group, (theirs, ours) in zip(groups, places, strict=True):
            used[group.rows] |= bool(ours)
            for field, table in group.tables.items():
                if field not in blocks:
                    blocks[field] = self._blank(len(stamps))
                blocks[field][group.rows[:, None], ours] = table[:, theirs]
        for field, block in blocks.items():
            known = np.abs(block) <= _LARGEST_VALUE
            block[~known] = np.nan
            if field not in self._tables and known.any():
                self._tables[field] = bytearray(self._blank(self.count).data)
            if field in self._tables:
                self._tables[field] += block[used].tobytes()
        self._clock_type = stamps.dtype
        for buffer, clock in zip(self._clocks, (stamps, received), strict=True):
            buffer += b"" if clock is None else clock[used].tobytes()
        self.count += int(used.sum())
        self.check_capacity(self.count)

    def check_capacity(self, rows: float) -> None:
        """Refuse the source if that many rows like those so far would be too many."""
        values = rows * (2 + len(self.names) * len(self._tables))
        cure = "Split it, or read fewer joints."
        check_size(self.source, values, MAX_RECORDED_VALUES, "values", cure)

    def clocks(self) -> tuple[Stamps, Stamps | None]:
        """Hand over the rows' own stamps, and the times of their receipt if those are known."""
        stamps, received = (np.frombuffer(buffer, self._clock_type) for buffer in self._clocks)
        self._clocks = (bytearray(), bytearray())
        return stamps, received if len(received) else None

    def tables(self, fields: Iterable[str]) -> dict[str, Array]:
        """Hand over those of ``fields`` that have any value, each of shape (count, names)."""
        return {
            field: np.frombuffer(self._tables.pop(field)).reshape(self.count, -1)
            for field in fields
            if field in self._tables
        }

    def _blank(self, rows: int) -> Array:
        return np.full((rows, len(self.names)), np.nan)

    def _place(self, names: tuple[str, ...]) -> tuple[list[int], list[int]]:
        """Return which of ``names`` are kept, and their columns."""
        if names not in self._columns:
            if len(self._columns) > 10_000:  # names in a new order in every message
                self._columns.clear()
            self.seen.update(dict.fromkeys(names))
            if self._open and len(self.seen) > len(self.names):
                check_size(self.source, len(self.seen), MAX_JOINTS, "joints", "Name those to read.")
                self._widen(list(self.seen))
            order = {name: index for index, name in enumerate(self.names)}
            spelt = names if self._open else match_names(names, order)
            theirs = [index for index, name in enumerate(spelt) if name in order]
            self._columns[names] = theirs, [order[spelt[index]] for index in theirs]
        return self._columns[names]

    def _widen(self, names: list[str]) -> None:
        width, self.names = len(self.names), names
        self.check_capacity(self.count)
        for field, table in self.tables(list(self._tables)).items():
            wider = self._blank(self.count)
            wider[:, :width] = table
            self._tables[field] = bytearray(wider.data)
