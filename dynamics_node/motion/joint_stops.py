"""Stops in which a joint brakes in its own time, by ramps of constant jerk."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.motion.curve import Curve, Point

_SHORTEST = 1e-3  # [s] of a stop


def quickest_stop(start: Point, hardest: Array, jerk: Array, through: Array | None = None) -> Curve:
    """Return each joint's quickest stop; it starts at zero. Arrays have shape (n,).

    Args:
        start: The state.
        hardest: The most deceleration, unless a joint brakes harder already.
        jerk: The most jerk.
        through: The deceleration that a joint keeps until it turns round. It then stops on the way
            back, and has gone less far than if it had eased off.
    """
    q, v, a = start
    if through is None:
        phases, jerks = _phases(v, a, hardest, jerk)
    else:
        back = -np.sign(v) * through**2 / (2 * jerk)
        both = _phases(v - back, a, hardest, jerk), _phases(back, 0 * a, hardest, jerk)
        phases, jerks = np.concatenate(both, axis=1)
    switches = phases.cumsum(axis=0)
    breaks = np.unique([0.0, _SHORTEST, *switches.ravel()])
    steps, middles = np.diff(breaks)[:, None], (breaks[:-1] + breaks[1:]) / 2
    phase = (middles[:, None, None] > switches).sum(axis=1)
    j = np.take_along_axis(np.vstack([jerks, 0 * jerk]), phase, axis=0)
    a = a + _before(j * steps)
    v = v + _before(steps * (a + steps * j / 2))
    q = q + _before(steps * (v + steps * (a / 2 + steps * j / 6)))
    return Curve(breaks, np.stack([q, v, a / 2, j / 6, 0 * j, 0 * j], axis=1))


def _phases(v: Array, a: Array, hardest: Array, jerk: Array) -> tuple[Array, Array]:
    """Return the time [s] and the jerk into, along and out of the peak deceleration; (3, n)."""
    side = np.where(v + a * np.abs(a) / (2 * jerk) < 0, -1.0, 1.0)
    reach = np.maximum(side * v * jerk + a * a / 2, 0.0)
    peak = np.maximum(np.minimum(hardest, np.sqrt(reach)), np.maximum(-side * a, 1e-12))
    phases = np.maximum([side * a + peak, reach / peak - peak, peak], 0.0) / jerk
    return phases, np.outer([-1.0, 0.0, 1.0], side * jerk)


def _before(steps: Array) -> Array:
    """Return, for each row, the sum of the rows before it."""
    sums: Array = steps.cumsum(axis=0) - steps
    return sums
