"""Changing the payload under a running law, without a step in the command."""

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.learning import Learning
from dynamics_node.control.command import Command
from dynamics_node.control.laws.base import Law
from dynamics_node.control.references.hold import MeasuredState
from dynamics_node.control.safety.faults import Fault
from dynamics_node.control.safety.payload_trial import PayloadTrial
from dynamics_node.control.safety.shaping import Shaper
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot


class PayloadChange:
    """Fades a payload in on ``trial``, and keeps adaptation in step with it."""

    def __init__(self, robot: Robot, shaper: Shaper, learning: Learning) -> None:
        self._robot, self._shaper, self._adaptation = robot, shaper, learning.adaptation
        self.trial = PayloadTrial(robot, learning.scales)

    def begin(self, payload: Payload, last: Command | None, law: Law) -> None:
        """Put a payload in force, after the ``last`` command, which ``law`` gave."""
        fade = self._robot.parameters.transition_time
        if last is not None and last.state.time < self.trial.faded_in:
            before = self._model_part(last, law)
            self.trial.begin(payload, last, held=_held(law))
            self._shaper.absorb(self._model_part(last, law) - before, fade)
        else:
            self.trial.begin(payload, last, held=_held(law))
            self._shaper.blend(fade)
        self._adaptation.restate_payload()

    def check(self, command: Command, law: Law) -> Fault | None:
        """Return a fault if a payload is on trial, and fails it."""
        self.trial.recent.append(command)
        if self.trial.before is None:
            return None
        return self.trial.check(command, command.total - command.model, held=_held(law))

    def undo(self) -> None:
        """Go back to the model before the trial."""
        self.trial.undo()
        self._adaptation.restate_payload()

    def _model_part(self, last: Command, law: Law) -> Array:
        q, v, a = law.modelled_motion(last.state, last.reference)
        return self._robot.effort(q, v, a) - self._robot.compensated_effort(q, v)


def _held(law: Law) -> bool:
    return not isinstance(law.reference_source, MeasuredState)
