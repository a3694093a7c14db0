"""Generating and checking the downstream controller's parameters, and the shipped examples."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from dynamics_node import Controller, Robot
from dynamics_node.control.ros2_control import downstream
from dynamics_node.control.ros2_control.command_limits import check_enforced_limits
from dynamics_node.control.ros2_control.drivers import check_driver
from dynamics_node.errors import ParameterError
from dynamics_node.model.description import parse_description
from dynamics_node.parameters import load_parameters
from dynamics_node.parameters.declaration import flatten
from dynamics_node.simulation.hardware import with_topic_hardware
from support.cli import dynamics
from support.robots import CONFIG, FR3_ARM, FR3_HOME, own_robot, shared

ROBOT = own_robot("two_link", **{"downstream.controller": "arm"})
DEMO_ARM = (CONFIG / "demo_arm.urdf", "--params", CONFIG / "demo_arm.yaml")


def generated(robot, way, changes=None):
    """Return the controller's parameters as a node would be told them: None where unset."""
    document = yaml.safe_load(downstream.controllers_file(robot, way))
    name = downstream.controller_for(way, robot.parameters)
    values = flatten(document[f"/**/{name}"]["ros__parameters"]) | (changes or {})
    asked = downstream.parameter_names(robot, trajectories=way != "direct")
    return {key: values.get(key) for key in asked}


def check(robot, way, changes=None):
    values = generated(robot, way, changes)
    if way == "direct":
        return downstream.check_forward_controller(robot, values)
    return downstream.check_trajectory_controller(robot, values, guarded=way == "guarded")


@pytest.mark.parametrize("way", downstream.WAYS)
def test_what_is_generated_passes_and_another_joint_order_does_not(way):
    check(ROBOT, way)
    with pytest.raises(ParameterError, match="'arm' has the joints elbow, shoulder"):
        check(ROBOT, way, {"joints": ["elbow", "shoulder"]})


@pytest.mark.parametrize(
    ("way", "changes", "words"),
    [
        ("direct", {"interface_name": "position"}, "position interface"),
        ("direct", {"command_interfaces": ["effort"]}, "downstream.guarded"),
        ("guarded", {"command_interfaces": None}, "no joint_trajectory_controller"),
        ("guarded", {"command_interfaces": ["position", "effort"]}, "command_interfaces"),
        ("relay", {"command_interfaces": ["position"]}, "command_interfaces"),
        ("guarded", {"gains.elbow.p": 0.0}, "gain of zero.* elbow"),
        ("relay", {"gains.shoulder.d": None}, "gain of zero.* shoulder"),
        ("guarded", {"gains.elbow.p": -5.0}, "wrong sign"),
        ("guarded", {"gains.elbow.i": 1.0}, "cannot count"),
        ("relay", {"gains.elbow.ff_velocity_scale": 1.0}, "cannot count"),
        ("guarded", {"cmd_timeout": 0.05}, "cmd_timeout"),
        ("relay", {"constraints.goal_time": 0.5}, "constraints.goal_time"),
        ("relay", {"constraints.elbow.trajectory": 0.1}, "constraints.elbow.trajectory"),
        ("relay", {"interpolation_method": "none"}, "does not interpolate"),
        ("relay", {"open_loop_control": False}, "older than 4.22.*direct way"),
        ("guarded", {"gains.elbow.u_clamp_max": 0.0}, "u_clamp.* elbow one way"),
        ("guarded", {"speed_scaling.state_interface": "a/b"}, "speed_scaling.state_interface"),
        ("relay", {"speed_scaling_interface_name": "a/b"}, "efforts of its full speed"),
        ("guarded", {"command_joints": ["elbow", "shoulder"]}, "miss their joints"),
        ("relay", {"command_joints": ["next/elbow", "next/shoulder"]}, "miss their joints"),
        ("guarded", {"command_joints": ["shoulder"]}, "miss their joints"),
    ],
)
def test_a_controller_that_would_not_hold_the_arm_is_refused(way, changes, words):
    with pytest.raises(ParameterError, match=words):
        check(ROBOT, way, changes)


def test_the_relay_also_takes_an_integral_or_a_position_loop():
    assert check(ROBOT, "relay", {"gains.elbow.i": 1.0})[0].all()
    passed_through = {"command_interfaces": ["position", "effort"], "gains.elbow.p": 0.0}
    assert not check(ROBOT, "relay", passed_through)[0].all()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"open_loop_control": False, "interpolate_from_desired_state": False}, ""),
        ({"command_joints": ["shoulder", "elbow"], "gains.elbow.u_clamp_max": 1e3}, ""),
        ({"command_joints": ["next/shoulder", "next/elbow"]}, "from there on is not checked"),
        ({"gains.elbow.u_clamp_min": -2.0}, "elbow at 2 N m"),
    ],
)
def test_what_may_be_meant_passes_with_a_warning_at_most(changes, words):
    check(ROBOT, "guarded", changes)
    values = generated(ROBOT, "guarded", changes)
    warning = " ".join(downstream.trajectory_controller_warnings(ROBOT, values))
    assert words in warning
    assert bool(warning) == bool(words)


