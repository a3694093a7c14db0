"""What torque_controller tells about itself: ``~/state``, ``~/adaptation`` and its diagnostics."""

import math
import time
from collections.abc import Iterable

import numpy as np
from dynamics_node_interfaces.msg import ControllerState, LearnedModel
from rclpy.node import Node

from dynamics_node.control.adaptation.adaptation import Status
from dynamics_node.control.command import Command
from dynamics_node.control.controller import Controller
from dynamics_node.control.state.input import JointStateInput
from dynamics_node.nodes.common.diagnostics import Diagnostics
from dynamics_node.nodes.common.messages import floats, time_message
from dynamics_node.nodes.torque_controller.learned_model import learned_message
from dynamics_node.nodes.torque_controller.sticking import sticking_values
from dynamics_node.steps import Steps

_WARNING_TIME = 2.0  # [s] for which a passing problem stays in the diagnostics
_LEARNS_NOTHING = "Adaptation learns nothing in this mode. Move the robot in computed_torque first."


class ControllerStatus:
    """Gathers what happened between two messages, so that a short event is not missed."""

    def __init__(
        self, node: Node, controller: Controller, states: JointStateInput, diagnostics: Diagnostics
    ) -> None:
        self._controller, self._input, self._diagnostics = controller, states, diagnostics
        self._publisher = node.create_publisher(ControllerState, "~/state", 10)
        self._learned = node.create_publisher(LearnedModel, "~/adaptation", 10)
        self._saturated = self._rate_limited = controller.shaper.uncut
        self._longest_period = self._compute_time = 0.0
        self._published = (-math.inf, -math.inf)  # on the controller's clock and the steady one
        self._last_summary: object = None
        self._warnings: dict[str, tuple[str, float]] = {}  # by kind: a sentence, and its expiry
        self._dropped = (0, 0)

    def note(self, command: Command, compute_time: float) -> None:
        """Take note of one cycle."""
        self._compute_time = compute_time
        self._longest_period = max(self._longest_period, command.state.dt)
        if self._controller.shaper.limited is not None:
            self._saturated = self._saturated | command.saturated
            self._rate_limited = self._rate_limited | command.rate_limited

    def publish_state(self, payload_revision: int, refusal: str) -> Steps[None]:
        """Send a ``~/state`` message if it is due on either clock, or its summary has changed."""
        controller, now = self._controller, time.monotonic()
        supervisor, command = controller.supervisor, controller.command
        moment = command.state.time if command else 0.0
        summary = (supervisor.phase, controller.motion, controller.started.start, refusal)
        waited = max(moment - self._published[0], now - self._published[1])
        due = waited * controller.robot.parameters.state_publish_rate >= 1
        if not due and summary == self._last_summary:
            return
        self._published, self._last_summary = (moment, now), summary
        if self._saturated.any():
            joints = ", ".join(np.array(controller.robot.joints)[self._saturated])
            self._warn("saturation", f"The command is cut at the effort limit of {joints}.")
        message = None
        if self._publisher.get_subscription_count():
            interruption = controller.interruption.message if controller.interruption else ""
            message = ControllerState(
                joint_names=controller.robot.joints,
                mode=controller.robot.parameters.mode,
                state=supervisor.phase.value,
                fault=supervisor.fault.kind if supervisor.fault else "",
                message=controller.obstacle() or refusal or interruption,
                saturated=self._saturated.tolist(),
                rate_limited=self._rate_limited.tolist(),
                payload_revision=payload_revision,
                dropped_states=self._input.dropped,
                period=controller.filter.period,
                longest_period=self._longest_period,
                compute_time=self._compute_time,
            )
        self._saturated = self._rate_limited = controller.shaper.uncut
        self._longest_period = 0.0
        if message is not None:
            if command:
                yield from self._fill_in(message, command)
            yield
            self._publisher.publish(message)
        learns = controller.adaptation.status is not Status.OFF
        if learns and self._learned.get_subscription_count():
            yield
            self._learned.publish(learned_message(controller))

    def publish_diagnostics(self, warnings: Iterable[str]) -> Steps[None]:
        """Update the diagnostics, with the caller's ``warnings`` after the controller's own."""
        controller, states = self._controller, self._input.states
        if sticking := sticking_values(controller):
            yield
        malformed, implausible = states.dropped, controller.filter.rejected
        if malformed > self._dropped[0]:
            self._warn("malformed", f"Dropped a joint state: {states.problem}.")
        if implausible > self._dropped[1]:
            problem = controller.filter.problem
            self._warn("jump", f"Dropped a joint state: {problem}. Is there a second publisher?")
        self._dropped = (malformed, implausible)
        if controller.filter.estimating:
            self._warn(
                "velocity", "joint_states lacks velocities; they are estimated from positions."
            )
        now = time.monotonic()
        if unmeasured := ", ".join(states.unmeasured(now - _WARNING_TIME)):
            self._warn("unmeasured", f"joint_states lacks {unmeasured}, so gravity may be wrong.")
        self._warnings = {kind: item for kind, item in self._warnings.items() if item[1] > now}
        supervisor, obstacle = controller.supervisor, controller.obstacle()
        own = [controller.standstill_warning, controller.laws.warning]
        own.append(controller.windings.warning())
        if controller.adaptation.status is Status.WAITING and not controller.robot.learned:
            own.append("" if controller.laws.mode_law.moves_freely else _LEARNS_NOTHING)
        yield from self._diagnostics.update_in_steps(
            f"{supervisor.phase.value.capitalize()}.",
            obstacle if supervisor.fault else "",
            [
                "" if supervisor.fault else obstacle,
                *own,
                *(text for text, _ in self._warnings.values()),
                *warnings,
            ],
            {
                "state": supervisor.phase.value,
                "mode": controller.robot.parameters.mode,
                "fault": supervisor.fault.kind if supervisor.fault else "",
                "adaptation": controller.adaptation.status.value,
                "dropped_states": malformed + implausible,
                "period": controller.filter.period,
                **sticking,
            },
        )

    def _warn(self, kind: str, sentence: str) -> None:
        """Keep a warning's first wording while it lasts, so that it is logged once."""
        first = self._warnings.get(kind, (sentence,))[0]
        self._warnings[kind] = (first, time.monotonic() + _WARNING_TIME)

    def _fill_in(self, message: ControllerState, command: Command) -> Steps[None]:
        """Note what the next cycle would change, and after a pause fill in the rest."""
        controller, state, reference = self._controller, command.state, command.reference
        epoch, body = controller.filter.epoch, controller.robot.body
        begun = controller.motion and controller.reference.waiting is None
        start = controller.started.start if begun else None
        q, v, a = controller.laws.running.modelled_motion(state, reference)
        external = controller.interaction.observer.estimate
        yield
        message.header.stamp = time_message(state.time + epoch)
        if start is not None:
            message.trajectory_start = time_message(max(start + epoch, 0.0))
            message.trajectory_time = state.time - start
        gravity, bias, rigid = body.gravity(q), body.effort(q, v, 0 * a), body.effort(q, v, a)
        compensated = 0 * a if command.compensated is None else command.compensated
        for name, values in {
            "reference_position": reference.position,
            "reference_velocity": reference.velocity,
            "reference_acceleration": reference.acceleration,
            "position": state.position,
            "velocity": state.velocity,
            "position_error": reference.position - state.position,
            "velocity_error": reference.velocity - state.velocity,
            "effort": command.effort,
            "inertial": rigid - bias,
            "coriolis": bias - gravity,
            "gravity": gravity,
            "friction": command.model - rigid,
            "feedback": command.total - command.model,
            "compensated": compensated,
            "temperature": controller.windings.temperature,
        }.items():
            setattr(message, name, floats(values))
        if external is not None:
            message.external_effort = floats(external)
