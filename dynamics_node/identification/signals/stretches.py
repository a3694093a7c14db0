"""From recordings as they were made to smooth samples of motion and effort.

Long recordings are handled one column at a time, so that no second copy of them is needed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from dynamics_node.analysis.channels import frozen_efforts
from dynamics_node.arrays import Array, Indices, Mask, wrapped
from dynamics_node.errors import InputError
from dynamics_node.model.loads import Payload
from dynamics_node.motion.recording import Recording

_LONGEST_REPEAT = 0.05  # [s]; rows that stay the same for longer are a standstill
_BRIDGED_GAP = 0.04  # [s], or a few periods if that is longer
_LOWEST_RATE = 9.5  # [Hz]

Load = tuple[float, Payload]  # from this time [s] on, the robot carries this


@dataclass(frozen=True, eq=False)
class Stretch:
    """Rows of a recording with no gap between them, and with one payload."""

    recording: Recording
    rows: Indices
    payload: Payload
    endless: Mask  # (n,): joints whose position may wrap round
    usable: Mask  # (n,): joints whose efforts are measurements

    @property
    def start(self) -> float:
        """The time of its first row [s]."""
        return float(self.recording.times[self.rows[0]])

    @property
    def duration(self) -> float:
        """[s]."""
        return float(self.recording.times[self.rows[-1]]) - self.start

    @property
    def rate(self) -> float:
        """[Hz] of the uniform grid, which has as many points as there are rows."""
        return (len(self.rows) - 1) / self.duration

    def position(self, joint: int) -> Array:
        """Return one joint's positions on the uniform grid."""
        values = self.recording.positions[self.rows, joint]
        return self._uniform(np.unwrap(values) if self.endless[joint] else values)

    def effort(self, joint: int) -> Array:
        """Return one joint's reported efforts on the uniform grid; zeros unless it is usable."""
        assert self.recording.efforts is not None
        if not self.usable[joint]:
            return np.zeros(len(self.rows))
        return self._uniform(self.recording.efforts[self.rows, joint])

    def liveliest(self, duration: float) -> "Stretch":
        """Return the part of at most this ``duration`` [s] in which the joints go furthest."""
        pieces = np.array_split(self.rows, math.ceil(self.duration / duration))
        thinned = (self.recording.positions[rows[:: len(rows) // 500 + 1]] for rows in pieces)
        travel = [np.abs(wrapped(np.diff(q, axis=0))).sum() for q in thinned]
        return replace(self, rows=pieces[int(np.argmax(travel))])

    def _uniform(self, values: Array) -> Array:
        times = self.recording.times[self.rows]
        return np.interp(np.linspace(times[0], times[-1], len(times)), times, values)


def stretches(
    recording: Recording, loads: Sequence[Load], endless: Mask, usable: Mask
) -> tuple[list[Stretch], list[str]]:
    """Split a recording at gaps and changes of payload; also return what was left out."""
    source, times, efforts = recording.source, recording.times, recording.efforts
    assert efforts is not None
    complete = np.isfinite(efforts)[:, usable].all(axis=1)
    repeated = _repeats(recording, usable)
    frozen = frozen_efforts(recording.positions, efforts, times) & usable
    names = ", ".join(np.array(recording.joint_names)[frozen.any(axis=0)])
    rows = np.flatnonzero(complete & ~repeated & ~frozen.any(axis=1))
    notes = [
        f"{source}: left out {count} rows {reason}."
        for count, reason in (
            (int((~complete).sum()), "that lack an effort"),
            (int(repeated.sum()), "that repeat the row before"),
            (int(frozen.any(axis=1).sum()), f"in which the effort of {names} is frozen"),
        )
        if count
    ]
    if len(rows) < 2:
        return [], notes
    steps = np.diff(times[rows])
    period = float(np.quantile(steps, 0.75))  # messages may come in bunches
    if period > 1 / _LOWEST_RATE:
        raise InputError(
            f"{source} has {1 / period:.3g} samples a second, too few to find accelerations. "
            "Record at 50 Hz or more, with times in seconds."
        )
    gaps = steps > max(3.5 * period, _BRIDGED_GAP)
    if gaps.any():
        notes.append(f"{source}: left out {gaps.sum()} gaps, {steps[gaps].sum():.3g} s in all.")
    carried = np.searchsorted([time for time, _ in loads[1:]], times[rows], side="right")
    cuts = [0, *(np.flatnonzero(gaps | (np.diff(carried) != 0)) + 1), len(rows)]
    return [
        Stretch(recording, rows[first:last], loads[carried[first]][1], endless, usable)
        for first, last in pairwise(cuts)
        if last - first > 8
    ], notes


def _repeats(recording: Recording, usable: Mask) -> Mask:
    """Find rows that a driver published again before it had a new reading."""
    times, positions, efforts = recording.times, recording.positions, recording.efforts
    assert efforts is not None
    same = np.zeros(len(times), dtype=bool)
    same[1:] = (positions[1:] == positions[:-1]).all(axis=1)
    same[1:] &= (efforts[1:] == efforts[:-1])[:, usable].all(axis=1)
    firsts = np.flatnonzero(~same)
    lasts = np.append(firsts[1:], len(times)) - 1
    brief = times[lasts] - times[firsts] <= _LONGEST_REPEAT
    same &= np.repeat(brief, lasts - firsts + 1)
    return same


def low_pass(values: Array, cutoff: float, rate: float) -> Array:
    """Filter with a fourth-order Butterworth, forwards and backwards, so without phase lag."""
    from scipy.signal import sosfilt

    # As sosfiltfilt does, which would spend half of a fit's time on finding the same start again.
    (sections, start), ends = _butterworth(cutoff, rate), math.ceil(3 * rate / cutoff)
    ends = min(ends, len(values) - 1)
    values = np.pad(values, ends, "reflect", reflect_type="odd")
    for _ in range(2):
        values = sosfilt(sections, values, zi=start * values[0])[0][::-1]
    return values[ends : len(values) - ends]


@lru_cache
def _butterworth(cutoff: float, rate: float) -> tuple[Array, Array]:
    from scipy.signal import butter, sosfilt_zi

    sections = butter(4, min(cutoff, 0.45 * rate), fs=rate, output="sos")
    return sections, sosfilt_zi(sections)


def steady_rate(values: Array, cutoff: float, rate: float) -> Array:
    """Differentiate and smooth about as :func:`low_pass` does, but without ringing after a stop."""
    from scipy.ndimage import uniform_filter1d

    slope: Array = np.gradient(values, 1 / rate)
    for _ in range(3):  # which comes close to a Gaussian, at a cost that its width leaves alone
        slope = uniform_filter1d(slope, 2 * round(rate / cutoff / 12) + 1, mode="nearest")
    return slope


def settling_time(cutoff: float) -> float:
    """Return how far from the ends of a stretch the filter is to be trusted [s]."""
    return max(1.25 / cutoff, 0.1)
