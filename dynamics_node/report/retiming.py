"""A retimed motion beside the one that was given."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynamics_node.analysis.feasibility import Verdict, curve_of
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.report.feasibility import add_plots, add_tables
from dynamics_node.report.page import Page, add_legend, panels
from dynamics_node.text import PathLike, format_cell

_TITLES = {
    "fastest": "The fastest timing",
    "uniform": "The uniform slow-down",
    "least_energy": "The timing of least energy",
}
_COLOURS = {"velocity": "#1f77b4", "acceleration": "#2a9d5c", "peak effort": "#e08a1e"}
_SAMPLES = 3000


def duration_of(trajectory: Trajectory) -> float | None:
    """Return the time from the first point to the last [s], or None if it has no timing."""
    return float(np.ptp(trajectory.times)) or None


def headline(method: str, given: Trajectory, result: Trajectory, scale: float) -> str:
    """Return the outcome in one sentence."""
    within = f" within {100 * scale:g}% of the limits" if scale < 1 else ""
    before = duration_of(given)
    change = f", where the input took {format_cell(before)} s" if before else ""
    return f"{_TITLES[method]}{within} takes {format_cell(duration_of(result))} s{change}."


def write_report(
    path: PathLike,
    robot: Robot,
    given: Trajectory,
    result: Trajectory,
    verdict: Verdict,
    remarks: Sequence[str],
) -> None:
    """Write the page of ``dynamics retime``. ``remarks`` starts with the headline."""
    curve = curve_of(robot, result)
    curves = {"given": curve_of(robot, given)} if duration_of(given) else {}
    page = Page("Retiming")
    page.verdict(f"{remarks[0]} {verdict.summary}", good=verdict.feasible)
    page.bullets(remarks[1:])
    page.figure(
        usage_figure(robot, curves | {"retimed": curve}),
        "The share of each limit that the busiest joint uses. Where no line is at 100 %, another "
        "limit of the table below sets the pace, or the method does.",
    )
    add_tables(page, verdict)
    add_plots(page, robot, curve, verdict)
    page.write(path)


def usage_figure(robot: Robot, curves: dict[str, Curve]) -> Any:
    """Return the largest share of three kinds of limit over time, with a panel for each curve."""
    figure, all_axes = panels(list(curves), "time [s]", "share of the limit [%]", columns=2)
    limits = robot.limits
    for axes, curve in zip(all_axes, curves.values(), strict=True):
        times = np.linspace(curve.start, curve.end, _SAMPLES)
        q, v, a = curve.sample(times)
        values = (v, a, robot.inverse_dynamics(q, v, a))
        bounds = (limits.velocity, limits.acceleration, limits.peak_effort)
        axes.axhline(100, color="#b3261e", ls="--", lw=1, label="limit")
        for (label, colour), value, bound in zip(_COLOURS.items(), values, bounds, strict=True):
            if np.isfinite(bound).any():
                share = 100 * np.abs(value / bound).max(axis=1)
                axes.plot(times, share, colour, lw=1.3, label=label)
        axes.set_ylim(bottom=0)
    add_legend(figure)
    return figure
