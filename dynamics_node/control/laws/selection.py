"""Which law runs with which gains, as parameters and the loop's rate change."""

from dataclasses import replace

import numpy as np

from dynamics_node.control.contact.interaction import Interaction
from dynamics_node.control.laws.assist import Assist, Yielding
from dynamics_node.control.laws.gains import DEFAULT_PERIOD, GainDesign
from dynamics_node.control.laws.joint_space import LAWS, ComputedTorque, GravityCompensation, Law
from dynamics_node.control.laws.task_space import CartesianImpedance, OperationalSpace
from dynamics_node.control.safety.supervisor import Phase
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.root import Parameters, check_lengths

_ESTIMATOR_LAG = 1.5  # periods by which a velocity from positions comes late
_INTERACTING_LAWS = {
    "operational_space": OperationalSpace,
    "cartesian_impedance": CartesianImpedance,
    "assist": Assist,
}


class LawSelector:
    """The laws of one controller. Each change makes new law objects, which the controller blends.

    Attributes:
        gains: The gains in force.
        law: The mode's law.
        standby_law: Runs while the controller is not in charge.
        yielding: Whether the present fault is one to give way in, instead of braking.
        warning: A sentence if the loop cannot carry the gains; else empty.
    """

    def __init__(self, robot: Robot, interaction: Interaction) -> None:
        self._robot, self._interaction = robot, interaction
        self.yielding = False
        self._tuner = GainDesign(robot)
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
        gains = self._tuner.gains(delayed, self._period)
        delay = delayed.command_delay + self._period
        self._interaction.configure(parameters, delay, gains.integral_limit)
        self.gains = gains
        self.warning = self._tuner.warning(delayed, self._period)
        robot.retune(parameters)
        if interacting := _INTERACTING_LAWS.get(parameters.mode):
            self.law: Law = interacting(robot, gains, self._interaction)
        else:
            self.law = LAWS[parameters.mode](robot, gains)
        self._yielding_law = Yielding(robot, gains)
        # The user's gains are the ones that were tried on the robot, so they stop it if they can.
        safe = min(parameters.bandwidth, self._tuner.safe_bandwidth(delayed, self._period)[0])
        defaults = replace(delayed, bandwidth=safe, kp=None, kd=None, ki=None)
        fallback = ComputedTorque(robot, self._tuner.gains(defaults, self._period))
        candidates = (self.law, ComputedTorque(robot, gains), fallback)
        self._holding_law = next(law for law in candidates if law.holds)
        self._fault_law = fallback if self.warning else self._holding_law  # they may be its cause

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
        if phase is Phase.FAULT:
            return self._yielding_law if self.yielding else self._fault_law
        return self._holding_law if phase is Phase.BRAKING else self.law
