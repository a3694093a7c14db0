"""A curve as waypoints with efforts, for joint_trajectory_controller.

That controller joins positions by quintics and efforts by straight lines. Any two states of one
piece give that piece's quintic back, so points are needed at the breaks, and between them only
where the effort bends.
"""

import math

import numpy as np

from dynamics_node.analysis.feasibility import curve_of
from dynamics_node.analysis.sampling import at_rest, sweep
from dynamics_node.arrays import Array, Mask
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.friction_memory import CurveMemory
from dynamics_node.motion.limits import LimitSet
from dynamics_node.motion.limits.samples import Samples
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.sizes import MAX_POINTS, check_size

# A quintic cannot step its acceleration, so a step becomes a ramp of this length [s]. Between
# points that are much nearer, the rounding of positions would show as acceleration.
_RAMP = 2e-5
_LEAST_TOLERANCE = 1e-3  # [N m or N], for a joint that has next to nothing to do
_LEAST_STEP = 1e-4  # [rad/s^2 or m/s^2]; a smaller step is rounding
_HEADROOM = 0.9  # of the tolerance; the rest is for what lies between the candidates
_SAG = 0.005  # the most that effort leaves a line between a check's samples, over its largest
_LOOK_AHEAD = 512  # candidates that one line may span


def with_efforts(robot: Robot, curve: Curve) -> Trajectory:
    """Return the curve as points with positions, velocities, accelerations and efforts.

    The efforts are those to command: the total less what the hardware compensates, before ``sign``
    and conversion to current. Interpolated linearly, they are off by at most
    ``check.feedforward_tolerance`` of each joint's largest. The last one holds the last pose at
    rest, since the controller keeps it. Times are whole nanoseconds. Friction remembers the
    way as in :meth:`Robot.inverse_dynamics_along`.

    Raises:
        TooLargeError: If that takes more points than a trajectory may have.
    """
    curve = curve_of(robot, curve)
    times, steps = _knots(curve)
    memory = CurveMemory(robot, curve)
    times = np.union1d(times, _bends(robot, curve, memory, times))
    q, v, a = curve.sample(np.clip(times, curve.start, curve.end))
    for side in (-1, 1):
        # A ramp ends a little further on than the step that it replaces. Sharing that out to its
        # two ends keeps it straight; otherwise its acceleration would overshoot.
        at = times.searchsorted(_rounded(steps + side * _RAMP / 2))
        inner = steps < curve.end
        share = np.where(inner, side / 2, min(side, 0))[:, None]  # the last pose stays exact
        q[at] += share * _step_at(curve, steps) * _RAMP**2 / 24
    if at_rest(curve, curve.end):
        v[-1] = a[-1] = 0.0
    efforts = _commanded(robot, memory, times, Point(q, v, a))
    efforts[-1:] = _commanded(robot, memory, times[-1:], Point.at_rest(q[-1:]))
    return Trajectory(robot.joints, times, q, v, a, efforts)


def _commanded(robot: Robot, memory: CurveMemory, times: Array, state: Point) -> Array:
    effort = Samples(robot, state, times, memory.at(times, state.position)).effort
    return np.ascontiguousarray(effort - robot.compensated_effort(state.position, state.velocity))


def _rounded(times: Array) -> Array:
    return np.round(times * 1e9) / 1e9


def _step_at(curve: Curve, times: Array) -> Array:
    """Return how acceleration steps at breaks, or at the end to rest; shape (times, n)."""
    after = curve.derivatives(times, 3)[2] * (times < curve.end)[:, None]
    step: Array = after - curve.derivatives(times, 3, before=True)[2]
    return step


