"""``dynamics export``: the model with its parameters, as one file for a simulator."""

import argparse

from dynamics_node.cli import inputs, options
from dynamics_node.cli.output import Output
from dynamics_node.model.twin import Twin, export, format_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the verb's arguments."""
    options.add_robot(parser)
    parser.add_argument(
        "--output", metavar="FILE", required=True, help="MJCF (.xml or .mjcf), .sdf or .urdf"
    )


def run(arguments: argparse.Namespace) -> int:
    """Write the twin, and list what it lacks."""
    output = Output(arguments)
    format_for(arguments.output)
    output.protect()
    robot = inputs.load_robot(arguments)
    output.warn(*robot.warnings)
    twin = export(robot, arguments.output)
    document = {"output": arguments.output, "format": twin.format}
    document |= {"not_held": twin.not_held, "notes": twin.notes}
    output.emit(document, f"Wrote {arguments.output}.", *describe(twin))
    return 0


def describe(twin: Twin) -> list[str]:
    """Return lines on what a twin lacks."""
    if not twin.not_held:
        return [*twin.notes, f"{twin.format} holds all of the dynamics and limits."]
    heading = f"{twin.format} cannot hold these, so only dynamics_node reads them from the file:"
    return [*twin.notes, heading, *(f"  {sentence}" for sentence in twin.not_held)]
