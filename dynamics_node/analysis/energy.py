"""Integrals over a motion: energy, and the effort that heats the drives."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.analysis.sampling import Chunk, Samples
from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot

POWERS = ("mechanical", "friction", "copper", "with_regeneration", "without_regeneration")


@dataclass(frozen=True)
class Energy:
    """The energy [J] and power [W] of one pass, without the pause.

    ``with_regeneration = mechanical + friction + copper``.

    Attributes:
        mechanical: The gain in kinetic and potential energy.
        friction: Lost in friction and gears.
        copper: Lost in the windings whose resistance and torque constant are known.
        with_regeneration: Drawn from a supply that takes braking energy back.
        without_regeneration: Drawn if each drive burns its braking energy.
        peak_power: The most that is drawn at one moment, with regeneration.
        peak_regenerated_power: The most that is fed back at one moment.
        copper_known: Whether copper loss is known, and so counted, for every drive.
    """

    mechanical: float
    friction: float
    copper: float
    with_regeneration: float
    without_regeneration: float
    peak_power: float
    peak_regenerated_power: float
    copper_known: bool


def powers(robot: Robot, samples: Samples) -> Array:
    """Return each of :data:`POWERS` for all joints together [W]; shape (5, samples)."""
    mechanical, drawn = samples.rigid * samples.state[1], drawn_power(robot, samples)
    motors = samples.effort * samples.state[1]
    parts = [mechanical, motors - mechanical, drawn - motors, drawn, np.maximum(drawn, 0)]
    result: Array = np.sum(parts, axis=1)
    return result


def drawn_power(robot: Robot, samples: Samples) -> Array:
    """Return each drive's power [W], with copper loss where it is known; shape (n, samples)."""
    power: Array = _copper(robot)[:, None] * samples.effort
    power += samples.state[1]
    power *= samples.effort
    return power


class Totals:
    """Sums over the chunks of a motion.

    Attributes:
        effort_squared: Shape (n,): the integral of effort squared over time.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.effort_squared = np.zeros(len(robot.joints))
        self._mechanical = self._friction = self._fed_back = 0.0

    def add(self, chunk: Chunk) -> None:
        """Take the next chunk."""
        samples, weights = chunk.samples, chunk.weights
        travel = samples.state[1] * weights
        self.effort_squared += samples.effort**2 @ weights
        self._mechanical += float(np.vdot(samples.rigid, travel))
        self._friction += float(np.vdot(samples.effort - samples.rigid, travel))
        self._fed_back -= float((np.minimum(drawn_power(self._robot, samples), 0) @ weights).sum())

    def energy(self, peak_power: float, peak_regenerated_power: float) -> Energy:
        """Return the energy of all chunks so far."""
        per_effort = _copper(self._robot)
        copper = float(per_effort @ self.effort_squared)
        net = self._mechanical + self._friction + copper
        return Energy(
            mechanical=self._mechanical,
            friction=self._friction,
            copper=copper,
            with_regeneration=net,
            without_regeneration=net + self._fed_back,
            peak_power=max(0.0, peak_power),
            peak_regenerated_power=max(0.0, peak_regenerated_power),
            copper_known=bool(per_effort.all()),
        )


def _copper(robot: Robot) -> Array:
    """Return copper loss per effort squared, or zero where it is unknown; shape (n,)."""
    result: Array = np.fmax(robot.drives.copper_loss(np.ones(len(robot.joints))), 0.0)
    return result
