"""The way to a pose target, found by a copy of the robot that has no mass.

The laws follow that copy, never the target itself. It keeps to the speed, velocity and position
limits and slows down near singularities, so whatever the target, they get a motion that the robot
can make.
"""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.barrier import inner_limits
from dynamics_node.control.references.source import ReferenceSource, coasted
from dynamics_node.control.state.filter import State
from dynamics_node.model.poses import axis_rows, bounded, pose_error
from dynamics_node.model.robot import Robot
from dynamics_node.model.task_space import SINGULAR_BELOW
from dynamics_node.motion.curve import Point
from dynamics_node.parameters.joint_units import scaled

_SHARE = 0.6  # of the velocity and acceleration limits; the rest is for feedback
_LONGEST_STEP = 0.02  # [s]; after a dropout the copy does not make up for lost time
_FOLLOWING = 40.0  # [1/s] at which its velocity follows the one that is wanted
_JOINT_SPEED = 1.5  # [rad/s] that one direction of the tool may ask of the joints, at full speed
_POSTURE_RATE = 3.0  # [1/s]
_POSTURE_SPEED = 0.5  # [rad/s]
_AVOIDANCE = 4.0  # how much more a near limit counts than the posture
_LIMIT_ZONE = 0.3  # [rad] before a limit, in which a joint slows down and is relieved
_LIMIT_RATE = 5.0  # [1/s]: the speed towards a limit is at most this times the room that is left
_ARRIVED = (1e-3, 1e-2)  # [m, rad]
_PATIENCE = 0.3  # [s]


