"""``dynamics controllers``: the controller_manager's parameter file, with gains from the model."""

import argparse

import yaml

from dynamics_node.cli import inputs, options
from dynamics_node.cli.output import Output
from dynamics_node.control.laws.gains import GainDesign
from dynamics_node.control.ros2_control.downstream import (
    DEFAULT_RATE,
    INTERFACES,
    WAYS,
    controllers_file,
    node_for,
)
from dynamics_node.text import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this verb's arguments."""
    options.add_robot(parser)
    parser.add_argument(
        "--way",
        choices=WAYS,
        help="how commands reach the hardware (default: guarded, or relay for positions)",
    )
    parser.add_argument(
        "--interface",
        choices=INTERFACES,
        default="effort",
        help="the command interface that the hardware takes (default: %(default)s)",
    )
    parser.add_argument(
        "--rate",
        metavar="HZ",
        type=int,
        default=DEFAULT_RATE,
        help="the manager's update_rate, which limits the gains (default: %(default)s)",
    )
    parser.add_argument("--output", metavar="FILE.yaml", help="write the file instead of printing")


def run(arguments: argparse.Namespace) -> int:
    """Print or write the file."""
    output = Output(arguments)
    output.protect()
    efforts = arguments.interface == "effort"
    way = arguments.way or ("guarded" if efforts else "relay")
    robot = inputs.load_robot(arguments, arguments.node or node_for(way))
    text = controllers_file(robot, way, arguments.rate, arguments.interface)
    output.warn(*robot.warnings)
    if efforts and way != "direct" and robot.parameters.downstream.drive_stiffness is None:
        design = GainDesign(robot)
        output.warn(design.warning(robot.parameters, 1 / arguments.rate, in_pd_mode=True))
    if arguments.output:
        write_text(arguments.output, text)
    shown = f"Wrote {arguments.output}." if arguments.output else text.rstrip()
    output.emit({"controllers": yaml.safe_load(text)}, shown)
    return 0
