"""A verdict as tables and plots, for a page of its own or as part of another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynamics_node.analysis.feasibility import Verdict
from dynamics_node.analysis.feasibility.history import History, history
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.limits import limit_kinds
from dynamics_node.motion.limits.base import units
from dynamics_node.motion.limits.samples import TERMS
from dynamics_node.report.page import Page, add_legend, panels
from dynamics_node.text import PathLike, format_cell

Table = tuple[list[str], list[list[Any]]]

_LIMIT, _TOTAL = "#b3261e", "#1c2430"
_TERM_COLOURS = dict(zip(TERMS, ("#1f77b4", "#9467bd", "#2a9d5c", "#e08a1e"), strict=True))
_EFFORT_KINDS = ("peak_effort", "torque_speed", "effort_rate")
_MOST_ROWS = 60  # of violations


def write_report(
    path: PathLike, robot: Robot, curve: Curve, verdict: Verdict, remarks: Sequence[str] = ()
) -> None:
    """Write the page of ``dynamics check``."""
    page = Page("Feasibility check")
    page.verdict(verdict.summary, good=verdict.feasible)
    page.bullets(remarks)
    add_tables(page, verdict)
    add_plots(page, robot, curve, verdict)
    page.write(path)


def add_tables(page: Page, verdict: Verdict) -> None:
    """Add the violations, the margins and what each joint has to do."""
    if verdict.violations:
        page.heading("Violations")
        header = ["joint", "limit", "from [s]", "to [s]", "worst at [s]", "value", "bound", "unit"]
        fields = ["joint", "limit", "start_time", "end_time", "time", "value", "bound", "unit"]
        rows = [
            [
                *(getattr(item, name) for name in fields),
                item.cause,
                "yes" if item.slowing_helps else "no",
            ]
            for item in verdict.violations[:_MOST_ROWS]
        ]
        page.table([*header, "cause", "slowing helps"], rows)
        if len(rows) < len(verdict.violations):
            page.paragraph(f"These are the worst {len(rows)} of {len(verdict.violations)}.")
    page.heading("Margins")
    if verdict.margins:
        page.paragraph("The share of each limit that is used; for positions, from mid-range.")
        page.table(*usage_table(verdict))
    page.bullets(unchecked_sentences(verdict))
    page.table(*joint_table(verdict))


def add_plots(page: Page, robot: Robot, curve: Curve, verdict: Verdict) -> None:
    """Add effort by term, the torque-speed plane, temperature and energy."""
    course = history(robot, curve, verdict)
    page.heading("Effort")
    page.figure(
        effort_figure(robot, course, verdict),
        "Effort by term. A limit far above the effort is left out; violations are shaded.",
    )
    page.heading("Torque and speed")
    page.figure(
        _plane_figure(robot, course),
        "The motion of each drive, and the region that its limits allow.",
    )
    if not np.isnan(course.temperature).all():
        page.heading("Temperature")
        page.figure(
            _temperature_figure(robot, course),
            "Windings while the motion repeats from cold, or in one settled pass if it is long.",
        )
    page.heading("Energy")
    page.paragraph(energy_sentence(verdict))
    page.figure(_energy_figure(course), "Power from the supply, and the energy up to each moment.")


def usage_table(verdict: Verdict) -> Table:
    """Return header and rows: the percentage of each limit that each joint uses."""
    usage = {(item.joint, item.limit): item.usage for item in verdict.margins}
    kinds = [kind for kind in limit_kinds() if any(limit == kind for _, limit in usage)]
    rows = [
        [item.joint, *(_percent(usage.get((item.joint, kind))) for kind in kinds)]
        for item in verdict.joints
    ]
    return ["joint [%]", *(kind.replace("_", " ") for kind in kinds)], rows


def joint_table(verdict: Verdict) -> Table:
    """Return header and rows: what each joint has to do, without columns that nobody knows."""
    columns = {
        "peak velocity": "peak_velocity",
        "peak effort": "peak_effort",
        "RMS effort": "rms_effort",
        "peak power [W]": "peak_power",
        "peak current [A]": "peak_current",
        "winding [°C]": "peak_temperature",
    }
    values = {
        title: [getattr(item, name) for item in verdict.joints] for title, name in columns.items()
    }
    known = {title: column for title, column in values.items() if not np.isnan(column).all()}
    names = [item.joint for item in verdict.joints]
    return ["joint", *known], [list(row) for row in zip(names, *known.values(), strict=True)]


def energy_sentence(verdict: Verdict) -> str:
    """Return the energy of one pass in words."""
    energy = verdict.energy
    drawn, net, mechanical, friction, copper, peak = (
        format_cell(round(value, 6))
        for value in (
            energy.without_regeneration,
            energy.with_regeneration,
            energy.mechanical,
            energy.friction,
            energy.copper,
            energy.peak_power,
        )
    )
    windings = f"{copper} J copper" if energy.copper else "copper loss unknown"
    if energy.copper and not energy.copper_known:
        windings += " in the drives that have motor data"
    return (
        f"One pass of {format_cell(verdict.duration)} s draws {drawn} J at up to {peak} W.\n"
        f"With regeneration it is {net} J: {mechanical} J mechanical, {friction} J friction, "
        f"{windings}."
    )


def unchecked_sentences(verdict: Verdict) -> list[str]:
    """Return which limits are not known, with the kinds that lack the same joints together."""
    joints: dict[str, list[str]] = {}
    for joint, kind in verdict.unknown_limits:
        joints.setdefault(kind, []).append(joint)
    kinds: dict[str, list[str]] = {}
    for kind in filter(joints.__contains__, limit_kinds()):
        everyone = len(joints[kind]) == len(verdict.joints)
        kinds.setdefault("any joint" if everyone else ", ".join(joints[kind]), []).append(kind)
    return [f"Unchecked, not known for {who}: {', '.join(what)}." for who, what in kinds.items()]


def effort_figure(robot: Robot, course: History, verdict: Verdict) -> Any:
    """Return the figure of each joint's effort, split by term, against its limits."""
    figure, all_axes = _effort_panels(robot, "time [s]")
    total, limits = course.terms.total, robot.limits
    least, most = robot.drives.effort_range_at(course.velocity)
    for joint, axes in enumerate(all_axes):
        for term, colour in _TERM_COLOURS.items():
            axes.plot(course.time, getattr(course.terms, term)[:, joint], colour, lw=1, label=term)
        axes.plot(course.time, total[:, joint], _TOTAL, lw=1.6, label="total")
        low, high = axes.get_ylim()
        reach = max(-low, high, 1e-3)
        peak, shown = limits.peak_effort[joint], [low, high, -reach / 20, reach / 20]
        for sign, bound in ((1, most[:, joint]), (-1, -least[:, joint])):
            if np.isfinite(bound := np.minimum(bound, peak)).all():
                axes.plot(course.time, sign * bound, _LIMIT, ls="--", lw=1, label="limit")
                if bound.min() < 2.5 * max(sign * low, sign * high):
                    shown.append(1.1 * sign * min(bound.max(), 2.5 * reach))
        axes.set_ylim(min(shown), max(shown))
        for item in verdict.violations:
            if item.joint == robot.joints[joint] and item.limit in _EFFORT_KINDS:
                axes.axvspan(item.start_time, item.end_time, color=_LIMIT, alpha=0.12)
    add_legend(figure)
    return figure


