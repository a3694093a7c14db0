"""``dynamics simulate``: rehearse a trajectory against an imperfect plant."""

import argparse
import itertools
import math
from typing import Any, NamedTuple

from dynamics_node.cli.common import (
    add_robot_arguments,
    emit,
    load_robot,
    parse_settings,
    progress,
    protect_inputs,
    split_setting,
    table,
    warn,
)
from dynamics_node.cli.inputs import add_trajectory_argument, load_trajectory
from dynamics_node.errors import InputError
from dynamics_node.files.formats import output_format
from dynamics_node.files.recordings import write_recording
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters, load_parameters
from dynamics_node.report import rehearsal as report
from dynamics_node.simulation.rehearsal import Rehearsal, plant_differences, rehearse
from dynamics_node.sizes import check_size
from dynamics_node.text import parse_yaml

_MOST_RUNS = 200


class _Setup(NamedTuple):
    settings: dict[str, Any]  # what sets this run apart
    model: Robot
    plant: Robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_robot_arguments(parser)
    add_trajectory_argument(parser)
    parser.add_argument(
        "--plant",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="override a parameter for the plant alone, such as payload.mass=2; may be repeated",
    )
    parser.add_argument(
        "--modes", metavar="A,B", help="compare modes, such as computed_torque,joint_impedance"
    )
    parser.add_argument(
        "--sweep",
        metavar="NAME=A,B",
        action="append",
        default=[],
        help="run once for each value, such as bandwidth=10,20,40; several sweeps multiply",
    )
    parser.add_argument(
        "--settle",
        metavar="SECONDS",
        type=float,
        default=0.5,
        help="how long to hold after the motion (default: 0.5)",
    )
    parser.add_argument("--output", metavar="PATH", help="write the recording: CSV or a bag")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with plots")


def run(arguments: argparse.Namespace) -> int:
    """Rehearse every run. The status is 1 if any was refused or ended in a fault."""
    protect_inputs(arguments, arguments.trajectory)
    robot = load_robot(arguments)
    truth = load_plant(arguments, robot)
    overrides = parse_settings(arguments.plant)
    setups = {}
    for settings in _variations(arguments):
        model = robot.with_parameters(settings)
        swept = (f"{name}={value}" for name, value in settings.items() if name != "mode")
        label = ", ".join([model.parameters.mode, *swept])
        setups[label] = _Setup(settings, model, truth.with_parameters(settings | overrides))
    if arguments.output:
        output_format(arguments.output)
        if len(setups) > 1:
            raise InputError("--output records one run. Leave out --modes and --sweep.")
    trajectory = load_trajectory(arguments, robot)
    warnings = [*robot.warnings, *trajectory.notes]
    warn(warnings)

    runs: dict[str, Rehearsal] = {}
    for label, (_, model, plant) in setups.items():
        progress(f"Rehearsing {len(runs) + 1} of {len(setups)}: {label}")
        runs[label] = result = rehearse(model, trajectory, plant, settle=arguments.settle)
        if result.warning:
            warnings.append(f"{label}: {result.warning}")
            warn(warnings[-1:])
    differences = plant_differences(robot.parameters, truth.parameters.updated(overrides))
    about_plant = report.describe_plant(differences, swept=bool(arguments.sweep))
    if arguments.output and result.recording:
        write_recording(arguments.output, result.recording)
    elif arguments.output:
        progress(f"Nothing ran, so {arguments.output} was not written.")
    if arguments.report:
        report.rehearsal_page(robot, runs, about_plant, warnings).write(arguments.report)
    completed = all(item.completed for item in runs.values())
    document = {
        "completed": completed,
        "joints": robot.joints,
        "plant": differences,
        "runs": [_document(label, setups[label], item) for label, item in runs.items()],
        "warnings": warnings,
    }
    emit(arguments, document, _text(robot, runs, about_plant))
    return 0 if completed else 1


def load_plant(arguments: argparse.Namespace, robot: Robot) -> Robot:
    """Return the robot as dynamics_simulator would read it from ``--params``, with ``--set``."""
    if arguments.params:
        namespace, slash, _ = arguments.node.rpartition("/")
        parameters = load_parameters(arguments.params, f"{namespace}{slash}dynamics_simulator")
        if parameters != Parameters():  # else the file describes the robot to the controller alone
            changes = {"joints": robot.joints} | parse_settings(arguments.set)
            if parameters.urdf not in ("", robot.parameters.urdf):  # its section names its own
                return Robot.from_file(parameters.urdf, parameters.updated(changes))
            return Robot(robot.description, parameters.updated(changes))
    return robot


def _variations(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    """Return the settings of each run."""
    axes = {}
    for sweep in [f"mode={arguments.modes}"] * (arguments.modes is not None) + arguments.sweep:
        name, text = split_setting(sweep)
        values = parse_yaml(f"[{text}]", f"The list of values of '{name}'")
        if not values:
            raise InputError(f"'{sweep}' has no values. Write it like bandwidth=10,20,40.")
        if name in axes:
            raise InputError(f"'{name}' is swept twice. Give all its values at once.")
        axes[name] = values
    count = math.prod(map(len, axes.values()))
    check_size("The sweep", count, _MOST_RUNS, "runs", "Give fewer values.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _document(label: str, setup: _Setup, result: Rehearsal) -> dict[str, Any]:
    figures = (
        "duration",
        "overall_error",
        "rms_error",
        "max_error",
        "peak_effort",
        "effort_ripple",
    )
    own = ("outcome", "message", "final_error", "saturated_time", "rate_limited_time")
    return (
        {"label": label, "mode": setup.model.parameters.mode, "settings": setup.settings}
        | {name: getattr(result, name) for name in own}
        | {name: result.tracking and getattr(result.tracking, name) for name in figures}
    )


def _text(robot: Robot, runs: dict[str, Rehearsal], about_plant: str) -> str:
    parts = [report.verdict(robot, runs), about_plant]
    first = next(iter(runs.values()))
    if len(runs) > 1:
        parts += [table(*report.runs_table(robot, runs)), *report.remarks(runs)]
    elif first.tracking:
        parts.append(table(*report.joints_table(robot, first, first.tracking)))
    if any(item.outcome == "refused" for item in runs.values()):
        parts.append("To see it run all the same, add --set safety.check_trajectories=false.")
    return "\n\n".join(parts)
