"""What a driver makes of the true state: noise and counts."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.root import per_joint


class Sensors:
    """Seeded white noise, then rounding to counts, on position, velocity and effort."""

    def __init__(self, robot: Robot) -> None:
        settings = robot.parameters.simulation

        def table(kind: str) -> Array:
            names = [f"{signal}_{kind}" for signal in ("position", "velocity", "effort")]
            return np.array(
                [per_joint(f"simulation.{x}", getattr(settings, x), robot.joints) for x in names]
            )

        self._noise, self._resolution = table("noise"), table("resolution")
        self._counted = self._resolution > 0
        self._noisy, self._quantised = bool(self._noise.any()), bool(self._counted.any())
        self._random = np.random.default_rng(settings.seed)

    def read(self, state: Array) -> Array:
        """Return the reading of ``state``, shape (3, n), in its place."""
        if self._noisy:
            state += self._noise * self._random.standard_normal(state.shape)
        if self._quantised:
            count = self._resolution[self._counted]
            state[self._counted] = np.rint(state[self._counted] / count) * count
        return state
