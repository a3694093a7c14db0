"""Checking a joint_trajectory_controller that takes no efforts, as a vendor's bring-up has it."""

from collections.abc import Mapping
from typing import Any

from dynamics_node.control.ros2_control.downstream import PARTIAL_GOALS, SCALINGS
from dynamics_node.errors import ParameterError
from dynamics_node.model.robot import Robot


def takes_no_efforts(values: Mapping[str, Any]) -> bool:
    """Tell from its parameters whether it commands positions or velocities alone."""
    interfaces = set(values["command_interfaces"] or ())
    return "effort" not in interfaces and not interfaces.isdisjoint({"position", "velocity"})


def scales_speed(values: Mapping[str, Any]) -> bool:
    """Tell whether the robot sets how fast its time runs."""
    return any(map(values.get, SCALINGS))


def check_position_controller(robot: Robot, values: Mapping[str, Any]) -> list[str]:
    """Return warnings. Its joints may be in any order, as messages name them.

    Raises:
        ParameterError: If it would reject our trajectories, or not follow them smoothly.
    """
    name, theirs = robot.parameters.downstream.controller, values["joints"]
    others = [joint for joint in theirs if joint not in robot.joints]
    if missing := [joint for joint in robot.joints if joint not in theirs]:
        raise ParameterError(
            f"'{name}' lacks {', '.join(missing)}, so it would reject every trajectory. Take that "
            "out of 'joints', or leave 'joints' unset."
        )
    if others and not values[PARTIAL_GOALS]:
        raise ParameterError(
            f"'{name}' also has {', '.join(others)}, so it would reject every trajectory. Leave "
            f"'joints' unset, or set its {PARTIAL_GOALS}."
        )
    if values["interpolation_method"] == "none":
        raise ParameterError(
            f"'{name}' does not interpolate, so it would jump from point to point. Set its "
            "interpolation_method to splines."
        )
    warnings = []
    if robot.parameters.downstream.drive_stiffness is not None:
        warnings.append(f"downstream.drive_stiffness is not used, as '{name}' takes no efforts.")
    if "position" not in values["command_interfaces"] and (
        loose := [joint for joint in robot.joints if not values[f"gains.{joint}.p"]]
    ):
        warnings.append(
            f"'{name}' commands velocities with no p gain for {', '.join(loose)}, so nothing "
            "corrects their position."
        )
    return warnings
