"""Which effort channels measure nothing: missing, dead, frozen, copied, or garbage."""

from collections.abc import Sequence

import numpy as np

from dynamics_node.arrays import Array, Mask, left_unexplained
from dynamics_node.errors import InputError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.recording import Recording

_MOST_ROWS = 20_000
_PIECES = 200  # of a recording, to tell where a joint moves
_MOVING = 0.2  # of a joint's usual speed
_LEAST_TRAVEL = 0.01  # [rad or m]
_STUCK = 0.8  # the share of its motion in which a dead channel has one and the same value
_FROZEN = 0.25  # of a recording; a channel that is frozen for less costs only those rows
_LEAST_FREEZE = 0.3  # [s]
_MOST_EFFORT = 1e7  # in any unit that a driver uses
_UNRELATED, _RELATED = 0.2, 0.5  # shares of an effort's variance that the motion explains
_SMALL = 0.05  # of the largest effort
_LEFT_OUT = "Those efforts are left out; the motion still counts for the other joints."


def faulty_channels(robot: Robot, recordings: Sequence[Recording]) -> tuple[Mask, list[str]]:
    """Return the joints whose efforts are usable, shape (n,), and a sentence on the others.

    Raises:
        InputError: If none is.
    """
    usable, faults = np.ones(len(robot.joints), dtype=np.bool_), []
    for recording in recordings:
        found = np.array(_faults(robot, recording))
        usable &= found == ""
        for fault in dict.fromkeys(found[found != ""]):
            joints = ", ".join(np.array(robot.joints)[found == fault])
            faults.append(f"{recording.source} {fault.format(joints)}")
    if not usable.any():
        raise InputError(f"{'. '.join(faults)}. Record joint states that hold measured efforts.")
    scope = " That holds for all of these recordings." * (len(recordings) > 1)
    return usable, [f"{fault}. {_LEFT_OUT}{scope}" for fault in faults]


def unrelated_channels(
    robot: Robot, motion: Sequence[Array], efforts: Array, moving: Mask
) -> tuple[Mask, list[str]]:
    """Return the joints whose efforts have nothing to do with the motion, and a sentence on them.

    That says something of a channel only if most others do follow it.

    Args:
        robot: The model, which may be far off.
        motion: Filtered q, v and a, each of shape (samples, n).
        efforts: Filtered too, in any unit and sign.
        moving: Where each joint's effort counts.
    """
    (q, v, a), count = motion, len(robot.joints)
    load, explained = robot.body.effort(q, v, a), np.full(count, np.nan)
    for joint in np.flatnonzero((moving.sum(axis=0) > 100) & (np.ptp(efforts, axis=0) > 0)):
        own = [x[:, joint] for x in (v, np.sign(v), a, np.sin(q), np.cos(q), efforts)]
        table = np.column_stack([load, *own])[moving[:, joint]]
        table -= table.mean(axis=0)
        explained[joint] = 1 - left_unexplained(table) / np.square(table[:, -1]).sum()
    # A joint that carries next to nothing shows only its sensor's noise, and rightly so.
    size = efforts.std(axis=0)
    matters = (size > _SMALL * size.max()) | (load.std(axis=0) > size)
    found = (explained < _UNRELATED) & matters & ((explained > _RELATED).sum() >= count / 2)
    note = (
        f"The efforts of {', '.join(np.array(robot.joints)[found])} are garbage: they do not "
        f"follow the motion, as the others do. {_LEFT_OUT}"
    )
    return found, [note] * bool(found.any())


def frozen_efforts(q: Array, efforts: Array, times: Array) -> Mask:
    """Return where an effort keeps one value for far longer than it ever else does; (rows, n).

    It may do so at its limit, and while its joint stands or moves steadily.
    """
    frozen = np.zeros(efforts.shape, dtype=np.bool_)
    for joint, effort in enumerate(efforts.T):
        edges = np.flatnonzero(np.diff(effort, prepend=np.nan, append=np.nan))
        spans = times[edges[1:] - 1] - times[edges[:-1]]
        usual = np.quantile(spans, 0.9) + (times[-1] - times[0]) / len(times)
        for run in np.flatnonzero(spans > max(_LEAST_FREEZE, 20 * usual)):
            rows, value = slice(edges[run], edges[run + 1]), effort[edges[run]]
            way = np.unwrap(q[rows, joint])
            bend = np.abs(way - np.interp(times[rows], times[rows][[0, -1]], way[[0, -1]])).max()
            inside = value == 0 or np.nanmin(effort) < value < np.nanmax(effort)
            frozen[rows, joint] = inside and bend > _LEAST_TRAVEL
    return frozen


def _faults(robot: Robot, recording: Recording) -> list[str]:
    """Return what is wrong with each joint's efforts, with {} for its name; or nothing."""
    if recording.efforts is None:
        return ["has no efforts for {}"] * len(robot.joints)
    step = len(recording.times) // _MOST_ROWS + 1
    q, efforts = recording.positions[::step], recording.efforts[::step]
    poses = q[:: len(q) // _PIECES + 1]
    held = np.ptp(robot.body.gravity(poses), axis=0)
    # A moving motor has friction and a rotor, but a sensor behind it may rightly feel nothing.
    rates = np.random.default_rng(0).normal(size=poses.shape)
    varies = np.ptp(robot.body.effort(poses, rates, rates[::-1].copy()), axis=0) > 1e-6
    varies |= robot.parameters.effort_source != "joint_sensor"
    frozen, faults = frozen_efforts(q, efforts, recording.times[::step]), []
    for joint, effort in enumerate(efforts.T):
        known, moving = np.isfinite(effort), _moving(q[:, joint]) & varies[joint]
        if not moving.any() and held[joint] > _SMALL * held.max() + 1e-6 and np.ptp(effort) == 0:
            moving = known  # it stands, but its load changes
        twins = (efforts == effort[:, None]).all(axis=0) & (q != q[:, [joint]]).any(axis=0)
        if known.mean() < 0.1 * np.isfinite(efforts).mean(axis=0).max() or not known.any():
            faults.append("has no efforts for {}")
        elif dead := _dead(effort[known & moving]):
            faults.append(dead)
        elif frozen[:, joint].mean() > _FROZEN:
            faults.append("has a frozen channel: the efforts of {} stop changing in mid-motion")
        elif (np.abs(effort[known]) > _MOST_EFFORT).mean() > 0.01:
            faults.append("has garbage for the efforts of {}: no drive gives that much")
        elif twins.any() and np.ptp(effort) > 0:
            faults.append("has the very same efforts for {}, so one channel is a copy")
        else:
            faults.append("")
    return faults


def _moving(q: Array) -> Mask:
    """Return the rows in which a joint is clearly under way."""
    q, reach = np.unwrap(q), len(q) // _PIECES + 1
    rows = np.arange(len(q))
    travel = np.abs(q[np.minimum(rows + reach, len(q) - 1)] - q[np.maximum(rows - reach, 0)])
    moving: Mask = (travel > _MOVING * np.quantile(travel, 0.95)) & (np.ptp(q) > _LEAST_TRAVEL)
    return moving


def _dead(effort: Array) -> str:
    """Return the fault of efforts that stay at one value when they should not, if they do."""
    counts = np.unique(effort, return_counts=True)[1]
    if len(effort) < 20 or counts.max() <= _STUCK * len(effort):
        return ""
    stray = " but for a few stray counts" * (len(counts) > 1)
    return f"has a dead channel: the efforts of {{}} never change{stray}"