def _percent(usage: float | None) -> float | None:
    """Round a usage, but never a violated one down to 100."""
    if usage is None:
        return None
    return max(round(100 * usage, 1), 100.1 if usage > 1 + 1e-6 else -np.inf)


def _effort_panels(robot: Robot, x_label: str) -> tuple[Any, list[Any]]:
    unit = " or ".join(dict.fromkeys(units(robot, name)[1] for name in robot.joints))
    return panels(robot.joints, x_label, f"effort [{unit}]")


def _plane_figure(robot: Robot, course: History) -> Any:
    unit = " or ".join(dict.fromkeys(f"{units(robot, name)[0]}/s" for name in robot.joints))
    figure, all_axes = _effort_panels(robot, f"velocity [{unit}]")
    limits, total = robot.limits, course.terms.total
    used = np.maximum(np.abs(course.velocity).max(axis=0), 1e-3)
    # A limit that is far off would shrink the motion to a dot.
    fastest = np.minimum(limits.velocity, np.maximum(10 * used, 10.0))
    fastest = np.where(np.isfinite(limits.velocity), fastest, 1.3 * used)
    speeds = np.linspace(-fastest, fastest, 201)
    least, most = robot.drives.effort_range_at(speeds)
    least, most = np.maximum(least, -limits.peak_effort), np.minimum(most, limits.peak_effort)
    for joint, axes in enumerate(all_axes):
        low, high = least[:, joint], most[:, joint]
        if np.isfinite(high).all():
            style = {"facecolor": "#e7f5ec", "edgecolor": "#1a7f45", "lw": 0.8, "label": "allowed"}
            axes.fill_between(speeds[:, joint], low, high, where=low <= high, **style)
        if np.isfinite(rated := limits.continuous_effort[joint]):
            ends = speeds[[0, -1], joint]
            axes.hlines([-rated, rated], *ends, "#e08a1e", ":", lw=1, label="continuous (RMS)")
        axes.plot(course.velocity[:, joint], total[:, joint], _TOTAL, lw=1.3, label="motion")
        axes.plot(course.velocity[0, joint], total[0, joint], ".", color=_TOTAL, label="start")
    add_legend(figure)
    return figure


def _temperature_figure(robot: Robot, course: History) -> Any:
    ambient = robot.drives.ambient_temperature
    known = np.flatnonzero(~np.isnan(course.temperature[0]))
    figure, all_axes = panels([robot.joints[joint] for joint in known], "time [s]", "winding [°C]")
    for joint, axes in zip(known, all_axes, strict=True):
        constant, settled = robot.drives.thermal_time_constant[joint], course.temperature[:, joint]
        if np.ptp(course.time) > constant / 20:
            axes.plot(course.time, settled, "#e08a1e", label="one settled pass")
        else:  # one pass would be a flat line
            time = np.linspace(0, 5 * constant, 200)
            warming = settled.max() + (ambient - settled.max()) * np.exp(-time / constant)
            axes.plot(time, warming, _TOTAL, label="repeated from cold")
        axes.axhline(ambient, color="#1f77b4", lw=1, label="ambient")
        if np.isfinite(limit := robot.drives.max_temperature[joint]):
            axes.axhline(limit, color=_LIMIT, ls="--", lw=1, label="limit")
    add_legend(figure)
    return figure


def _energy_figure(course: History) -> Any:
    figure, (power, energy) = panels(["power [W]", "energy [J]"], "time [s]", "", columns=2)
    styles = {
        "with_regeneration": (_TOTAL, "-"),
        "without_regeneration": (_TOTAL, ":"),
        "mechanical": ("#1f77b4", "-"),
        "friction": ("#e08a1e", "-"),
        "copper": (_LIMIT, "-"),
    }
    for name, (colour, line) in styles.items():
        if name != "copper" or course.power[name].any():
            style = {"color": colour, "ls": line, "lw": 1.2, "label": name.replace("_", " ")}
            power.plot(course.time, course.power[name], **style)
            energy.plot(course.time, course.energy[name], **style)
    add_legend(figure)
    return figure
