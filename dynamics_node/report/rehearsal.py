"""The page of ``dynamics simulate``, and the plots that compare runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynamics_node.model.robot import Robot
from dynamics_node.report.page import Page, add_legend, panels
from dynamics_node.simulation.rehearsal import Rehearsal
from dynamics_node.simulation.tracking import Tracking

_MOST_LINES = 10  # Matplotlib has no more colours, and nobody could tell more apart

Table = tuple[list[str], list[list[Any]]]  # header and rows


def units(robot: Robot) -> tuple[str, str]:
    """Return the units of errors times 1000, and of efforts."""
    slides = {robot.description.joints[name].kind == "prismatic" for name in robot.joints}
    if len(slides) == 2:
        return "mrad or mm", "N m or N"
    return ("mm", "N") if slides.pop() else ("mrad", "N m")


def describe_plant(differences: Mapping[str, Any], *, swept: bool = False) -> str:
    """Return a sentence on how the plant differs from the model, leaving out a sweep's part."""
    lead = "Apart from the sweep, the" if swept else "The"
    if not differences:
        return f"{lead} plant is exactly the model, which no real robot is."
    shown = (
        f"{name} = {list(value) if isinstance(value, tuple) else value}"
        if value is not None
        else f"{name} unset"
        for name, value in differences.items()
    )
    return f"{lead} plant differs from the model by: {'; '.join(shown)}."


def verdict(robot: Robot, runs: Mapping[str, Rehearsal]) -> str:
    """Return the outcome of all runs in a sentence."""
    done = {label: run.tracking for label, run in runs.items() if run.completed and run.tracking}
    count = f"{len(done)} of {len(runs)} runs completed"
    if not done:
        first = next(iter(runs.values()))
        return f"{count}." if len(runs) > 1 else f"{first.outcome.capitalize()}. {first.message}"
    best = min(done, key=lambda label: done[label].overall_error)
    errors = done[best].max_error
    lead = f"{count}. The best is {best}" if len(runs) > 1 else "Completed with no fault"
    joint = robot.joints[errors.argmax()]
    return f"{lead}: the largest error is {1e3 * errors.max():.3g} {units(robot)[0]}, at {joint}."


def remarks(runs: Mapping[str, Rehearsal]) -> list[str]:
    """Return why each run failed, unless the verdict says it; runs with one reason share a line."""
    reasons: dict[str, list[str]] = {}
    for label, run in runs.items():
        if run.message and len(runs) > 1:
            reasons.setdefault(run.message, []).append(label)
    return [f"{'; '.join(labels)}: {reason}" for reason, labels in reasons.items()]


def runs_table(robot: Robot, runs: Mapping[str, Rehearsal]) -> Table:
    """Return one row for each run, with its worst joint's figures and the RMS error of all."""
    rows = []
    for label, run in runs.items():
        figures: list[Any] = [None] * 6
        if run.tracking:
            worst = np.abs(_figures(run, run.tracking)).max(axis=0).tolist()
            figures = [1e3 * run.tracking.overall_error, *worst[1:3], *worst[4:]]
        rows.append([label, run.outcome, *figures])
    header = _header(robot)
    return ["run", "outcome", *header[:3], *header[4:]], rows


def joints_table(robot: Robot, run: Rehearsal, tracking: Tracking) -> Table:
    """Return one row for each joint of a run."""
    rows = zip(robot.joints, _figures(run, tracking), strict=True)
    return ["joint", *_header(robot)], [[name, *row] for name, row in rows]


def error_figure(robot: Robot, runs: Mapping[str, Tracking]) -> Any:
    """Plot each joint's error, with a line for each run."""
    figure, all_axes = panels(robot.joints, "time [s]", f"error [{units(robot)[0]}]")
    for index, axes in enumerate(all_axes):
        for label, run in runs.items():
            axes.plot(run.times, 1e3 * run.errors[:, index], label=label, linewidth=1.1)
    add_legend(figure)
    return figure


