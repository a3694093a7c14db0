"""The ros2_control controller that takes our output: its parameters, generated and checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.gains import GainDesign
from dynamics_node.errors import ParameterError
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters
from dynamics_node.parameters.file import dump_sections

WAYS = ("direct", "guarded", "relay")
DEFAULT_RATE = 500  # [Hz] of the manager; gains for it also suit a faster one
BROADCASTER = "joint_state_broadcaster"

_GAINS = ("p", "d", "i", "ff_velocity_scale")
_CURE = "`dynamics controllers` writes parameters that fit."


def node_for(way: str) -> str:
    """Return the name of our node that drives the robot in this way."""
    return "feedforward_relay" if way == "relay" else "torque_controller"


def controller_for(way: str, parameters: Parameters) -> str:
    """Return the name that the manager knows the downstream controller by."""
    return parameters.downstream.controller.rpartition("/")[2] or f"{way}_controller"


def controllers_file(robot: Robot, way: str, rate: int = DEFAULT_RATE) -> str:
    """Return a parameter file for a controller_manager that runs at ``rate`` [Hz].

    It suits any namespace. A joint_trajectory_controller's gains are the PD modes' ``stiffness``
    and ``damping``, in the units of the command.
    """
    if not 0 < rate <= 100_000:
        raise ParameterError(f"The rate is {rate}. Give the manager's update_rate, in Hz.")
    own: dict[str, Any] = {"joints": list(robot.joints)}
    if way == "direct":
        kind = "forward_command_controller/ForwardCommandController"
        own["interface_name"] = "effort"
    else:
        kind = "joint_trajectory_controller/JointTrajectoryController"
        own |= {
            "command_interfaces": ["effort"],
            "state_interfaces": ["position", "velocity"],
            "cmd_timeout": 0.0,  # a timeout would drop the effort that carries the arm
            "gains": _gains(robot, 1 / rate),
        }
    name = controller_for(way, robot.parameters)
    manager = robot.parameters.downstream.controller_manager.rpartition("/")[2]
    sections = {
        f"/**/{manager}": {
            "update_rate": rate,
            BROADCASTER: {"type": f"{BROADCASTER}/JointStateBroadcaster"},
            name: {"type": kind},
        },
        # A spawner looks for the type here, when it adds the controller to a running manager.
        f"/**/{name}": {"type": kind, **own},
    }
    heading = f"# From `dynamics controllers --way {way} --rate {rate}`.\n"
    return heading + dump_sections(sections)


def parameter_names(robot: Robot, *, trajectories: bool) -> list[str]:
    """Return the downstream parameters that the checks below read."""
    if not trajectories:
        return ["joints", "interface_name", "command_interfaces"]
    gains = [f"gains.{joint}.{gain}" for joint in robot.joints for gain in _GAINS]
    return ["joints", "command_interfaces", "interpolation_method", *_give_ups(robot), *gains]


def check_forward_controller(robot: Robot, values: Mapping[str, Any]) -> None:
    """Raise :class:`ParameterError` unless it puts our commands on the right effort interfaces."""
    name = _check_joints(robot, values)
    if values["command_interfaces"]:
        raise ParameterError(f"'{name}' takes trajectories. Set downstream.guarded to true.")
    if values["interface_name"] not in (None, "", "effort", "current", "torque"):
        raise ParameterError(
            f"'{name}' commands the {values['interface_name']} interface, so efforts would be "
            "taken for something else. Set its interface_name to effort."
        )


def check_trajectory_controller(
    robot: Robot, values: Mapping[str, Any], *, guarded: bool
) -> tuple[Array, Array]:
    """Return its stiffness and damping at the joints, unless it could not hold the arm alone."""
    name = _check_joints(robot, values)
    interfaces = list(values["command_interfaces"] or ())
    table = [[values[f"gains.{joint}.{gain}"] or 0.0 for joint in robot.joints] for gain in _GAINS]
    p, d, i, velocity_scale = np.array(table) * robot.effort_per_command()
    weak = np.flatnonzero((p <= 0) | (d <= 0))
    give_ups = [key for key in _give_ups(robot) if values[key]]
    if not interfaces:
        problem = "is no joint_trajectory_controller, as it has no command_interfaces"
    elif "effort" not in interfaces or (guarded and interfaces != ["effort"]):
        problem = f"has the command_interfaces {interfaces}, not [effort]"
    elif interfaces == ["effort"] and weak.size:
        joint = robot.joints[weak[0]]
        problem = f"has a p or d gain of zero, or of the wrong sign, for {joint}, so it cannot hold"
    elif velocity_scale.any() or (guarded and i.any()):
        problem = "has an i or ff_velocity_scale gain, which would add effort that we cannot count"
    elif give_ups:
        problem = f"sets {give_ups[0]}, past which it would drop the effort that carries the arm"
    elif values["interpolation_method"] == "none":
        problem = "does not interpolate, so it would jump from point to point"
    else:
        return p, d
    raise ParameterError(f"'{name}' {problem}. {_CURE}")


def _gains(robot: Robot, period: float) -> dict[str, dict[str, float]]:
    gains, unit = GainDesign(robot).gains(robot.parameters, period), robot.effort_per_command()
    table = {}
    for name, p, d in zip(robot.joints, gains.stiffness / unit, gains.damping / unit, strict=True):
        if not (p and d):
            raise ParameterError(
                f"'stiffness' or 'damping' is zero for {name}, so joint_trajectory_controller "
                "could not hold it. Raise it, or leave both unset."
            )
        table[name] = {"p": float(f"{p:.4g}"), "d": float(f"{d:.4g}")}
    return table


def _give_ups(robot: Robot) -> list[str]:
    """Return the limits at which that controller swaps our trajectory for a hold without effort."""
    tolerances = [f"constraints.{joint}.trajectory" for joint in robot.joints]
    return ["cmd_timeout", "constraints.goal_time", *tolerances]


def _check_joints(robot: Robot, values: Mapping[str, Any]) -> str:
    name, theirs = robot.parameters.downstream.controller, tuple(values["joints"])
    if theirs != robot.joints:
        raise ParameterError(
            f"'{name}' has the joints {', '.join(theirs)}, but 'joints' is "
            f"{', '.join(robot.joints)}. Efforts would reach the wrong joints. Make the two lists "
            "equal, or leave 'joints' unset."
        )
    return name