def _knots(curve: Curve) -> tuple[Array, Array]:
    """Return the times that reproduce the curve, and the breaks that they turn into ramps."""
    breaks = curve.breaks
    stepping = np.abs(_step_at(curve, breaks)).max(axis=1) > _LEAST_STEP
    stepping[-1] &= at_rest(curve, curve.end)
    stepping[0] = False
    tight = np.diff(breaks) < np.where(stepping[:-1] | stepping[1:], 2 * _RAMP, 0.9 * _RAMP)
    crowded = np.append(tight, False) | np.append(False, tight)
    stepping &= ~crowded
    crowded[[0, -1]] = False
    steps = breaks[stepping]
    kept = np.concatenate([breaks[~crowded & ~stepping], steps - _RAMP / 2, steps + _RAMP / 2])
    kept = np.unique(_rounded(kept))
    # Breaks that all but coincide give way to the multiples of a ramp's length around them.
    below = np.floor(breaks[crowded] / _RAMP)
    return np.union1d(kept, _clear_of(kept, np.union1d(below, below + 1) * _RAMP)), steps


def _clear_of(knots: Array, times: Array) -> Array:
    """Return those ``times`` that lie between knots and are not too near any."""
    after = knots.searchsorted(times).clip(1, len(knots) - 1)
    room = np.minimum(times - knots[after - 1], knots[after] - times)
    return _rounded(times[room >= 0.95 * _RAMP])


def _bends(robot: Robot, curve: Curve, memory: CurveMemory, knots: Array) -> Array:
    """Return the further times that bring straight lines within the tolerance of the effort."""
    largest = np.zeros(curve.width)
    for chunk in sweep(LimitSet(robot, []), curve, memory):
        q, v, _ = map(np.ascontiguousarray, chunk.samples.state)
        effort = chunk.samples.effort - robot.compensated_effort(q, v)
        largest = np.maximum(largest, np.abs(effort).max(axis=0))
    share = robot.parameters.check.feedforward_tolerance
    tolerance = np.maximum(share * largest, _LEAST_TOLERANCE)
    found, count = [], len(knots)
    for chunk in sweep(LimitSet(robot, []), curve, memory):
        time, given = _candidates(np.unique(chunk.samples.time), knots, share)
        effort = _commanded(
            robot, memory, time, curve.sample(np.clip(time, curve.start, curve.end))
        )
        found.append(time[_needed(time, effort / (_HEADROOM * tolerance), given)])
        count += int((~np.isin(found[-1], time[given])).sum())
        cure = "Split it, or raise check.feedforward_tolerance."
        check_size("With efforts, the trajectory", count, MAX_POINTS, "or more points", cure)
    return np.concatenate(found)


def _candidates(samples: Array, knots: Array, share: float) -> tuple[Array, Mask]:
    """Return the times at which points may stand, and which of them are knots."""
    parts = math.ceil(math.sqrt(_SAG / ((1 - _HEADROOM) * share)))
    index = np.arange(len(samples))
    fine = np.interp(np.arange(parts * index[-1] + 1) / parts, index, samples)
    fine = _clear_of(knots, np.unique(np.round(fine / _RAMP)) * _RAMP)
    near = knots[slice(*knots.searchsorted([samples[0] - 2 * _RAMP, samples[-1] + 2 * _RAMP]))]
    time = np.union1d(fine, near)
    return time, np.isin(time, near)


def _needed(time: Array, values: Array, given: Mask) -> Mask:
    """Choose points so that lines between them miss no value by more than 1.

    Each line reaches as far as it can. Values have shape (times, n); ``given`` points are kept.
    """
    keep = given.copy()
    if not len(time):
        return keep
    keep[[0, -1]] = True
    fixed = np.flatnonzero(keep)
    lines = np.column_stack([np.interp(time, time[fixed], column[fixed]) for column in values.T])
    missed = np.flatnonzero(np.abs(lines - values).max(axis=1) > 1)
    for gap in np.unique(fixed.searchsorted(missed)).tolist():
        start, last = fixed[gap - 1], fixed[gap]
        while start < last:
            ahead = slice(start + 1, min(start + _LOOK_AHEAD, last) + 1)
            rise, run = values[ahead] - values[start], (time[ahead] - time[start])[:, None]
            steepest = np.minimum.accumulate((rise + 1) / run)
            flattest = np.maximum.accumulate((rise - 1) / run)
            fits = ((flattest <= rise / run) & (rise / run <= steepest)).all(axis=1)
            start += 1 + np.flatnonzero(fits)[-1]
            keep[start] = True
    return keep
