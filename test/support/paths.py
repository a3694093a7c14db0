"""Paths to retime, and measures of a result that share no code with retiming or the check."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import cKDTree

from dynamics_node.motion.trajectory import Trajectory


def untimed(robot, positions):
    positions = np.reshape(positions, (len(positions), -1))
    return Trajectory(robot.joints, np.zeros(len(positions)), positions)


def random_path(robot, rng, waypoints=5):
    """Return a cubic spline over [0, 1] that stays in range and that gravity does not overload."""
    limits = robot.limits
    lower, upper = np.maximum(limits.lower, -np.pi), np.minimum(limits.upper, np.pi)
    while True:
        shares = rng.uniform(0.2, 0.8, (waypoints, len(lower)))
        spline = CubicSpline(np.linspace(0, 1, waypoints), lower + shares * (upper - lower))
        q = spline(np.linspace(0, 1, 500))
        bearable = np.abs(robot.gravity_effort(q)) < 0.9 * limits.peak_effort
        if (bearable & (q > lower + 0.05) & (q < upper - 0.05)).all():
            return spline


def trajectory_along(robot, spline):
    """Return the trajectory whose curve is this cubic spline."""
    return Trajectory(robot.joints, spline.x, spline(spline.x), spline(spline.x, 1))


def dense_times(times, parts=40):
    steps = np.arange((len(times) - 1) * parts + 1) / parts
    return np.interp(steps, np.arange(len(times)), times)


def usage(robot, times, q, v, a):
    """Return the largest share of each kind of limit that dense samples of a motion use."""
    limits, drives = robot.limits, robot.drives
    effort = robot.inverse_dynamics(q, v, a)
    steps = np.diff(times)[:, None]
    rms = np.sqrt((steps * (effort[1:] ** 2 + effort[:-1] ** 2) / 2).sum(axis=0) / steps.sum())
    volts = drives.resistance * drives.current(effort) + drives.effort_per_ampere * v
    # Dry friction flips as fast as the model's smoothing says, so reversals are left to the check.
    rubs = (np.abs(v) < 8 * drives.friction_velocity) & (drives.reversal_step(effort) > 0)
    rate = np.where(rubs[:-1] | rubs[1:] | (v[:-1] * v[1:] < 0), 0, np.diff(effort, axis=0) / steps)
    shares = {
        "velocity": v / limits.velocity,
        "acceleration": a / limits.acceleration,
        "peak_effort": effort / limits.peak_effort,
        "effort_rate": rate / limits.effort_rate,
        "continuous_effort": rms / limits.continuous_effort,
        "torque_speed": np.nan_to_num(volts / drives.supply_voltage),
    }
    return {kind: np.abs(share).max() for kind, share in shares.items()}


def usage_of(robot, trajectory):
    times = dense_times(trajectory.times)
    return usage(robot, times, *trajectory.curve().sample(times))


def distance(first, second, count=100_000):
    """Return the Hausdorff distance between the shapes of two trajectories' curves."""
    lines = [
        item.curve().sample(dense_times(item.times, count // len(item.times) + 2)).position
        for item in (first, second)
    ]
    return max(furthest(lines[0][::5], lines[1]), furthest(lines[1][::5], lines[0]))


def furthest(points, line):
    """Return how far the furthest of the points is from a polyline."""
    near = cKDTree(line).query(points, k=6)[1]
    first = np.concatenate([near - 1, near], axis=1).clip(0, len(line) - 2)
    chord, offset = line[first + 1] - line[first], points[:, None] - line[first]
    share = (offset * chord).sum(axis=2) / np.maximum((chord**2).sum(axis=2), 1e-300)
    gaps = np.linalg.norm(offset - share.clip(0, 1)[..., None] * chord, axis=2)
    return gaps.min(axis=1).max()
