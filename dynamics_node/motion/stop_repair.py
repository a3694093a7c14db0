"""Taking a joint out of a straight stop, where that would break a limit on its motion.

A straight stop gives all joints one shape and one duration. Under a limit on jerk, no duration may
suit: a short one is too abrupt, and in a long one the fading acceleration adds too much speed. Such
a joint brakes in its own time instead, as gently as keeps its limits.
"""

from collections.abc import Callable, Iterator

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.joint_stops import quickest_stop
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.kinematic import most_deceleration
from dynamics_node.motion.limits.position import Position
from dynamics_node.motion.limits.samples import Samples

_SAMPLES, _LEAST_SAMPLES = 48, 6  # of a stop, and of each of its pieces
_BESIDE = np.array([[-1e-5], [1e-5]])  # [s] from a reversal
_HARDER = (0.0, 1 / 3, 2 / 3, 1.0)  # of the way from the straight stop's braking to the limits
_THROUGH = (0.3, 0.6, 1.0)  # of the most deceleration with which a joint can turn round
_UNLIMITED = np.array([[4.0], [1000.0]])  # times that deceleration and jerk, for want of a limit
_WORTH_IT = 1e-4  # of a limit: what harder braking must gain, if it cannot keep the limit
_RANGE_FIRST = 1e9  # the weight of a position limit against the others
_TINY = 1e-9


class _Excess:
    """How far stops from one state take each joint past its limits on motion."""

    def __init__(self, robot: Robot, state: Point) -> None:
        limits = (limit(robot) for limit in REGISTRY if limit.kinematic)
        self._robot, self._limits = robot, [limit for limit in limits if limit.active]
        self._start = np.array([*state, np.zeros_like(state.position)])[:, None]

    def __call__(self, stop: Curve) -> Array:
        """Return the largest share, shape (n,), beyond what the start state uses; zero if none."""
        samples = Samples(self._robot, np.hstack([self._start, _telling_states(stop)]))
        shares = [np.zeros(stop.width)]
        for limit in self._limits:
            values = np.hstack(limit.values(samples))
            over = (values.max(axis=0) - np.maximum(values[0], limit.bound)) / limit.scale
            if limit.at_motor:  # any joint of its transmission may be the cause
                over = np.where(self._robot.drives.coupled, over.max(), over)
            weight = _RANGE_FIRST if limit.kind == Position.kind else 1.0
            shares.append(weight * (over - limit.tolerance))
        worst: Array = np.concatenate(shares).reshape(-1, stop.width).max(axis=0)
        return worst


def repaired(
    robot: Robot, state: Point, stop: Curve, unhurried: Curve, most_jerk: Callable[[], Array]
) -> Curve:
    """Return ``stop`` if it keeps the limits on motion, and else the one that comes nearest.

    Args:
        robot: The model and its limits.
        state: Where both stops start.
        stop: The straight stop, which a limit on position or velocity may have cut short.
        unhurried: The same if none had. The joints that it suits keep it.
        most_jerk: Gives the bound for the others, shape (n,).
    """
    excess = _Excess(robot, state)
    if not (first := excess(stop)).any():
        return stop
    same = np.array_equal(stop.breaks, unhurried.breaks)
    parts, scores = [unhurried], [first if same else excess(unhurried)]
    for hardest, jerk, through in _ways_to_brake(robot, state, unhurried.end, most_jerk()):
        if not (failing := np.min(scores, axis=0) > 0).any():
            break
        own = Point(state.position, state.velocity * failing, state.acceleration * failing)
        parts.append(quickest_stop(own, hardest, jerk, through))
        over = excess(parts[-1])
        scores.append(np.where(failing, over + _WORTH_IT * len(scores) * (over > 0), np.inf))
    if np.min(scores, axis=0).max() >= first.max():
        return stop
    chosen = np.argmin(scores, axis=0)
    one, *others = (
        _of_joints(parts[index], chosen == index) for index in np.unique(chosen).tolist()
    )
    return sum(others, one)


def _ways_to_brake(
    robot: Robot, state: Point, duration: float, jerk: Array
) -> Iterator[tuple[Array, Array, Array | None]]:
    """Yield the arguments of ever harder stops, from one like the straight stop of ``duration``."""
    limits, (v, a) = robot.limits, np.abs(state[1:]) + _TINY
    room = np.maximum(limits.velocity - np.sign(state.acceleration) * state.velocity, 1e-4 * a)
    abrupt = np.maximum((6 * v / duration + 4 * a) / duration, a * a / (2 * room))
    least = np.array([1.5 * v / duration + a / 3, abrupt])
    most = np.array([most_deceleration(limits), jerk])
    most = np.where(np.isfinite(most), most, _UNLIMITED * least)
    least = np.minimum(least, most)
    for share in _HARDER:
        hardest, jerk = least * (most / least) ** share
        yield hardest, jerk, None
    through = np.minimum(np.minimum(hardest, limits.acceleration), np.sqrt(a * a + 2 * v * jerk))
    for share in _THROUGH:
        yield hardest, jerk, share * through


def _of_joints(curve: Curve, joints: Mask) -> Curve:
    """Return a curve with zeros for the other joints, which ends once these have stopped."""
    moves = np.abs(curve.coefficients[:, 1:, joints]).max(axis=(1, 2)) > _TINY
    count = int(np.flatnonzero(moves).max(initial=0)) + 1
    return Curve(curve.breaks[: count + 1], curve.coefficients[:count] * joints)


def _telling_states(stop: Curve) -> Array:
    """Return position to jerk, shape (4, samples, n): all over, and where q or v turns round."""
    counts = np.ceil(_SAMPLES / stop.end * np.diff(stop.breaks)) + _LEAST_SAMPLES
    passed, whole = np.append(0, counts.cumsum()), np.arange(len(stop.breaks))
    places = np.interp(np.arange(passed[-1] + 1), passed, whole)
    times = np.interp(places - np.sin(2 * np.pi * places) / 8, whole, stop.breaks)  # crowd the ends
    state = stop.derivatives(times, 4)
    order, before, joint = np.nonzero(state[1:3, :-1] * state[1:3, 1:] < -(_TINY**2))
    if not len(order):
        return state
    value, after = (state[order + 1, before + shift, joint] for shift in (0, 1))
    span, slope = np.diff(times)[before], state[order + 2, before, joint]
    # The root of the parabola through both samples, with the first one's slope.
    bend = (after - value - slope * span) / span**2
    root = np.sqrt(np.maximum(slope**2 - 4 * bend * value, 0.0))
    wait = 2 * np.abs(value) / np.maximum(root - np.sign(value) * slope, _TINY)
    turns = times[before] + np.minimum(wait, span) + _BESIDE
    return np.hstack([state, stop.derivatives(turns.ravel(), 4)])
