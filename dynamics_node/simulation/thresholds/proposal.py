"""Thresholds with a margin over what the observer feels in free motion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.analysis.channels import faulty_channels
from dynamics_node.arrays import Array, Mask, checked
from dynamics_node.errors import InputError
from dynamics_node.model.robot import Robot
from dynamics_node.simulation.thresholds.forces import Sensitivity
from dynamics_node.simulation.thresholds.replay import RecordedRun, replay, stretches
from dynamics_node.simulation.thresholds.screening import Survey, likely_contact, survey, worst_rows

MARGIN = 1.5
NEVER = 1e6  # [N m or N]: the threshold of a joint that is not watched

_MOST_STATES = 25_000  # that are replayed
_POSES = 100
_LEAST = (0.01, 0.01)  # threshold: a share of the joint's largest effort, and [N m or N]
_NOISY = 3.0  # times the error that lasts
_SHORT = 5.0  # [s] of motion
_SLOW = (0.05, 0.1)  # speed: a share of the limit, or [rad/s] if that is less
_FASTER = 1.1


@dataclass(frozen=True)
class JointThreshold:
    """One joint's threshold. Efforts are in N m or N, and NaN if the joint is not watched.

    Attributes:
        joint: Its name.
        speed: The highest in the runs [rad/s or m/s]. Faster motion may raise a false alarm.
        felt: The most external effort that the observer reported in them.
        threshold: Its ``observer.collision_effort``.
        hidden: What sticking may hide while it stands, in the median pose.
        force: [N] at the tool that trips it at rest, in the best direction and the median pose.
    """

    joint: str
    speed: float
    felt: float
    threshold: float
    hidden: float
    force: float


@dataclass(frozen=True, eq=False)
class Thresholds:
    """Collision thresholds, and the steady forces at the tool that they are sure to detect.

    Attributes:
        robot: The model with ``parameters`` in force.
        parameters: The ``observer.`` parameters to set, by dotted name.
        margin: The factor over what the runs show.
        joints: In the robot's order.
        felt_force: The most force at the tool that the observer reported [N].
        median_force: [N] that is detected in any direction, in half of the recorded poses.
        worst_force: Likewise in all of them. Infinite if some direction loads no joint.
        validation_usage: The largest share of a threshold that other runs reach; None without.
        warnings: Why to doubt them, a sentence each.
    """

    robot: Robot = field(repr=False)
    parameters: dict[str, Any]
    margin: float
    joints: tuple[JointThreshold, ...]
    felt_force: float
    median_force: float
    worst_force: float
    validation_usage: float | None
    warnings: tuple[str, ...]
    _error: Array = field(repr=False)
    _watched: Mask = field(repr=False)

    def sensitivity(self, q: ArrayLike) -> Sensitivity:
        """Return the forces that are detected while the robot stands at ``q``.

        ``along(unit_vector)`` gives one direction's, in root axes; ``hardest()`` the largest, with
        its direction; and ``joints`` the least for each joint.
        """
        pose = checked("q", q, len(self.joints))
        return Sensitivity(self.robot, pose, self._error, self._watched)


class _Peaks(NamedTuple):
    """The most that some runs show: n efforts and then the force, with when; and n speeds."""

    felt: Array
    places: list[str]
    speed: Array
    surveys: list[Survey]
    notes: list[str]


def propose_thresholds(
    robot: Robot,
    runs: Sequence[RecordedRun],
    margin: float = MARGIN,
    *,
    validation: Sequence[RecordedRun] = (),
) -> Thresholds:
    """Replay runs without contact through the controller's observer, and set thresholds above it.

    Args:
        robot: The model that the controller will run, with its ``observer.`` parameters. Without
            recorded commands, the proposal includes ``observer.effort: measured``.
        runs: Free motion, as fast as the robot will move, and at the controller's rate.
        margin: Each threshold is this many times the most that was felt.
        validation: Other free motion, on which the thresholds are tried.

    Raises:
        InputError: If the runs have neither commands nor efforts, or are too short.
    """
    if not 1 <= margin < math.inf:
        raise InputError(f"The margin is {margin:g}. Give a factor of 1 or more.")
    changes, warnings = _choose_effort(robot, runs, validation)
    robot = robot.with_parameters(changes)
    known, watched = _channels(robot, [*runs, *validation], warnings)
    peaks = _peaks(robot, runs, known)
    error, force = peaks.felt[:-1], float(peaks.felt[-1])
    largest = np.max([np.abs(item.modelled).max(axis=0) for item in peaks.surveys], axis=0)
    least = np.maximum(_LEAST[0] * largest, _LEAST[1])
    efforts = np.where(watched, np.maximum(margin * error, least), NEVER)
    changes["observer.collision_effort"] = [_rounded_up(x) for x in efforts]
    present = robot.parameters.observer.collision_force
    changes["observer.collision_force"] = (
        present if present >= margin * force else _rounded_up(margin * force)
    )
    robot = robot.with_parameters(changes)
    warnings += [*peaks.notes, *_doubts(robot, peaks, np.where(watched, least, np.inf))]
    usage = None
    if validation:
        usage = _try(robot, peaks, _peaks(robot, validation, known), warnings)
    q = np.concatenate([item.q for item in peaks.surveys])
    poses = [Sensitivity(robot, pose, error, watched) for pose in _spread(q)]
    hardest = [pose.hardest()[0] for pose in poses]
    columns = np.array([error, np.median([pose.hidden for pose in poses], axis=0)])
    felt, hidden = np.where(watched, columns, np.nan).tolist()
    forces = np.median([pose.joints for pose in poses], axis=0).tolist()
    rows = robot.joints, peaks.speed.tolist(), felt, changes["observer.collision_effort"], hidden
    return Thresholds(
        robot, changes, margin, tuple(map(JointThreshold, *rows, forces)), force,
        float(np.median(hardest)), max(hardest), usage, tuple(warnings), error, watched,
    )  # fmt: skip


def _choose_effort(
    robot: Robot, runs: Sequence[RecordedRun], validation: Sequence[RecordedRun]
) -> tuple[dict[str, Any], list[str]]:
    """Check the recordings; return the change of ``observer.effort`` that they call for."""
    if not runs:
        raise InputError("There is no run. Give a recording of motion without contact.")
    recordings = [run.recording for run in (*runs, *validation)]
    for recording in recordings:
        if recording.joint_names != robot.joints:
            raise InputError(f"{recording.source} has other joints. Read it with robot=.")
    commanded = robot.parameters.observer.effort == "commanded"
    if commanded and all(
        item.commands is not None and np.isfinite(item.commands.values).all(axis=1).any()
        for item in recordings
    ):
        return {}, []
    notes = []
    for recording in recordings:
        if recording.efforts is None:
            raise InputError(
                f"{recording.source} has no efforts. Record joint states that hold them, or "
                "torque_controller's ~/effort for observer.effort: commanded."
            )
        doubts = recording.check_effort_source(robot.parameters.effort_source)
        notes += [doubt for doubt in doubts if doubt not in recording.notes]
    if commanded:
        notes.append(
            "No commands were recorded, so these hold for observer.effort: measured. For "
            "commanded, record torque_controller's ~/effort too."
        )
    return {"observer.effort": "measured"}, notes


def _channels(robot: Robot, runs: Sequence[RecordedRun], warnings: list[str]) -> tuple[Mask, Mask]:
    """Return the joints that have efforts at all, and those whose efforts are measurements."""
    known = np.ones(len(robot.joints), dtype=np.bool_)
    if robot.parameters.observer.effort == "commanded":
        return known, known
    recordings = [run.recording for run in runs]
    for recording in recordings:
        assert recording.efforts is not None
        known &= np.isfinite(recording.efforts).any(axis=0)
    watched, names = known & faulty_channels(robot, recordings)[0], np.array(robot.joints)
    if not known.all():
        warnings.append(
            f"There are no efforts of {', '.join(names[~known])}, and the observer uses measured "
            "efforts only if every joint has one. Leave them out of 'joints', and their "
            "thresholds out of the list."
        )
    if (dead := known & ~watched).any():
        warnings.append(
            f"The efforts of {', '.join(names[dead])} are no measurements, so their thresholds are "
            f"{NEVER:g}, which never trips. They still upset the force that is felt at the tool."
        )
    return known, watched


def _peaks(robot: Robot, runs: Sequence[RecordedRun], known: Mask) -> _Peaks:
    surveys = [survey(part) for run in runs for part in stretches(robot, run, known)]
    felt, places = np.zeros(len(known) + 1), [""] * (len(known) + 1)
    ranges, replayed = worst_rows(surveys, _MOST_STATES), 0.0
    for part, first, last in ranges:
        times, efforts, forces = replay(part, first, last, known)
        if len(times):
            table, replayed = (
                np.column_stack([efforts, forces]),
                replayed + len(times) * part.period,
            )
            for index in np.flatnonzero(table.max(axis=0) > felt):
                row = table[:, index].argmax()
                felt[index], places[index] = (
                    table[row, index],
                    f"{times[row]:.2f} s of {part.source}",
                )
    if not replayed:
        raise InputError(
            f"{runs[0].recording.source} has no stretch without a gap in which the observer "
            "settles. Record for longer, with times in seconds."
        )
    notes = []
    if replayed < 0.9 * (whole := sum(len(x.part.times) * x.part.period for x in surveys)) and len(
        ranges
    ) > len(surveys):
        notes.append(
            f"Replayed the {replayed:.0f} s of {whole:.0f} s with each joint's largest errors and "
            "glitches. A peak elsewhere may be higher, and must fit in the margin."
        )
    period = max(item.part.period for item in surveys)
    if period * robot.parameters.observer.bandwidth > 1.1:
        notes.append(
            f"States at {1 / period:.3g} Hz miss some of what the observer feels at a higher rate. "
            "Record every state that the controller gets."
        )
    speed = np.max([np.abs(item.v).max(axis=0) for item in surveys], axis=0)
    return _Peaks(felt, places, speed, surveys, notes)


def _doubts(robot: Robot, peaks: _Peaks, least: Array) -> list[str]:
    """Say if the runs are too short or too slow, or seem to hold a contact."""
    doubts = []
    time = sum(item.moving.sum() * item.size * item.part.period for item in peaks.surveys)
    if time < _SHORT:
        doubts.append(
            f"The robot moves for only {time:.2g} s, too short to tell what free motion feels "
            "like. Record a whole cycle of its work."
        )
    slow = peaks.speed < np.minimum(_SLOW[0] * robot.limits.velocity, _SLOW[1])
    if (slow := slow & np.isfinite(least)).any():
        doubts.append(
            f"The runs hardly move {', '.join(np.array(robot.joints)[slow])}, so any real motion "
            "there may raise a false alarm. Record every joint at its working speed."
        )
    lasting = np.max([np.abs(item.error).max(axis=0) for item in peaks.surveys], axis=0)
    if any(item.part.velocities is None for item in peaks.surveys):
        doubts.append(
            "No velocities were recorded, so they are estimated as the controller would. That "
            "raises the thresholds: if the driver reports velocities, record them."
        )
    elif (peaks.felt[:-1] > np.maximum(_NOISY * lasting, least)).any():
        doubts.append(
            "Noise sets some thresholds, not the model's error. A lower observer.bandwidth would "
            "allow lower ones, but detect later."
        )
    if contact := likely_contact(peaks.surveys, least):
        source, when, joint = contact
        doubts.append(
            f"{source} may hold a contact or a closed brake: at {when:.2f} s, "
            f"{robot.joints[joint]} feels far more than elsewhere. If so, the thresholds are too "
            "high. Record a run without it."
        )
    return doubts


def _try(robot: Robot, own: _Peaks, other: _Peaks, warnings: list[str]) -> float:
    """Return the largest share of a threshold that ``other`` reaches, and warn if it trips."""
    observer = robot.parameters.observer
    usage = other.felt / [*(observer.collision_effort or ()), observer.collision_force]
    if usage[worst := int(usage.argmax())] > 1:
        ratio = other.speed / np.maximum(own.speed, _SLOW[1])
        reason = "That run is no faster, but has other poses, accelerations or glitches."
        joint = worst if worst < len(ratio) and ratio[worst] > _FASTER else int(ratio.argmax())
        if ratio[joint] > _FASTER:
            reason = f"That run moves {robot.joints[joint]} {ratio[joint]:.1f} times as fast."
        warnings.append(
            f"The thresholds do not hold: at {other.places[worst]}, "
            f"{(*robot.joints, 'the tool')[worst]} feels {usage[worst]:.2f} times its own. "
            f"{reason} Propose them from that run too."
        )
    return float(usage[worst])


def _spread(q: Array) -> Array:
    """Return poses at even steps along the way, so that a long rest counts once."""
    way = np.cumsum(np.linalg.norm(np.diff(q, axis=0, prepend=q[:1]), axis=1))
    return q[np.unique(way.searchsorted(np.linspace(0, way[-1], _POSES)))]


def _rounded_up(value: float) -> float:
    """Return ``value`` with three digits, and no smaller."""
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{math.ceil(value / step - 1e-9) * step:.3g}")