def test_clamps_are_turned_with_a_reversed_joint():
    robot = ROBOT.with_parameters({"actuators.elbow.sign": -1})
    feedback = check(robot, "guarded", {"gains.elbow.u_clamp_max": 3.0})
    assert (feedback.least[1], feedback.most[1]) == (-3.0, np.inf)


def test_a_driver_that_takes_a_position_too_lends_its_own_stiffness():
    robot = ROBOT.with_parameters({"downstream.drive_stiffness": [300, 200]})
    own = yaml.safe_load(downstream.controllers_file(robot, "guarded"))["/**/arm"]
    assert own["ros__parameters"]["command_interfaces"] == ["position", "effort"]
    assert own["ros__parameters"][downstream.OLD_COMMAND] is False
    assert check(robot, "guarded").stiffness.tolist() == [300, 200]
    with pytest.raises(ParameterError, match="but downstream.drive_stiffness is set"):
        check(robot, "guarded", {"command_interfaces": ["effort"]})
    with pytest.raises(ParameterError, match="direct way sends none"):
        check(robot, "direct")


def managers(old="</robot>", new="</robot>"):
    """Return the description that the manager has: ours, with an edit."""
    assert old in ROBOT.description.xml
    return parse_description(ROBOT.description.xml.replace(old, new, 1), "The topic")


def with_hardware(plugin="any", inside=""):
    joint = f'<joint name="shoulder">{inside}</joint>'
    hardware = f"<hardware><plugin>{plugin}</plugin></hardware>"
    return managers(new=f"<ros2_control>{hardware}{joint}</ros2_control></robot>")


def softened(gain):
    return managers("<limit ", f'<safety_controller k_velocity="{gain}"/><limit ')


def test_limits_that_the_manager_would_enforce_below_ours_are_refused():
    assert check_enforced_limits(ROBOT, managers()) == []
    capped = '<command_interface name="effort"><param name="max">5</param></command_interface>'
    faster = ROBOT.with_parameters({"actuators.elbow.max_velocity": 50.0})
    for robot, description, words in (
        (ROBOT, with_hardware(inside=capped), "effort of shoulder to 5,"),
        (ROBOT, softened(0), "lets shoulder have 0 N m.*safety_limits:=false"),
        (faster, managers(), "Set actuators.elbow.max_velocity"),
    ):
        with pytest.raises(ParameterError, match=words):
            check_enforced_limits(robot, description)
    assert not check_enforced_limits(
        ROBOT, with_hardware(inside=f'<limits enable="false"/>{capped}')
    )


def test_limits_that_bite_only_at_the_edge_are_warned_of():
    assert "shoulder get less effort" in check_enforced_limits(ROBOT, softened(1000))[0]
    wider = ROBOT.with_parameters({"actuators.elbow.max_position": 9.0})
    assert "elbow get no outward effort" in check_enforced_limits(wider, managers())[0]


def test_known_drivers_are_held_to_their_conventions():
    ur = with_hardware("ur_robot_driver/URPositionHardwareInterface")
    with pytest.raises(ParameterError, match="adds its own gravity"):
        check_driver(ROBOT, ur, with_position=False)
    check_driver(ROBOT, with_hardware(), with_position=False)
    check_driver(ROBOT.with_parameters({"gravity": [0, 0, 0]}), ur, with_position=False)
    carried = ROBOT.with_parameters({"hardware_compensation.gravity": True})
    kuka = with_hardware("lbr_ros2_control::SystemInterface")
    check_driver(carried, kuka, with_position=True)
    with pytest.raises(ParameterError, match="only together with a position"):
        check_driver(carried, kuka, with_position=False)


def test_gains_are_critically_damped_at_the_bandwidth():
    stiffness, damping, *_ = check(own_robot("one_link", bandwidth=15), "guarded")
    assert_allclose([stiffness[0], damping[0]], [0.24 * 15**2, 2 * 0.24 * 15], rtol=1e-3)


def test_gains_are_in_the_units_of_the_command():
    changes = {"command_type": "current", "actuators.all.torque_constant": 0.1}
    robot = ROBOT.with_parameters(changes | {"actuators.elbow.sign": -1})
    in_amperes, in_newton_metres = generated(robot, "guarded"), generated(ROBOT, "guarded")
    for joint, unit in (("shoulder", 3.0), ("elbow", -3.0)):
        key = f"gains.{joint}.p"
        assert in_amperes[key] * unit == pytest.approx(in_newton_metres[key], rel=1e-3)
    assert_allclose(check(robot, "guarded"), check(ROBOT, "guarded"), rtol=1e-3)


