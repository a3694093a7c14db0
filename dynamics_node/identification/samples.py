"""Filtered samples of motion and effort: what every fit and score works on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dynamics_node.analysis.channels import faulty_channels, unrelated_channels
from dynamics_node.arrays import Array, Indices, Mask
from dynamics_node.errors import InputError
from dynamics_node.identification.signals.cutoff import cutoff_for_efforts, cutoff_for_motion
from dynamics_node.identification.signals.reversals import Reversals, Speeds
from dynamics_node.identification.signals.stretches import (
    Load,
    Stretch,
    low_pass,
    settling_time,
    steady_rate,
    stretches,
)
from dynamics_node.model.drives.base import Drives
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.motion.recording import Recording
from dynamics_node.parameters.model import FRICTION_VELOCITY

_MOST_VALUES = 120_000  # samples times joints; more would add time and memory, but no knowledge
_SHORTEST = 0.5  # [s]
_LEAST_SHARE = 0.03  # of a drive's motion, for a direction to count
_EXCERPT = 60.0  # [s] from which the efforts set the cut-off
_LEAST_TRAVEL = 0.01  # [rad or m]


@dataclass(frozen=True)
class Run:
    """A recording with the robot's joints in the robot's order, and what the robot carried.

    ``payload`` overrides the recording's own account. With neither, the robot's payload counts.
    """

    recording: Recording
    payload: Payload | None = None

    def loads(self, robot: Robot) -> list[Load]:
        """Return each payload with the time from which it was carried."""
        if self.payload is not None or not self.recording.configurations:
            return [(0.0, self.payload or robot.payload)]
        loads: list[Load] = []
        for time, parameters in self.recording.configurations:
            body = parameters.payload
            frame = body.frame or parameters.tool_frame
            payload = Payload(body.mass, body.center_of_mass, body.inertia, frame)
            payload = payload if payload.mass else Payload()
            if not loads or payload != loads[-1][1]:
                loads.append((time, payload))
        return loads


@dataclass(frozen=True, eq=False)
class Samples:
    """Motion and effort, both filtered without phase lag. Tables have shape (samples, n).

    Attributes:
        times: [s]; each recording starts where the one before ended.
        q: Positions.
        v: Velocities.
        a: Accelerations.
        reported: Efforts as the driver reported them, before ``sign`` and ``effort_source``.
        standing: Where a drive rests, so that its dry friction may have any value.
        carried: Shape (samples,): an index into ``payloads``.
        payloads: What the robot carried.
        cutoff: Of the filter [Hz].
        period: Between samples [s].
        notes: What was left out, a sentence each.
        usable: Shape (n,): the channels whose efforts are measurements. The others' are zero.
        of_motors: Whether each channel is a motor's, as currents are, and not a joint's.
    """

    times: Array
    q: Array
    v: Array
    a: Array
    reported: Array
    standing: Mask
    carried: Indices
    payloads: tuple[Payload, ...]
    cutoff: float
    period: float
    notes: tuple[str, ...]
    usable: Mask
    of_motors: bool
    _reversals: Reversals
    _rows: Indices

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Mask | Indices | slice) -> "Samples":
        tables = ("times", "q", "v", "a", "reported", "standing", "carried", "_rows")
        return replace(self, **{name: getattr(self, name)[rows] for name in tables})

    @property
    def moved(self) -> Mask:
        """Shape (n,): the drives that went anywhere."""
        travel = np.ptp(self.q @ self._reversals.matrix.T, axis=0)
        moved: Mask = (travel > _LEAST_TRAVEL) & ~self.standing.all(axis=0)
        return moved

    @property
    def reversed(self) -> Mask:
        """Shape (n,): the drives that moved both ways."""
        forward = (self.v @ self._reversals.matrix.T > 0) & ~self.standing
        share = forward.sum(axis=0) / np.maximum((~self.standing).sum(axis=0), 1)
        both: Mask = self.moved & (np.abs(share - 0.5) < 0.5 - _LEAST_SHARE)
        return both

    @property
    def measured_drives(self) -> Mask:
        """Shape (n,): the drives whose efforts follow from the ``usable`` channels."""
        if self.of_motors:
            return self.usable
        needs = np.abs(np.linalg.inv(self._reversals.matrix)).T > 1e-12
        known: Mask = ~(needs @ ~self.usable)
        return known

    @property
    def measured_joints(self) -> Mask:
        """Shape (n,): the joints whose efforts do."""
        if not self.of_motors:
            return self.usable
        known: Mask = ~((self._reversals.matrix.T != 0) @ ~self.usable)
        return known

    def parts(self, count: int) -> Indices:
        """Return each sample's part: a payload's are successive, with equal shares of motion."""
        parts = np.zeros(len(self), dtype=np.intp)
        for index in set(self.carried):
            rows = self.carried == index
            motion = np.cumsum((~self.standing[rows]).any(axis=1) + 1e-6)
            parts[rows] = np.minimum(count * motion / motion[-1], count - 1)
        return parts

    def for_drives(self, drives: Drives) -> "Samples":
        """Return the same samples for a robot whose drives are coupled otherwise."""
        if np.array_equal(drives.matrix, self._reversals.matrix):
            return self
        reversals = self._reversals.for_matrix(drives.matrix)
        return replace(self, standing=reversals.standing()[self._rows], _reversals=reversals)

    def dry_shape(self, joint: int, width: float, fade: float = math.inf) -> Array:
        """Return a drive's :func:`dry_shape` as the filter lets it through."""
        return self._reversals.shape(joint, width, fade)[self._rows]

    def memory(self, joint: int, distance: float) -> Array:
        """Return a drive's memory of the way for this ``presliding_distance``, filtered too."""
        return self._reversals.memory(joint, distance)[self._rows]

    def evaluate(
        self, robot: Robot, effort: Callable[[Robot, Array, Array, Array], Array]
    ) -> Array:
        """Return ``effort(robot, q, v, a)``, with the robot carrying each sample's payload."""
        result = np.empty(self.q.shape)
        for index in np.unique(self.carried):
            rows = self.carried == index
            loaded = robot.with_payload(self.payloads[index])
            result[rows] = effort(loaded, self.q[rows], self.v[rows], self.a[rows])
        return result

    def carrying(self, payload: Payload) -> "Samples":
        """Return the same samples, taken to have been recorded with ``payload``."""
        return replace(self, payloads=(payload,), carried=np.zeros_like(self.carried))


