"""The report of ``dynamics validate``, and the plots that ``identify`` shares with it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import Score
from dynamics_node.identification.validation import Validation
from dynamics_node.report.page import Page, add_legend, panels
from dynamics_node.text import PathLike

SCORE_HEADER = ("joint", "RMS error", "mean error", "max error", "RMS effort", "error [%]")

_COLORS = {"measured": "#9aa4b1", "before": "tab:orange", "after": "tab:blue", "model": "tab:blue"}
_MOST_DOTS = 2000


def score_rows(score: Score) -> list[tuple[Any, ...]]:
    """Return a row under :data:`SCORE_HEADER` for each joint."""
    return [
        (
            *vars(item).values(),
            round(100 * item.rms_error / item.rms_effort, 1) if item.rms_effort else None,
        )
        for item in score.joints
    ]


def over_time(joints: Sequence[str], samples: Samples, lines: Mapping[str, Array]) -> Any:
    """Return a figure of efforts, each of shape (samples, n), with gaps left open."""
    figure, all_axes = panels(joints, "time [s]", "N m or N", columns=2)
    gaps = np.flatnonzero(np.diff(samples.times) > 3 * samples.period) + 1
    times = np.insert(samples.times, gaps, np.nan)
    for joint, axes in enumerate(all_axes):
        for label, values in lines.items():
            axes.plot(
                times,
                np.insert(values[:, joint], gaps, np.nan),
                color=_COLORS[label],
                linewidth=2.5 if label == "measured" else 0.9,
                label=label,
            )
    add_legend(figure)
    return figure


def over_velocity(joints: Sequence[str], samples: Samples, dots: Mapping[str, Array]) -> Any:
    """Return a figure of errors against each joint's velocity, where friction shows."""
    figure, all_axes = panels(joints, "velocity [rad/s or m/s]", "N m or N")
    step = math.ceil(len(samples) / _MOST_DOTS)
    for joint, axes in enumerate(all_axes):
        for label, values in dots.items():
            v, error = samples.v[::step, joint], values[::step, joint]
            axes.plot(v, error, ".", markersize=2, color=_COLORS[label], label=label)
    add_legend(figure)
    return figure


def write_validation(path: PathLike, found: Validation, warnings: Sequence[str]) -> None:
    """Write the score, the likely causes, and plots of effort and error."""
    robot, samples = found.robot, found.samples
    page = Page(f"Validation of {robot.description.name}")
    # A fifth of the effort is too much to leave unexplained, even if no cause fits.
    effort = math.sqrt(np.mean([item.rms_effort**2 for item in found.score.joints]))
    page.verdict(found.summary, good=not found.causes and found.score.rms_error < 0.2 * effort)
    page.bullets(warnings)
    page.heading("Likely causes")
    page.bullets(cause.message for cause in found.causes)
    if not found.causes:
        page.paragraph("None of the usual ones accounts for the error.")
    page.heading("Each joint")
    page.paragraph("Errors are predicted minus measured effort, in N m or N.")
    page.table(SCORE_HEADER, score_rows(found.score))
    measured = robot.effort_from_measurement(samples.reported)
    efforts = {"measured": measured, "model": measured + found.error}
    page.figure(over_time(robot.joints, samples, efforts), "Measured and predicted effort.")
    errors = {"model": found.error}
    page.figure(over_time(robot.joints, samples, errors), "The error over time.")
    page.figure(
        over_velocity(robot.joints, samples, errors),
        "The error over velocity. A step at zero is dry friction, and a slope is viscous friction.",
    )
    page.write(path)
