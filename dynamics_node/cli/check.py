"""``dynamics check``: whether the drives can carry a trajectory."""

import argparse
import json
from pathlib import Path

from dynamics_node.analysis.feasibility import LIMITS, Verdict, check
from dynamics_node.analysis.payload import max_payload
from dynamics_node.cli.common import (
    add_robot_arguments,
    emit,
    load_robot,
    plain,
    protect_inputs,
    table,
    warn,
)
from dynamics_node.cli.inputs import add_trajectory_argument, load_trajectory
from dynamics_node.errors import InputError
from dynamics_node.motion.curve import Curve
from dynamics_node.report import feasibility as report
from dynamics_node.text import write_text

_MOST_LISTED = 20  # violations in the text; the JSON and the report have all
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
    parser.add_argument("--output", metavar="FILE.json", help="also write the JSON document there")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with plots")


def run(arguments: argparse.Namespace) -> int:
    """Print the verdict. The exit status is 1 if it is infeasible."""
    protect_inputs(arguments, arguments.trajectory)
    if arguments.output and Path(arguments.output).suffix.lower() != ".json":
        raise InputError(f"A verdict is written as JSON. Name {arguments.output} with .json.")
    robot = load_robot(arguments)
    trajectory = load_trajectory(arguments, robot)
    curve = trajectory.curve()
    warnings = [*robot.warnings, *trajectory.notes, *_moving_ends(robot.joints, curve)]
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
    if arguments.output:
        write_text(arguments.output, json.dumps(document, indent=2) + "\n")
    if arguments.report:
        report.write_report(arguments.report, robot, curve, verdict, [*remarks, *warnings])
    emit(arguments, document, "\n".join([text, *remarks]))
    return 0 if verdict.feasible else 1


def describe(verdict: Verdict) -> str:
    """Return a verdict as text for a terminal."""
    if verdict.feasible:
        parts = [verdict.summary]
    else:
        lines = [f"  {item.message}" for item in verdict.violations[:_MOST_LISTED]]
        if (more := len(verdict.violations) - _MOST_LISTED) > 0:
            lines.append(f"  ... and {more} more; --json lists them.")
        parts = ["\n".join(["Infeasible:", *lines])]
    if verdict.margins:
        parts.append(f"Share of each limit that is used:\n{table(*report.usage_table(verdict))}")
    parts.append(table(*report.joint_table(verdict)))
    closing = [report.energy_sentence(verdict), *report.unchecked_sentences(verdict)]
    return "\n\n".join([*parts, "\n".join(closing)])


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
