"""Telling a collision from the observer's estimate."""

import math

import numpy as np

from dynamics_node.control.contact.observer import MomentumObserver
from dynamics_node.control.contact.wrench import wrench_at_tool
from dynamics_node.control.laws.gains import effort_threshold
from dynamics_node.control.safety.faults import Cause, Fault
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot

_SHORTEST_LEVER = 0.15  # [m]; over a shorter one, a small model error would read as a large force


class CollisionDetector:
    """Compares the external effort with a threshold at each joint, and its force at the tool."""

    def __init__(self, robot: Robot) -> None:
        self._robot, observer = robot, robot.parameters.observer
        self.thresholds = effort_threshold(robot, observer.collision_effort, 0.1, 5.0)
        self._force = observer.collision_force

    def check(self, observer: MomentumObserver, state: State) -> Fault | None:
        """Return a fault if either is passed. What may be static friction does not count."""
        if observer.estimate is None:
            return None
        robot, most = self._robot, self._force
        size = np.maximum(np.abs(observer.estimate) - observer.uncertainty, 0.0)
        usage, estimate = size / self.thresholds, np.copysign(size, observer.estimate)
        worst = int(usage.argmax())
        if usage[worst] > 1:
            return _collision(
                f"{robot.joints[worst]} feels an external effort of {estimate[worst]:.3g}; "
                f"observer.collision_effort allows {self.thresholds[worst]:.3g}"
            )
        if size.dot(size) < (most * _SHORTEST_LEVER) ** 2:
            return None  # too little for that force in any pose, which saves looking at this one
        force = math.hypot(*wrench_at_tool(robot, state.position, estimate, _SHORTEST_LEVER)[:3])
        if force > most:
            return _collision(
                f"The tool feels {force:.3g} N; observer.collision_force allows {most:g}"
            )
        return None


def _collision(found: str) -> Fault:
    cure = "If nothing was touched, check the payload, friction and command_delay."
    return Fault.of(Cause.COLLISION, f"{found}. {cure}")
