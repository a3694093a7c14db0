"""One time axis for a recording whose stamps may be zero, repeated or reset."""

import numpy as np

from dynamics_node.arrays import Array, Indices, Mask
from dynamics_node.errors import InputError
from dynamics_node.files.repair.samples import Stamps
from dynamics_node.sizes import MAX_DURATION, check_size

_RESET_GAP = 1.0  # [s] put between two runs, so that no filter takes them for one motion
_SAME_CLOCK = 1.0  # [s]; a stamp that is further off comes from another clock
_LOOK_AHEAD = 10  # rows; time that has not caught up by then was reset, not merely late


class TimeAxis:
    """Seconds since the first state: by header stamp, or by receipt where the stamps are useless.

    Args:
        stamps: Each state's own time.
        arrival: When each arrived: times of receipt, or else the numbers of the rows.
        changed: Shape (states - 1,): whether a state differs from the one before.
        source: For messages.
        received: Whether ``arrival`` holds times.

    Attributes:
        times: Of each state; NaN where it has none.
        notes: What was wrong with the stamps.
    """

    def __init__(
        self, stamps: Stamps, arrival: Stamps, changed: Mask, source: str, *, received: bool
    ) -> None:
        self.notes: list[str] = []
        self._received = received
        self._first_arrival = arrival[0]
        self._arrival = np.maximum.accumulate(_seconds(arrival, arrival[0]))
        missing = _unstamped(stamps) if received or stamps.dtype.kind == "i" else np.isnan(stamps)
        self._origin = stamps[missing.argmin()]
        times = _seconds(stamps, self._origin)
        times[missing] = np.nan
        resets, stuck, erratic = _stamp_faults(times, changed)
        frozen = len(times) > 1 and not np.nanmax(times, initial=0) > np.nanmin(times, initial=0)
        useless = frozen or erratic or stuck > 0.1 * len(times) or missing.mean() > 0.9
        self._stamped = not (useless and received and self._arrival[-1] > 0)
        if not self._stamped:
            times, resets = self._arrival.copy(), resets[:0]
            self.notes.append(
                "The header stamps are zero, repeat or jump about, so the times of receipt are "
                "used; they carry the recorder's jitter."
            )
        elif frozen or missing.all():
            raise InputError(
                f"{source} has no times that rise, so it is no recording. Give each state its time."
            )
        self._resets = self._arrival[resets]
        self._offsets = np.zeros(len(resets) + 1)
        for index, row in enumerate(resets, start=1):
            shift = np.nanmax(times[:row]) + _RESET_GAP - times[row]
            times[row:] += shift
            self._offsets[index] = self._offsets[index - 1] + shift
        start = np.nanmin(times)
        times -= start
        self._offsets -= start
        self._end = float(np.nanmax(times))
        cure = "Check the time unit; a CSV header may name it, as in 'time [ms]'."
        check_size(source, self._end, MAX_DURATION, "seconds", cure)
        if len(resets):
            self.notes.append(
                f"Time jumps back {len(resets)} time(s), as after a simulator's reset. The next "
                f"run follows after a gap of {_RESET_GAP:g} s, first at {times[resets[0]]:.6g} s."
            )
        self.times = times

    def place(self, stamps: Stamps | None, arrival: Stamps) -> Array:
        """Return the times of other rows: by stamp if it is on this clock, else by arrival."""
        arrived = _seconds(arrival, self._first_arrival)
        known = np.isfinite(self.times)
        rows = slice(None) if known.all() else known
        times: Array = np.interp(arrived, self._arrival[rows], self.times[rows])
        if self._received:
            times += arrived - np.clip(arrived, 0, self._arrival[-1])
        if stamps is None or not self._stamped or (len(stamps) > 1 and stamps[0] == stamps[-1]):
            return times
        own = _seconds(stamps, self._origin)
        if len(self._resets):
            own += self._offsets[self._resets.searchsorted(arrived, side="right")]
            fits = np.abs(own - times) < _SAME_CLOCK
        else:
            own += self._offsets[0]
            fits = (own > -_SAME_CLOCK) & (own < self._end + _SAME_CLOCK)
        np.copyto(times, own, where=fits)
        return times


def rising(times: Array) -> Indices:
    """Return the rows that give strictly rising times: sorted, and the first of equal ones."""
    rows = np.flatnonzero(np.isfinite(times))
    kept = times if len(rows) == len(times) else times[rows]
    if (kept[1:] < kept[:-1]).any():
        rows = rows[kept.argsort(kind="stable")]
        kept = times[rows]
    later = kept[1:] > kept[:-1]
    return rows if later.all() else rows[np.concatenate([[True], later])]


def _seconds(stamps: Stamps, origin: float) -> Array:
    """Subtract first: as a float, a time since 1970 has lost its nanoseconds."""
    return np.divide(stamps - origin, 1e9 if stamps.dtype.kind == "i" else 1.0, dtype=np.float64)


def _unstamped(stamps: Stamps) -> Mask:
    """Tell stamps that were never set from the first one of a clock that counts from zero."""
    given = stamps > 0
    sample = stamps[given][:1000]
    if len(sample) > 1 and sample.min() > 100 * np.abs(np.diff(sample)).mean():
        return ~given
    return np.isnan(stamps)


def _stamp_faults(times: Array, changed: Mask) -> tuple[Indices, int, bool]:
    """Return the rows after resets, how often time stands as joints move, and if it is erratic."""
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < len(times):
        times, changed = times[rows], changed[rows[1:] - 1]
    steps = np.diff(times)
    stuck = int(np.count_nonzero((steps == 0) & changed))
    back = np.flatnonzero(steps < 0)
    if not back.size:
        return back, stuck, False
    back = back[-steps[back] > _LOOK_AHEAD * np.median(np.abs(steps[steps != 0]))]
    resets = back[times[np.minimum(back + _LOOK_AHEAD, len(times) - 1)] < times[back]]
    erratic = len(resets) > max(3, len(times) // 1000) or (steps < 0).mean() > 0.25
    return rows[resets[: 0 if erratic else None] + 1], stuck, bool(erratic)
