"""All that learns from the commands and the states that follow them."""

from dynamics_node.control.adaptation.adaptation import Adaptation
from dynamics_node.control.adaptation.carried_load import LoadHistory
from dynamics_node.control.adaptation.integral_pace import IntegralPace
from dynamics_node.control.adaptation.sampling import Sampler
from dynamics_node.control.adaptation.scales import Scales
from dynamics_node.control.command import Command
from dynamics_node.control.safety.supervisor import Supervisor
from dynamics_node.model.robot import Robot


class Learning:
    """Turns commands into samples, and hands each to those who use it.

    Attributes:
        scales: The sizes of the robot's efforts and unknowns.
        adaptation: Changes the model, if ``adaptation.enabled``.
        history: Tells what the robot carries beyond its model.
        pace: Tells how fast each joint may integrate.
    """

    def __init__(self, robot: Robot, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self.scales = Scales.of(robot)
        self.adaptation = Adaptation(robot, self.scales)
        self.history = LoadHistory(robot, self.scales)
        self.pace = IntegralPace(robot)
        self._sampler = Sampler(robot)

    def note(self, command: Command, period: float, *, limited: bool, free: bool) -> None:
        """Take the answer to a new state; see :meth:`Sampler.add`."""
        if not self._supervisor.connected:  # something else moves the robot, or holds it
            self._sampler.reset()
            self.history.forget()
            self.adaptation.wait()
        elif sample := self._sampler.add(command, period, limited=limited, free=free):
            self.history.note(sample)
            self.pace.note(sample)
            if self._supervisor.in_charge:
                self.adaptation.learn(sample)
            else:  # what caused the fault may still be acting
                self.adaptation.wait()
        self.adaptation.advance(command.state.dt)
