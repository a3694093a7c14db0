"""Guarding against a wrong payload: its weight is commanded whether it is there or not."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.learning import Learning
from dynamics_node.control.command import Command
from dynamics_node.control.laws.base import Law
from dynamics_node.control.references.hold import MeasuredState
from dynamics_node.control.safety.faults import Cause, Fault
from dynamics_node.control.safety.shaping import Shaper
from dynamics_node.model.learned import Learned
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.model.tree import RigidBodyTree
from dynamics_node.parameters.joint_units import scaled

_DURATION = 1.0  # [s] after the fade, for a wrong payload to show
_NOTICEABLE = 0.01  # of the effort scale; friction hides less
_DISTANCE, _SPEED = 0.08, 0.3  # [rad] and [rad/s] by which a joint may run off
_JOLT = 150.0  # [rad/s^2 or m/s^2] of the error; noise gives less
_MOTION_FAULTS = (Cause.TRACKING_ERROR, Cause.OVERSPEED, Cause.POSITION_LIMIT, Cause.SATURATION)


@dataclass(frozen=True, eq=False)
class Before:
    """The model before the change, and how far off its reference the robot was with it."""

    payload: Payload
    learned: Learned | None
    body: RigidBodyTree
    errors: Array  # (2, n): of position and velocity, without sign


class PayloadTrial:
    """Fades a new payload in, and watches it until the robot has shown that it carries it.

    Attributes:
        before: What to go back to; None while no payload is on trial.
        rejected: The last payload that was taken back.
    """

    def __init__(self, robot: Robot, shaper: Shaper, learning: Learning) -> None:
        self._robot, self._shaper, self._adaptation = robot, shaper, learning.adaptation
        self._noticeable = _NOTICEABLE * learning.scales.effort
        self._allowed = np.outer([_DISTANCE, _SPEED], scaled(1.0, robot.prismatic))
        self.before: Before | None = None
        self.rejected: Payload | None = None
        self._suspect, self._faded_in = False, -math.inf
        self._work = 0.0  # [J] that the change has lately done on the error, less friction

    def begin(self, payload: Payload, last: Command | None, law: Law) -> None:
        """Put a payload in force, after the ``last`` command, which ``law`` gave."""
        robot, fade = self._robot, self._robot.parameters.transition_time
        if last is None:
            robot.set_payload(payload)
        else:
            errors = _errors(last, law)
            before = Before(robot.stated_payload, robot.learned, robot.body, np.abs(errors))
            self._velocity = errors[1]
            motion = law.modelled_motion(last.state, last.reference)
            old = robot.effort(*motion) - robot.compensated_effort(*motion[:2])
            robot.set_payload(payload)
            if last.state.time < self._faded_in:
                new = robot.effort(*motion) - robot.compensated_effort(*motion[:2])
                self._shaper.absorb(new - old, fade)
            else:
                self._shaper.blend(fade)
                self.before, self._work = self.before if self._suspect else None, 0.0
            self.before, self._faded_in = self.before or before, last.state.time + fade
        self._adaptation.restate_payload()

    def undo(self) -> None:
        """Go back to the model before the trial, at once: the last command is not to be trusted."""
        self._shaper.start_from(self._shaper.last)
        if before := self.before:
            self.rejected = self._robot.stated_payload
            self._robot.set_payload(before.payload)
            if before.learned and self._robot.learned:
                self._robot.set_learned(before.learned)
            self._adaptation.restate_payload()
        self.before, self._suspect = None, False

    def check(self, command: Command, law: Law) -> Fault | None:
        """Return a fault if the robot runs off in the direction that the change pushes it."""
        assert self.before is not None
        robot, before, state = self._robot, self.before, command.state
        change = robot.body.gravity(state.position) - before.body.gravity(state.position)
        change *= (np.abs(change) > self._noticeable).any()
        saturated = bool(command.saturated.any())
        opposed = (command.model - command.total).dot(change) > change.dot(change) / 2
        self._suspect = saturated or bool(opposed)
        errors = _errors(command, law)
        far, fast = (np.abs(errors) > before.errors + self._allowed).any(axis=1)
        position, velocity = errors
        power = (change - robot.drives.losses(velocity)).dot(velocity)
        self._work = max(self._work + power * state.dt, 0.0)
        # Inertia that is not there raises the loop's gain, until it oscillates.
        jolt, self._velocity = np.abs(velocity - self._velocity).max(), velocity
        if change.any() and ((fast and saturated) or jolt > _JOLT * max(state.dt, 0.001)):
            return self._fault()
        # In motion, friction and rotors that the model lacks give errors as large as these.
        if (far or fast) and not (_held(law) and command.reference.velocity.any()):
            # Something else pushes the robot, unless the change has given it most of its energy.
            kinetic = velocity.dot(before.body.mass_matrix(state.position)).dot(velocity) / 2
            stored = (command.model - command.total).dot(position) / 2
            if self._work > (kinetic + max(stored, 0.0)) / 2 and (fast or opposed):
                return self._fault()
        if state.time > self._faded_in + _DURATION and not self._suspect:
            self.before = None
        return None

    def blame(self, fault: Fault) -> Fault:
        """Return the payload's fault in place of one that it has probably caused."""
        blamed = self.before and self._suspect and Cause(fault.kind) in _MOTION_FAULTS
        return self._fault() if blamed else fault

    def _fault(self) -> Fault:
        assert self.before is not None
        return Fault.of(
            Cause.WRONG_PAYLOAD,
            f"The robot ran off with the payload of {self._robot.stated_payload.mass:g} kg, so the "
            f"one of {self.before.payload.mass:g} kg is back in force. Check its mass and centre, "
            "and set it as the part is gripped or released.",
        )


def _held(law: Law) -> bool:
    """Tell whether the law's reference is more than the measured state."""
    return not isinstance(law.reference_source, MeasuredState)


def _errors(command: Command, law: Law) -> Array:
    """Return the measured position and velocity less the reference's; if not held, the velocity."""
    state, reference = command.state, command.reference
    velocity = state.velocity - reference.velocity if _held(law) else state.velocity
    return np.array([state.position - reference.position, velocity])
