"""The laws that leave the robot to be moved by hand, inside a barrier before its limits."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.barrier import JointLimitBarrier
from dynamics_node.control.laws.base import Effort, Law, holding_effort
from dynamics_node.control.laws.gains import effort_threshold
from dynamics_node.control.state.filter import State
from dynamics_node.model.drives import Drives
from dynamics_node.model.drives.presliding import presliding_effort
from dynamics_node.motion.curve import Point
from dynamics_node.parameters.joint_units import scaled

_SURELY_MOVING = 0.05  # [rad/s]; below it, noise could give friction the wrong sign
_YIELDING_DAMPING = 0.1  # of the joint PD's


class Assist(Law):
    """A share of gravity and of friction, plus the wearer's effort times a bounded gain."""

    follows_trajectories = moves_freely = False

    def setup(self) -> None:
        """Work out the bounds on the added effort."""
        robot, assist = self.robot, self.robot.parameters.assist
        self.needs_observer = assist.gain > 0 and self.interaction.sensor is None
        self._barrier = JointLimitBarrier(robot, self.gains)
        self._moving = scaled(_SURELY_MOVING, robot.prismatic)
        self._deadband = effort_threshold(robot, assist.deadband, 0.01, 0.5)
        self._most = effort_threshold(robot, assist.max_effort, 0.2, 10.0)

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        robot, shares = self.robot, self.robot.parameters.assist
        gravity, offset = robot.body.gravity(state.position), robot.drives.offset_effort()
        friction = shares.friction * self._friction(robot.drives, state, gravity)
        # The share that is not carried counts as feedback, so that `~/state` shows true terms.
        feedback = (shares.gravity - 1) * gravity + self._barrier.effort(state)
        return Effort(gravity + offset + friction, feedback + self._amplified())

    def _friction(self, drives: Drives, state: State, load: Array) -> Array:
        """Return the friction of what surely moves."""
        speed, way = drives.drive_velocity(state.velocity), state.way
        own = drives.drive_losses(speed, drives.drive_effort(load)) - drives.effort_offset
        if drives.remembers and way:
            own += drives.drive_effort(presliding_effort(drives, way.memory, state.velocity, load))
        friction = drives.joint_effort(own * np.minimum(np.abs(speed) / self._moving, 1.0))
        side = drives.joint_side
        return friction + self._friction(side, state, load) if side else friction

    def _amplified(self) -> Array | float:
        """Return what ``assist.gain`` adds to the wearer's effort."""
        sensor = self.interaction.sensor
        felt = self.interaction.observer.unbiased() if sensor is None else sensor.effort
        if felt is None:
            return 0.0
        meant = np.maximum(np.abs(felt) - self._deadband, 0.0)
        added: Array = np.minimum(self.robot.parameters.assist.gain * meant, self._most)
        return np.copysign(added, felt)


class Yielding(Law):
    """After a collision: carries what the robot carried, and damps its motion but holds no pose."""

    follows_trajectories = moves_freely = False

    def setup(self) -> None:
        """Set up the barrier before the limits."""
        self._barrier = JointLimitBarrier(self.robot, self.gains)

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        drag = _YIELDING_DAMPING * self.gains.damping * state.velocity
        assert self.interaction.giving_way is not None
        carried = self.interaction.giving_way.effort(state.position)
        return Effort(
            holding_effort(self.robot, state.position, state.velocity),
            self._barrier.effort(state) - drag + carried,
        )
