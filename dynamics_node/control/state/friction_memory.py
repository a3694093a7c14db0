"""The drives' memory of the way, from measured positions or from the reference.

Dahl's memory follows travel, and an encoder's noise is travel without end: it would shake the
memory and wipe it out. So positions first pass a backlash that is as wide as the noise. The noise
shows in steps that go against both their neighbours, as no real motion does. And it is never less
than an encoder's count, which is the smallest step.
"""

from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives.presliding import (
    memory_after,
    memory_of_travel,
    presliding_effort,
    remembered_distance,
    travel_of_motion,
)
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.parameters.joint_units import scaled

_LISTENING = 30  # states in which the noise is yet unknown
_FORGETTING = 1 - 1 / 4000  # of the noise, at each step that is not zero
_ROUNDING = 1e-12  # [rad or m]; a smaller step is none
_MARGIN = 1.5  # over the largest noise so far, for the next that is larger
_MOST_NOISE = 1e-3  # [rad]; more is a glitch


class Way(NamedTuple):
    """How each drive has come to where it is; arrays have shape (n,)."""

    memory: Array  # Dahl's z, from -1 to 1
    travel: Array  # since the state before, without the noise [rad or m]


class MeasuredMemory:
    """Follows the states of a robot that has a ``presliding_distance``."""

    def __init__(self, robot: Robot) -> None:
        self._drives = robot.drives
        self._distance = remembered_distance(robot.drives)
        self._most_noise = scaled(_MOST_NOISE, robot.prismatic)
        self._noise: Array = np.zeros(len(robot.joints))
        self._count = self._most_noise

    def restart(self, position: Array, velocity: Array) -> Way:
        """Forget the way. The memory starts at zero for a drive that may be at rest."""
        drives = self._drives
        self._position = self._trailing = drives.drive_velocity(position)
        self._heard = 0
        self._step: Array = np.zeros(len(position))  # the last that was not zero
        self._turned = self._step > 0  # whether it went against the one before
        self._memory: Array = np.sign(drives.drive_velocity(velocity)) * self._moving(velocity)
        return Way(self._memory, np.zeros(len(position)))

    def advance(self, position: Array, velocity: Array) -> Way:
        """Take the next state."""
        position = self._drives.drive_velocity(position)
        self._listen(position - self._position)
        self._position, before = position, self._trailing
        if self._heard < _LISTENING:
            self._heard, moving = self._heard + 1, self._moving(velocity)
            # A drive at rest finds the middle of its noise.
            self._trailing = before + (position - before) * np.maximum(moving, 1 / self._heard)
            travel = (position - before) * moving
        else:
            noise = _MARGIN * np.maximum(self._noise, self._count)
            self._trailing = np.minimum(np.maximum(before, position - noise), position + noise)
            travel = self._trailing - before
        self._memory = memory_after(self._memory, travel, self._distance)
        return Way(self._memory, travel)

    def _listen(self, step: Array) -> None:
        """Keep the size of the largest recent step that was noise, and of the smallest of all."""
        moved, turns = np.abs(step) > _ROUNDING, step * self._step < 0
        stray = np.minimum(np.abs(self._step), self._most_noise) * (turns & self._turned)
        self._noise = np.maximum(self._noise * _FORGETTING**moved, stray)
        self._count = np.where(moved, np.minimum(np.abs(step), self._count), self._count)
        self._step = np.where(moved, step, self._step)
        self._turned = np.where(moved, turns, self._turned)

    def _moving(self, velocity: Array) -> Array:
        drives = self._drives
        return np.where(
            np.abs(drives.drive_velocity(velocity)) > drives.sticking_velocity, 1.0, 0.0
        )


class PlannedMemory:
    """The drives' memory of the way, had they followed the reference exactly.

    Attributes:
        memory: Shape (n,), from -1 to 1.
    """

    def __init__(self, robot: Robot) -> None:
        self._drives, self._distance = robot.drives, remembered_distance(robot.drives)
        self.memory: Array = np.zeros(len(robot.joints))

    def advance(self, way: Way, plan: Point | None, dt: float) -> None:
        """Go on by ``dt`` [s]. Without a plan, take over the memory of the measured ``way``."""
        if plan is None:
            self.memory = way.memory
        else:  # by its velocity, as a reference that is moved to the measurement has not travelled
            travel = self._drives.drive_velocity(plan.velocity) * dt
            self.memory = memory_after(self.memory, travel, self._distance)

    def along(self, times: Array, motion: Point) -> Array:
        """Return the memory at the samples of a motion that starts now, shape (samples, n)."""
        steps = np.diff(motion.position, axis=0)
        travel = travel_of_motion(self._drives, np.diff(times), steps, motion.velocity)
        return memory_of_travel(self._drives, travel, self.memory)[::2]


def presliding_of(robot: Robot, memory: Array, motion: Point) -> Array:
    """Return what ``memory`` adds to the inverse dynamics of a motion, shape (..., n)."""
    drives, load = robot.drives, np.zeros(memory.shape)
    if drives.depends_on_load:
        load = drives.load(robot.body.effort(*motion), motion.acceleration)
    return presliding_effort(drives, memory, motion.velocity, load)
