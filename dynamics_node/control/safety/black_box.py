"""The black box: a ring of the last cycles, from which a fault or a request takes a snapshot.

The ring is a queue of blocks. A row is never written twice, so a snapshot shares the blocks and
costs the loop no copy.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.controller import Controller
from dynamics_node.control.ros2_control.relay import Relay
from dynamics_node.control.safety.faults import Fault
from dynamics_node.control.safety.supervisor import Phase
from dynamics_node.parameters import Parameters

AFTERMATH = 1.0  # [s] that a fault's snapshot goes on for, to show the braking
REQUEST = "request"  # the cause of a snapshot that no fault took
PHASES = tuple(Phase)

_BLOCK = 64  # rows
_FASTEST = 5000.0  # [Hz]; bounds the memory when time stands still


class Cycles(NamedTuple):
    """What is kept of each cycle, NaN where unknown. Shapes are (rows,), then (rows, n).

    A row without a position is no answer to a state: a fault, or a command without feedback.
    """

    time: Array  # [s] on the follower's clock
    phase: Array  # an index into PHASES
    dropped: Array  # unusable states so far
    period: Array  # [s]
    compute_time: Array  # [s]
    position: Array
    velocity: Array
    measured_effort: Array  # as the driver reported it
    reference_position: Array
    reference_velocity: Array
    reference_acceleration: Array
    effort: Array  # this and the next four as in Command
    model: Array
    compensated: Array
    saturated: Array
    rate_limited: Array
    external_effort: Array
    temperature: Array


_SCALARS = Cycles._fields.index("position")
_VECTORS = len(Cycles._fields) - _SCALARS


@dataclass(eq=False)
class Block:
    """Rows of :class:`Cycles`, and by row the fault and the parameters that hold from there on."""

    rows: Array
    faults: dict[int, Fault | None] = field(default_factory=dict)
    parameters: dict[int, Parameters] = field(default_factory=dict)


@dataclass(eq=False)
class Snapshot:
    """The cycles around one moment.

    Attributes:
        cause: The fault's kind, or ``REQUEST``.
        time: That moment, on the follower's clock [s].
        start: The time from which rows belong to it [s].
        epoch: What to add to these to get a ROS time [s].
    """

    joints: tuple[str, ...]
    cause: str
    time: float
    start: float
    epoch: float
    blocks: list[Block]

    def unpacked(self) -> tuple[Cycles, list[Fault | None], list[Parameters]]:
        """Return the cycles, and for each its fault and its parameters."""
        fault, parameters = None, self.blocks[0].parameters[0]
        faults, settings = [], []
        for block in self.blocks:
            for row in range(len(block.rows)):
                faults.append(fault := block.faults.get(row, fault))
                settings.append(parameters := block.parameters.get(row, parameters))
        table = np.vstack([block.rows for block in self.blocks])
        # The last state before the start stays, or a long silence would leave none at all.
        earlier = np.flatnonzero((table[:, 0] <= self.start) & np.isfinite(table[:, _SCALARS]))
        first = earlier[-1] if earlier.size else 0
        table, times = table[first:], table[first:, 0]
        # A paused simulator goes on from its last stamp, behind the rows of the silence. The pause
        # stays in, on the side away from this snapshot's moment.
        pauses = np.cumsum(np.maximum(-np.diff(times, prepend=times[0]), 0.0))
        times += pauses - pauses[np.flatnonzero(times == self.time)[-1]]
        cycles = Cycles(*table[:, :_SCALARS].T, *np.hsplit(table[:, _SCALARS:], _VECTORS))
        return cycles, faults[first:], settings[first:]


class BlackBox:
    """Records a controller or a relay. ``now`` is always the steady clock of its ``watch`` [s]."""

    def __init__(self, follower: Controller | Relay) -> None:
        self._follower, count = follower, len(follower.robot.joints)
        self._duration = follower.robot.parameters.black_box.duration
        self._interaction = follower.interaction if isinstance(follower, Controller) else None
        self._unknown = np.full(count, math.nan)
        self._width = _SCALARS + _VECTORS * count
        self._ring: deque[Block] = deque(maxlen=2 + int(self._duration * _FASTEST / _BLOCK))
        self._block, self._filled = Block(np.empty((_BLOCK, self._width))), 0
        self._open: list[tuple[float, Snapshot]] = []  # each with the steady time of its fault
        self._command: Command | None = None
        self._fault: Fault | None = None
        self._parameters = follower.robot.parameters
        self._time = self._dropped = 0.0  # of the last row
        self._offset = 0.0  # [s] from the steady clock to the follower's, at the last state

    def record(
        self, command: Command, now: float, dropped: int = 0, compute_time: float = math.nan
    ) -> None:
        """Keep a command, unless it is the last one again, as for a state that cannot be true."""
        if command is self._command:
            return
        state, self._command, self._dropped = command.state, command, dropped
        if state is not self._follower.filter.state:
            self._add_without_state(now)
            return
        self._offset = state.time - now
        effort = self._unknown if state.effort is None else state.effort
        self._add(state.time, now, compute_time, (state.position, state.velocity, effort))

    def poll(self, now: float) -> list[Snapshot]:
        """Notice a fault between states, and return the snapshots whose aftermath is over."""
        if self._command is not None and self._present_fault() is not self._fault:
            self._add_without_state(now)
        done = []
        while self._open:
            began, snapshot = self._open[0]
            if max(now - began, self._time - snapshot.time) < AFTERMATH:
                break
            done.append(self._completed(self._open.pop(0)[1]))
        return done

    def close(self, now: float) -> list[Snapshot]:
        """Return the snapshots of all faults so far, however short their aftermath is."""
        done, rest, self._open = self.poll(now), self._open, []
        return done + [self._completed(snapshot) for _, snapshot in rest]

    def take(self) -> Snapshot | None:
        """Return a snapshot up to the present; None before the first state."""
        return None if self._command is None else self._completed(self._begun(REQUEST))

    def _present_fault(self) -> Fault | None:
        follower = self._follower
        return follower.abort if isinstance(follower, Relay) else follower.supervisor.fault

    def _add_without_state(self, now: float) -> None:
        self._add(max(now + self._offset, self._time), now, math.nan, (self._unknown,) * 3)

    def _add(self, time: float, now: float, compute_time: float, state: tuple[Array, ...]) -> None:
        follower, command, unknown = self._follower, self._command, self._unknown
        assert command is not None
        block, row, self._time = self._block, self._filled, time
        sensing = self._interaction if state[0] is not unknown else None
        external = sensing.observer.estimate if sensing else None
        phase = PHASES.index(follower.supervisor.phase)
        parts = (
            (time, phase, self._dropped, follower.filter.period, compute_time),
            *state,
            *command.reference,
            command.effort,
            command.model,
            unknown if command.compensated is None else command.compensated,
            command.saturated,
            command.rate_limited,
            unknown if external is None else external,
            follower.windings.temperature,
        )
        np.concatenate(parts, out=block.rows[row])
        self._filled += 1
        fault, parameters = self._present_fault(), follower.robot.parameters
        if not row or parameters is not self._parameters:
            block.parameters[row] = self._parameters = parameters
        if not row or fault is not self._fault:
            if fault is not None and fault is not self._fault:
                self._open.append((now, self._begun(fault.kind)))
            block.faults[row] = self._fault = fault
        if self._filled == _BLOCK:
            self._turn()

    def _turn(self) -> None:
        """Put the full block into the ring, and drop those that are too old."""
        ring = self._ring
        ring.append(self._block)
        for _, snapshot in self._open:
            snapshot.blocks.append(self._block)
        self._block, self._filled = Block(np.empty((_BLOCK, self._width))), 0
        while len(ring) > 1 and ring[1].rows[0, 0] < self._time - self._duration:
            ring.popleft()

    def _begun(self, cause: str) -> Snapshot:
        follower, time = self._follower, self._time
        # What matters is the time before a silence, whether that has just ended or still lasts.
        state = follower.filter.state
        start = (state.time - state.dt if state else time) - self._duration
        blocks = list(self._ring)
        return Snapshot(follower.robot.joints, cause, time, start, follower.filter.epoch, blocks)

    def _completed(self, snapshot: Snapshot) -> Snapshot:
        if self._filled:
            block = self._block
            rows = block.rows[: self._filled]
            snapshot.blocks.append(Block(rows, dict(block.faults), dict(block.parameters)))
        return snapshot
