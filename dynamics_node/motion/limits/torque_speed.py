"""The effort that supply voltage and torque-speed curve leave at each speed."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits.base import Cause, Envelope, Limit, Peak
from dynamics_node.motion.limits.kinematic import path_speed
from dynamics_node.motion.limits.peak_effort import effort_cause
from dynamics_node.motion.limits.samples import CheckedMotion, Samples


class TorqueSpeed(Limit):
    """least(v) <= effort <= most(v).

    Those bounds may reach zero, so usage is measured against the stall effort, most(0).
    """

    kind = "torque_speed"
    sentence = "needs {value} at {time}, where its torque_speed limit leaves {bound}"
    at_motor = bounds_stop_along = falls_with_speed = True

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._stall = robot.drives.effort_range_at(np.zeros(len(robot.joints)))[1]
        self.bound = np.tile(self._stall, 2)

    def values(self, samples: Samples) -> list[Array]:
        """Return the effort in each direction, plus what speed has taken off the bound on it."""
        stall = np.nan_to_num(self._stall)
        return [np.where(self.known, stall + side, 0.0) for side in self._excess(samples)]

    def stated(self, motion: CheckedMotion, peak: Peak) -> tuple[float, float]:
        """Return the effort in the peak's direction, and the bound at that speed."""
        least, most = self.robot.drives.effort_range_at(motion.curve.sample(peak.time).velocity)
        bound = float(most[peak.joint] if peak.sign > 0 else 0.0 - least[peak.joint])
        return bound - (peak.bound - peak.value), bound

    def cause(self, motion: CheckedMotion, peak: Peak) -> Cause:
        """Return the largest term."""
        return effort_cause(motion, peak)

    def envelope(self) -> Envelope:
        """Return the stall effort."""
        return Envelope(effort=self.robot.allowed.effort.shared_out(self._stall))

    def effort_at(self, v: Array) -> Array:
        """Return the smaller of its two bounds, whichever way each joint turns."""
        drives = self.robot.drives
        least, most = drives.drive_effort_range(np.abs(v) @ np.abs(drives.matrix).T)
        return self.robot.allowed.effort.shared_out(np.minimum(-least, most))

    def top_speed(self, _q: Array, tangent: Array, speed: Array) -> Array:
        """Lower the speed to where the first curve ends."""
        ends = np.full(len(self.robot.joints), np.inf)
        for index, (speeds, _) in self.robot.drives.curves.items():
            ends[index] = speeds[-1]
        return np.minimum(speed, path_speed(self.robot.drives.drive_velocity(tangent), ends))

    def constraint(self, samples: Samples) -> list[Array]:
        """Bound the effort from both sides."""
        stall = np.maximum(self._stall[self.known], 1e-9)
        return [1 + side[:, self.known] / stall for side in self._excess(samples)]

    def _excess(self, samples: Samples) -> tuple[Array, Array]:
        least, most = self.robot.drives.effort_range_at(samples.v)
        return samples.drive_effort - most, least - samples.drive_effort
