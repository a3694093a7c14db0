"""Working against external efforts, for a law that means to hold its course."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot


class DisturbanceCompensation:
    """What the force sensor reads, plus a slow and bounded share of the observer's estimate."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._nothing = robot, np.zeros(len(robot.joints))
        self.reset()

    def reset(self) -> None:
        """Start again from no estimate."""
        self._cancelled: Array = self._nothing

    def update(
        self, sensed: Array | None, estimate: Array | None, most: Array, dt: Array | float
    ) -> Array:
        """Return the external effort to count on, shape (n,); the observer's is at ``most``."""
        observer = self._robot.parameters.observer
        known = self._nothing if sensed is None else sensed
        if observer.cancel_disturbances and estimate is not None:
            share = np.minimum(observer.cancel_bandwidth * dt, 1.0)
            moved = self._cancelled + share * (estimate - known - self._cancelled)
            self._cancelled = np.minimum(np.maximum(moved, -most), most)
        return known + self._cancelled
