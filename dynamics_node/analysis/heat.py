"""Winding temperature over a motion, by the first-order model T dx/dt = R_th R i^2 - x.

x is the rise over ambient and T the thermal time constant. The model is linear, so the start of
the settled cycle follows in closed form from one pass that starts cold.
"""

from collections.abc import Iterator

import numpy as np

from dynamics_node.analysis.sampling import Chunk, sweep
from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve

_MOST_KEPT = 2_000_000  # values of the cold pass; a longer one is computed again instead


def pause_effort(robot: Robot, curve: Curve) -> Array:
    """Return the effort between repeats of a motion; shape (n,)."""
    rest = np.zeros(curve.width)
    if robot.parameters.check.pause_on_brakes:
        return rest
    return robot.inverse_dynamics(curve.sample(curve.end).position, rest, rest)


class Heat:
    """The windings during one motion. Give it every chunk, then ask for :meth:`temperatures`."""

    def __init__(self, robot: Robot, curve: Curve) -> None:
        self._robot, self._curve = robot, curve
        drives = robot.drives
        self._known = drives.has_thermal_model
        self._constant = np.where(self._known, drives.thermal_time_constant, 1.0)
        per_effort = drives.thermal_resistance * drives.copper_loss(np.ones(curve.width))
        self._gain = np.where(self._known, per_effort, 0.0)  # steady rise per effort squared
        self._rise = np.zeros(curve.width)
        self._kept: list[tuple[Array, Array]] = []
        self._count = 0

    def add(self, chunk: Chunk) -> Array:
        """Take the next chunk, and return its rise after a cold start; shape (n, samples)."""
        rise = self._rise_over(chunk, self._rise)
        self._rise = rise[:, -1]
        self._count += rise.size
        if self._count <= _MOST_KEPT:
            self._kept.append((chunk.samples.time, rise))
        return rise

    def settled_start(self, pause: float) -> Array:
        """Return the temperatures [deg C] at which a cycle with this pause starts in the end."""
        steady = self._gain * pause_effort(self._robot, self._curve) ** 2
        after = self._rise + (self._rise - steady) * np.expm1(-pause / self._constant)
        rise: Array = after / -np.expm1(-(self._curve.duration + pause) / self._constant)
        return self._robot.drives.ambient_temperature + rise

    def temperatures(self, start: Array, limits: frozenset[str]) -> Iterator[tuple[Array, Array]]:
        """Yield times and temperatures of a pass from ``start``, for the sweep's ``limits``."""
        for time, rise in self._kept if self._count <= _MOST_KEPT else self._again(limits):
            yield time, self.from_start(start, time, rise)

    def from_start(self, start: Array, time: Array, rise: Array) -> Array:
        """Return temperatures [deg C], shape (n, samples); ambient for a drive without a model."""
        ambient = self._robot.drives.ambient_temperature
        head_start = np.where(self._known, start - ambient, 0.0)[:, None]
        left = np.exp((self._curve.start - time) / self._constant[:, None])
        result: Array = ambient + rise + head_start * left
        return result

    def _again(self, limits: frozenset[str]) -> Iterator[tuple[Array, Array]]:
        rise = np.zeros((self._curve.width, 1))
        for chunk in sweep(self._robot, self._curve, limits):
            rise = self._rise_over(chunk, rise[:, -1])
            yield chunk.samples.time, rise

    def _rise_over(self, chunk: Chunk, first: Array) -> Array:
        """Return the rise at every sample: exact for a linear loss, else by Simpson's rule."""
        time, middles = chunk.samples.time, chunk.middles
        steady = self._gain[:, None] * chunk.samples.effort**2
        sag = (steady[:, middles - 1] - 2 * steady[:, middles] + steady[:, middles + 1]) / 12
        begin = steady[:, :-1].copy()
        begin[:, middles - 1] -= sag
        begin[:, middles] -= sag
        step = np.maximum(np.diff(time) / self._constant[:, None], 1e-300)
        forgotten = -np.expm1(-step)
        gained = begin * forgotten + np.diff(steady) * (1 - forgotten / step)
        # Summing logarithms keeps exp(t / T) from overflowing in a chunk of many time constants.
        age = (time - time[0]) / self._constant[:, None]
        logs = np.log(np.maximum(np.column_stack([first, gained]), 1e-300)) + age
        rise: Array = np.exp(np.logaddexp.accumulate(logs, axis=1) - age)
        return rise
