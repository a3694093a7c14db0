"""What to command when there is no feedback any more."""

import numpy as np

from dynamics_node.control.command import Command
from dynamics_node.control.laws.base import Effort, holding_effort
from dynamics_node.control.safety.shaping import Shaper
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point

_MEMORY = 0.2  # [s]


class OpenLoopHold:
    """Holds a pose by the model, plus the load that feedback has lately been carrying.

    Without that load, an arm with a payload that the model lacks would fall.
    """

    def __init__(self, robot: Robot, shaper: Shaper) -> None:
        self._robot, self._shaper = robot, shaper
        self._own: Command | None = None
        self._load = np.zeros(len(robot.joints))
        self._time = 0.0

    def note(self, command: Command) -> None:
        """Take a command that had feedback. It need not be every one."""
        share = min((command.state.time - self._time) / _MEMORY, 1.0)
        self._load = self._load + share * (command.total - command.model - self._load)
        self._time = command.state.time

    def after(self, last: Command, dt: float, period: float, fade: float) -> Command:
        """Return the command ``dt`` [s] after ``last``; from another's, it blends over ``fade``."""
        shaper, rest = self._shaper, Point.at_rest(last.state.position)
        if last is not self._own:
            shaper.blend(fade)
        most = shaper.integral_limit  # the load may have been a push
        effort = Effort(holding_effort(self._robot, rest.position), self._load.clip(-most, most))
        state = State(last.state.time, dt, rest.position, rest.velocity, None)
        self._own = shaper.shape(state, rest, effort, period)
        return self._own
