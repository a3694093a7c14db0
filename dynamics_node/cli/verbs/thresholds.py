"""``dynamics thresholds``: propose collision thresholds from runs without contact."""

import argparse

from dynamics_node.cli import inputs, options
from dynamics_node.cli.output import Output
from dynamics_node.identification.recorded import as_recorded
from dynamics_node.identification.samples import Run
from dynamics_node.report.thresholds import threshold_report
from dynamics_node.simulation.thresholds.proposal import MARGIN, propose_thresholds

_FIGURES = ("margin", "joints", "felt_force", "median_force", "worst_force", "validation_usage")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this verb's arguments."""
    options.add_robot(parser)
    options.add_recordings(parser, filtered=False)
    parser.add_argument(
        "--margin",
        metavar="FACTOR",
        type=float,
        default=MARGIN,
        help=f"over the most that was felt (default: {MARGIN:g})",
    )
    purpose = "other free motion to try the thresholds on; may be repeated"
    options.add_list(parser, "--validation", "RECORDING", purpose)
    options.add_json_output(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the thresholds. The status is 1 if a ``--validation`` run would trip them."""
    output = Output(arguments)
    output.protect(*arguments.recordings, *arguments.validation)
    robot = inputs.load_robot(arguments)
    runs, unseen = (
        [Run(inputs.load_recording(path, arguments, robot)) for path in paths]
        for paths in (arguments.recordings, arguments.validation)
    )
    output.warn(*robot.warnings, *(note for item in runs + unseen for note in item.recording.notes))
    robot, notes = as_recorded(robot, runs)
    found = propose_thresholds(robot, runs, arguments.margin, validation=unseen)
    output.warn(*notes, *found.warnings)
    table, lines = threshold_report(found)
    document = {name: getattr(found, name) for name in ("parameters", *_FIGURES)}
    output.emit(document, table, "", *lines)
    return int((found.validation_usage or 0.0) > 1)