def prepare(robot: Robot, runs: Sequence[Run], cutoff: float | None = None) -> Samples:
    """Resample, filter and differentiate recordings; by default the data set the cut-off [Hz].

    Raises:
        InputError: If a recording lacks efforts, or is too short or too coarse.
    """
    for run in runs:
        if run.recording.joint_names != robot.joints:
            raise InputError(
                f"{run.recording.source} has the joints {', '.join(run.recording.joint_names)}. "
                f"Read it with the robot's: {', '.join(robot.joints)}."
            )
    usable, notes = faulty_channels(robot, [run.recording for run in runs])
    samples = _prepared(robot, runs, cutoff, usable)
    motion, moving = (samples.q, samples.v, samples.a), ~samples.standing & samples.moved
    garbage, remarks = unrelated_channels(robot, motion, samples.reported, moving)
    samples = replace(
        samples,
        reported=samples.reported * ~garbage,
        usable=usable & ~garbage,
        notes=(*notes, *samples.notes, *remarks),
    )
    if not samples.measured_joints.any():
        raise InputError(f"The working channels give no joint's effort. {' '.join(samples.notes)}")
    return samples


def prepare_motion(robot: Robot, run: Run) -> Samples:
    """Return the samples of :func:`prepare` for a recording whose efforts are of no use."""
    blank = replace(run.recording, efforts=np.broadcast_to(0.0, run.recording.positions.shape))
    unusable = np.zeros(len(robot.joints), dtype=np.bool_)
    return _prepared(robot, [replace(run, recording=blank)], None, unusable)


def _prepared(robot: Robot, runs: Sequence[Run], cutoff: float | None, usable: Mask) -> Samples:
    endless, found, notes = ~robot.prismatic, [], []  # drivers wrap revolute joints too
    for run in runs:
        parts, left_out = stretches(run.recording, run.loads(robot), endless, usable)
        found.append(_long_enough(run.recording, parts, 0.0))
        notes += left_out
    nyquist = min(max(part.rate for part in parts) for parts in found) / 2
    if cutoff is None:
        every = [part for parts in found for part in parts]
        cutoff = _borne_out(robot, every, min(cutoff_for_motion(every), nyquist / 2))
    elif not 0 < cutoff < nyquist:
        raise InputError(
            f"The cut-off is {cutoff:g} Hz. Give one above 0 and below {nyquist:.4g} Hz, which is "
            "half the recording's rate."
        )
    found = [_long_enough(parts[0].recording, parts, settling_time(cutoff)) for parts in found]
    return replace(_samples(robot, found, cutoff), notes=tuple(notes))


