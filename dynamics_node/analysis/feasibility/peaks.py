"""Following quantities through a stream of samples: their peaks, and when they are past a bound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dynamics_node.analysis.pieces import where
from dynamics_node.arrays import Array, Indices, Mask

MOST_STRETCHES = 10  # that are kept for one joint and bound: the worst

_BRIEF = 0.01  # [s]; stretches with no more than this between them count as one
_WORTH_A_LOOK = 1e-7  # what a peak must promise to add to the usage
_MOST_DECISIVE = 1024  # at a time; rounding in absurd numbers makes a corner of every sample
_SMOOTH = 1e-4  # up to this bend in usage, a parabola's vertex is as good as the peak


@dataclass(frozen=True, eq=False)
class Gauge:
    """A quantity with an upper bound. A lower bound is an upper one on the negated quantity.

    Attributes:
        name: What is measured.
        limit: The kind of limit that the bound is, or empty.
        bound: Shape (rows,), infinite where there is none. A row is a joint; a second set of rows
            holds the negated quantity.
        scale: Shape (rows,): how far below its bound a quantity uses none of it.
        tolerance: The excess that counts as rounding, as a share of ``scale``.
    """

    name: str
    limit: str
    bound: Array
    scale: Array
    tolerance: Array | float = 1e-7

    @classmethod
    def of_magnitude(cls, name: str, limit: str, bound: Array, tolerance: float = 1e-7) -> "Gauge":
        """Return a gauge whose usage is the quantity over its bound."""
        scale = np.where(np.isfinite(bound), np.maximum(bound, 1e-6), 1.0)
        return cls(name, limit, bound, scale, tolerance)


@dataclass(frozen=True)
class Reading:
    """The worst moment of one row of a gauge, overall or in the stretch from start to end [s]."""

    gauge: Gauge
    row: int
    usage: float
    value: float
    time: float
    start: float
    end: float


class Watch:
    """Keeps the peak of each row of some gauges, and its stretches past the bound."""

    def __init__(self, gauges: Sequence[Gauge]) -> None:
        self._rows = [(gauge, row) for gauge in gauges for row in range(len(gauge.bound))]
        bound = np.concatenate([gauge.bound for gauge in gauges])
        self._bounded: Mask = np.isfinite(bound)
        self._scale = np.concatenate([gauge.scale for gauge in gauges])
        self._zero = np.where(self._bounded, bound - self._scale, 0.0)
        slack = np.concatenate([gauge.tolerance + np.zeros(len(gauge.bound)) for gauge in gauges])
        self._threshold = np.where(self._bounded, 1 + slack, np.inf)
        self._peak = np.full(len(bound), -np.inf)
        self._peak_time = np.zeros(len(bound))
        self._stretches: dict[int, list[Reading]] = {}

    def usage(self, values: Sequence[Array]) -> Array:
        """Return the usage, shape (rows, samples), for the values of all rows, given in parts."""
        usage = np.concatenate(values)
        usage -= self._zero[:, None]
        usage *= 1 / self._scale[:, None]
        return usage

    def hidden_peaks(
        self, left: Array, middle: Array, right: Array
    ) -> tuple[Indices, Array, Indices]:
        """Return where to look closer, given the usage at the three samples of some panels.

        Returns:
            The panels whose parabola may peak at a record or a violation; its vertex in each, from
            -1 to 1; and the panels on which the verdict hangs, where the peak may be a corner.
        """
        top = np.maximum(np.maximum(left, right), middle)
        bend = 2 * middle - left - right
        notable = np.minimum(np.maximum(self._peak, top.max(axis=1)), self._threshold)
        # A concave function cannot rise above its three samples by more than their bend.
        reach = top + np.abs(bend)
        row, panel = at = where((reach > notable[:, None]) & (reach > top + _WORTH_A_LOOK))
        top, bend, threshold = top[at], bend[at], self._threshold[row]
        vertex = (right[at] - left[at]) / (2 * bend)
        inside = (bend > 0) & (np.abs(vertex) < 1)
        decisive = (np.abs(bend) > _SMOOTH) & (top <= threshold) & (reach[at] > threshold)
        sharpest = np.argsort(-np.abs(bend[decisive]))[:_MOST_DECISIVE]
        return panel[inside], vertex[inside], np.unique(panel[decisive][sharpest])

    def add(self, time: Array, usage: Array) -> None:
        """Take samples in order of time. A stretch goes on if they start where the last ended."""
        at = usage.argmax(axis=1)
        peak = usage[np.arange(len(usage)), at]
        record = peak > self._peak
        self._peak[record], self._peak_time[record] = peak[record], time[at[record]]
        for index in np.flatnonzero(peak > self._threshold).tolist():
            self._add_stretches(index, time, usage[index])

    def peaks(self, name: str) -> Array:
        """Return the largest value of each row of a gauge."""
        values: Array = self._zero + self._peak * self._scale
        return values[[gauge.name == name for gauge, _ in self._rows]]

    def worst(self) -> Iterator[Reading]:
        """Yield the peak of every row that has a bound and has had samples."""
        for index in np.flatnonzero(self._bounded & (self._peak > -np.inf)).tolist():
            time = self._peak_time[index]
            yield self._reading(index, self._peak[index], time, time, time)

    def excesses(self) -> Iterator[Reading]:
        """Yield the stretches past a bound."""
        for stretches in self._stretches.values():
            yield from sorted(stretches, key=lambda item: -item.usage)[:MOST_STRETCHES]

    def _add_stretches(self, index: int, time: Array, usage: Array) -> None:
        threshold = self._threshold[index]
        past = np.concatenate([[False], usage > threshold, [False]])
        firsts, stops = np.flatnonzero(past[1:] != past[:-1]).reshape(-1, 2).T
        apart = np.flatnonzero(time[firsts[1:]] - time[stops[:-1] - 1] > _BRIEF)
        firsts, stops = firsts[np.append(0, apart + 1)], stops[np.append(apart, -1)]
        worst = np.argsort(-np.maximum.reduceat(usage, firsts), kind="stable")[:MOST_STRETCHES]

        def crossing(inside: int, outside: int) -> float:
            if not 0 <= outside < len(time):
                return float(time[inside])
            share = (usage[inside] - threshold) / (usage[inside] - usage[outside])
            return float(time[inside] + share * (time[outside] - time[inside]))

        kept = self._stretches.setdefault(index, [])
        for run in sorted({0, *worst.tolist(), len(firsts) - 1}):  # the outer two may be parts
            first, stop = firsts[run], stops[run]
            at = first + usage[first:stop].argmax()
            peak, when, start = usage[at], time[at], crossing(first, first - 1)
            if kept and kept[-1].end + _BRIEF >= start:
                earlier = kept.pop()
                start = earlier.start
                if earlier.usage >= peak:
                    peak, when = earlier.usage, earlier.time
            kept.append(self._reading(index, peak, when, start, crossing(stop - 1, stop)))
        kept[:-1] = sorted(kept[:-1], key=lambda item: -item.usage)[:MOST_STRETCHES]

    def _reading(self, index: int, usage: float, time: float, start: float, end: float) -> Reading:
        value = self._zero[index] + usage * self._scale[index]
        return Reading(*self._rows[index], *map(float, (usage, value, time, start, end)))
