"""What tripped and when: each monitor around a recording's faults, as a share of its threshold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.contact.collision import CollisionDetector
from dynamics_node.control.safety.faults import Cause
from dynamics_node.control.safety.monitor import RECOVERY, Thresholds
from dynamics_node.model.robot import Robot
from dynamics_node.motion.recording import Series
from dynamics_node.report.coupling import drive_names
from dynamics_node.report.recording_summary import Review, Signal, column
from dynamics_node.report.table import Table

BEFORE, AFTER = 2.0, 1.0  # [s] around a fault
MOST_FAULTS = 3  # that are looked into; later ones mostly follow from those

_LATELY = 0.03  # [s] before a fault; `~/state` may tell of it that much later


@dataclass(frozen=True, eq=False)
class Trace:
    """One monitor: the share of its threshold, by joint, or under "" if it has no joint."""

    cause: Cause | None  # the fault that it raises
    title: str
    signals: dict[str, Signal]

    def reading(self, time: float) -> tuple[float, str]:
        """Return the largest share just before ``time``, and its joint; NaN if there is none."""
        found = []
        for name, (times, shares) in self.signals.items():
            end = int(times.searchsorted(time + 1e-6))
            if (lately := shares[min(int(times.searchsorted(time - _LATELY)), end - 1) : end]).size:
                found.append((float(lately.max()), name))
        return max(found, default=(np.nan, ""))


@dataclass(frozen=True, eq=False)
class Trip:
    """A fault, as "kind: cause" at ``time`` [s], with the monitors around it."""

    time: float
    text: str
    traces: tuple[Trace, ...]

    @property
    def kind(self) -> str:
        """The fault's kind."""
        return self.text.partition(":")[0]

    def table(self) -> Table:
        """Return each monitor's reading at that moment."""
        rows = []
        for trace in self.traces:
            share, joint = trace.reading(self.time)
            tripped = "tripped" if trace.cause is Cause(self.kind) else ""
            rows.append([trace.title, joint if share > 0 else "", 100 * share, tripped])
        return Table([f"at {self.time:.6g} s", "joint", "of its threshold [%]", ""], rows)


def trips(review: Review) -> list[Trip]:
    """Return the first faults of a recording."""
    return [
        Trip(time, text, tuple(trace for trace in _traces(review, time) if trace.signals))
        for time, text in review.recording.faults[:MOST_FAULTS]
    ]


def _as_configured(review: Review, time: float) -> Robot:
    """Return the robot with the thresholds and limits that the recording has for that time."""
    robot = review.robot
    held = [item for start, item in review.recording.configurations if start <= time]
    if held:
        # A file that a recording names is not opened.
        file, trees = robot.parameters.joint_limits_file, robot.parameters.package_path
        parameters = replace(
            held[-1], joints=robot.joints, joint_limits_file=file, package_path=trees
        )
        with suppress(ValueError):  # it was recorded with other joints
            recorded = Robot(robot.description, parameters)
            Thresholds.of(recorded, recorded.parameters.safety)
            CollisionDetector(recorded)
            return recorded
    return robot


def _traces(review: Review, time: float) -> Iterator[Trace]:
    robot, recording = _as_configured(review, time), review.recording
    limits, settings = robot.limits, robot.parameters
    most = Thresholds.of(robot, settings.safety)
    # A silence is of no interest; what came before it is.
    previous = recording.times[max(int(recording.times.searchsorted(time - 1e-6)) - 1, 0)]
    span = min(time, previous) - BEFORE, time + AFTER

    def near(signal: Signal) -> Signal:
        rows = slice(*signal[0].searchsorted(span))
        return signal[0][rows], signal[1][rows]

    def shares(
        get: Callable[[int], Signal], thresholds: Array, names: Sequence[str] = robot.joints
    ) -> dict[str, Signal]:
        each = ((name, *near(get(j)), thresholds[j]) for j, name in enumerate(names))
        return {
            name: (times, np.abs(values) / threshold)
            for name, times, values, threshold in each
            if len(times) and 0 < threshold < np.inf
        }

    def off_centre(joint: int) -> Signal:
        times, values = review.position(joint)
        return times, values - centre[joint]

    def time_cut(joint: int) -> Signal:
        times, cut = near(column(recording.saturated, joint))
        if len(slewed := near(column(recording.rate_limited, joint))[1]) == len(cut):
            cut = np.maximum(cut, slewed)
        steps = np.diff(times, prepend=times[:1]) * np.where(cut > 0, 1.0, -RECOVERY)
        return times, np.array(list(accumulate(steps, lambda sum_, step: max(sum_ + step, 0.0))))

    bounded = np.isfinite(limits.lower) & np.isfinite(limits.upper)
    centre = np.add(*np.where(bounded, [limits.lower, limits.upper], 0.0)) / 2
    reach = (limits.upper - limits.lower) / 2 + most.position_margin
    pushed = CollisionDetector(robot).thresholds
    unwatched = ", not watched" if settings.observer.collision_reaction == "none" else ""
    patience = np.full(len(robot.joints), settings.safety.saturation_time)
    fastest = settings.safety.overspeed_factor * limits.motor_velocity
    motors = {
        "speed": shares(review.motor_velocity, fastest, drive_names(robot)),
        "command": shares(review.motor_command, limits.motor_effort, drive_names(robot)),
    }
    for cause, title, get, thresholds in (
        (Cause.TRACKING_ERROR, "tracking error", review.tracking_error, most.tracking_error),
        (Cause.OVERSPEED, "speed", review.velocity, most.speed),
        (Cause.POSITION_LIMIT, "position from mid-range", off_centre, reach),
        (None, "command", review.commanded_effort, limits.peak_effort),
        (Cause.SATURATION, "time at an effort or rate limit", time_cut, patience),
        (Cause.COLLISION, f"external effort{unwatched}", _of(recording.external_efforts), pushed),
    ):
        yield Trace(cause, title, shares(get, thresholds) | motors.get(title, {}))
    times = np.union1d(near((recording.times, recording.times))[0], [time])
    last = recording.times[np.maximum(recording.times.searchsorted(times - 1e-6) - 1, 0)]
    silence = (times, (times - last) / settings.state_timeout)
    yield Trace(Cause.STALE_STATE, "time without a state", {"": silence})


def _of(series: Series | None) -> Callable[[int], Signal]:
    return lambda joint: column(series, joint)
