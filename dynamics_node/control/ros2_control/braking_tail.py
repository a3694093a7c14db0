"""The part of a guarded message that brakes and holds, and keeping one ready for the next state."""

import math
from operator import lt
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.controller import Controller
from dynamics_node.control.references.hold import Hold
from dynamics_node.control.references.reference import Reference
from dynamics_node.control.references.source import CurveSource
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.motion.stopping import stop_from

SHARES = np.linspace(0.0, 1.0, 7)  # of a stop: enough points for a linear effort to follow it

_SHELF_LIFE = 0.005  # [s] for which a tail serves, if that is within a tenth of the horizon
# By how much the reference may come to differ from where a tail starts, over all joints together.
_DRIFT = (2e-4, 0.01, 0.5)  # [rad or m], and its two derivatives
_SURPRISE = 0.05  # [rad/s or m/s] between the velocity that was expected and the next reference's


class BrakingTail(NamedTuple):
    """A stop within the limits. Row 0 of each array is left for the message's present point.

    Attributes:
        start: When it begins, on the controller's clock [s].
        origin: The reference then.
        times: Shape (points,), [s] from ``start``.
        points: Shape (points, 4, n): position, velocity, acceleration, and room for the effort.
        model: Shape (points, n): the total effort that the motion takes.
        compensated: The part of it that the hardware adds.
    """

    start: float
    origin: Point
    times: Array
    points: Array
    model: Array
    compensated: Array

    @classmethod
    def plan(cls, robot: Robot, start: float, origin: Point) -> "BrakingTail":
        """Return the stop from ``origin``."""
        stop = stop_from(robot, origin)
        times = np.concatenate([[0.0], SHARES * stop.end])
        q, v, a = motion = stop.derivatives(times, 3)
        motion[1:, -1] = 0.0  # exactly: a last point that moves at all is rejected
        points = np.empty((len(times), 4, len(robot.joints)))
        points[:, :3] = motion.swapaxes(0, 1)
        model, compensated = robot.effort(q, v, a), robot.compensated_effort(q, v)
        return cls(start, origin, times, points, model, compensated)


class TailPlanner:
    """Gives each command a tail that starts ``downstream.horizon`` after it, or a little later.

    Planning one costs more than the control law. So :meth:`prepare` plans between two states, for
    the next few. After each command it checks that tail against reference and model, so what goes
    out is never more than one cycle behind a future that changes smoothly. Whatever changes at a
    stroke, such as a new motion, a fault or a payload, has the tail planned on the spot.
    """

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._horizon = controller.robot.parameters.downstream.horizon
        self._shelf_life = min(_SHELF_LIFE, self._horizon / 10)
        self._ready: BrakingTail | None = None
        self._premises: tuple[object, ...] = ()
        self._model: tuple[object, bytes] = (None, b"")  # what drifts: learned, measured joints
        self._expected: list[float] = []  # the next reference's velocity

    def tail_for(self, command: Command) -> BrakingTail:
        """Return the tail for the controller's latest command."""
        controller, tail = self._controller, self._ready
        start = command.state.time + self._horizon
        if (
            tail is not None
            and tail.start >= start
            and self._premises == self._present_premises()
            and math.dist(command.reference.velocity.tolist(), self._expected) < _SURPRISE
        ):
            return tail
        return BrakingTail.plan(controller.robot, start, controller.reference.at(start))

    def prepare(self) -> None:
        """Have a tail ready for the next state. Call it last before waiting for that."""
        controller, tail = self._controller, self._ready
        robot, command, period = controller.robot, controller.command, controller.filter.period
        self._ready = None
        # A slow loop has time to plan, and one that is not connected moves its reference each time.
        if command is None or 2 * period > self._shelf_life or not controller.supervisor.connected:
            return
        earliest, reference = command.state.time + self._horizon, controller.reference
        premises = self._present_premises()
        learned, measured = robot.learned, robot.measured_positions.tobytes()
        if not (
            tail is not None
            and tail.start >= earliest + 1.5 * period
            and premises == self._premises
            and learned is self._model[0]
            and measured == self._model[1]
            and (_fixed(reference) or _near(reference.at(tail.start), tail.origin))
        ):
            start = earliest + self._shelf_life
            tail = BrakingTail.plan(robot, start, reference.at(start))
        _, v, a = command.reference
        self._premises, self._model = premises, (learned, measured)
        self._ready, self._expected = tail, (v + period * a).tolist()

    def _present_premises(self) -> tuple[object, ...]:
        """Return what changes at a stroke. Tuples compare by identity first, so this is cheap."""
        controller = self._controller
        return (
            controller.reference.generation,
            controller.supervisor.control,
            controller.supervisor.operator,
            controller.adaptation.revision,
            controller.robot.body,
            controller.robot.parameters,
        )


def _fixed(reference: Reference) -> bool:
    """Tell whether its future can change only with its generation."""
    return isinstance(reference.source, CurveSource | Hold) and reference.after_rest is None


def _near(first: Point, second: Point) -> bool:
    distances = (math.dist(a.tolist(), b.tolist()) for a, b in zip(first, second, strict=True))
    return all(map(lt, distances, _DRIFT))
