"""The laws that leave the robot to be moved by hand, inside a fence before its limits."""

import numpy as np

from dynamics_node.control.contact.interaction import Interaction
from dynamics_node.control.laws.barrier import JointLimitBarrier
from dynamics_node.control.laws.gains import Gains
from dynamics_node.control.laws.joint_space import Effort, Law, holding_effort
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point

_SURELY_MOVING = 0.05  # [rad/s or m/s]; below it, noise could give friction the wrong sign
_YIELDING_DAMPING = 0.1  # of the joint PD's


class Assist(Law):
    """A share of gravity and of friction, plus the wearer's effort times a bounded gain."""

    follows_trajectories = False

    def __init__(self, robot: Robot, gains: Gains, interaction: Interaction) -> None:
        super().__init__(robot, gains)
        self._interaction, self._fence = interaction, JointLimitBarrier(robot, gains)

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        del reference
        robot, shares, v = self._robot, self._robot.parameters.assist, state.velocity
        gravity, offset = robot.body.gravity(state.position), robot.drives.effort_offset
        friction = robot.drives.losses(v, gravity) - offset
        friction *= shares.friction * np.minimum(np.abs(v) / _SURELY_MOVING, 1.0)
        # The share that is not carried counts as feedback, so that `~/state` shows true terms.
        feedback = (shares.gravity - 1) * gravity + self._fence.effort(state)
        return Effort(gravity + offset + friction, feedback + self._interaction.assistance())


class Yielding(Law):
    """After a collision: carries the robot's weight, and damps its motion but holds no pose."""

    follows_trajectories = False

    def __init__(self, robot: Robot, gains: Gains) -> None:
        super().__init__(robot, gains)
        self._fence = JointLimitBarrier(robot, gains)

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        del reference
        drag = _YIELDING_DAMPING * self._gains.damping * state.velocity
        return Effort(
            holding_effort(self._robot, state.position, state.velocity),
            self._fence.effort(state) - drag,
        )
