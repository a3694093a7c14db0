"""Which of the values that nobody has stated matter most for a robot.

Each is given a size that is usual for a geared arm, and tried on the model in brisk motion all over
its range. The guesses serve this ranking alone, and never enter a model.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.model.loads import Payload
from dynamics_node.model.plausibility import sample_poses
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled

_SAMPLES = 128
_SPEED, _ACCELERATION = 2.0, 5.0  # [rad/s], [rad/s²] of the motion, at most
_TOOL = 0.1  # of the mass that moves
_FRICTION = 0.05  # of a drive's effort: dry, and again viscous at the top speed of the motion
_ROTOR = 0.01  # [kg m² per N m] of a drive's effort
_CONTINUOUS = 0.4  # of the peak effort
_USUAL_ACCELERATION = 20.0  # [rad/s²], as a limit
_OVERSIZE = 4.0  # no drive is taken to be stronger than this times what the busiest one needs
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class MissingValue:
    """One parameter that has no value.

    Attributes:
        parameter: Its name, with ``<joint>`` for each of ``joints``.
        joints: Those that lack it, the most affected first.
        share: For a term of the model, the share of the true efforts that would be missed. For a
            limit, how much of a usual one could be used unchecked; infinite if nothing bounds that.
        reason: What follows for this robot.
    """

    parameter: str
    joints: tuple[str, ...]
    share: float
    reason: str


def missing_values(robot: Robot) -> tuple[list[MissingValue], list[MissingValue]]:
    """Return the missing terms and the unknown limits, each with the largest share first."""
    trial = _Trial(robot)
    terms, limits = (
        sorted((x for x in found if x and x.share > _NEGLIGIBLE), key=lambda x: -x.share)
        for found in (trial.terms(), trial.limits())
    )
    return terms, limits


class _Trial:
    """The motion, of shape (samples, n), and the efforts that the model gives for it."""

    def __init__(self, robot: Robot) -> None:
        self._robot, limits = robot, robot.limits
        self._lever = scaled(1.0, robot.prismatic)  # brings N to N m
        self._speed = np.minimum(_SPEED * self._lever, limits.velocity)
        push = np.minimum(_ACCELERATION * self._lever, limits.acceleration)
        v, a = np.random.default_rng(1).uniform(-1, 1, (2, _SAMPLES, len(robot.joints)))
        self._motion = sample_poses(limits, _SAMPLES), self._speed * v, push * a
        self._effort = robot.inverse_dynamics(*self._motion)
        self._needed = np.abs(self._effort).max(axis=0)
        # Descriptions often make their effort limits up.
        most = _OVERSIZE * (self._needed * self._lever).max() / self._lever
        stated = np.where(
            np.isinf(limits.peak_effort), _OVERSIZE * self._needed, limits.peak_effort
        )
        self._strength = np.minimum(stated, most) if most.any() else stated

    def terms(self) -> Iterator[MissingValue | None]:
        """Yield what the efforts lack."""
        robot, drives, (_, v, a) = self._robot, self._robot.drives, self._motion
        parameters, friction = robot.parameters, _FRICTION * self._strength
        if not (parameters.tool.mass or robot.payload.mass):
            mass = _TOOL * sum(body.mass for body in list(robot.body.model.inertias)[1:])
            change = self._change(robot.with_payload(Payload(mass)))
            yield self._term("tool.mass", change, f"{mass:.2g} kg at {robot.tool_frame}")
        for name, change, guess in (
            ("armature", _ROTOR * self._strength * a / self._lever, "A usual rotor"),
            ("coulomb_friction", friction * np.sign(v), "Usual dry friction"),
            ("viscous_friction", friction * v / self._speed, "Usual viscous friction"),
        ):
            lacking = getattr(drives, name) == 0
            if drives.joint_side:
                lacking &= getattr(drives.joint_side, name) == 0
            yield self._term(f"actuators.<joint>.{name}", change * lacking, guess, lacking)
        for name in unplaced_joints(robot):
            joint = robot.description.joints[name]
            reach = math.pi / 2 if joint.kind != "prismatic" else 1.0
            there = max(np.clip([reach, -reach], joint.lower, joint.upper).tolist(), key=abs)
            change = self._change(robot.with_parameters({"locked_positions": {name: there}}))
            yield self._term(f"locked_positions.{name}", change, f"Standing at {there:.2g}, not 0,")

    def limits(self) -> Iterator[MissingValue]:
        """Yield what a check cannot hold a motion to."""
        robot, limits, poses = self._robot, self._robot.limits, self._motion[0]
        names, peak = robot.joints, limits.peak_effort
        if order := _unknown(peak, self._needed * self._lever):
            need = f"{self._needed[order[0]]:.3g} {self._unit(order[0])}"
            reason = f"Nothing clamps {names[order[0]]}, which needs about {need}."
            yield self._limit("peak_effort", order, math.inf, reason)
        if order := _unknown(limits.velocity, self._needed):
            yield self._limit(
                "max_velocity", order, math.inf, f"{names[order[0]]} may go at any speed."
            )
        bounded = [robot.description.joints[name].kind != "continuous" for name in names]
        for name, end in (("min_position", limits.lower), ("max_position", limits.upper)):
            if order := _unknown(np.where(bounded, end, 0.0), self._needed):
                yield self._limit(name, order, math.inf, f"{names[order[0]]} has no such end.")
        holding = np.abs(robot.gravity_effort(poses)).max(axis=0)
        if order := _unknown(limits.continuous_effort, used := holding / peak):
            j = order[0]
            reason = f"Holding still takes up to {used[j]:.0%} of the peak effort of {names[j]}."
            yield self._limit("continuous_effort", order, used[j] / _CONTINUOUS, reason)
        # Without its rotor, a light wrist seems boundless. So the most sluggish joint decides.
        inertia = np.mean([robot.mass_matrix(q).diagonal() for q in poses[:16]], axis=0)
        allowed = (peak - holding).clip(0) / inertia.clip(1e-12)
        if order := _unknown(limits.acceleration, -allowed / self._lever):
            j = order[0]
            rate = f"{allowed[j]:.0f} {'m' if robot.prismatic[j] else 'rad'}/s²"
            rate = rate if peak[j] < math.inf else "any acceleration"
            reason = f"Effort alone lets even {names[j]} reach {rate}."
            share = allowed[j] / (_USUAL_ACCELERATION * self._lever[j])
            yield self._limit("max_acceleration", order, share, reason)

    def _limit(self, name: str, order: list[int], share: float, reason: str) -> MissingValue:
        joints = tuple(self._robot.joints[j] for j in order)
        return MissingValue(f"actuators.<joint>.{name}", joints, float(share), reason)

    def _change(self, other: Robot) -> Array:
        return other.inverse_dynamics(*self._motion) - self._effort

    def _term(
        self, parameter: str, change: Array, guess: str, lacking: Mask | None = None
    ) -> MissingValue | None:
        missed, known = (np.linalg.norm(x * self._lever, axis=0) for x in (change, self._effort))
        if not (size := math.hypot(*missed)):
            return None
        # A joint that the model has next to no effort for, as a gripper's, is no good example.
        order, names = np.argsort(-missed * (missed + known), kind="stable"), self._robot.joints
        joints = () if lacking is None else tuple(names[j] for j in order if lacking[j])
        j = order[0]
        reason = (
            f"{guess} adds up to {np.abs(change[:, j]).max():.3g} {self._unit(j)} at {names[j]}."
        )
        return MissingValue(parameter, joints, size / math.hypot(size, *known), reason)

    def _unit(self, joint: int) -> str:
        return "N" if self._robot.prismatic[joint] else "N m"


def _unknown(limit: Array, urgency: Array) -> list[int]:
    """Return the joints that lack a limit, the most urgent first."""
    return [j for j in np.argsort(-urgency, kind="stable").tolist() if math.isinf(limit[j])]


def unplaced_joints(robot: Robot) -> list[str]:
    """Return the joints that stand at zero since they are not commanded, measured or locked."""
    parameters = robot.parameters
    placed = {*robot.joints, *parameters.measured_joints, *parameters.locked_positions}
    joints = robot.description.joints.values()
    return [x.name for x in joints if x.movable and not x.mimic and x.name not in placed]
