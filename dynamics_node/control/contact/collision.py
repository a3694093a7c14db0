"""Telling a collision from the observer's estimate."""

import math
from typing import Protocol

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.contact.wrench import wrench_at_tool
from dynamics_node.control.laws.gains import effort_threshold
from dynamics_node.control.safety.faults import Cause, Fault
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot

SHORTEST_LEVER = 0.15  # [m]; over a shorter one, a small model error would read as a large force
_CURE = "If nothing was touched, check the payload, friction and command_delay."


class ExternalEffort(Protocol):
    """An estimate of the external effort, and how much of it may be none; shape (n,)."""

    estimate: Array | None
    uncertainty: Array


def beyond_sticking(estimate: Array, uncertainty: Array) -> Array:
    """Return the part of an estimate that cannot be the friction of joints that stick."""
    part: Array = np.copysign(np.maximum(np.abs(estimate) - uncertainty, 0.0), estimate)
    return part


class CollisionDetector:
    """Compares the external effort with a threshold at each joint, and its force at the tool."""

    def __init__(self, robot: Robot, cure: str = _CURE) -> None:
        self._robot, self._cure, observer = robot, cure, robot.parameters.observer
        self.thresholds = effort_threshold(robot, observer.collision_effort, 0.1, 5.0)
        self._force = observer.collision_force

    def check(self, observer: ExternalEffort, state: State) -> Fault | None:
        """Return a fault if either is passed. What may be static friction does not count."""
        if observer.estimate is None:
            return None
        robot, most = self._robot, self._force
        estimate = beyond_sticking(observer.estimate, observer.uncertainty)
        usage = np.abs(estimate) / self.thresholds
        worst = int(usage.argmax())
        if usage[worst] > 1:
            return self._collision(
                f"{robot.joints[worst]} feels an external effort of {estimate[worst]:.3g}; "
                f"observer.collision_effort allows {self.thresholds[worst]:.3g}"
            )
        if estimate.dot(estimate) < (most * SHORTEST_LEVER) ** 2:
            return None  # too little for that force in any pose, which saves looking at this one
        force = math.hypot(*wrench_at_tool(robot, state.position, estimate, SHORTEST_LEVER)[:3])
        if force > most:
            return self._collision(
                f"The tool feels {force:.3g} N, most of all at {robot.joints[worst]}; "
                f"observer.collision_force allows {most:g}"
            )
        return None

    def _collision(self, found: str) -> Fault:
        return Fault.of(Cause.COLLISION, f"{found}. {self._cure}")
