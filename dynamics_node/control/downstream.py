"""The ros2_control controller that takes our output: its parameters, generated and checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.gains import Tuner
from dynamics_node.errors import ParameterError
from dynamics_node.model.robot import Robot

_GAINS = ("p", "d", "i", "ff_velocity_scale")
_CURE = "`dynamics controllers` writes parameters that fit."


def forward_controller_parameters(robot: Robot) -> dict[str, Any]:
    """Return the parameters of a forward_command_controller for the robot."""
    return {"joints": list(robot.joints), "interface_name": "effort"}


def trajectory_controller_parameters(robot: Robot, period: float) -> dict[str, Any]:
    """Return those of a joint_trajectory_controller that runs every ``period`` [s].

    Its gains are the PD modes' ``stiffness`` and ``damping``, in the units of the command.
    """
    gains, unit = Tuner(robot).gains(robot.parameters, period), robot.effort_per_command()
    pairs = zip(robot.joints, gains.stiffness / unit, gains.damping / unit, strict=True)
    return {
        "joints": list(robot.joints),
        "command_interfaces": ["effort"],
        "state_interfaces": ["position", "velocity"],
        "cmd_timeout": 0.0,  # a timeout would drop the effort that carries the arm
        "gains": {name: {"p": float(f"{p:.4g}"), "d": float(f"{d:.4g}")} for name, p, d in pairs},
    }


def parameter_names(robot: Robot, *, trajectories: bool) -> list[str]:
    """Return the downstream parameters that the checks below read."""
    if not trajectories:
        return ["joints", "interface_name", "command_interfaces"]
    gains = [f"gains.{joint}.{gain}" for joint in robot.joints for gain in _GAINS]
    return ["joints", "command_interfaces", "cmd_timeout", "interpolation_method", *gains]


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
    if "effort" not in interfaces or (guarded and interfaces != ["effort"]):
        problem = f"has the command_interfaces {interfaces}, not [effort]"
    elif interfaces == ["effort"] and weak.size:
        joint = robot.joints[weak[0]]
        problem = f"has a p or d gain of zero, or of the wrong sign, for {joint}, so it cannot hold"
    elif velocity_scale.any() or (guarded and i.any()):
        problem = "has an i or ff_velocity_scale gain, which would add effort that we cannot count"
    elif values["cmd_timeout"]:
        problem = "has a cmd_timeout, after which it would drop the effort that carries the arm"
    elif values["interpolation_method"] == "none":
        problem = "does not interpolate, so it would jump from point to point"
    else:
        return p, d
    raise ParameterError(f"'{name}' {problem}. {_CURE}")


def _check_joints(robot: Robot, values: Mapping[str, Any]) -> str:
    name, theirs = robot.parameters.downstream.controller, tuple(values["joints"])
    if theirs != robot.joints:
        raise ParameterError(
            f"'{name}' has the joints {', '.join(theirs)}, but 'joints' is "
            f"{', '.join(robot.joints)}. Efforts would reach the wrong joints. Make the two lists "
            "equal, or leave 'joints' unset."
        )
    return name