def _samples(robot: Robot, recordings: Sequence[Sequence[Stretch]], cutoff: float) -> Samples:
    every = [part for parts in recordings for part in parts]
    total = sum(part.duration for part in every)
    period = max(1 / (8 * cutoff), total * len(robot.joints) / _MOST_VALUES)
    payloads = tuple(dict.fromkeys(part.payload for part in every))
    tables, speeds, start = [], [], 0.0
    for parts in recordings:
        for part in parts:
            times, signals, dense = _filtered(part, cutoff, period)
            carried = np.full(len(times), payloads.index(part.payload), dtype=np.intp)
            tables.append((start + times, *signals, carried))
            speeds.append(dense)
        start += float(parts[0].recording.times[-1])
    times, q, v, a, reported, carried = map(np.concatenate, zip(*tables, strict=True))
    if len(times) > 1:
        period = float(np.median(np.diff(times)))
    reversals = Reversals(speeds, cutoff, robot.drives.matrix)
    return Samples(
        times, q, v, a, reported, reversals.standing(), carried, payloads, cutoff, period, (),
        every[0].usable, robot.parameters.effort_source == "current",
        reversals, np.arange(len(times)),
    )  # fmt: skip


def _borne_out(robot: Robot, parts: Sequence[Stretch], cutoff: float) -> float:
    """Return the cut-off that the efforts support, in the longest stretch or its liveliest part."""
    part = max(parts, key=lambda item: item.duration).liveliest(_EXCERPT)
    if part.duration < _needed(settling_time(cutoff)) or not part.usable.any():
        return cutoff
    found = _samples(robot, [[part]], cutoff)
    q, v, a, body = found.q, found.v, found.a, robot.with_payload(part.payload).body
    bias = body.effort(q, v, 0 * a)
    inertial = np.dstack([body.effort(q, v, a) - bias, a])
    others = np.dstack([bias, v, np.tanh(v / FRICTION_VELOCITY)])
    lower = cutoff_for_efforts(cutoff, found.period, inertial, others, found.reported)
    return lower if part.duration >= 2 * _needed(settling_time(lower)) else cutoff


def _needed(margin: float) -> float:
    return max(_SHORTEST, 2.5 * margin)


def _long_enough(recording: Recording, parts: list[Stretch], margin: float) -> list[Stretch]:
    needed = _needed(margin)
    if kept := [part for part in parts if part.duration >= needed]:
        return kept
    longest = max((part.duration for part in parts), default=0.0)
    raise InputError(
        f"{recording.source} is too short: its longest stretch without a gap lasts "
        f"{longest:.2g} s, and the filter alone needs {needed:.2g} s. Record for longer."
    )


def _filtered(part: Stretch, cutoff: float, period: float) -> tuple[Array, Array, Speeds]:
    """Return the sample times, a table (4, samples, n) of q, v, a and effort, and dense speeds."""
    rate, width = part.rate, len(part.endless)
    thinning = max(1, int(rate / (40 * cutoff)))
    points = np.arange(0, len(part.rows), thinning)
    skipped = math.ceil(settling_time(cutoff) * rate / thinning)
    picks = slice(skipped, len(points) - skipped, max(1, round(period * rate / thinning)))
    rows = points[picks]
    signals = np.empty((4, len(rows), width))
    dense = np.empty((width, len(points)), dtype=np.float32)
    for joint in range(width):
        q = low_pass(position := part.position(joint), cutoff, rate)
        v = np.gradient(q, 1 / rate)
        a = (q[rows + 1] - 2 * q[rows] + q[rows - 1]) * rate**2
        effort = low_pass(part.effort(joint), cutoff, rate)
        signals[:, :, joint] = q[rows], v[rows], a, effort[rows]
        dense[joint] = steady_rate(position, cutoff, rate)[::thinning]
    return part.start + rows / rate, signals, Speeds(dense, rate / thinning, picks)
