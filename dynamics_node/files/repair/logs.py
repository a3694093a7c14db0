"""From a vendor's log, or efforts of a stated kind, to what the robot's driver would report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_node.arrays import Array, wrapped
from dynamics_node.errors import InputError
from dynamics_node.files.chain import joints_to
from dynamics_node.files.csv.vendors import Log
from dynamics_node.files.names import listed
from dynamics_node.model.robot import Robot
from dynamics_node.model.selection import standing_positions
from dynamics_node.motion.recording import Recording

_AWAY = 0.02  # [rad or m] from where the model has a joint that it does not command
_LEAST_TRAVEL = 0.05  # [rad or m] over which velocities can be told from other signals


def in_radians(recording: Recording, log: Log) -> Recording:
    """Return the recording with its angles as the vendor's description counts them."""
    positions, notes = recording.positions, list(recording.notes)
    if log.either_unit:
        degrees = np.abs(positions).max() > np.pi
        positions = np.radians(positions) if degrees else positions
        unit, reason = ("degrees", "some exceed") if degrees else ("radians", "none exceeds")
        notes.append(f"The log states no unit. Its angles are {unit}, as {reason} pi.")
    positions = wrapped(positions) if log.wrapped else positions
    return replace(recording, positions=positions, notes=tuple(notes))


def with_true_velocities(recording: Recording) -> Recording:
    """Leave out false velocities: "qd" is the rate of q to some, and the desired q to others."""
    if recording.velocities is None:
        return recording
    v, durations = np.nan_to_num(recording.velocities), np.diff(recording.times)[:, None]
    # Sums over many rows are free of the encoders' noise.
    starts = np.arange(0, len(durations), max(1, min(20, len(durations) // 20)))
    if len(starts) < 10:
        return recording
    steps = np.add.reduceat(wrapped(np.diff(recording.positions, axis=0)), starts)[:-1]
    implied = np.add.reduceat((v[1:] + v[:-1]) / 2 * durations, starts)[:-1]
    travel = np.abs(steps).sum()
    # A factor is a wrong unit, of which unit_warnings tells.
    agreement = (steps * implied).sum() / (np.linalg.norm(steps) * np.linalg.norm(implied) or 1.0)
    if travel < _LEAST_TRAVEL or agreement > 0.8:
        return recording
    note = "Left out the velocities, which are not the rate of the positions."
    return replace(recording, velocities=None, notes=(*recording.notes, note))


def of_joints(recording: Recording, joints: Sequence[str], robot: Robot | None) -> Recording:
    """Return a log of the whole arm as a recording of ``joints``. A gripper stands still."""
    arm, notes = recording.joint_names, list(recording.notes)
    missing = [name for name in joints if name not in arm]
    standing: dict[str, float] = {}
    if robot is not None:
        description = robot.description
        standing = standing_positions(description, robot.parameters)
        carried = [
            name
            for name in missing
            if name in description.joints
            and arm[-1] in joints_to(description, description.joints[name].child)
        ]
        if carried:
            notes.append(f"It lacks {listed(carried)}, taken to stand still, with no effort known.")
        missing = [name for name in missing if name not in carried]
        if away := [
            name
            for name, q in zip(arm, recording.positions.T, strict=True)
            if name not in joints and np.abs(wrapped(q - standing.get(name, 0.0))).max() > _AWAY
        ]:
            notes.append(
                f"The model holds {listed(away)} still, and not where the log has them, so its "
                "efforts are off. Add them to 'joints', or set 'locked_positions'."
            )
    if missing:
        raise InputError(
            f"{recording.source} has no positions of {listed(missing)}, which are not the arm's. "
            f"Set the 'joints' parameter to {listed(arm)}, or to some of them."
        )

    def picked(table: Array | None, absent: Sequence[float]) -> Array | None:
        if table is None or tuple(joints) == arm:
            return table
        return np.column_stack(
            [
                table[:, arm.index(name)] if name in arm else np.full(len(table), value)
                for name, value in zip(joints, absent, strict=True)
            ]
        )

    positions = picked(recording.positions, [standing.get(name, 0.0) for name in joints])
    assert positions is not None
    return replace(
        recording,
        joint_names=tuple(joints),
        positions=positions,
        velocities=picked(recording.velocities, [0.0] * len(joints)),
        efforts=picked(recording.efforts, [np.nan] * len(joints)),
        notes=tuple(notes),
    )


def in_unit_of(recording: Recording, robot: Robot) -> Recording:
    """Turn current into motor torque or back, if ``effort_source`` asks and the constants allow."""
    logged, wanted = recording.effort_source, robot.parameters.effort_source
    if {logged, wanted} != {"current", "motor_torque"} or recording.efforts is None:
        return recording
    if recording.joint_names != robot.joints:
        return recording
    unknown = np.isnan(robot.drives.effort_per_ampere)
    if (unknown & np.isfinite(recording.efforts).any(axis=0)).any():
        return recording
    # A joint without efforts needs no constant, and its efforts stay NaN with any.
    spare = {f"actuators.{name}.torque_constant": 1.0 for name in np.array(robot.joints)[unknown]}
    reader = robot.with_parameters(spare) if spare else robot
    effort = reader.with_parameters({"effort_source": logged}).effort_from_measurement(
        recording.efforts
    )
    note = f"Turned its {logged} into {wanted}, by each torque_constant and gear_ratio."
    return replace(
        recording,
        efforts=reader.measurement_from_effort(effort),
        effort_source=wanted,
        notes=(*recording.notes, note),
    )
