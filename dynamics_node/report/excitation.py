"""The report of ``dynamics excite``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynamics_node.identification.excitation import Excitation
from dynamics_node.model.robot import Robot
from dynamics_node.report.page import Page, add_legend, panels
from dynamics_node.text import PathLike

SPAN_HEADER = ("joint", "start", "range from", "range to", "least", "most", "peak speed")

_MOST_POINTS = 5000


def spans(robot: Robot, found: Excitation) -> list[tuple[Any, ...]]:
    """Return a row under :data:`SPAN_HEADER` for each joint."""
    q, v = found.trajectory.positions, found.trajectory.velocities
    assert v is not None
    columns = q[0], found.lower, found.upper, q.min(axis=0), q.max(axis=0), np.abs(v).max(axis=0)
    return list(zip(robot.joints, *np.array(columns).tolist(), strict=True))


def write_excitation(
    path: PathLike, robot: Robot, found: Excitation, warnings: Sequence[str]
) -> None:
    """Write the motion's positions within their ranges, and the efforts that it should take."""
    page = Page(f"Excitation of {robot.description.name}")
    page.verdict(found.verdict.summary, good=True)
    page.bullets(warnings)
    page.table(SPAN_HEADER, spans(robot, found))
    times = found.trajectory.times[:_MOST_POINTS]
    motion = found.trajectory.curve().sample(times)
    peak = robot.limits.peak_effort
    for label, values, bounds, caption in (
        (
            "rad or m",
            motion.position,
            (found.lower, found.upper),
            "Positions, within their ranges.",
        ),
        (
            "N m or N",
            robot.inverse_dynamics(*motion),
            (-peak, peak),
            "Efforts, by the present model.",
        ),
    ):
        figure, all_axes = panels(robot.joints, "time [s]", label)
        for joint, axes in enumerate(all_axes):
            axes.plot(times, values[:, joint], linewidth=1, label="motion")
            for bound in filter(np.isfinite, (bounds[0][joint], bounds[1][joint])):
                axes.axhline(bound, color="tab:red", linestyle="--", linewidth=1, label="bound")
        add_legend(figure)
        page.figure(figure, caption)
    page.write(path)
