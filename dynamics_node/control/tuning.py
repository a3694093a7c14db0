"""Which law runs with which gains, as parameters and the loop's rate change."""

from dataclasses import replace

import numpy as np

from dynamics_node.control.gains import DEFAULT_PERIOD, Tuner
from dynamics_node.control.laws import LAWS, ComputedTorque, GravityCompensation, Law
from dynamics_node.control.supervisor import Phase
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.root import Parameters, check_lengths

_ESTIMATOR_LAG = 1.5  # periods by which a velocity from positions comes late


class Tuning:
    """The laws of one controller. Each change makes new law objects, which the controller blends.

    Attributes:
        gains: The gains in force.
        law: The mode's law.
        standby_law: Runs while the controller is not in charge.
        warning: A sentence if the loop cannot carry the gains; else empty.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._tuner = Tuner(robot)
        self._period = DEFAULT_PERIOD
        self._estimating = False
        self.update(robot.parameters)
        self.standby_law: Law = GravityCompensation(robot, self.gains)

    def update(self, parameters: Parameters) -> None:
        """Take other parameters, or raise :class:`ParameterError` and change nothing."""
        robot = self._robot
        check_lengths(parameters, robot.joints)
        lag = _ESTIMATOR_LAG * self._period * self._estimating
        delayed = replace(parameters, command_delay=parameters.command_delay + lag)
        self.gains = gains = self._tuner.gains(delayed, self._period)
        self.warning = self._tuner.warning(delayed, self._period)
        robot.retune(parameters)
        self.law = self._holding_law = LAWS[parameters.mode](robot, gains)
        if not self.law.holds:
            self._holding_law = ComputedTorque(robot, gains)
        if not self._holding_law.holds:
            defaults = self._tuner.gains(replace(delayed, kp=None, kd=None, ki=None), self._period)
            self._holding_law = ComputedTorque(robot, defaults)

    def notice_loop(self, period: float, *, estimating: bool) -> None:
        """Tune again if the loop turns out to run at another rate, or without velocities."""
        # Once velocities have been missing, the gains stay ready for it.
        if (period and not 0.7 < period / self._period < 1.4) or estimating > self._estimating:
            self._period, self._estimating = period or self._period, estimating or self._estimating
            gains, laws = self.gains, (self.law, self._holding_law)
            self.update(self._robot.parameters)
            if all(map(np.array_equal, vars(gains).values(), vars(self.gains).values())):
                self.law, self._holding_law = laws

    def law_for(self, phase: Phase) -> Law:
        """Return the mode's law, or one with feedback where the robot must be stopped."""
        return self._holding_law if phase is Phase.BRAKING or phase is Phase.FAULT else self.law
