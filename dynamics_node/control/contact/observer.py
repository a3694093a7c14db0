"""External efforts without a sensor: what the change of momentum leaves unexplained."""

import math
from collections import deque

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.contact.sticking import at_standstill, static_friction
from dynamics_node.control.state.filter import State
from dynamics_node.model.drives import Drives
from dynamics_node.model.drives.presliding import presliding_effort
from dynamics_node.model.robot import Robot

_LOAD_LAG = 0.005  # [s]


class MomentumObserver:
    """Estimates J^T wrench, summed over all that touches the robot.

    The momentum p = M v obeys dp/dt - C^T v + g + losses = tau + J^T wrench. Over one period the
    left side is the inverse dynamics at its middle, with the change of velocity for acceleration.
    Its excess over tau passes a low-pass filter, in which the differences of velocity sum up again,
    so no acceleration is ever used as such. The filter has two poles, which let less noise through
    than one of the same lag.

    With presliding, a drive that stands is taken to keep the friction that it stopped with.

    Attributes:
        estimate: Shape (n,) [N m or N]; None while the drives' effort is unknown.
        uncertainty: Shape (n,): how much of it may be the friction of joints that stick.
        modelled: Shape (n,): the unfiltered effort that the model gave for the last period.
    """

    def __init__(self, robot: Robot, *, measured: bool = False) -> None:
        """With ``measured``, it reads the states' efforts whatever ``observer.effort`` says."""
        self._robot = robot
        self._measured = measured or robot.parameters.observer.effort == "measured"
        self._after_gears = robot.parameters.effort_source == "joint_sensor"
        self._sensing = False  # whether the last effort came from joint sensors
        self._sent: deque[tuple[float, Array]] = deque()
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self.estimate: Array | None = None
        self.uncertainty: Array = np.zeros(len(self._robot.joints))
        self.modelled = self.uncertainty
        self._kept: Array | None = None  # the friction that drives at rest are taken to keep
        self._load: Array | None = None
        self._last: State | None = None
        self._sent.clear()

    def update(self, state: State, sent: Command | None) -> None:
        """Take the next state, and the command before it; None if that did not reach the drives."""
        if state.restarted:
            self.reset()
        elif sent is None:
            self._sent.clear()
        else:
            if self._sent and self._sent[-1][0] == sent.state.time:
                self._sent.pop()
            self._sent.append((sent.state.time, sent.total))
        robot, last = self._robot, self._last
        if last is not None and state.time <= last.time:
            return
        self._last = state
        if last is None:
            return
        dt = state.time - last.time
        q, v = 0.5 * (state.position + last.position), 0.5 * (state.velocity + last.velocity)
        a = (state.velocity - last.velocity) / dt
        commanded = self._in_force(state.time - dt / 2 - robot.parameters.command_delay)
        if self._measured and state.effort is not None and math.isfinite(state.effort.sum()):
            applied, self._sensing = robot.effort_from_measurement(state.effort), self._after_gears
        elif commanded is not None:
            applied, self._sensing = commanded, False
        else:
            self.estimate = None
            return
        drives, seen, rigid = robot.drives, self._seen(), robot.body.effort(q, v, a)
        effort, shaking = drives.sensor_effort if self._sensing else drives.effort, None
        if seen and seen.depends_on_load:
            shaking = self._shaking(drives.load(rigid, a), dt)
            rigid = rigid - shaking
        self.modelled = effort(rigid, v, a) if shaking is None else effort(rigid, v, a) + shaking
        # A joint that sticks has any friction up to breakaway, whatever the model says.
        if state.way is None or last.way is None:
            sticking = seen.breakaway_effort(v) if seen else np.zeros(len(v))
            signals = np.array([self.modelled - applied, sticking])
        elif seen:
            memory = 0.5 * (state.way.memory + last.way.memory)
            load = drives.load(rigid, a)
            presliding = presliding_effort(seen, memory, v, load)
            self.modelled = self.modelled + presliding
            sticking, kept = static_friction(seen, v, load), at_standstill(seen, v, presliding)
            signals = np.array([self.modelled - applied, sticking, kept])
        else:
            signals = np.array([self.modelled - applied, 0 * v, 0 * v])
        self._filter(signals, dt)

    def unbiased(self, planned: Array | None = None) -> Array | None:
        """Return the estimate to feed back, in which drives at rest keep no friction.

        Working against what they are only taken to keep would make them hunt. Theirs is then the
        ``planned`` presliding effort alone, which the command already holds.
        """
        if self.estimate is None or self._kept is None:
            return self.estimate
        unbiased = self.estimate - self._kept
        if planned is not None and self._last and not self._sensing:
            unbiased += at_standstill(self._robot.drives, self._last.velocity, planned)
        return unbiased

    def bound(self) -> Array:
        """Return how far sticking can put the present estimate off, either way; shape (n,)."""
        assert self.estimate is not None
        assert self._last is not None
        if self._kept is not None:
            bound: Array = self._filtered[1] + np.abs(self._kept)
            return bound
        seen, state = self._seen(), self._last
        if seen is None:
            return np.zeros(len(self.estimate))
        load = self._robot.body.gravity(state.position) - self.estimate
        return np.maximum(self.uncertainty, static_friction(seen, state.velocity, load))

    def _shaking(self, load: Array, dt: float) -> Array:
        """Return the quick part of the load. Friction goes with |load|, so noise would add up."""
        share = dt / (dt + _LOAD_LAG)
        self._load = load if self._load is None else self._load + share * (load - self._load)
        return load - self._load

    def _seen(self) -> Drives | None:
        """Return the drives whose losses are part of the effort that is taken as applied."""
        return self._robot.drives.sensed if self._sensing else self._robot.drives

    def _filter(self, signals: Array, dt: float) -> None:
        if self.estimate is None:
            self._halfway = self._filtered = np.array([0 * signals[0], *signals[1:]])
        share = 1 - 1 / (1 + 2 * self._robot.parameters.observer.bandwidth * dt)
        self._halfway = self._halfway + share * (signals - self._halfway)
        self._filtered = filtered = self._filtered + share * (self._halfway - self._filtered)
        self.estimate, self.uncertainty = filtered[0], filtered[1]
        if len(filtered) > 2:
            self._kept = filtered[2]
            self.uncertainty = np.maximum(filtered[1] + np.sign(filtered[0]) * self._kept, 0.0)

    def _in_force(self, time: float) -> Array | None:
        """Return the last command that was sent by ``time``, and drop those before it."""
        sent = self._sent
        while len(sent) > 1 and sent[1][0] <= time:
            sent.popleft()
        return sent[0][1] if sent and sent[0][0] <= time else None
