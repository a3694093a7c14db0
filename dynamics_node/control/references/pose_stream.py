"""Pose targets that come one after another, read as samples of a moving target."""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.references.stream.sender_clock import SenderClock
from dynamics_node.model.poses import lengths, pose_error
from dynamics_node.model.robot import Robot

_GRACE = 0.035  # [s] by which a pose may come late, up to half a period
_MEMORY = 20  # messages that the usual delay is averaged over
_WILD = 4.0  # times the tool's top speed, above which a step is a jump


class PoseStream:
    """A point that heads for the newest pose, so as to arrive just after the next one is due.

    It never passes that pose, so a sender that stops or dies is not overshot. A pose that jumps
    waits for the next one, or for as long as that should have taken, so one wild pose is skipped.

    Attributes:
        target: (4, 4): the newest pose that was believed.
        gap: Shape (6,): from the point to ``target``.
        twist: Shape (6,): the point's velocity.
        flowing: Whether ``target`` is one of a stream, rather than a lone pose.
    """

    def __init__(self, robot: Robot, pose: Array, stamp: float) -> None:
        self._robot, self._stamp = robot, stamp
        self._time = self._heard = 0.0  # [s] since the first pose: now, and at the last
        self._late = 0.0  # [s] by which the last pose took longer to arrive than they usually do
        self.target: Array
        self.gap: Array
        self.twist: Array
        self._doubted: Array | None
        self._begin(pose)

    def add(self, pose: Array, stamp: float) -> None:
        """Take the next (4, 4) pose. Rising stamps [s], on any clock, take out the jitter."""
        parameters, now = self._robot.parameters, self._time
        interval, meant = now - self._heard, stamp - self._stamp
        self._heard, self._stamp = now, stamp
        if interval > parameters.stream.timeout:
            self._begin(pose)
            return
        beat = self._clock.time_of(now, pose.ravel().tolist())
        if 0 < meant <= parameters.stream.timeout:
            self._late = (self._late + interval - meant) * (1 - 1 / _MEMORY)
        else:
            self._late = now - beat
        step, task = pose_error(pose, self.target), parameters.task
        shift, turn = lengths(step)
        needed = max(shift / task.max_linear_speed, turn / task.max_angular_speed)  # [s]
        horizon = self._horizon()
        if needed < _WILD * max(interval, horizon):
            self.target, self.flowing, self._doubted = pose, True, None
            self.gap = self.gap + step
            self._left = min(max(horizon - self._late, horizon / 2), 1.5 * horizon)
            self.twist = self.gap / self._left
        elif self._doubted is None:
            self._doubted = pose
        else:
            self._jump_to(pose)

    def advance(self, dt: float) -> None:
        """Move the point on by ``dt`` [s]."""
        self._time, self._left = self._time + dt, self._left - dt
        silence = self._time - self._heard
        if self._doubted is not None and silence > 2 * self._horizon():
            self._jump_to(self._doubted)
        elif self._left > 0:
            self.gap = self.twist * self._left
        else:
            self.gap = self.twist = np.zeros(6)
            self.flowing &= silence < self._robot.parameters.stream.timeout

    def _horizon(self) -> float:
        # The reference's own response takes up the other half of the smoothing.
        period, smoothing = self._clock.period, self._robot.parameters.stream.smoothing
        return period + min(period / 2, _GRACE) + smoothing / 2

    def _begin(self, pose: Array) -> None:
        self._clock, self._late = SenderClock(), 0.0
        self._clock.time_of(self._time, pose.ravel().tolist())
        self._jump_to(pose)

    def _jump_to(self, pose: Array) -> None:
        self.target, self.flowing, self._left = pose, False, -math.inf
        self.gap = self.twist = np.zeros(6)
        self._doubted = None
