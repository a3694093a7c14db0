"""From recordings as they were made to smooth samples of motion and effort.

Long recordings are handled one column at a time, so that no second copy of them is needed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dynamics_node.arrays import Array, Indices, Mask
from dynamics_node.errors import InputError
from dynamics_node.model.loads import Payload
from dynamics_node.motion.recording import Recording

_LONGEST_REPEAT = 0.05  # [s]; rows that stay the same for longer are a standstill
_BRIDGED_GAP = 0.04  # [s], or a few periods if that is longer
_LOWEST_RATE = 9.5  # [Hz]
_USUAL_CUTOFF, _HIGHEST_CUTOFF = 5.0, 30.0  # [Hz]; above that, links and gears are not rigid
_SPECTRUM_SPAN = 8.0  # [s] in one window
_MOST_WINDOWS = 64

Load = tuple[float, Payload]  # from this time [s] on, the robot carries this


@dataclass(frozen=True, eq=False)
class Stretch:
    """Rows of a recording with no gap between them, and with one payload."""

    recording: Recording
    rows: Indices
    payload: Payload
    endless: Mask  # (n,): joints whose position may wrap round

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
        """Return one joint's reported efforts on the uniform grid."""
        assert self.recording.efforts is not None
        return self._uniform(self.recording.efforts[self.rows, joint])

    def _uniform(self, values: Array) -> Array:
        times = self.recording.times[self.rows]
        return np.interp(np.linspace(times[0], times[-1], len(times)), times, values)


def stretches(
    recording: Recording, loads: Sequence[Load], endless: Mask
) -> tuple[list[Stretch], list[str]]:
    """Split a recording at gaps and changes of payload; also return what was left out."""
    source, times, efforts = recording.source, recording.times, recording.efforts
    known = np.zeros(len(endless), bool) if efforts is None else np.isfinite(efforts).any(axis=0)
    if efforts is None or not known.all():
        raise InputError(
            f"{source} has no efforts for {', '.join(np.array(recording.joint_names)[~known])}. "
            "Record joint states that hold efforts, or leave those joints out of 'joints'."
        )
    complete = np.isfinite(efforts).all(axis=1)
    repeated = _repeats(recording)
    rows = np.flatnonzero(complete & ~repeated)
    notes = [
        f"{source}: left out {count} rows that {reason}."
        for count, reason in (
            (int((~complete).sum()), "lack an effort"),
            (int(repeated.sum()), "repeat the row before"),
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
        Stretch(recording, rows[first:last], loads[carried[first]][1], endless)
        for first, last in pairwise(cuts)
        if last - first > 8
    ], notes


def _repeats(recording: Recording) -> Mask:
    """Find rows that a driver published again before it had a new reading."""
    times, positions, efforts = recording.times, recording.positions, recording.efforts
    assert efforts is not None
    same = np.zeros(len(times), dtype=bool)
    same[1:] = (positions[1:] == positions[:-1]).all(axis=1)
    same[1:] &= (efforts[1:] == efforts[:-1]).all(axis=1)
    firsts = np.flatnonzero(~same)
    lasts = np.append(firsts[1:], len(times)) - 1
    brief = times[lasts] - times[firsts] <= _LONGEST_REPEAT
    same &= np.repeat(brief, lasts - firsts + 1)
    return same


def low_pass(values: Array, cutoff: float, rate: float) -> Array:
    """Filter with a fourth-order Butterworth, forwards and backwards, so without phase lag."""
    from scipy.signal import butter, sosfiltfilt

    sections = butter(4, min(cutoff, 0.45 * rate), fs=rate, output="sos")
    padding = min(len(values) - 1, math.ceil(3 * rate / cutoff))
    filtered: Array = sosfiltfilt(sections, values, padlen=padding)
    return filtered


def settling_time(cutoff: float) -> float:
    """Return how far from the ends of a stretch the filter is to be trusted [s]."""
    return max(1.25 / cutoff, 0.1)


def choose_cutoff(parts: Sequence[Stretch]) -> float:
    """Return a cut-off [Hz] from the spectrum of the positions alone.

    It is five times the bandwidth of the motion and at least 5 Hz, so that products of velocities
    pass. Noise in the accelerations biases inertias low by its share of their power, so the cut-off
    comes down, as far as three times the bandwidth, until that share is 1 %.
    """
    longest = max(parts, key=lambda part: part.duration)
    span = min(_SPECTRUM_SPAN, longest.duration)
    chosen = [part for part in parts if part.duration >= span]
    nyquist = min(part.rate for part in chosen) / 2
    frequencies = np.arange(1, max(3, int(nyquist * span))) / span
    bandwidth, quiet = 1 / span, math.inf
    spectra = [_spectrum(chosen, joint, span, frequencies) for joint in range(len(longest.endless))]
    strongest = max(float(power.max()) for power in spectra)
    for power in spectra:
        floor = float(np.median(power[len(power) // 2 :]))
        drowned = np.flatnonzero(power <= 10 * floor)
        end = int(drowned[0]) if drowned.size else len(power)
        if end == 0 or power.max() <= 1e-4 * strongest:
            continue  # this joint stands
        band, signal = frequencies[:end], power[:end]
        velocity = np.cumsum(signal * band**2)
        bandwidth = max(bandwidth, float(band[velocity.searchsorted(0.99 * velocity[-1])]))
        if floor > 0:  # white noise has the acceleration power floor f^5 / 5 up to f
            quiet = min(quiet, (0.05 * float(signal @ band**4) / span / floor) ** 0.2)
    wanted = min(max(5 * bandwidth, _USUAL_CUTOFF), max(quiet, 3 * bandwidth, 1.0))
    return float(f"{min(wanted, _HIGHEST_CUTOFF, nyquist / 2):.2g}")


def _spectrum(parts: Sequence[Stretch], joint: int, span: float, frequencies: Array) -> Array:
    """Return the power density of one joint's position, averaged over windows of ``span``."""
    from scipy.signal import welch

    total = sum(part.duration for part in parts)
    power = np.zeros(len(frequencies))
    for part in parts[:: math.ceil(len(parts) / _MOST_WINDOWS)]:
        # Differences have no trend to leak into the higher bins.
        steps = np.diff(part.position(joint))
        length = min(len(steps), round(span * part.rate))
        found, density = welch(steps, part.rate, nperseg=length, detrend=False)
        gain = 2 * np.sin(np.pi * frequencies / part.rate)
        power += np.interp(frequencies, found, density) / gain**2 * part.duration / total
    return power
