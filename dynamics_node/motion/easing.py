"""Slowing a curve that is already under way: its clock eases down to a lower rate."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.motion.curve import Curve

_PIECES = 16  # of the easing, before the curve's own breaks cut them further
_APART = 0.2  # of such a piece: the least distance of its ends from those breaks


def eased(curve: Curve, factor: float, duration: float) -> Curve:
    """Return the same path from the same state, going on ``factor`` times as slowly.

    The curve starts at zero. Its clock's rate falls from 1 to 1 / factor over ``duration`` [s],
    with no step in acceleration.
    """
    from scipy.interpolate import CubicHermiteSpline

    rate = CubicHermiteSpline([0.0, duration], [1.0, 1 / factor], [0.0, 0.0])
    clock = rate.antiderivative()
    reached = min(float(clock(duration)), curve.end)
    own = np.append(curve.breaks[curve.breaks < reached - 1e-6], reached)
    times: Array = own.copy()
    for _ in range(12):  # the clock is concave, so Newton's method closes in from below
        times = np.minimum(times + (own - clock(times)) / rate(times), duration)
    even = np.linspace(0.0, times[-1], _PIECES + 1)
    after = times.searchsorted(even).clip(1, len(times) - 1)
    even = even[np.minimum(even - times[after - 1], times[after] - even) > _APART * even[1]]
    order = np.argsort(times := np.append(times, even))
    times, own = times[order], np.append(own, clock(even))[order]

    def states(part: slice, *, before: bool) -> tuple[Array, Array, Array]:
        q, v, a = curve.derivatives(own[part], 3, before=before)
        r, falling = (rate(times[part], order)[:, None] for order in (0, 1))
        return q, v * r, a * r**2 + v * falling

    q, v, a = zip(
        states(slice(None, -1), before=False), states(slice(1, None), before=True), strict=True
    )
    head = Curve.of_pieces(times, q[0], (q[1] - q[0]) / np.diff(times)[:, None], v, a)
    return head.then(curve.after(reached).slowed(factor)) if reached < curve.end - 1e-6 else head
