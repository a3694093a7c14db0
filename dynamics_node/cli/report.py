"""``dynamics report``: tracking, torque, saturation and loop timing of a recording."""

import argparse
from dataclasses import asdict
from pathlib import Path

from dynamics_node.cli.common import (
    add_robot_arguments,
    emit,
    load_robot,
    protect_inputs,
    table,
    warn,
)
from dynamics_node.cli.inputs import add_topic_argument, load_recording
from dynamics_node.errors import InputError
from dynamics_node.report.recording import joint_table, timing_table, write_report
from dynamics_node.report.recording_summary import Review


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this verb's arguments."""
    add_robot_arguments(parser)
    parser.add_argument("recording", metavar="RECORDING", help="a bag, or a CSV, YAML or JSON file")
    add_topic_argument(parser)
    parser.add_argument(
        "--report", "--output", metavar="FILE.html", help="write the page, with plots"
    )


def run(arguments: argparse.Namespace) -> int:
    """Print the summary and write the page. The status is 1 if the recording shows a problem."""
    if arguments.report and Path(arguments.report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML page. End the name {arguments.report} in .html.")
    protect_inputs(arguments, arguments.recording)
    robot = load_robot(arguments)
    recording = load_recording(arguments.recording, arguments, robot)
    review = Review(robot, recording)
    summary = review.summary
    warnings = [*robot.warnings, *recording.notes, *summary.notes]
    warn(warnings)
    if arguments.report:
        write_report(arguments.report, review)
    tables = (joint_table(summary, "motion"), joint_table(summary, "effort"), timing_table(summary))
    parts = [
        "\n".join([summary.verdict, *(f"- {problem}" for problem in summary.problems[1:])]),
        *(table(header, rows) for header, rows in tables if header[1:] and rows),
        f"Wrote {arguments.report}." if arguments.report else "Add --report FILE.html for plots.",
    ]
    document = {key: value for key, value in asdict(summary).items() if key != "notes"}
    emit(arguments, document | {"warnings": warnings}, "\n\n".join(parts))
    return 0 if summary.ok else 1
