"""Filtered samples of motion and effort: what every fit and score works on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dynamics_node.arrays import Array, Indices, Mask
from dynamics_node.errors import InputError
from dynamics_node.identification.signals import (
    Load,
    Stretch,
    choose_cutoff,
    low_pass,
    settling_time,
    stretches,
)
from dynamics_node.model.drives.base import Drives, dry_shape
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.motion.recording import Recording

_MOST_VALUES = 120_000  # samples times joints; more would add time and memory, but no knowledge
_SHORTEST = 0.5  # [s]
_STANDING_SPEED = 0.002  # [rad/s or m/s]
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
class _Speeds:
    """One stretch's drive velocities, dense enough to follow friction through a reversal."""

    values: NDArray[np.float32]  # (n, points)
    rate: float
    picks: slice  # the points that are samples


class _Reversals:
    """The shapes of dry friction, filtered as the efforts were, and each computed once."""

    def __init__(self, speeds: Sequence[_Speeds], cutoff: float) -> None:
        self._speeds = speeds
        self._cutoff = cutoff
        self._known: dict[tuple[int, float, float], Array] = {}

    def shape(self, joint: int, width: float, fade: float) -> Array:
        if (joint, width, fade) not in self._known:
            parts = []
            for part in self._speeds:
                dry = dry_shape(part.values[joint].astype(np.float64), width, fade)
                parts.append(low_pass(dry, self._cutoff, part.rate)[part.picks])
            self._known[joint, width, fade] = np.concatenate(parts)
        return self._known[joint, width, fade]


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
        usable: Shape (n,): the joints whose efforts are measurements. The others' are zero.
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
    _reversals: _Reversals
    _rows: Indices
    _transmission: Array  # T, from joints to drives

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Mask | Indices | slice) -> "Samples":
        tables = ("times", "q", "v", "a", "reported", "standing", "carried", "_rows")
        return replace(self, **{name: getattr(self, name)[rows] for name in tables})

    @property
    def moved(self) -> Mask:
        """Shape (n,): the drives that went anywhere."""
        travel = np.ptp(self.q @ self._transmission.T, axis=0)
        moved: Mask = (travel > _LEAST_TRAVEL) & ~self.standing.all(axis=0)
        return moved

    def dry_shape(self, joint: int, width: float, fade: float = math.inf) -> Array:
        """Return a drive's :func:`dry_shape` as the filter lets it through."""
        return self._reversals.shape(joint, width, fade)[self._rows]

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
    """Resample, filter and differentiate recordings; by default the motion sets the cut-off [Hz].

    Raises:
        InputError: If a recording lacks efforts, or is too short or too coarse.
    """
    endless = ~robot.prismatic  # drivers wrap revolute joints too
    found, notes = [], []
    for run in runs:
        if run.recording.joint_names != robot.joints:
            raise InputError(
                f"{run.recording.source} has the joints {', '.join(run.recording.joint_names)}. "
                f"Read it with the robot's: {', '.join(robot.joints)}."
            )
        parts, left_out = stretches(run.recording, run.loads(robot), endless)
        found.append(_long_enough(run.recording, parts, 0.0))
        notes += left_out
    every = [part for parts in found for part in parts]
    nyquist = min(max(part.rate for part in parts) for parts in found) / 2
    if cutoff is None:
        cutoff = min(choose_cutoff(every), nyquist / 2)
    elif not 0 < cutoff < nyquist:
        raise InputError(
            f"The cut-off is {cutoff:g} Hz. Give one above 0 and below {nyquist:.4g} Hz, which is "
            "half the recording's rate."
        )
    margin = settling_time(cutoff)
    total = sum(part.duration for part in every)
    period = max(1 / (8 * cutoff), total * len(robot.joints) / _MOST_VALUES)
    payloads = tuple(dict.fromkeys(part.payload for part in every))
    tables, speeds, start = [], [], 0.0
    for run, parts in zip(runs, found, strict=True):
        for part in _long_enough(run.recording, parts, margin):
            times, signals, dense = _filtered(part, robot.drives, cutoff, period)
            carried = np.full(len(times), payloads.index(part.payload), dtype=np.intp)
            tables.append((start + times, *signals, _standing(dense, cutoff), carried))
            speeds.append(dense)
        start += float(run.recording.times[-1])
    times, q, v, a, reported, standing, carried = map(np.concatenate, zip(*tables, strict=True))
    if len(times) > 1:
        period = float(np.median(np.diff(times)))
    return Samples(
        times, q, v, a, reported, standing, carried, payloads, cutoff, period, tuple(notes),
        np.ones(len(robot.joints), dtype=np.bool_), _Reversals(speeds, cutoff),
        np.arange(len(times)), robot.drives.matrix,
    )  # fmt: skip


def _long_enough(recording: Recording, parts: list[Stretch], margin: float) -> list[Stretch]:
    needed = max(_SHORTEST, 2.5 * margin)
    if kept := [part for part in parts if part.duration >= needed]:
        return kept
    longest = max((part.duration for part in parts), default=0.0)
    raise InputError(
        f"{recording.source} is too short: its longest stretch without a gap lasts "
        f"{longest:.2g} s, and the filter alone needs {needed:.2g} s. Record for longer."
    )


def _filtered(
    part: Stretch, drives: Drives, cutoff: float, period: float
) -> tuple[Array, Array, _Speeds]:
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
        q = low_pass(part.position(joint), cutoff, rate)
        v = np.gradient(q, 1 / rate)
        a = (q[rows + 1] - 2 * q[rows] + q[rows - 1]) * rate**2
        effort = low_pass(part.effort(joint), cutoff, rate)
        signals[:, :, joint] = q[rows], v[rows], a, effort[rows]
        dense[joint] = v[::thinning]
    dense[:] = drives.drive_velocity(dense.T.astype(np.float64)).T
    return part.start + rows / rate, signals, _Speeds(dense, rate / thinning, picks)


def _standing(speeds: _Speeds, cutoff: float) -> Mask:
    """Find rest, as opposed to a reversal: next to no net travel in the filter's own time."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    window = max(3, round(speeds.rate / cutoff))
    columns = []
    for v in speeds.values:
        speed = uniform_filter1d(np.abs(uniform_filter1d(v, window)), window)
        columns.append(maximum_filter1d(speed < _STANDING_SPEED, 2 * window)[speeds.picks])
    return np.column_stack(columns)
