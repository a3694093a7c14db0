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

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.base import Effort, Law, holding_effort
from dynamics_node.control.state.filter import State
from dynamics_node.motion.curve import Point


class ComputedTorque(Law):
    """Feedback linearisation: every joint's error obeys e'' + Kd e' + Kp e = 0.

    That leaves a light joint limp against friction, so default gains add a joint spring there.
    """

    rejects_disturbances = counts_friction = True

    def setup(self) -> None:
        """Note which terms the gains call for."""
        gains = self.gains
        self.holds = bool(gains.kp.all() and gains.kd.all())
        self._integrates, self._stiffened = bool(gains.ki.any()), bool(gains.extra_stiffness.any())

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        gains, body, drives = self.gains, self.robot.body, self.robot.drives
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

    follows_trajectories = moves_freely = False

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        model = holding_effort(self.robot, state.position, reference.velocity)
        return Effort(model, np.zeros(len(model)))


class Feedforward(Law):
    """The model alone, for a robot with a position loop of its own."""

    moves_freely, counts_friction = False, True

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        return Effort(self.robot.effort(*reference), np.zeros(len(state.position)))

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the reference."""
        return reference


class JointImpedance(Law):
    """PD plus gravity: a spring and a damper on each joint."""

    uses_pd_gains = True

    def setup(self) -> None:
        """Note which terms the gains call for."""
        self.holds = bool(self.gains.stiffness.all() and self.gains.damping.all())
        self._integrates = bool(self.gains.ki.any())

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        gains = self.gains
        spring = gains.stiffness * (reference.position - state.position)
        feedback = spring + gains.damping * (reference.velocity - state.velocity)
        integrand = gains.integral_rate * spring if self._integrates else None
        return Effort(self._model(state, reference), feedback, integrand)

    def _model(self, state: State, reference: Point) -> Array:
        return holding_effort(self.robot, state.position, reference.velocity)


class FeedforwardPd(JointImpedance):
    """The same spring and damper around the inverse dynamics of the reference."""

    rejects_disturbances = counts_friction = True

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the reference."""
        return reference

    def _model(self, state: State, reference: Point) -> Array:
        return self.robot.effort(*reference)
