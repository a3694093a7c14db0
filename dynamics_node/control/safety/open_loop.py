"""What to command when there is no feedback any more."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.laws.joint_space import Effort, holding_effort
from dynamics_node.model.robot import Robot

_MEMORY = 0.2  # [s]


class OpenLoopHold:
    """Holds a pose by the model, plus the load that feedback has lately been carrying.

    Without that load, an arm with a payload that the model lacks would fall.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._load = np.zeros(len(robot.joints))
        self._time = 0.0

    def note(self, command: Command) -> None:
        """Take a command that had feedback. It need not be every one."""
        total = command.effort + (0.0 if command.compensated is None else command.compensated)
        share = min((command.state.time - self._time) / _MEMORY, 1.0)
        self._load = self._load + share * (total - command.model - self._load)
        self._time = command.state.time

    def effort(self, position: Array, most: Array) -> Effort:
        """Return the total effort. The load counts up to ``most``, as it may have been a push."""
        return Effort(holding_effort(self._robot, position), np.clip(self._load, -most, most))
