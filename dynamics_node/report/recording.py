"""The report of a recording: tracking, torque, saturation and loop timing."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.motion.recording import GAP
from dynamics_node.report.page import Page, add_legend, panels
from dynamics_node.report.recording_summary import RecordingSummary, Review, Signal
from dynamics_node.text import PathLike

Table = tuple[list[str], list[list[Any]]]  # header and rows

_BINS = 600  # across a panel: about its width in pixels
_RED = "#b3261e"
# Title, field of JointSummary and factor of each column.
_COLUMNS = {
    "motion": (
        ("lowest [rad]", "lowest_position", 1),
        ("highest [rad]", "highest_position", 1),
        ("peak speed [rad/s]", "peak_velocity", 1),
        ("RMS error [mrad]", "rms_tracking_error", 1e3),
        ("peak error [mrad]", "peak_tracking_error", 1e3),
    ),
    "effort": (
        ("RMS [N m]", "rms_effort", 1),
        ("peak", "peak_effort", 1),
        ("peak command", "peak_command", 1),
        ("RMS off command", "rms_command_error", 1),
        ("RMS off model", "rms_model_error", 1),
        ("saturated [%]", "saturated_share", 100),
    ),
}


def write_report(path: PathLike, review: Review) -> None:
    """Write the whole page: the verdict first, then :func:`add_sections`."""
    summary = review.summary
    page = Page(f"Recording {Path(review.recording.source).name}")
    page.verdict(summary.verdict, good=summary.ok)
    page.bullets(summary.problems if summary.problems[1:] else ())
    page.paragraph(
        f"{summary.samples:,} joint states over {summary.duration:.4g} s, beside the model of "
        f"{review.robot.description.name or 'the robot'}."
    )
    add_sections(page, review)
    if notes := [*review.recording.notes, *summary.notes, *review.robot.warnings]:
        page.heading("Notes")
        page.bullets(notes)
    page.write(path)


def add_sections(page: Page, review: Review) -> None:
    """Add tracking, torque, saturation and loop timing to a page, as far as they were recorded."""
    _add_tracking(page, review)
    _add_torque(page, review)
    _add_saturation(page, review)
    _add_timing(page, review)


def joint_table(summary: RecordingSummary, kind: str) -> Table:
    """Return the "motion" or "effort" figures of each joint, without columns that none has."""
    columns = {
        title: [factor * getattr(joint, field) for joint in summary.joints]
        for title, field, factor in _COLUMNS[kind]
    }
    columns = {title: values for title, values in columns.items() if np.isfinite(values).any()}
    names = [joint.joint for joint in summary.joints]
    return ["joint", *columns], [list(row) for row in zip(names, *columns.values(), strict=True)]


def timing_table(summary: RecordingSummary) -> Table:
    """Return the periods and compute times in milliseconds."""
    t = summary.timing
    rows = {
        "between joint states": (t.median_period, t.p99_period, t.longest_period),
        "state in to command out": (
            t.median_compute_time,
            t.p99_compute_time,
            t.longest_compute_time,
        ),
    }
    return ["[ms]", "median", "99 %", "longest"], [
        [name, *(1e3 * value for value in row)] for name, row in rows.items() if row[0] >= 0
    ]


def _add_tracking(page: Page, review: Review) -> None:
    references = review.recording.references
    page.heading("Tracking" if references else "Motion")
    if any(review.unit(joint) == "m" for joint in range(len(review.robot.joints))):
        page.paragraph("For prismatic joints, read m for rad and N for N m.")
    page.table(*joint_table(review.summary, "motion"))
    if references:
        figure, all_axes = _joint_panels(review, "error [mrad]")
        for joint, axes in enumerate(all_axes):
            times, error = review.tracking_error(joint)
            _line(axes, (times, 1e3 * error), color="C0")
        page.figure(figure, f"Reference minus measured position.{_marks(review)}")
    figure, all_axes = _joint_panels(review, "position [rad]")
    limits = review.robot.limits
    for joint, axes in enumerate(all_axes):
        _line(axes, review.position(joint), color="C0")
        _near_limits(axes, (limits.lower[joint], limits.upper[joint]))
    page.figure(figure, "Measured position; dashed, a limit that comes near.")


def _add_torque(page: Page, review: Review) -> None:
    page.heading("Torque")
    header, rows = joint_table(review.summary, "effort")
    if header[1:]:
        page.table(header, rows)
    if review.recording.efforts is None:
        page.paragraph("The joint states hold no usable efforts.")
    if review.recording.commands is None:
        page.paragraph("No commands were recorded. They come from torque_controller's ~/effort.")
    lines: Sequence[tuple[Callable[[int], Signal], dict[str, Any]]] = (
        (review.measured_effort, {"label": "measured", "color": "0.65", "linewidth": 2.0}),
        (review.commanded_effort, {"label": "commanded", "color": "C0"}),
        (review.model_effort, {"label": "model", "color": "C1"}),
    )
    figure, all_axes = _joint_panels(review, "effort [N m]")
    drawn = False
    for joint, axes in enumerate(all_axes):
        for signal, style in lines:
            drawn |= _line(axes, signal(joint), **style)
        peak = review.robot.limits.peak_effort[joint]
        _near_limits(axes, (-peak, peak))
    if drawn:
        add_legend(figure)
        page.figure(
            figure,
            "Commands include what hardware_compensation says that the robot adds. The model's "
            "effort is for the measured motion after a filter, so it may ring where a joint stops. "
            "Dashed: a peak limit that comes near.",
        )


def _add_saturation(page: Page, review: Review) -> None:
    page.heading("Saturation")
    joints = review.summary.joints
    cut = [index for index, joint in enumerate(joints) if joint.saturated_share > 0]
    if not cut:
        known = review.recording.saturated is not None
        page.paragraph(
            "The controller reported no command that was cut at its effort limit."
            if known
            else "Unknown. It comes from torque_controller's ~/state."
        )
        return
    figure, (axes,) = panels([""], "time [s]", "")
    figure.set_figheight(1.0 + 0.25 * len(cut))
    for row, joint in enumerate(cut):
        times, flags = _thinned(review.saturation(joint))
        axes.plot(times, np.where(flags > 0, row, np.nan), "|", color=_RED, ms=10, mew=2)
    axes.set_yticks(range(len(cut)), [joints[joint].joint for joint in cut], parse_math=False)
    axes.set(xlim=(0, review.summary.duration or 1), ylim=(len(cut) - 0.5, -0.5))
    page.figure(figure, "When a command was cut at its effort limit.")


def _add_timing(page: Page, review: Review) -> None:
    times, compute_times = review.recording.times, review.recording.compute_times
    if len(times) < 2:
        return
    page.heading("Loop timing")
    timing = review.summary.timing
    page.paragraph(
        f"Joint states came at {1 / timing.median_period:.4g} Hz, with {timing.gaps:,} gap(s) of "
        f"more than {GAP:g} periods."
    )
    page.table(*timing_table(review.summary))
    signals = {"between joint states": (times[1:], np.diff(times))}
    if compute_times is not None:
        signals["state in to command out"] = (compute_times.times, compute_times.values[:, 0])
    figure, all_axes = panels(list(signals), "time [s]", "[ms]", columns=2)
    figure.set_figheight(2.6)
    for axes, (when, seconds) in zip(all_axes, signals.values(), strict=True):
        axes.plot(*_thinned((when, 1e3 * seconds)), linewidth=0.8)
        axes.set_ylim(0, 1.1e3 * np.nanmax(seconds, initial=1e-6))
    page.figure(figure, "Each spike is a late or missing state, or a slow answer.")


def _joint_panels(review: Review, y_label: str) -> tuple[Any, list[Any]]:
    names = review.robot.joints
    figure, all_axes = panels(names, "time [s]", y_label, columns=2 if len(names) <= 8 else 3)
    for axes in all_axes:
        axes.set_xlim(0, review.summary.duration or 1)
        for time, _ in review.recording.faults[:20]:
            axes.axvline(time, color=_RED, linewidth=0.8)
    return figure, all_axes


def _marks(review: Review) -> str:
    return " A red line marks a fault." if review.recording.faults else ""


def _near_limits(axes: Any, limits: Sequence[float]) -> None:
    """Draw those limits that would not squeeze the signal flat."""
    low, high = axes.get_ylim()
    for limit in limits:
        if low - (high - low) / 2 < limit < high + (high - low) / 2:
            axes.axhline(limit, color=_RED, linestyle="--", linewidth=0.8)


def _line(axes: Any, signal: Signal, **style: Any) -> bool:
    """Draw a signal with breaks at its gaps. Return whether there was anything to draw."""
    if not len(signal[0]):
        return False
    times, values = _thinned(signal)
    if len(times) > 10:
        longest = max(GAP * float(np.median(np.diff(signal[0]))), 3 * times[-1] / _BINS)
        gaps = np.flatnonzero(np.diff(times) > longest) + 1
        times, values = np.insert(times, gaps, times[gaps]), np.insert(values, gaps, np.nan)
    axes.plot(times, values, **{"linewidth": 0.9, **style})
    return True


def _thinned(signal: Signal) -> tuple[Array, Array]:
    """Keep the lowest and the highest sample of each pixel's span, so that no spike is lost."""
    times, values = signal
    size = math.ceil(len(times) / _BINS)
    if size <= 2:
        return signal
    bins = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(bins))
    rows = np.unique([starts + bins.argmin(axis=1), starts + bins.argmax(axis=1)])
    return times[rows], values[rows]
