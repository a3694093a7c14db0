"""Tracking the winding temperatures while running."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot

_INTERVAL = 0.1  # [s]; far below any thermal time constant


class WindingTemperatureModel:
    """Runs the drives' thermal model on the commanded efforts, from ambient at the start.

    Attributes:
        temperature: Shape (n,) [deg C]; NaN for a joint without thermal data.
        active: Whether any joint has such data.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, count = robot, len(robot.joints)
        ambient = np.full(count, robot.drives.ambient_temperature)
        self.temperature = robot.drives.temperature_after(ambient, np.zeros(count), 1.0)
        self.active = bool(np.isfinite(self.temperature).any())
        self._squares = np.zeros(count)
        self._duration = 0.0

    def add(self, effort: Array, dt: float) -> None:
        """Count a total effort that lasted for ``dt`` [s]."""
        effort = self._robot.drives.drive_effort(effort)
        self._squares += effort * effort * dt
        self._duration += dt
        if self._duration >= _INTERVAL:
            rms = self._robot.drives.joint_effort(np.sqrt(self._squares / self._duration))
            self.temperature = self._robot.drives.temperature_after(
                self.temperature, rms, self._duration
            )
            self._squares[:], self._duration = 0.0, 0.0

    def warning(self) -> str:
        """Return a sentence if a winding is past its limit, else an empty string."""
        for index in np.flatnonzero(self.temperature > self._robot.drives.max_temperature):
            return (
                f"By the model, the winding of {self._robot.joints[index]} is at "
                f"{self.temperature[index]:.0f} °C, past its limit. Let it rest or unload it."
            )
        return ""
