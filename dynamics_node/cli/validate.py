"""``dynamics validate``: score a model against recordings."""

import argparse
from collections.abc import Sequence

from dynamics_node.cli.common import (
    add_json_output,
    add_robot_arguments,
    emit,
    load_robot,
    protect_inputs,
    table,
    warn,
)
from dynamics_node.cli.inputs import add_topic_argument, load_recording
from dynamics_node.errors import InputError
from dynamics_node.identification.samples import Run
from dynamics_node.identification.validation import validate
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.report.validation import SCORE_HEADER, score_rows, write_validation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this verb's arguments."""
    add_recording_arguments(parser)
    parser.add_argument(
        "--max-error",
        metavar="NM",
        type=float,
        help="end with status 1 if the RMS error is above this",
    )
    add_json_output(parser)
    parser.add_argument("--report", metavar="FILE.html", help="plot efforts and errors")


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot, the recordings and how to read them, which ``identify`` takes too."""
    add_robot_arguments(parser)
    parser.add_argument("recordings", metavar="RECORDING", nargs="+", help="a bag or a CSV file")
    add_topic_argument(parser)
    parser.add_argument(
        "--cutoff", metavar="HZ", type=float, help="of the filter (default: from the motion)"
    )


def load_runs(
    paths: Sequence[str],
    arguments: argparse.Namespace,
    robot: Robot,
    payload: Payload | None = None,
) -> list[Run]:
    """Read recordings; ``payload`` overrides what they say that the robot carried."""
    return [Run(load_recording(path, arguments, robot), payload) for path in paths]


def run(arguments: argparse.Namespace) -> int:
    """Score the model. The status is 1 only if ``--max-error`` is passed."""
    protect_inputs(arguments, *arguments.recordings)
    limit = arguments.max_error
    if limit is not None and not limit > 0:
        raise InputError(f"--max-error is {limit:g}. Give an effort above 0.")
    robot = load_robot(arguments)
    runs = load_runs(arguments.recordings, arguments, robot)
    warnings = [*robot.warnings, *(note for item in runs for note in item.recording.notes)]
    warn(warnings)
    found = validate(robot, runs, arguments.cutoff)
    warn(found.warnings)
    warnings += found.warnings
    if arguments.report:
        write_validation(arguments.report, found, warnings)
    failed = limit is not None and found.score.rms_error > limit
    document = {
        "rms_error": found.score.rms_error,
        "joints": found.score.joints,
        "causes": found.causes,
        "cutoff": found.samples.cutoff,
        "warnings": warnings,
    }
    lines = [table(SCORE_HEADER, score_rows(found.score)), "", found.summary]
    lines += [f"Likely cause: {cause.message}" for cause in found.causes]
    if failed:
        lines.append(f"That is above the {limit:g} N m of --max-error.")
    emit(arguments, document, "\n".join(lines))
    return int(failed)
