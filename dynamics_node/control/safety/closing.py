"""The last commands before the process ends."""

import math

from dynamics_node.control.adaptation.carried_load import LoadHistory
from dynamics_node.control.execution.follower import FAULT_FADE
from dynamics_node.control.references.reference import Reference
from dynamics_node.control.safety.shaping import Shaper
from dynamics_node.control.safety.supervisor import Event, Process, Supervisor
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot

_STANDSTILL = 0.1  # [s] at rest, which tell it from the turn of a swing
_PATIENCE = 1.0  # [s] after the reference rests, for the robot to do so


class Closing:
    """Waits for the robot to stand still, and then takes the push out of the command.

    Friction stops a robot short of its reference, and feedback goes on pushing. So the reference
    moves to the robot, and a fixed load stands in for the weight that feedback carried.
    """

    def __init__(
        self, robot: Robot, supervisor: Supervisor, shaper: Shaper, history: LoadHistory
    ) -> None:
        self._robot, self._supervisor = robot, supervisor
        self._shaper, self._history = shaper, history
        self._deadline, self._still = math.inf, 0.0

    def advance(self, state: State, reference: Reference) -> None:
        """Take a state, before it is answered."""
        supervisor, shaper = self._supervisor, self._shaper
        if supervisor.process is Process.RELAXING:
            if not shaper.fading:
                supervisor.fire(Event.FADED)
        elif reference.resting:
            self._deadline = min(self._deadline, state.time + _PATIENCE)
            self._still = self._still + state.dt if state.at_rest else 0.0
            if self._still > _STANDSTILL or state.time > self._deadline:
                supervisor.fire(Event.STANDSTILL)
                reference.hold(state.position)
                load = self._history.load().effort(self._robot, state.position)
                shaper.carry(load.clip(-shaper.integral_limit, shaper.integral_limit))
                shaper.blend(FAULT_FADE)