@pytest.mark.parametrize("way", downstream.WAYS)
def test_the_shipped_files_are_what_the_command_writes(way, tmp_path):
    output = tmp_path / "controllers.yaml"
    assert dynamics("controllers", *DEMO_ARM, "--way", way, "--output", output).status == 0
    assert output.read_text() == (CONFIG / "ros2_control" / f"demo_arm_{way}.yaml").read_text()


def test_a_slow_manager_gets_lower_gains_and_a_warning():
    fast, slow = (dynamics("controllers", *DEMO_ARM, "--json", "--rate", hz) for hz in (1000, 30))
    dampings = [
        flatten(result.json["controllers"]["/**/guarded_controller"]["ros__parameters"])
        for result in (fast, slow)
    ]
    assert dampings[1]["gains.elbow.d"] < dampings[0]["gains.elbow.d"]
    assert not fast.json["warnings"]
    assert "largest safe bandwidth" in slow.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--rate", "0"], "update_rate"), (["--set", "stiffness=0"], "could not hold")],
)
def test_the_command_refuses_what_cannot_work(arguments, words):
    result = dynamics("controllers", *DEMO_ARM, *arguments)
    assert result.status == 2
    assert words in result.err


def test_simulated_hardware_takes_the_place_of_the_real_driver():
    real = '<ros2_control name="real"><hardware><plugin>Driver</plugin></hardware></ros2_control>'
    xml = ROBOT.description.xml.replace("</robot>", f"{real}</robot>")
    simulated = with_topic_hardware(Robot.from_urdf(xml), "commands", "states")
    plugins = [item.text for item in ElementTree.fromstring(simulated).iter("plugin")]
    assert plugins == ["joint_state_topic_hardware_interface/JointStateTopicSystem"]
    assert Robot.from_urdf(simulated).description.effort_joints == ROBOT.joints


def test_the_fr3_is_sent_only_what_it_does_not_add_itself():
    robot = Robot.from_urdf(shared("robots/fr3_hand.urdf"), CONFIG / "robots" / "fr3.yaml")
    rest = np.zeros(7)
    assert np.abs(robot.gravity_effort(FR3_HOME)).max() > 10
    assert_allclose(robot.compensated_effort(FR3_HOME, rest), robot.gravity_effort(FR3_HOME))
    check(robot, "guarded")


def test_the_ur_is_sent_no_gravity():
    robot = Robot.from_urdf(shared("robots/ur5e.urdf"), CONFIG / "robots" / "ur.yaml")
    pose = np.array([0.0, -1.0, 1.0, 0.0, 0.0, 0.0])
    controller = Controller(robot)
    amperes = robot.gravity_effort(pose) / 11
    controller.step(1.0, pose, np.zeros(6), amperes)
    controller.enable()
    command = controller.step(1.002, pose, np.zeros(6), amperes)
    assert np.abs(command.total).max() > 20
    assert_allclose(command.effort, 0.0, atol=1e-9)
    check(robot, "guarded")


def test_the_iiwa_gets_position_and_effort():
    parameters = load_parameters(CONFIG / "robots" / "iiwa.yaml")
    robot = Robot.from_urdf(
        shared("robots/fr3_hand.urdf"), replace(parameters, joints=tuple(FR3_ARM))
    )
    assert check(robot, "guarded").stiffness.tolist() == [200.0] * 7


def test_the_gen3s_reversed_sensors_never_reverse_a_command():
    urdf, params = shared("robots/gen3_robotiq_2f85.urdf"), CONFIG / "robots" / "gen3.yaml"
    assert np.all(Robot.from_urdf(urdf, params).effort_from_measurement(np.ones(7)) == -1)
    for node in ("torque_controller", "feedforward_relay"):
        assert np.all(Robot.from_urdf(urdf, params, node).effort_per_command() == 1)
    result = dynamics("controllers", urdf, "--params", params, "--json").json
    gains = result["controllers"]["/**/guarded_controller"]["ros__parameters"]["gains"]
    assert all(gain["p"] > 0 for gain in gains.values())


def test_the_direct_drive_arm_is_commanded_in_amperes():
    robot = Robot.from_urdf(CONFIG / "two_link.urdf", CONFIG / "robots" / "direct_drive.yaml")
    assert_allclose(robot.effort_per_command(), [1.6, 0.8])
    assert np.all(np.abs(robot.gravity_effort([0.0, 0.0])) < robot.limits.continuous_effort)
    check(robot, "guarded")