def effort_figure(robot: Robot, runs: Mapping[str, Tracking]) -> Any:
    """Plot each joint's effort, with its limit where a run comes within half of it."""
    figure, all_axes = panels(robot.joints, "time [s]", f"effort [{units(robot)[1]}]")
    for index, (axes, peak) in enumerate(zip(all_axes, robot.limits.peak_effort, strict=True)):
        for label, run in runs.items():
            axes.plot(run.times, run.efforts[:, index], label=label, linewidth=1.1)
        for side in (-1, 1):
            if any((side * run.efforts[:, index]).max() > peak / 2 for run in runs.values()):
                axes.axhline(side * peak, color="black", linestyle="--", linewidth=1, label="limit")
    add_legend(figure)
    return figure


def rehearsal_page(
    robot: Robot, runs: Mapping[str, Rehearsal], plant: str, warnings: Sequence[str]
) -> Page:
    """Return the page for runs by their label; ``plant`` says how it differs from the model."""
    page = Page(f"Rehearsal on {robot.description.name}")
    page.verdict(verdict(robot, runs), good=all(run.completed for run in runs.values()))
    page.paragraph(plant)
    page.bullets(remarks(runs))
    page.table(*runs_table(robot, runs))
    tracked = {label: run.tracking for label, run in runs.items() if run.tracking}
    if len(tracked) > 2:
        page.figure(_ranking(robot, runs, tracked), "Runs that did not complete are red.")
    # Apart, because one unstable run would flatten all the other lines.
    for heading, completed in (("Completed runs", True), ("Runs that were cut short", False)):
        if group := [item for item in tracked.items() if runs[item[0]].completed == completed]:
            shown = dict(group[:_MOST_LINES])
            note = f" The first {_MOST_LINES} runs only." * (len(shown) < len(group))
            page.heading(heading)
            page.figure(error_figure(robot, shown), f"Reference minus true link position.{note}")
            page.figure(effort_figure(robot, shown), f"What the drives gave.{note}")
    for label, tracking in tracked.items():
        page.heading(f"Joints with {label}")
        page.table(*joints_table(robot, runs[label], tracking))
    if warnings:
        page.heading("Warnings")
        page.bullets(warnings)
    return page


def _ranking(robot: Robot, runs: Mapping[str, Rehearsal], tracked: Mapping[str, Tracking]) -> Any:
    """Plot error beside ripple: higher gains trade the one for the other."""
    error, effort = units(robot)
    figure, both = panels([f"RMS error [{error}]", f"effort ripple [{effort}]"], "", "")
    figure.set_figheight(1.0 + 0.28 * len(tracked))
    colours = ["C0" if runs[label].completed else "C3" for label in tracked]
    rows = range(len(tracked))
    both[0].barh(rows, [1e3 * run.overall_error for run in tracked.values()], color=colours)
    both[1].barh(rows, [run.effort_ripple.max() for run in tracked.values()], color=colours)
    both[0].set_yticks(rows, list(tracked), parse_math=False)
    both[1].set_yticks([])
    for axes in both:
        axes.invert_yaxis()
    return figure


def _header(robot: Robot) -> list[str]:
    error, effort = units(robot)
    return [
        f"RMS error [{error}]",
        "largest",
        "final",
        f"peak effort [{effort}]",
        "effort ripple",
        "saturated [s]",
        "rate limited [s]",
    ]


def _figures(run: Rehearsal, tracking: Tracking) -> list[list[float]]:
    """Return the figures of :func:`_header` for each joint."""
    errors = 1e3 * np.array([tracking.rms_error, tracking.max_error, run.final_error])
    efforts = [tracking.peak_effort, tracking.effort_ripple]
    table = np.array([*errors, *efforts, run.saturated_time, run.rate_limited_time])
    rows: list[list[float]] = table.T.round(6).tolist()
    return rows
