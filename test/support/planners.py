"""Plans with the shape and the flaws of MoveIt's, made without MoveIt."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.interpolate import BPoly, PPoly
from scipy.spatial import KDTree

from dynamics_node import Trajectory

STEP = 0.1  # [s] between points


class Plan(NamedTuple):
    trajectory: Trajectory
    path: np.ndarray  # positions, densely, of the motion that it samples


class _Blended:
    """Straight lines whose corners are rounded, as toppra takes a path."""

    def __init__(self, waypoints, reach=0.2):
        chords = np.diff(waypoints, axis=0)
        lengths = np.linalg.norm(chords, axis=1)
        pieces, breaks, at = [], [0.0], waypoints[0]
        for i, corner in enumerate(waypoints[1:]):
            last = i == len(chords) - 1
            cut = 0.0 if last else min(reach, 0.45 * lengths[i : i + 2].min())
            entry = corner - cut * chords[i] / lengths[i]
            pieces.append([at, (at + entry) / 2, entry])
            breaks.append(breaks[-1] + np.linalg.norm(entry - at))
            if not last:
                at = corner + cut * chords[i + 1] / lengths[i + 1]
                pieces.append([entry, corner, at])
                breaks.append(breaks[-1] + 2 * cut)
        self.spline = BPoly(np.swapaxes(pieces, 0, 1), breaks)
        self.dof, self.path_interval = waypoints.shape[1], np.array([0.0, breaks[-1]])

    def __call__(self, s, order=0):
        return self.spline(s, order)


def time_optimal(robot, waypoints, scaling=1.0):
    """Return a plan like those of MoveIt's default time parameterisation, by toppra."""
    toppra = pytest.importorskip("toppra")
    path, limits = _Blended(np.asarray(waypoints)), robot.limits
    breaks, kinds = path.spline.x, toppra.constraint
    grid = np.linspace(breaks[:-1], breaks[1:] - 1e-7, 60).T.ravel()
    grid[-1] = breaks[-1]
    constraints = [
        kinds.JointVelocityConstraint(scaling * limits.velocity),
        kinds.JointAccelerationConstraint(scaling * limits.acceleration),
    ]
    motion = toppra.algorithm.TOPPRA(
        constraints, path, gridpoints=grid, parametrizer="ParametrizeConstAccel"
    ).compute_trajectory(0, 0)
    times = _times(motion.duration)
    ahead = np.minimum(times + 1e-3, times[-1])  # its velocities are a step of 1 ms early
    q = motion(times)
    q[[0, -1]] = waypoints[0], waypoints[-1]
    trajectory = Trajectory(robot.joints, times, q, motion(ahead, 1), motion(times, 2))
    return Plan(trajectory, motion(np.arange(0, times[-1], 2e-3)))


def point_to_point(robot, start, goal, scaling=1.0):
    """Return a straight move with a trapezoid of speed, as Pilz's PTP."""
    way, limits = np.subtract(goal, start), robot.limits
    top, push = (scaling / np.abs(way / x).max() for x in (limits.velocity, limits.acceleration))
    times, *progress = _trapezoid(top, push)
    q, v, a = (np.outer(x, way) for x in progress)
    a[[0, -1]] = 0.0
    q += start
    q[-1] = goal
    return Plan(Trajectory(robot.joints, times, q, v, a), np.linspace(start, goal, 1000))


def jerk_limited(robot, start, goal, step=STEP):
    """Return the fastest straight move, an S-curve, sampled as from Ruckig."""
    way, limits = np.subtract(goal, start), robot.limits
    bounds = (limits.velocity, limits.acceleration, limits.jerk)
    motion = s_curve(*(1 / np.abs(way / x).max() for x in bounds))
    times = np.append(np.arange(0, motion.x[-1] - 1e-4, step), motion.x[-1]).round(9)
    q, v, a = (np.outer(motion(times, order), way) for order in range(3))
    q += start
    q[-1], v[-1], a[-1] = goal, 0.0, 0.0
    return Plan(Trajectory(robot.joints, times, q, v, a), np.linspace(start, goal, 1000))


def s_curve(top, push, jerk):
    """Return the fastest motion from 0 to 1 within these bounds, as a piecewise polynomial."""
    knee = push**2 / jerk  # the speed from which on the acceleration reaches its bound
    unpushed = np.cbrt(jerk / 4)
    top = min(top, unpushed if unpushed < knee else np.sqrt(knee**2 / 4 + push) - knee / 2)
    push = min(push, np.sqrt(top * jerk))
    ramp, steady = push / jerk, max(top / push - push / jerk, 0.0)
    phases = [ramp, steady, ramp, max(1 / top - 2 * ramp - steady, 0.0), ramp, steady, ramp]
    jerks = jerk * np.array([[1.0, 0, -1, 0, -1, 0, 1]])
    return PPoly(jerks, np.append(0.0, np.cumsum(phases))).antiderivative(3)


def cartesian(robot, start, goal, bulge, top, push):
    """Return a curved move with backward differences for derivatives, as Pilz's LIN and CIRC.

    ``top`` [1/s] and ``push`` [1/s^2] bound the share of the way that is done.
    """
    path = BPoly(np.array([start, (start + goal) / 2 + bulge, goal])[:, None], [0, 1])
    times, share, *_ = _trapezoid(top, push)
    q, steps = path(share), np.diff(times)[:, None]
    v, a = np.zeros((2, *q.shape))
    v[1:-1] = (np.diff(q, axis=0) / steps)[:-1]
    a[1:-1] = (np.diff(v, axis=0) / steps)[:-1]
    return Plan(Trajectory(robot.joints, times, q, v, a), path(np.linspace(0, 1, 1000)))


def waypoints(robot, home, count, seed, size=0.7):
    """Return poses inside the limits, shape (count, n); the first is ``home``."""
    poses = home + np.random.default_rng(seed).uniform(-size, size, (count, len(home)))
    poses[0] = home
    return poses.clip(robot.limits.lower, robot.limits.upper)


def off_path(positions, path):
    """Return the largest distance in joint space from positions to a dense polyline."""
    nearest, found = KDTree(path).query(positions, k=4)[1].T, []
    for first in np.concatenate([nearest - 1, nearest]).clip(0, len(path) - 2):
        chord, offset = path[first + 1] - path[first], positions - path[first]
        share = (offset * chord).sum(axis=1) / np.maximum((chord**2).sum(axis=1), 1e-30)
        found.append(np.linalg.norm(offset - share.clip(0, 1)[:, None] * chord, axis=1))
    return np.min(found, axis=0).max()


def allowed(trajectory):
    """Return how long MoveIt waits for it [s]."""
    return 1.1 * trajectory.times[-1] + 0.5


def _times(duration):
    return np.append(np.arange(0, duration, STEP), duration)


def _trapezoid(top, push):
    """Return times, and position, velocity and acceleration from 0 to 1."""
    ramp = min(top / push, np.sqrt(1 / push))
    times = _times(ramp + 1 / (push * ramp))
    ages = times - np.array([0, ramp, times[-1] - ramp])[:, None]
    signs, ages = push * np.array([1, -1, -1]), np.maximum(ages, 0)
    return times, signs @ ages**2 / 2, signs @ ages, signs @ (ages > 0)
