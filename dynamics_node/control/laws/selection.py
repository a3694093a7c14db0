"""Which law runs with which gains, as the supervisor, the parameters and the loop's rate change."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dynamics_node.control.adaptation.integral_pace import IntegralPace
from dynamics_node.control.contact.interaction import Interaction
from dynamics_node.control.laws.assist import Yielding
from dynamics_node.control.laws.base import Effort, Law, LawContext, LawError
from dynamics_node.control.laws.gains import DEFAULT_PERIOD, GainDesign, Gains
from dynamics_node.control.laws.joint_space import ComputedTorque, GravityCompensation
from dynamics_node.control.laws.plugins import (
    Options,
    blaming,
    check_options,
    checked_effort,
    load_law,
)
from dynamics_node.control.safety.faults import Cause
from dynamics_node.control.safety.shaping import Shaper
from dynamics_node.control.safety.supervisor import Control
from dynamics_node.control.state.filter import State
from dynamics_node.errors import NotReadyError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.parameters.laws import MODES, law_addresses
from dynamics_node.parameters.root import Parameters, check_lengths
from dynamics_node.steps import Steps, at_once

_ESTIMATOR_LAG = 1.5  # periods by which a velocity from positions comes late


class _Tuning(NamedTuple):
    """The slow part of a change of parameters."""

    delayed: Parameters  # with the velocity estimate's lag in ``command_delay``
    period: float
    gains: Gains
    safe_gains: Gains  # the defaults, as far as the loop can carry them
    warning: str


class LawSelector:
    """The laws of one controller. Each change makes new law objects, and blends over to them.

    Attributes:
        gains: The gains in force.
        mode_law: The law that ``mode`` names.
        running: The law that gave the last command.
        warning: A sentence if the loop cannot carry the gains; else empty.
    """

    def __init__(
        self, robot: Robot, interaction: Interaction, shaper: Shaper, pace: IntegralPace
    ) -> None:
        self._pace = pace
        self._robot, self._interaction, self._shaper = robot, interaction, shaper
        self._classes = {item.mode: load_law(item) for item in law_addresses(robot.parameters.laws)}
        self._design = GainDesign(robot)
        self._period, self._estimating = DEFAULT_PERIOD, False
        self._by_state: dict[Control, Law] = {}
        self._prepared: _Tuning | None = None
        self.update(robot.parameters)
        self._standby = GravityCompensation(LawContext(robot, self.gains, {}, interaction))
        self.running: Law = self._standby
        self._selected: Control | None = None

    def prepare(self, parameters: Parameters) -> Steps[None]:
        """Design the gains ahead of an :meth:`update`, which is then quick. Nothing changes yet."""
        self._prepared = yield from self._tune(self._delayed(parameters), self._period)

    def update(self, parameters: Parameters) -> None:
        """Take other parameters, or raise :class:`ParameterError` and change nothing."""
        robot, design, period = self._robot, self._design, self._period
        tuning, self._prepared = self._prepared, None
        check_lengths(parameters, robot.joints)
        self._interaction.check(parameters)
        if parameters.mode not in self._classes:
            raise LawError(f"The law '{parameters.mode}' is not loaded; 'laws' is read-only.")
        own = [law for mode, law in self._classes.items() if mode not in MODES]
        check_options(own, parameters.law)
        delayed = self._delayed(parameters)
        if tuning is None or (tuning.delayed, tuning.period) != (delayed, period):
            tuning = at_once(self._tune(delayed, period))
        context = LawContext(robot, tuning.gains, {}, self._interaction)
        law = self._build(parameters, context)

        self.gains, self.mode_law, self._selected = context.gains, law, None
        self.warning = tuning.warning
        self._interaction.configure(law, self._classes, delayed.command_delay + period)
        self._shaper.integral_limit = context.gains.integral_limit
        self._pace.configure(design.joint_loops(delayed, context.gains, pd=law.uses_pd_gains))
        # The user's gains are the ones that were tried on the robot, so they stop it if they can.
        fallback = ComputedTorque(replace(context, gains=tuning.safe_gains))
        candidates = (law, ComputedTorque(context), fallback)
        braking = [item for item in candidates if item.holds and item.follows_trajectories]
        # A fault may come from gains that were warned of, or from a user's law.
        self._unchecked = law if parameters.mode not in MODES else None
        after_fault = next(item for item in braking if item is not self._unchecked)
        self._by_state = {
            Control.HOLDING: law,
            Control.TRACKING: law,
            Control.BRAKING: braking[0],
            Control.FAULT: fallback if self.warning else after_fault,
            Control.YIELDING: Yielding(context),
        }

    def notice_loop(self, period: float, *, estimating: bool) -> None:
        """Tune again if the loop turns out to run at another rate, or without velocities."""
        # Once velocities have been missing, the gains stay ready for it.
        if (period and not 0.7 < period / self._period < 1.4) or estimating > self._estimating:
            self._period, self._estimating = period or self._period, estimating or self._estimating
            gains, law, unchecked, laws = self.gains, self.mode_law, self._unchecked, self._by_state
            self.update(self._robot.parameters)
            if all(map(np.array_equal, vars(gains).values(), vars(self.gains).values())):
                self.mode_law, self._unchecked = law, unchecked
                self._by_state = laws | {Control.FAULT: self._by_state[Control.FAULT]}

    def select(self, control: Control, state: State) -> Law:
        """Return the law for the supervisor's state, and blend to it if it is another."""
        if control is not self._selected:
            self._selected, law = control, self._by_state.get(control, self._standby)
            if law is not self.running and not state.restarted:
                self._shaper.blend(self._robot.parameters.transition_time)
            self.running = law
        return self.running

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the running law's effort, or raise :class:`LawError`."""
        law, mode = self.running, self._robot.parameters.mode
        if law is self._unchecked:
            effort = checked_effort(mode, law, state, reference)
        else:
            effort = law.effort(state, reference)
        total = sum(effort.model.tolist()) + sum(effort.feedback.tolist())
        if not math.isfinite(total if effort.integrand is None else total + effort.integrand.sum()):
            message = f"The law '{mode}' gave a number that is not finite. Check it and its gains."
            raise LawError(message, Cause.NOT_FINITE)
        return effort

    def require_trajectories(self) -> None:
        """Raise :class:`NotReadyError` unless the mode follows joint trajectories."""
        if not self.mode_law.follows_trajectories:
            mode = self._robot.parameters.mode
            raise NotReadyError(
                f"The mode {mode} follows no joint trajectory. Change 'mode' first."
            )

    def _delayed(self, parameters: Parameters) -> Parameters:
        if not self._estimating:
            return parameters
        lag = _ESTIMATOR_LAG * self._period
        return replace(parameters, command_delay=parameters.command_delay + lag)

    def _tune(self, delayed: Parameters, period: float) -> Steps[_Tuning]:
        design, pd = self._design, self._classes.get(delayed.mode, Law).uses_pd_gains
        gains = safe_gains = yield from design.gains_in_steps(delayed, period)
        yield
        warning = yield from design.warning_in_steps(delayed, period, gains, in_pd_mode=pd)
        safe = min(delayed.bandwidth, design.safe_bandwidth(delayed, period)[0])
        defaults = replace(delayed, bandwidth=safe, kp=None, kd=None, ki=None)
        if defaults != delayed:
            yield
            safe_gains = yield from design.gains_in_steps(defaults, period)
        return _Tuning(delayed, period, gains, safe_gains, warning)

    def _build(self, parameters: Parameters, context: LawContext) -> Law:
        """Put the parameters in force and return the mode's law, unless it refuses them."""
        mode, before = parameters.mode, self._robot.parameters
        law = self._classes[mode]
        self._robot.retune(parameters)
        try:
            if mode in MODES:
                return law(context)
            # Gains of its own, as the law that stops the robot after a mistake shares ours.
            own = replace(
                context, gains=deepcopy(context.gains), options=Options(law, parameters.law)
            )
            with blaming(f"Setting up the law '{mode}'", "Use setup(self) in place of __init__."):
                return law(own)
        except Exception:
            self._robot.retune(before)
            raise
