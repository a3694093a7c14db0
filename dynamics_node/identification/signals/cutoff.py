"""The cut-off of the filter: first from the positions, then from what the efforts bear out."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dynamics_node.arrays import Array, left_unexplained
from dynamics_node.identification.signals.stretches import Stretch

_USUAL_CUTOFF, _HIGHEST_CUTOFF = 5.0, 30.0  # [Hz]; above that, links and gears are not rigid
_SPECTRUM_SPAN = 8.0  # [s] in one window
_MOST_WINDOWS = 64
_BANDS = 2 ** np.arange(0.5, 6, 0.5)  # their upper ends [Hz]; the first is taken to be motion
_SHARP = 4.0  # [Hz]; a lower cut-off blurs the reversals of friction, so it takes much noise
_NOISE_SHARE, _MUCH_NOISE = 0.08, 0.6


def cutoff_for_motion(parts: Sequence[Stretch]) -> float:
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


def cutoff_for_efforts(
    cutoff: float, period: float, inertial: Array, others: Array, efforts: Array
) -> float:
    """Return ``cutoff`` [Hz], or a lower one if the efforts do not bear the accelerations out.

    Late stamps, stale rows and coarse encoders look like motion in the positions, but they take no
    effort. So in each band, acceleration counts as far as it explains the effort, by any factor.

    Args:
        cutoff: What the tables were filtered at.
        period: Between their rows [s].
        inertial: Shape (samples, n, 2): the links' inertial effort, and the acceleration.
        others: Shape (samples, n, k): what else the efforts may follow.
        efforts: Shape (samples, n), in any unit and sign.
    """
    from scipy.fft import dct

    table = dct(np.dstack([inertial, others, efforts]), axis=0)
    ends = _BANDS[: _BANDS.searchsorted(cutoff) + 1]
    rows = [0, *np.minimum(2 * len(table) * period * ends, len(table)).astype(int)]
    power, noise = np.zeros((2, len(ends)))
    for own in table.swapaxes(0, 1):
        total = float(np.square(own[:, [0, -1]][1:]).sum())  # so that every joint counts alike
        for band, (first, last) in enumerate(pairwise(rows)):
            part = own[first:last]
            if total and (before := left_unexplained(part[:, 2:])):
                share = np.square(part[:, 0]).sum() / total
                power[band] += share
                noise[band] += share * min(left_unexplained(part) / before, 1.0) * (band > 0)
    if not power.any():
        return cutoff
    allowed = np.where(ends > _SHARP, _NOISE_SHARE, _MUCH_NOISE)
    quiet = ends[noise.cumsum() <= allowed * power.cumsum()][-1]
    motion = (power - noise).cumsum()
    bandwidth = ends[np.argmax(motion >= 0.95 * motion[-1])]
    return min(cutoff, float(f"{min(quiet, max(3 * bandwidth, _USUAL_CUTOFF)):.2g}"))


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
