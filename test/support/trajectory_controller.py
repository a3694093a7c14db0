"""The law of joint_trajectory_controller on an effort interface, for tests without ROS.

Written from its documented behaviour, and with SciPy's splines rather than our curves.
"""

import numpy as np
from scipy.interpolate import BPoly

from dynamics_node.control.laws.gains import GainDesign

PERIOD = 0.002  # [s]


class TrajectoryController:
    """Quintics between points, efforts interpolated linearly, PD on top; the last point is held."""

    def __init__(self, robot, position):
        gains = GainDesign(robot).gains(robot.parameters, PERIOD)
        self.stiffness, self.damping = gains.stiffness, gains.damping
        held = np.zeros((2, 4, len(position)))
        held[:, 0] = position
        self.take(np.array([0.0, 1.0]), held)

    def take(self, times, points, now=0.0):
        """Replace the trajectory; ``points`` has shape (points, 4, n), as in a guarded message."""
        assert np.all(np.diff(times) > 0)
        assert np.abs(points[-1, 1]).max() < 1.2e-7  # or it is rejected
        if times[-1] >= now:  # one that is over is rejected, and the old one runs on
            self.times, self.points = times, points

    def desired(self, time):
        """Return position, velocity and effort."""
        time = np.clip(time, self.times[0], self.times[-1])
        first = min(self.times.searchsorted(time, side="right"), len(self.times) - 1) - 1
        span = self.times[first + 1] - self.times[first]
        (q0, v0, a0, effort0), (q1, v1, a1, effort1) = self.points[first : first + 2]
        v0, v1, a0, a1 = v0 * span / 5, v1 * span / 5, a0 * span**2 / 20, a1 * span**2 / 20
        controls = np.array([q0, q0 + v0, q0 + 2 * v0 + a0, q1 - 2 * v1 + a1, q1 - v1, q1])
        spline, since = BPoly(controls[:, None], [0, span]), time - self.times[first]
        return spline(since), spline(since, 1), effort0 + (effort1 - effort0) * since / span

    def effort(self, time, position, velocity):
        q, v, effort = self.desired(time)
        return effort + self.stiffness * (q - position) + self.damping * (v - velocity)
