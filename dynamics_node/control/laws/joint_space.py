"""The joint-space control laws. Each turns a state and a reference into total joint efforts.

With e the reference minus the measurement, and losses always taken at the reference's velocity,
where noise cannot make them chatter:

=====================  ==============================================================
computed_torque        M(q) (a_d + Kd e' + Kp e) + C(q, v) v + g(q) + losses
feedforward_pd         the inverse dynamics of the reference + stiffness e + damping e'
feedforward            the inverse dynamics of the reference
joint_impedance        g(q) + stiffness e + damping e'
gravity_compensation   g(q)
=====================  ==============================================================
"""

from typing import ClassVar, NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.gains import Gains
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point


class Effort(NamedTuple):
    """What a law asks for [N m or N], each of shape (n,)."""

    model: Array  # what the model says that the motion takes
    feedback: Array  # what the error adds
    integrand: Array | None = None  # [N m/s] for the integral term, if there is one


class Law:
    """A control law.

    Attributes:
        follows_trajectories: Whether it takes a joint reference. If not, the reference that it is
            given is :meth:`own_reference`.
        gives_way: Whether, following no trajectory, it may be any distance from that reference.
        warning: A sentence if it cannot do as the parameters ask; else empty.
    """

    follows_trajectories: ClassVar[bool] = True
    gives_way: ClassVar[bool] = True
    warning = ""

    def __init__(self, robot: Robot, gains: Gains) -> None:
        self._robot = robot
        self._gains = gains
        self._integrates = bool(gains.ki.any())
        self._nothing = np.zeros(len(robot.joints))

    @property
    def holds(self) -> bool:
        """Whether its feedback can brake and hold every joint."""
        return False

    def own_reference(self, state: State) -> Point:
        """Return the reference of a law that follows no trajectory; it is asked once a state."""
        return Point(state.position, state.velocity, self._nothing)

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort, whatever part of it the hardware adds by itself."""
        raise NotImplementedError

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the motion whose inverse dynamics is the model part, to show it term by term."""
        del reference
        return Point.at_rest(state.position)


class ComputedTorque(Law):
    """Feedback linearisation: every joint's error obeys e'' + Kd e' + Kp e = 0.

    That leaves a light joint limp against friction, so default gains add a joint spring there.
    """

    def __init__(self, robot: Robot, gains: Gains) -> None:
        super().__init__(robot, gains)
        self._stiffened = bool(gains.extra_stiffness.any())

    @property
    def holds(self) -> bool:
        """Whether no gain is zero."""
        return bool(self._gains.kp.all() and self._gains.kd.all())

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        gains, body, drives = self._gains, self._robot.body, self._robot.drives
        q, v = state.position, state.velocity
        error, error_rate = reference.position - q, reference.velocity - v
        rigid = body.effort(q, v, reference.acceleration)
        model = drives.effort(rigid, reference.velocity, reference.acceleration)
        mass = body.mass_matrix(q)
        feedback = mass.dot(gains.kp * error + gains.kd * error_rate)
        if self._stiffened:
            feedback += gains.extra_stiffness * error + gains.extra_damping * error_rate
        if not self._integrates:
            return Effort(model, feedback)
        extra = gains.extra_integral_rate * gains.extra_stiffness
        return Effort(model, feedback, mass.dot(gains.ki * error) + extra * error)

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the measured state with the reference's acceleration."""
        return Point(state.position, state.velocity, reference.acceleration)


class GravityCompensation(Law):
    """Carries the robot's weight, and leaves it free to be moved."""

    follows_trajectories = False

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        return Effort(
            holding_effort(self._robot, state.position, reference.velocity), self._nothing
        )


class Feedforward(Law):
    """The model alone, for a robot with a position loop of its own."""

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        del state
        return Effort(self._robot.effort(*reference), self._nothing)

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the reference."""
        del state
        return reference


class JointImpedance(Law):
    """PD plus gravity: a spring and a damper on each joint."""

    @property
    def holds(self) -> bool:
        """Whether no gain is zero."""
        return bool(self._gains.stiffness.all() and self._gains.damping.all())

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        gains = self._gains
        spring = gains.stiffness * (reference.position - state.position)
        feedback = spring + gains.damping * (reference.velocity - state.velocity)
        integrand = gains.integral_rate * spring if self._integrates else None
        return Effort(self._model(state, reference), feedback, integrand)

    def _model(self, state: State, reference: Point) -> Array:
        return holding_effort(self._robot, state.position, reference.velocity)


class FeedforwardPd(JointImpedance):
    """The same spring and damper around the inverse dynamics of the reference."""

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the reference."""
        del state
        return reference

    def _model(self, state: State, reference: Point) -> Array:
        del state
        return self._robot.effort(*reference)


def holding_effort(robot: Robot, position: Array, velocity: Array | None = None) -> Array:
    """Return the total effort that carries the robot's weight.

    Friction that the hardware makes up for at ``velocity`` is part of it, lest it be cancelled.
    """
    if velocity is not None and robot.parameters.hardware_compensation.friction:
        return robot.body.gravity(position) + robot.drives.losses(velocity)
    return robot.body.gravity(position) + robot.drives.effort_offset


LAWS: dict[str, type[Law]] = {
    "computed_torque": ComputedTorque,
    "feedforward_pd": FeedforwardPd,
    "feedforward": Feedforward,
    "gravity_compensation": GravityCompensation,
    "joint_impedance": JointImpedance,
}
