"""External efforts without a sensor: what the change of momentum leaves unexplained."""

import math
from collections import deque

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot


class MomentumObserver:
    """Estimates J^T wrench, summed over all that touches the robot.

    The momentum p = M v obeys dp/dt - C^T v + g + losses = tau + J^T wrench. Over one period the
    left side is the inverse dynamics at its middle, with the change of velocity for acceleration.
    Its excess over tau passes a low-pass filter, in which the differences of velocity sum up again,
    so no acceleration is ever used as such. The filter has two poles, which let less noise through
    than one of the same lag.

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
        self._sent: deque[tuple[float, Array]] = deque()
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self.estimate: Array | None = None
        self.uncertainty: Array = np.zeros(len(self._robot.joints))
        self.modelled = self.uncertainty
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
        # A joint that sticks has any friction up to breakaway, whatever the model says.
        uncertainty = robot.drives.breakaway_effort(v)
        if self._measured and state.effort is not None and math.isfinite(state.effort.sum()):
            applied = robot.effort_from_measurement(state.effort)
            if self._after_gears:
                self.modelled = robot.drives.load(robot.body.effort(q, v, a), a)
                uncertainty[:] = 0.0
            else:
                self.modelled = robot.effort(q, v, a)
        elif commanded is not None:
            self.modelled, applied = robot.effort(q, v, a), commanded
        else:
            self.estimate = None
            return
        if self.estimate is None:
            self._halfway = self._filtered = np.array([0 * uncertainty, uncertainty])
        residual = self.modelled - applied
        share = 1 - 1 / (1 + 2 * robot.parameters.observer.bandwidth * dt)
        self._halfway = self._halfway + share * (np.array([residual, uncertainty]) - self._halfway)
        self._filtered = self._filtered + share * (self._halfway - self._filtered)
        self.estimate, self.uncertainty = self._filtered

    def _in_force(self, time: float) -> Array | None:
        """Return the last command that was sent by ``time``, and drop those before it."""
        sent = self._sent
        while len(sent) > 1 and sent[1][0] <= time:
            sent.popleft()
        return sent[0][1] if sent and sent[0][0] <= time else None
