"""The controllers that vendors' bring-ups start, and the one that we generate in their place."""

import pytest
import yaml

from dynamics_node.control.ros2_control import downstream
from dynamics_node.control.ros2_control.command_limits import check_enforced_speeds
from dynamics_node.control.ros2_control.position_controller import (
    check_position_controller,
    scales_speed,
    takes_no_efforts,
)
from dynamics_node.errors import ParameterError
from support.cli import dynamics
from support.robots import CONFIG, own_robot

ROBOT = own_robot("two_link", **{"downstream.controller": "arm"})
DEMO_ARM = (CONFIG / "demo_arm.urdf", "--params", CONFIG / "demo_arm.yaml")


def told(changes):
    values = {"joints": ["shoulder", "elbow"], "command_interfaces": ["position"]} | changes
    return {key: values.get(key) for key in downstream.parameter_names(ROBOT, trajectories=True)}


@pytest.mark.parametrize(
    ("changes", "scales", "words"),
    [
        ({"speed_scaling_interface_name": "a/b", "constraints.elbow.trajectory": 0.2}, True, ""),
        ({"speed_scaling.state_interface": "a/b", "cmd_timeout": 1.0}, True, ""),
        ({"command_interfaces": ["position", "velocity"], "constraints.goal_time": 0.5}, False, ""),
        ({"joints": ["elbow", "shoulder"], "open_loop_control": False}, False, ""),
        ({"joints": ["elbow", "shoulder", "rail"], "allow_partial_joints_goal": True}, False, ""),
        ({"command_interfaces": ["velocity"], "gains.shoulder.p": 5.0}, False, "gain for elbow,"),
    ],
)
def test_what_only_harms_efforts_passes(changes, scales, words):
    values = told(changes)
    assert takes_no_efforts(values)
    assert scales_speed(values) == scales
    warning = " ".join(check_position_controller(ROBOT, values))
    assert words in warning
    assert bool(warning) == bool(words)


@pytest.mark.parametrize("interfaces", [None, ["effort"], ["position", "effort"]])
def test_other_controllers_stay_in_the_way_with_efforts(interfaces):
    assert not takes_no_efforts(told({"command_interfaces": interfaces}))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"joints": ["shoulder"]}, "lacks elbow"),
        ({"joints": ["elbow", "shoulder", "rail"]}, "also has rail"),
        ({"interpolation_method": "none"}, "does not interpolate"),
    ],
)
def test_one_that_would_not_follow_is_refused(changes, words):
    with pytest.raises(ParameterError, match=words):
        check_position_controller(ROBOT, told(changes))


def test_of_enforced_limits_only_speed_counts():
    check_enforced_speeds(ROBOT.with_limits(peak_effort=1e4), ROBOT.description)
    with pytest.raises(ParameterError, match="velocity of shoulder"):
        check_enforced_speeds(ROBOT.with_limits(velocity=100.0), ROBOT.description)


def test_the_command_writes_the_shipped_position_controller():
    written = dynamics("controllers", *DEMO_ARM, "--interface", "position").out
    assert written == (CONFIG / "ros2_control" / "demo_arm_position.yaml").read_text()
    values = yaml.safe_load(written)["/**/relay_controller"]["ros__parameters"]
    assert takes_no_efforts(values)
    assert "gains" not in values
    refused = dynamics("controllers", *DEMO_ARM, "--interface", "position", "--way", "guarded")
    assert refused.status == 2
    assert "Use the relay way" in refused.err
