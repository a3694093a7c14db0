"""What a service may ask of the server: the robot, its measured motion, and a new payload."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from dynamics_node.arrays import Array, Indices, checked
from dynamics_node.control.state.assembly import JointStateAssembler, JointStateData
from dynamics_node.errors import InputError, NotReadyError
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.motion.recording import Recording
from dynamics_node.nodes.common.messages import fill, payload_from

_HISTORY = 30_000  # states: half a minute at 1 kHz
_LEAST_TIMEOUT = 0.5  # [s]; a question can bear an older state than the torque loop


class Context:
    """The model and the measured motion that the services work on.

    Attributes:
        robot: The model, with the payload in force.
        set_payload: Replaces that payload here and in the controller. It returns the revision, and
            whether a controller applied it.
    """

    def __init__(
        self,
        robot: Robot,
        set_payload: Callable[[Payload], tuple[int, bool]],
        fetch_states: Callable[[], None],
    ) -> None:
        self.robot = robot
        self.set_payload = set_payload
        self._fetch_states = fetch_states
        self._states = JointStateAssembler(robot)
        self._history: deque[tuple[float, Array, Array, Array]] = deque(maxlen=_HISTORY)

    def add_state(self, message: JointStateData) -> None:
        """Take a joint state."""
        states, now = self._states, time.monotonic()
        if states.add(message, now):
            stamp = states.stamp or now
            if self._history and stamp < self._history[-1][0]:  # a simulator was reset
                self._history.clear()
            if not self._history or stamp > self._history[-1][0]:
                self._history.append((stamp, states.position, states.velocity, states.effort))

    def present_robot(self) -> Robot:
        """Return the robot, with its measured joints where they were last seen."""
        if len(self._states.measured_position):
            self.robot.set_measured_positions(self._states.measured_position)
        return self.robot

    def robot_for(self, request: Any) -> Robot:
        """Return the robot with the request's ``payload`` if it says ``override_payload``."""
        robot = self.present_robot()
        if request.override_payload:
            return robot.with_payload(payload_from(request.payload))
        if request.payload.mass:
            raise InputError("The request has a payload, but override_payload is false. Set it.")
        return robot

    def current_state(self) -> Point:
        """Return the measured position and velocity, with zero acceleration."""
        self._require_recent_state()
        position, velocity = self._states.position, self._states.velocity
        if not np.isfinite(velocity).all():
            if len(self._history) < 2:
                raise NotReadyError("joint_states has no velocities, and one state gives none.")
            (before, earlier, *_), (stamp, *_) = self._history[-2], self._history[-1]
            estimate = self.robot.position_error(position, earlier) / (stamp - before)
            velocity = np.where(np.isfinite(velocity), velocity, estimate)
        return Point(position.copy(), velocity.copy(), np.zeros_like(position))

    def state_of(self, request: Any) -> tuple[Indices, Array, Array]:
        """Read a request's ``state`` and ``use_current_state``.

        Returns:
            The robot's index of each joint in the request's order, so that ``result[order]`` is in
            that order; then position and velocity in the robot's order.
        """
        state = request.state
        if request.use_current_state:
            position, velocity, _ = self.current_state()
            return self.robot.indices(state.name or self.robot.joints), position, velocity
        order = self.robot.indices(state.name)
        position = in_robot_order("state.position", state.position, order)
        return order, position, in_robot_order("state.velocity", state.velocity, order)

    def fill_joints(self, response: Any, order: Indices, **arrays: Array) -> None:
        """Fill in ``joint_names``, and arrays of shape (n,), in the request's ``order``."""
        response.joint_names = [self.robot.joints[index] for index in order.tolist()]
        fill(response, **{name: values[order] for name, values in arrays.items()})

    def recent_motion(self, duration: float) -> Recording:
        """Return up to the last ``duration`` seconds of measured motion."""
        self._require_recent_state()
        rows = [row for row in self._history if row[0] >= self._history[-1][0] - duration]
        times, positions, velocities, efforts = map(np.array, zip(*rows, strict=True))
        return Recording(
            "joint_states",
            self.robot.joints,
            times - times[0],
            positions,
            velocities if np.isfinite(velocities).any() else None,
            efforts if np.isfinite(efforts).any() else None,
        )

    def _require_recent_state(self) -> None:
        self._fetch_states()
        timeout = max(self.robot.parameters.state_timeout, _LEAST_TIMEOUT)
        if silent := self._states.silent(time.monotonic() - timeout):
            raise NotReadyError(
                f"joint_states has had no usable state of {', '.join(silent)} in the last "
                f"{timeout:g} s. Start the robot's driver, or give the state in the request."
            )


def in_robot_order(field: str, values: Any, order: Indices) -> Array:
    """Check a request's array of one value for each joint, and return it in the robot's order."""
    if len(values) != len(order):
        raise InputError(
            f"{field} has {len(values)} values for {len(order)} joints. Give all, zeros too."
        )
    result = np.empty(len(order))
    result[order] = checked(field, values, len(order))
    return result
