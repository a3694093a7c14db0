"""Running the controller's state filter and observer over a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.command import Command
from dynamics_node.control.contact.collision import SHORTEST_LEVER, beyond_sticking
from dynamics_node.control.contact.observer import MomentumObserver
from dynamics_node.control.contact.wrench import wrench_map
from dynamics_node.control.state.filter import State, StateFilter
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.motion.recording import GAP, Recording

_SHORTEST_GAP = 0.05  # [s]; a shorter pause is jitter, which the controller has to bear too
_SAME_POSE = 0.01  # [s] for which one Jacobian serves
_SAME_STAMP = 1e-6  # [s]


class RecordedRun(Protocol):
    """What is needed of a :class:`~dynamics_node.identification.samples.Run`."""

    @property
    def recording(self) -> Recording:
        """With the robot's joints."""

    def loads(self, robot: Robot) -> Sequence[tuple[float, Payload]]:
        """Return each payload with the time from which it was carried."""


@dataclass(frozen=True, eq=False)
class Stretch:
    """Rows of a recording without a gap, and the robot with the payload that it had then.

    Attributes:
        applied: Shape (rows, n): the commands, or else the efforts as the driver reported them.
        period: The usual time between states [s].
    """

    robot: Robot
    source: str
    times: Array
    positions: Array
    velocities: Array | None
    applied: Array
    period: float

    @property
    def commanded(self) -> bool:
        """Whether the observer goes by commands."""
        return self.robot.parameters.observer.effort == "commanded"

    @property
    def settling(self) -> int:
        """How many states it takes until the velocity filter and the observer have forgotten."""
        parameters = self.robot.parameters
        time = 8 / parameters.observer.bandwidth + parameters.command_delay
        return round(time / self.period) + 15


class Felt(NamedTuple):
    """What the collision detector saw at each state.

    Attributes:
        times: Shape (states,) [s].
        efforts: Shape (states, n): the size of the external efforts, less what may be sticking.
        forces: Shape (states,): the force at the tool that explains them [N].
    """

    times: Array
    efforts: Array
    forces: Array


def stretches(robot: Robot, run: RecordedRun, known: Mask) -> Iterator[Stretch]:
    """Split a run at gaps and changes of payload. Efforts that are not ``known`` are made zero."""
    recording = run.recording
    times, velocities = recording.times, recording.velocities
    if len(times) < 2:
        return
    period = float(np.median(np.diff(times)))
    longest = max(GAP * period, _SHORTEST_GAP)
    if robot.parameters.observer.effort == "commanded":
        assert recording.commands is not None
        sent = recording.commands
        latest = sent.times.searchsorted(times + _SAME_STAMP) - 1
        applied = sent.values[latest]
        applied[(latest < 0) | (times - sent.times[latest] > longest)] = np.nan
    else:
        assert recording.efforts is not None
        applied = recording.efforts if known.all() else np.where(known, recording.efforts, 0.0)
    rows = np.flatnonzero(np.isfinite(applied.sum(axis=1)))
    loads = run.loads(robot)
    carried = np.searchsorted([time for time, _ in loads[1:]], times[rows], side="right")
    breaks = (np.diff(times[rows]) > longest) | (np.diff(carried) != 0)
    loaded = [robot.with_payload(payload) for _, payload in loads]
    for first, last in pairwise([0, *(np.flatnonzero(breaks) + 1), len(rows)]):
        if last - first < 2:
            continue
        whole = rows[last - 1] - rows[first] == last - first - 1  # then a view will do
        own = slice(rows[first], rows[last - 1] + 1) if whole else rows[first:last]
        motion = times[own], recording.positions[own]
        speeds = None if velocities is None else velocities[own]
        part = Stretch(
            loaded[carried[first]], recording.source, *motion, speeds, applied[own], period
        )
        if last - first > 2 * part.settling:
            yield part


def replay(part: Stretch, first: int, last: int, known: Mask) -> Felt:
    """Return what the observer feels in those rows, having settled in the rows before them."""
    robot, first = part.robot, max(first, part.settling)
    states, observer = StateFilter(robot), MomentumObserver(robot)
    unknown = np.full(len(robot.joints), np.nan)
    times, efforts, forces, command, renewed = [], [], [], None, -np.inf
    for row in range(first - part.settling, last):
        time, applied = float(part.times[row]), part.applied[row]
        velocity = unknown if part.velocities is None else part.velocities[row]
        stamp = 1 + time  # zero would mean no stamp
        if (state := states.accept(stamp, stamp, part.positions[row], velocity, applied)) is None:
            continue
        observer.update(state, command)
        command = _command(robot, state, applied) if part.commanded else None
        if row < first or observer.estimate is None:
            continue
        if time - renewed > _SAME_POSE:
            renewed, to_force = time, wrench_map(robot, state.position, SHORTEST_LEVER)[:3]
        felt = beyond_sticking(observer.estimate, observer.uncertainty) * known
        times.append(time)
        efforts.append(felt)
        forces.append(to_force.dot(felt))
    sizes = np.abs(efforts).reshape(-1, len(unknown))
    return Felt(np.array(times), sizes, np.linalg.norm(np.reshape(forces, (-1, 3)), axis=1))


def hidden_at_rest(robot: Robot, q: Array) -> Array:
    """Return how much external effort can go unfelt by joints that stand at ``q``, shape (n,).

    Sticking friction may bear that much of a push, and the detector discounts as much again.
    """
    states, observer = StateFilter(robot), MomentumObserver(robot)
    effort, command = robot.holding_effort(q), None
    measured = robot.parameters.observer.effort == "measured"
    reported = robot.measurement_from_effort(effort) if measured else None
    step = 1e-3 + robot.parameters.command_delay
    for index in range(3):
        state = states.accept(1 + index * step, 1 + index * step, q, 0 * q, reported)
        assert state is not None
        observer.update(state, command)
        command = _command(robot, state, effort - robot.compensated_effort(q, 0 * q))
    return observer.uncertainty + observer.bound()


def _command(robot: Robot, state: State, effort: Array) -> Command:
    """Return a recorded command with all that the observer reads of it."""
    q, v = state.position, state.velocity
    uncut = np.zeros(len(q), dtype=np.bool_)
    compensated = robot.compensated_effort(q, v)
    return Command(effort, effort, compensated, Point(q, v, 0 * v), state, uncut, uncut)
