"""The laws that control the tool's pose.

Both follow the reference of :mod:`~..references.pose_target`. With e the error of the tool's
pose, Jbar the dynamically consistent inverse of J, N = 1 - Jbar J, and u the joint-space feedback
acceleration of computed torque:

===================  ==============================================================================
operational_space    M (Jbar (x_d'' - J' v + Kd e' + Kp e) + N (a_d + u)) + C v + g + losses
cartesian_impedance  M (a_d + N u) + C v + g + losses + J^T (K e + D e' + wrench)
===================  ==============================================================================

Jbar is damped, so near a singularity N grows, and joint feedback takes over the lost direction.
"""

import math
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.barrier import JointLimitBarrier
from dynamics_node.control.laws.base import Effort, Law
from dynamics_node.control.state.filter import State
from dynamics_node.errors import InputError, ParameterError
from dynamics_node.model.poses import bounded, pose_error
from dynamics_node.model.task_space import SINGULAR_BELOW, require_movable
from dynamics_node.motion.curve import Point

_RATE_TIMES_DELAY = 0.35  # a critically damped mode turns unstable at 0.65
_SLOWEST_MODE = 2.0  # [rad/s]: an axis without stiffness is damped as if it had this frequency


class _View(NamedTuple):
    """The robot as seen from the tool, on the m axes that count."""

    mass: Array  # M
    jacobian: Array  # J, (m, n)
    inverse: Array  # Jbar, (n, m)
    null: Array  # N
    error: Array  # e, (6,)
    error_rate: Array  # e', (m,)


class _PoseLaw(Law):
    """What the two laws share: the reference, the model part, and the posture's feedback."""

    follows_trajectories = False
    takes_pose_targets = True

    def setup(self) -> None:
        """Refuse a tool that no joint moves."""
        robot, self._target = self.robot, self.interaction.pose_target
        try:
            require_movable(robot, robot.tool_frame, self._target.rows)
        except InputError as error:
            raise ParameterError(f"Parameters 'tool_frame' and 'task.axes': {error}") from error
        self._barrier = JointLimitBarrier(robot, self.gains)
        self._identity = np.eye(len(robot.joints))
        self._lead = Point.at_rest(np.zeros(len(robot.joints)))

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the measured state with the pose reference's acceleration."""
        return Point(state.position, state.velocity, self._lead.acceleration)

    def _view(self, state: State) -> _View:
        body, frame, target = self.robot.body, self.robot.tool_frame, self._target
        q, rows = state.position, target.rows
        mass, jacobian = body.mass_matrix(q), body.frame_jacobian(q, frame)[rows]
        # Nearness to a singularity is a matter of J alone. Its right singular vectors always have
        # a well conditioned, dynamically consistent inverse.
        left, values, right = np.linalg.svd(jacobian, full_matrices=False)
        mobile = np.linalg.solve(mass, right.T)
        damped = (left * (values / np.maximum(values, SINGULAR_BELOW) ** 2)).T
        inverse = mobile.dot(np.linalg.solve(right.dot(mobile), damped))
        return _View(
            mass,
            jacobian,
            inverse,
            self._identity - inverse.dot(jacobian),
            pose_error(target.pose, body.frame_pose(q, frame)),
            target.twist[rows] - jacobian.dot(state.velocity),
        )

    def _model(self, state: State) -> Array:
        drives, (_, velocity, acceleration) = self.robot.drives, self._lead
        model = self.robot.body.effort(state.position, state.velocity, acceleration)
        return drives.effort(model, velocity, acceleration)

    def _posture(self, state: State, view: _View) -> Array:
        """Return the joint feedback of computed torque, for the null space alone."""
        gains = self.gains
        error = view.null.dot(self._lead.position - state.position)
        rate = view.null.dot(self._lead.velocity - state.velocity)
        effort: Array = view.mass.dot(gains.kp * error + gains.kd * rate)
        effort += gains.extra_stiffness * error + gains.extra_damping * rate
        return effort


