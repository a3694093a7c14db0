"""A curve as few waypoints without efforts, for joint_trajectory_controller to join by quintics."""

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.motion.curve import Curve

_RAMP = 5e-5  # [s] to each side of a step in acceleration, which a quintic cannot make
_LEAST_STEP = 1e-4  # [rad/s^2 or m/s^2]; a smaller step is rounding
_FEW = 128  # pieces, which are not worth thinning
_MOST_MERGED = 64  # pieces
_TOLERANCE = 3e-7  # [rad or m]
_BRIEF = 1e-3  # [s]; in a shorter piece, the rounding of positions would show as acceleration


def thinned(curve: Curve) -> Curve:
    """Return the same motion in fewer pieces, within 0.3 µrad at the middle of each old one.

    A long message is late, which makes a step under speed scaling, or it never arrives.
    """
    breaks = curve.breaks
    if len(breaks) <= _FEW:
        return curve
    (q, v, a), (_, v_end, a_end) = (curve.derivatives(breaks, 3, before=x) for x in (False, True))
    middles = (breaks[:-1] + breaks[1:]) / 2
    wanted = curve.derivatives(middles, 1)[0]
    kept = np.union1d(np.flatnonzero(_steps(curve)), np.arange(0, len(breaks), _MOST_MERGED))
    while True:
        first, last, spans = kept[:-1], kept[1:], np.diff(breaks[kept])
        slope = (q[last] - q[first]) / spans[:, None]
        ends = (v[first], v_end[last]), (a[first], a_end[last])
        fewer, merged = Curve.of_pieces(breaks[kept], q[first], slope, *ends), last - first > 1
        fewer.coefficients[~merged] = curve.coefficients[first[~merged]]
        errors = np.abs(fewer.derivatives(middles, 1)[0] - wanted).max(axis=1)
        split = merged & ((np.maximum.reduceat(errors, first) > _TOLERANCE) | (spans < _BRIEF))
        if not split.any():
            return fewer
        kept = np.union1d(kept, (first + last)[split] // 2)


def waypoint_times(curve: Curve, start: float) -> Array:
    """Return the times after ``start`` [s] of points whose quintics are the curve; 0 is first."""
    breaks, stepping = curve.breaks, _steps(curve)
    steps = breaks[stepping]
    times = np.sort(np.concatenate([breaks[~stepping], steps - _RAMP, steps + _RAMP])) - start
    times = np.append(0.0, times[times > _RAMP])
    return times[np.diff(times, prepend=-1.0) > _RAMP / 2].round(9)


def _steps(curve: Curve) -> Mask:
    """Tell at which breaks the acceleration steps; the end counts as one."""
    before, after = (curve.derivatives(curve.breaks, 3, before=x)[2] for x in (True, False))
    stepping: Mask = np.abs(after - before).max(axis=1) > _LEAST_STEP
    stepping[-1] = True
    return stepping
