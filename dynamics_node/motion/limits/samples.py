"""The forms in which a limit is shown a motion."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array, Indices
from dynamics_node.model.drives import Drives
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve

TERMS = ("inertial", "coriolis", "gravity", "friction")
TICK = 1e-7  # [s]; the step for derivatives of effort

_CREEP = 5.0  # of friction_velocity: very slow, and yet against the whole of dry friction


class Samples:
    """States of a robot, and their efforts on demand. Arrays have shape (samples, n).

    Attributes:
        state: Position ``q``, velocity ``v``, acceleration ``a``, and jerk if a limit uses it.
        time: Shape (samples,), [s]; NaN for states that have no timing.
    """

    def __init__(self, robot: Robot, state: Iterable[Array], time: Array | None = None) -> None:
        self.robot, self.state = robot, list(state)
        self.q, self.v, self.a = self.state[:3]
        self.time = np.full(len(self.q), np.nan) if time is None else time

    @property
    def jerk(self) -> Array:
        """The rate of ``a``."""
        return self.state[3]

    @cached_property
    def rigid(self) -> Array:
        """M a + C v + g, the effort without drive losses."""
        # With each joint's samples in a row, NumPy is several times faster.
        rows = map(np.ascontiguousarray, (self.q, self.v, self.a))
        return np.asfortranarray(self.robot.body.effort(*rows))

    @cached_property
    def rigid_rate(self) -> Array:
        """The rate of ``rigid``; it needs the jerk."""
        later = [self.state[order] + TICK * self.state[order + 1] for order in range(3)]
        return (Samples(self.robot, later).rigid - self.rigid) / TICK

    @cached_property
    def effort(self) -> Array:
        """The total that the drives give the joints."""
        return self.robot.drives.effort(self.rigid, self.v, self.a)

    @cached_property
    def drive_effort(self) -> Array:
        """What each drive gives for that."""
        return self.robot.drives.drive_effort(self.effort)

    @cached_property
    def drive_velocity(self) -> Array:
        """How fast each drive turns."""
        return self.robot.drives.drive_velocity(self.v)

    @cached_property
    def load(self) -> Array:
        """What the gears pass to the links."""
        return self.robot.drives.load(self.rigid, self.a)

    @cached_property
    def losses(self) -> Array:
        """The part of ``effort`` that the drives lose."""
        return self.robot.drives.losses(self.v, self.load)

    @cached_property
    def gravity(self) -> Array:
        """g(q)."""
        return self.robot.body.gravity(np.ascontiguousarray(self.q))

    @cached_property
    def terms(self) -> Array:
        """The effort split into :data:`TERMS`; shape (4, samples, n)."""
        terms = self.robot.terms(self.q, self.v, self.a)
        return np.array([getattr(terms, name) for name in TERMS])

    @cached_property
    def creeping_effort(self) -> Array:
        """The effort for passing the same poses very slowly."""
        return self.gravity + self.robot.drives.creeping_losses(self.v, self.gravity, _CREEP)


@dataclass(frozen=True, eq=False)
class Chunk:
    """A stretch of a curve, cut into panels. Its first sample is the last of the chunk before.

    Attributes:
        samples: In order of time. Where acceleration steps, both sides are there.
        middles: The indices of the samples that lie halfway between their neighbours.
        weights: Shape (samples,), [s]: ``weights @ values`` is the integral over time.
        within: Gives more samples around some middles, at offsets from -1 to 1 across their panels.
    """

    samples: Samples
    middles: Indices
    weights: Array
    within: Callable[[Indices, Array], Samples]


@dataclass(frozen=True, eq=False)
class CheckedMotion:
    """A whole motion, after the check has passed over it once.

    Attributes:
        pause: The rest between repeats [s].
        start_temperature: Shape (n,), [deg C], for a motion that runs once; None if it repeats.
        effort_squared: Shape (n,): the integral of each drive's effort squared over one pass.
        chunks: Yields the same chunks again.
    """

    robot: Robot
    curve: Curve
    pause: float
    start_temperature: Array | None
    effort_squared: Array
    chunks: Callable[[], Iterator[Chunk]]

    @cached_property
    def rms_effort(self) -> Array:
        """Shape (n,): of each drive, over the motion and the pause."""
        resting = self.pause * pause_effort(self.robot, self.curve) ** 2 if self.pause else 0.0
        return np.sqrt((self.effort_squared + resting) / (self.curve.duration + self.pause))

    @cached_property
    def throughout(self) -> Samples:
        """Samples that are spread evenly over the motion, in no order."""
        # Multiples of the golden ratio do not fall in step with a motion that repeats itself.
        shares = np.arange(1024) * (np.sqrt(5) - 1) / 2 % 1
        times = self.curve.start + shares * self.curve.duration
        return Samples(self.robot, self.curve.sample(times), times)

    def between(self, start: float, end: float) -> Samples:
        """Return a few samples from one time to another [s]."""
        times = np.linspace(start, end, 33)
        return Samples(self.robot, self.curve.sample(times), times)


class StopStart(NamedTuple):
    """The state from which a straight stop starts. Arrays have shape (n,) or (samples, n)."""

    v: Array
    a: Array
    momentum: Array  # M v
    inertial: Array  # M a
    gravity: Array
    bias: Array  # C v + g
    drift: Array  # the rate of the effort if a stayed as it is; zero where nothing asks for it
    hurried: bool = False  # whether to take most of what a stop leaves for feedback

    def at_drives(self, drives: Drives) -> "StopStart":
        """Return the same state as the motors have it."""
        if not drives.couples:
            return self
        v, a = map(drives.drive_velocity, self[:2])
        momentum, inertial, gravity, bias, drift = map(drives.drive_effort, self[2:7])
        return StopStart(v, a, momentum, inertial, gravity, bias, drift, self.hurried)


def pause_effort(robot: Robot, curve: Curve) -> Array:
    """Return each drive's effort between repeats of a motion; shape (n,)."""
    rest = np.zeros(curve.width)
    if robot.parameters.check.pause_on_brakes:
        return rest
    holding = robot.inverse_dynamics(curve.sample(curve.end).position, rest, rest)
    return robot.drives.drive_effort(holding)


def main_term(parts: Array) -> str:
    """Return the term that adds most to the sum of ``parts``, of shape (4,) or (4, samples)."""
    return TERMS[int(np.dot(parts, parts.sum(axis=0)).argmax())]