class OperationalSpace(_PoseLaw):
    """Each axis of the tool's error obeys e'' + 2 w e' + w^2 e = 0, with w the ``bandwidth``."""

    rejects_disturbances = True

    def setup(self) -> None:
        """Follow the way to the pose target."""
        super().setup()
        self.reference_source, self._integrates = self._target, bool(self.gains.ki.any())

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        robot, gains, target = self.robot, self.gains, self._target
        self._lead = reference
        view, w = self._view(state), robot.parameters.bandwidth
        drift = robot.body.frame_bias_acceleration(state.position, state.velocity, robot.tool_frame)
        lacking = (target.acceleration - drift)[target.rows]
        lacking -= view.jacobian.dot(reference.acceleration)
        # The tool's errors, as joint errors.
        error, rate = view.inverse.dot(view.error[target.rows]), view.inverse.dot(view.error_rate)
        feedback = view.mass.dot(view.inverse.dot(lacking) + w * (w * error + 2 * rate))
        # As in computed torque, a light joint gets a spring on top, or friction would hold it.
        extra = gains.extra_stiffness * error + gains.extra_damping * rate
        spare = self._posture(state, view) + self._barrier.effort(state) - extra
        feedback += extra + spare.dot(view.null)
        if not self._integrates:
            return Effort(self._model(state), feedback)
        error += view.null.dot(reference.position - state.position)
        slow = gains.extra_integral_rate * gains.extra_stiffness
        return Effort(self._model(state), feedback, view.mass.dot(gains.ki * error) + slow * error)


class CartesianImpedance(_PoseLaw):
    """A spring and a damper between the tool and its target; the tool keeps its own inertia.

    Its reference is the measured state, since a deflection is no error here: the supervisor must
    not fault on it, and a guarded controller's PD must not work against it.
    """

    takes_wrenches = True
    moves_freely = False

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort."""
        self._lead = self._target.advance(state)  # the spring's other end
        task, rows, view = self.robot.parameters.task, self._target.rows, self._view(state)
        stiffness = np.diag(task.stiffness)
        if task.stiffness_in == "tool":
            axes = np.zeros((6, 6))
            axes[:3, :3] = axes[3:, 3:] = self._target.pose[:3, :3]
            stiffness = axes.dot(stiffness).dot(axes.T)
        stiffness = stiffness[rows][:, rows]

        # The modes of the spring on the robot's inertia: M = B B^T and J^T K J = B w^2 B^T.
        root = np.linalg.cholesky(view.mass)
        reach = np.linalg.solve(root, view.jacobian.T)
        squares, modes = np.linalg.eigh(reach.dot(stiffness).dot(reach.T))
        basis, fastest = root.dot(modes), _RATE_TIMES_DELAY / self.interaction.delay
        rates = np.sqrt(np.maximum(squares, _SLOWEST_MODE**2))
        # A mode that is too fast for the loop's delay would oscillate, so it is softened.
        kept = np.minimum(fastest / rates, 1.0) ** 2
        self.warning = _SOFTENED if kept[-1] < 0.9 else ""
        damping = 2 * np.minimum(task.damping_ratio * np.minimum(rates, fastest), fastest)

        spring = np.zeros(6)
        spring[rows] = stiffness.dot(view.error[rows])
        exerted = self._exerted(state, view)
        spring = bounded(spring + exerted, task.max_force, task.max_torque) - exerted
        modal = kept * reach.dot(spring[rows]).dot(modes)
        modal += damping * view.inverse.dot(view.error_rate).dot(basis)
        feedback = basis.dot(modal) + exerted[rows].dot(view.jacobian) + self._barrier.effort(state)
        return Effort(self._model(state), feedback + self._posture(state, view).dot(view.null))

    def _exerted(self, state: State, view: _View) -> Array:
        """Return the wrench to exert. It fades as the tool runs along it, having met nothing."""
        task, wrench = self.robot.parameters.task, self.interaction.wrench.advance(state)
        twist = np.zeros(6)
        twist[self._target.rows] = -view.error_rate
        halves = []
        for half, speed in (
            (slice(3), task.max_linear_speed),
            (slice(3, 6), task.max_angular_speed),
        ):
            size = math.hypot(*wrench[half].tolist())
            running = wrench[half].dot(twist[half]) / (size * speed) if size else 0.0
            halves.append(wrench[half] * min(max(1 - running, 0.0), 1.0))
        return np.concatenate(halves)


_SOFTENED = (
    "task.stiffness is too much for the tool's inertia and the loop's delay, so the tool is softer "
    "than asked. Lower it, or set the drives' armature if it is missing."
)
