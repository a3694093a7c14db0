"""``dynamics check``: whether the drives can carry a trajectory."""

import argparse

import numpy as np

from dynamics_node.analysis.feasibility import LIMITS, Verdict, Violation, check
from dynamics_node.analysis.payload import max_payload
from dynamics_node.cli.common import (
    add_json_output,
    add_robot_arguments,
    emit,
    load_robot,
    plain,
    protect_inputs,
    table,
    warn,
)
from dynamics_node.cli.inputs import add_trajectory_argument, load_trajectory
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.report import feasibility as report

_MOST_LISTED = 4  # stretches of one violated limit; the JSON and the report have more
_CLOSE = 0.05  # [s] between points that sample a motion, and are no waypoints
_MOVING = 0.01  # [rad/s or m/s]; an end that is faster than this gets a warning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this verb's arguments."""
    add_robot_arguments(parser)
    add_trajectory_argument(parser)
    parser.add_argument(
        "--limits",
        metavar="KIND,...",
        help=f"check only these kinds of limit: {', '.join(LIMITS)}",
    )
    parser.add_argument(
        "--pause", metavar="SECONDS", type=float, help="rest between repeats; default: check.pause"
    )
    parser.add_argument(
        "--max-payload", action="store_true", help="also find the heaviest payload that passes"
    )
    add_json_output(parser)
    parser.add_argument("--report", metavar="FILE.html", help="write a page with plots")


def run(arguments: argparse.Namespace) -> int:
    """Print the verdict. The exit status is 1 if it is infeasible."""
    protect_inputs(arguments, arguments.trajectory)
    robot = load_robot(arguments)
    trajectory = load_trajectory(arguments, robot)
    curve = trajectory.curve()
    warnings = [*robot.warnings, *trajectory.notes, *_disagreement(trajectory)]
    warnings += _moving_ends(robot.joints, curve)
    warn(warnings)
    kinds = [kind.strip() for kind in arguments.limits.split(",")] if arguments.limits else LIMITS
    verdict = check(robot, curve, limits=kinds, pause=arguments.pause)
    document = {"summary": verdict.summary, **plain(verdict), "warnings": warnings}
    text, remarks = describe(verdict), []
    if arguments.max_payload:
        motion = curve if len(trajectory.times) > 1 else trajectory
        heaviest = max_payload(robot, motion, limits=kinds, pause=arguments.pause)
        document["max_payload"] = plain(heaviest)
        remarks.append(heaviest.summary)
    if arguments.report:
        report.write_report(arguments.report, robot, curve, verdict, [*remarks, *warnings])
    emit(arguments, document, "\n".join([text, *remarks]))
    return 0 if verdict.feasible else 1


def describe(verdict: Verdict) -> str:
    """Return a verdict as text for a terminal."""
    if verdict.feasible:
        parts = [verdict.summary]
    else:
        groups: dict[tuple[str, str], list[Violation]] = {}
        for item in verdict.violations:
            groups.setdefault((item.joint, item.limit), []).append(item)
        parts = ["\n".join(["Infeasible:", *map(_line, groups.values())])]
    if verdict.margins:
        parts.append(f"Share of each limit that is used:\n{table(*report.usage_table(verdict))}")
    parts.append(table(*report.joint_table(verdict)))
    closing = [report.energy_sentence(verdict), *report.unchecked_sentences(verdict)]
    return "\n\n".join([*parts, "\n".join(closing)])


def _line(violations: list[Violation]) -> str:
    """Return the worst violation of one joint and limit, and when all of them occur."""
    stretches = sorted({(item.start_time, item.end_time) for item in violations})
    listed = ", ".join(f"{start:.3f} to {end:.3f} s" for start, end in stretches[:_MOST_LISTED])
    more = " and later" if len(stretches) > _MOST_LISTED else ""
    return f"  {violations[0].message}\n    From {listed}{more}."


def _disagreement(trajectory: Trajectory) -> list[str]:
    """Warn of velocities that do not fit closely spaced positions, as after filtering one alone."""
    points = trajectory.timed()
    if points.velocities is None or len(points.times) < 3:
        return []
    step, v = np.diff(points.times)[:, None], points.velocities
    mismatch = np.abs(np.diff(points.positions, axis=0) / step - (v[:-1] + v[1:]) / 2)
    swerve = np.where(step < _CLOSE, 6 * mismatch / step, 0.0)  # the acceleration to make it up
    intended = np.abs(np.diff(v, axis=0) / step).max()
    if not 0 < 5 * intended < swerve.max():
        return []
    index, joint = np.unravel_index(swerve.argmax(), swerve.shape)
    sentence = (
        f"At {points.times[index]:.3f} s the velocities of {points.joint_names[joint]} differ from "
        f"the slope of its positions by {mismatch[index, joint]:.3g} per second, so the curve "
        "swerves between the points. Correct them, or give positions alone."
    )
    return [sentence]


def _moving_ends(joints: tuple[str, ...], curve: Curve) -> list[str]:
    sentences = []
    for end, time in (("starts", curve.start), ("ends", curve.end)):
        speeds = abs(curve.sample(time).velocity)
        if speeds.max() > _MOVING:
            sentences.append(
                f"The trajectory {end} with {joints[speeds.argmax()]} moving at {speeds.max():.3g} "
                "per second. The change between rest and that speed is not part of the check."
            )
    return sentences
