"""A curve as waypoints with efforts, for joint_trajectory_controller."""

import numpy as np

from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.trajectory import Trajectory


def with_efforts(robot: Robot, curve: Curve) -> Trajectory:
    """Return the curve as points with all three fields, and the efforts to command."""
    grid = np.linspace(curve.start, curve.end, min(int(curve.duration / 0.01), 100_000) + 2)
    times = np.unique(np.round(np.concatenate([curve.breaks, grid]), 6))
    q, v, a = curve.sample(np.clip(times, curve.start, curve.end))
    a[-1] = 0.0
    efforts = robot.inverse_dynamics(q, v, a) - robot.compensated_effort(q, v)
    return Trajectory(robot.joints, times, q, v, a, efforts)
