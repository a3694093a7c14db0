"""Watching the measured motion for overspeed, position limits, tracking error and saturation."""

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.state import State
from dynamics_node.control.supervisor import Fault
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.control import SafetyParameters
from dynamics_node.parameters.root import per_joint

_STRIKES = 3  # states in a row, so that one bad message is no fault


class Monitor:
    """Finds the faults that show in the motion."""

    def __init__(self, robot: Robot, safety: SafetyParameters, position: Array) -> None:
        """Watch a robot that stands at ``position``: if that is past a limit, it may come back."""
        limits = robot.limits
        self._joints, self._safety = robot.joints, safety
        error = per_joint("safety.max_tracking_error", safety.max_tracking_error, robot.joints)
        speed = safety.overspeed_factor * limits.velocity
        lower = np.minimum(limits.lower, position) - safety.position_margin
        upper = np.maximum(limits.upper, position) + safety.position_margin
        # Position, velocity and error in a row, to be checked in one go.
        self._least = np.concatenate([lower, -speed, -error])
        self._most = np.concatenate([upper, speed, error])
        self._strikes = 0
        self._saturation: Array | None = None  # [s] for each joint

    def check_motion(self, state: State, reference: Array) -> Fault | None:
        """Return a fault if the robot has been out of bounds for a few states."""
        values = np.concatenate([state.position, state.velocity, reference - state.position])
        outside = (values < self._least) | (values > self._most)
        self._strikes = self._strikes + 1 if b"\1" in outside.tobytes() else 0
        if self._strikes < _STRIKES:
            return None
        index = int(outside.argmax())
        quantity, column = divmod(index, len(self._joints))
        joint, value = self._joints[column], values[index]
        bound = np.clip(value, self._least[index], self._most[index])
        return (
            Fault(
                "position_limit",
                f"{joint} is at {value:.4g}, past its limit and margin of {bound:.4g}.",
            ),
            Fault("overspeed", f"{joint} moves at {value:.3g} per second, past {bound:.3g}."),
            Fault(
                "tracking_error",
                f"{joint} is {abs(value):.3g} off its reference; safety.max_tracking_error allows "
                f"{abs(bound):.3g}. Look for an obstacle, a wrong payload or drives that are off.",
            ),
        )[quantity]

    def check_saturation(self, saturated: Mask | None, dt: float) -> Fault | None:
        """Return a fault if a joint has been at its effort limit for too long; None is none."""
        if saturated is None:
            self._saturation = None
            return None
        before = 0.0 if self._saturation is None else self._saturation
        self._saturation = lasted = np.where(saturated, before + dt, 0.0)
        if lasted.max() <= self._safety.saturation_time:
            return None
        return Fault(
            "saturation",
            f"{self._joints[lasted.argmax()]} has been at its effort limit for "
            f"{self._safety.saturation_time:g} s. Look for an obstacle or too heavy a payload.",
        )