class PoseReferenceGenerator(ReferenceSource):
    """A joint reference that moves the tool towards a target, and spare joints to the posture.

    Attributes:
        rows: The axes that count, as rows of a six-vector.
        pose: (4, 4): where the reference has the tool.
        twist: Shape (6,): its velocity.
        acceleration: Shape (6,): its acceleration.
    """

    end = -math.inf
    planned = False

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.rows = axis_rows(robot.parameters.task.axes)
        self._counts = np.isin(np.arange(6), self.rows).astype(np.float64)
        self._fastest = _SHARE * robot.limits.velocity
        self._hardest = _SHARE * robot.limits.acceleration
        self._posture_speed = scaled(_POSTURE_SPEED, robot.prismatic)
        zone = scaled(_LIMIT_ZONE, robot.prismatic)
        self._zone = np.minimum(zone, (robot.limits.upper - robot.limits.lower) / 5 + 1e-9)
        self.pose: Array = np.eye(4)
        self.twist = self.acceleration = np.zeros(6)
        self.forget()

    def forget(self) -> None:
        """Drop the target; start again from the next state, and hold the tool where it is then."""
        self._target: Array | None = None
        self._point: Point | None = None
        self._stalled = 0.0  # [s] for which the tool has not gone the way that it should

    def aim(self, pose: Array) -> None:
        """Head for a (4, 4) pose in the root link from now on."""
        self._target = pose

    @property
    def warning(self) -> str:
        """A sentence if the reference has stalled short of its target; else empty."""
        if self._point is None or self._target is None:
            return ""
        error = self._counts * pose_error(self._target, self.pose)
        gap = np.linalg.norm(error.reshape(2, 3), axis=1)
        if (gap < _ARRIVED).all() or self._stalled < _PATIENCE:
            return ""
        return (
            "The target pose is out of reach from here, so the tool stays as near as it can. The "
            "edge of the workspace, a joint limit or a singularity is in the way."
        )

    def at(self, time: float) -> Point:
        """Return where the reference would be if it kept its velocity."""
        assert self._point is not None
        return coasted(self._point, time - self._time)

    def advance(self, state: State) -> Point:
        """Move on by one state, and return the reference."""
        body, frame = self._robot.body, self._robot.tool_frame
        dt = min(state.dt, _LONGEST_STEP)
        if self._point is None:
            self._start(state.position)
            assert self._point is not None
        q, v, a = self._point
        q, v = q + (v + 0.5 * dt * a) * dt, v + a * dt
        self.pose, jacobian = body.frame_pose(q, frame), body.frame_jacobian(q, frame)
        drift = body.frame_bias_acceleration(q, v, frame)
        following = min(_FOLLOWING, 0.5 / max(dt, 1e-9))
        self._steer(dt, following)
        # Without the drift, a velocity that lags would take the tool off its line.
        wanted = self._joint_velocity(q, jacobian, self._twist - drift / following, dt)
        a = following * (wanted - v)
        a /= max(1.0, (np.abs(a) / self._hardest).max())
        self.twist, self.acceleration = jacobian.dot(v), jacobian.dot(a) + drift
        stalls = self.twist.dot(self._twist) < 0.05 * self._twist.dot(self._twist)
        self._stalled = self._stalled + dt if stalls else 0.0
        self._point, self._time = Point(q, v, a), state.time
        return self._point

    def _start(self, position: Array) -> None:
        self._point, self._entry = Point.at_rest(position), position
        if self._target is None:
            self._target = self._robot.body.frame_pose(position, self._robot.tool_frame)
        self._twist: Array = np.zeros(6)
        self._self_motion: Array = np.zeros(len(position))
        self._settings: object = None

    def _steer(self, dt: float, following: float) -> None:
        """Ramp the tool's wanted velocity towards that of a straight, well damped approach."""
        assert self._target is not None
        task = self._robot.parameters.task
        error = self._counts * pose_error(self._target, self.pose)
        speeds = task.max_linear_speed, task.max_angular_speed
        x, y, z, rx, ry, rz = error.tolist()
        # [s] at full speed. One figure for both halves lets them arrive together.
        away = max(math.hypot(x, y, z) / speeds[0], math.hypot(rx, ry, rz) / speeds[1], 1e-12)
        rate = min(1 / away, 1 / math.sqrt(away * task.ramp_time), following / 4)
        change = max(dt, 1e-12) / task.ramp_time
        step = bounded(rate * error - self._twist, speeds[0] * change, speeds[1] * change)
        self._twist = self._twist + step

    def _joint_velocity(self, q: Array, jacobian: Array, twist: Array, dt: float) -> Array:
        task = self._robot.parameters.task
        if task is not self._settings:
            self._settings = task
            self._lower, self._upper = inner_limits(self._robot, self._entry)
            posture = self._entry if task.posture is None else np.array(task.posture)
            nearest = q + self._robot.position_error(posture, q)  # on a continuous joint
            self._posture = np.clip(nearest, self._lower, self._upper)
        below, above = np.maximum(q - self._lower, 0.0), np.maximum(self._upper - q, 0.0)
        self._move_spare_joints(q, jacobian, below, above, dt)

        rows, wish = jacobian[self.rows], twist[self.rows]
        velocity = self._solved(rows, wish, self._self_motion)
        room = np.where(velocity > 0, above, below)
        if (room < self._zone).any():  # leave the work to joints that have room
            freedom = np.sqrt(np.minimum(room / self._zone, 1.0))
            velocity = freedom * self._solved(rows * freedom, wish, freedom * self._self_motion)
        velocity = np.minimum(np.maximum(velocity, -_LIMIT_RATE * below), _LIMIT_RATE * above)

        reached = self._counts * (jacobian.dot(velocity) + self._twist - twist)
        x, y, z, rx, ry, rz = reached.tolist()
        linear = math.hypot(x, y, z) / task.max_linear_speed
        angular = math.hypot(rx, ry, rz) / task.max_angular_speed
        joints = float((np.abs(velocity) / self._fastest).max())
        return velocity / max(1.0, linear, angular, joints)

    def _move_spare_joints(
        self, q: Array, jacobian: Array, below: Array, above: Array, dt: float
    ) -> None:
        """Ramp the velocity that draws joints to the posture, and away from near limits."""
        crowded = np.maximum(self._zone - below, 0.0) - np.maximum(self._zone - above, 0.0)
        crowded *= jacobian.any(axis=0)  # a gripper may rest at its limit
        wish = _POSTURE_RATE * (self._posture - q + _AVOIDANCE * crowded)
        wish /= max(1.0, (np.abs(wish) / np.minimum(self._posture_speed, self._fastest / 2)).max())
        change = self._posture_speed * dt / self._robot.parameters.task.ramp_time
        step = np.minimum(np.maximum(wish - self._self_motion, -change), change)
        self._self_motion = self._self_motion + step

    def _solved(self, jacobian: Array, twist: Array, start: Array) -> Array:
        """Return the velocity nearest to ``start`` that gives ``twist``, as far as is prudent.

        Each direction is damped by how much is asked of it. A fixed damping would be either too
        much for the last millimetre, or too little for a target far out of reach, where the arm
        would thrash about its full stretch.
        """
        left, values, right = np.linalg.svd(jacobian, full_matrices=False)
        task = self._robot.parameters.task
        speed = _JOINT_SPEED * max(1.0, task.max_linear_speed / 0.25, task.max_angular_speed)
        asked = twist.dot(left)
        floor = np.maximum(np.abs(asked) / speed, SINGULAR_BELOW)
        gains = values / np.maximum(values, floor) ** 2
        # The posture has no say in a weak direction, or it could hold the arm in a singularity.
        velocity: Array = start + (gains * asked - (values > 1e-9) * right.dot(start)).dot(right)
        return velocity
