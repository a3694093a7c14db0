"""Models that have broken robot dynamics software, and the right result for each."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Robot, Wrench
from dynamics_node.errors import ModelError, ParameterError
from support.robots import CONFIG, own_robot, random_states, shared_robot

ONE_LINK = (CONFIG / "one_link.urdf").read_text()
TWO_LINK = (CONFIG / "two_link.urdf").read_text()
WEIGHTLESS = {"gravity": [0, 0, 0]}


def edited(old, new, xml=ONE_LINK):
    assert old in xml
    return xml.replace(old, new)


def mounted(origin):
    mount = f"""<link name="world"/><joint name="mount" type="fixed">
        <parent link="world"/><child link="base"/><origin {origin}/></joint></robot>"""
    return Robot.from_urdf(edited("</robot>", mount, TWO_LINK))


def test_worked_example():
    robot = own_robot("one_link")
    terms = robot.terms([np.radians(30)], [1.5], [3.0])
    parts = np.ravel([terms.inertial, terms.friction, terms.gravity, terms.total])
    assert_allclose(parts, [0.72, 0.12, 5.097, 5.937], atol=5e-4)
    holding = robot.inverse_dynamics(np.radians([[0], [45], [90]]), [0], [0])
    assert_allclose(holding.ravel(), [5.886, 4.162, 0], atol=5e-4)


def test_urdf_damping_and_friction_count_and_are_smooth_at_rest():
    robot = Robot.from_urdf(edited('damping="0.08"', 'damping="1" friction="1"'), WEIGHTLESS)
    assert_allclose(robot.inverse_dynamics([0], [2], [0]), 3)
    assert 0 < robot.inverse_dynamics([0], [1e-6], [0]) < 1e-3


def test_rotor_inertia_counts_with_the_ratio_squared():
    geared = own_robot(
        "one_link", actuators={"shoulder": {"rotor_inertia": 1e-4, "gear_ratio": 100}}
    )
    bare = own_robot("one_link")
    assert_allclose(
        geared.inverse_dynamics([0], [0], [3]) - bare.inverse_dynamics([0], [0], [3]), 3
    )


def test_a_continuous_joint_takes_the_short_way():
    robot = Robot.from_urdf(edited('"revolute"', '"continuous"'))
    assert_allclose(robot.position_error([3.1], [-3.1]), -0.083, atol=5e-4)
    assert_allclose(own_robot("one_link").position_error([3.1], [-3.1]), 6.2)


def test_a_follower_before_its_leader_with_a_negative_multiplier():
    mimic = '<mimic joint="elbow" multiplier="-2" offset="0.1"/><dynamics damping="0.2"'
    robot = Robot.from_urdf(edited('<dynamics damping="0.2"', mimic, TWO_LINK))
    assert robot.joints == ("elbow",)
    free = Robot.from_urdf(TWO_LINK).inverse_dynamics([-0.5, 0.3], [-2, 1], [-4, 2])
    effort = robot.inverse_dynamics([0.3], [1], [2])
    assert_allclose(effort, free @ [-2, 1])
    assert_allclose(robot.forward_dynamics([0.3], [1], effort), 2)


def test_a_real_gripper_is_one_coordinate():
    robot = shared_robot("gen3_robotiq_2f85")
    assert robot.joints[6:] == ("joint_7", "robotiq_85_left_knuckle_joint")
    q, v, a = random_states(robot, 5)
    assert_allclose(robot.forward_dynamics(q, v, robot.inverse_dynamics(q, v, a)), a, atol=1e-8)


def test_a_link_without_inertial():
    start, end = TWO_LINK.rindex("<inertial>"), TWO_LINK.rindex("</inertial>") + 11
    robot = Robot.from_urdf(TWO_LINK[:start] + TWO_LINK[end:])
    assert_allclose(robot.inverse_dynamics([0, 0], [0, 0], [0, 0]), [3 * 0.25 * 9.81, 0])
    with pytest.raises(ModelError, match="'elbow'.*<inertial> to link 'forearm'.*armature"):
        robot.forward_dynamics([0, 0], [0, 0], [0, 0])
    assert any("No inertia is moved by elbow" in warning for warning in robot.warnings)


@pytest.mark.parametrize(
    "xml",
    [
        edited('effort="20"', 'effort="0"'),
        edited("<limit", "<no_limit", edited('"revolute"', '"continuous"')),
    ],
)
def test_an_unknown_limit_is_said_aloud(xml):
    robot = Robot.from_urdf(xml)
    assert robot.limits.peak_effort == np.inf
    assert any("No limit known for the effort of shoulder" in text for text in robot.warnings)
    assert own_robot("one_link").warnings == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('mass value="2"', 'mass value="3,7"', "link 'arm' has <mass value=\"3,7\">.*comma"),
        ('mass value="2"', 'mass value="-2"', "link 'arm' has <mass value=\"-2\">.*negative"),
        ('mass value="2"', 'mass value="nan"', "link 'arm' has <mass"),
        ('xyz="0.3 0 0"', 'xyz="0,3 0 0"', "link 'arm' has <origin xyz"),
        (' ixy="0"', "", "link 'arm' lacks 'ixy'"),
        ('<mass value="2"/>', "", "link 'arm' has an <inertial> without <mass>"),
        ('xyz="0 -1 0"', 'xyz="0 0 0"', "joint 'shoulder' has an <axis> of zero length"),
        ('lower="-3.1"', 'lower="4"', "joint 'shoulder'.*Swap"),
        ('<child link="arm"', '<child link="amr"', "unknown link 'amr'. Did you mean 'arm'"),
        ('<link name="base"/>', '<link name="base"/><link name="x"/>', "2 root links"),
        ('<link name="tool"/>', '<link name="arm"/>', "2 links are named 'arm'"),
        ('"revolute"', '"revolut"', "Did you mean 'revolute'"),
        ("<dynamics", '<mimic joint="shoulder"/><dynamics', "circle of mimics"),
        ("</robot>", "", "not valid XML"),
        ("</robot>", "<xacro:arm/></robot>", "xacro"),
    ],
)
def test_a_bad_urdf_is_refused_with_its_cause(old, new, message):
    with pytest.raises(ModelError, match=message):
        Robot.from_urdf(edited(old, new))


def test_impossible_inertia_loads_with_a_warning():
    robot = Robot.from_urdf(edited('izz="0.06"', 'izz="0.2"'))
    assert any("link 'arm' breaks the triangle inequality" in text for text in robot.warnings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_whatever_ros_loads_we_load(tmp_path, encoding):
    untidy = "<!-- 5 -- 6 ° --><gazebo><sensor:camera a='x & y'/></gazebo></robot> end"
    path = tmp_path / "arm.urdf"
    path.write_bytes(("\n" + edited("</robot>", untidy)).replace("\n", "\r\n").encode(encoding))
    assert_allclose(Robot.from_urdf(path).gravity_effort([0]), 5.886)


def test_xacro_from_a_package_with_an_argument(tmp_path, monkeypatch):
    pytest.importorskip("xacro")
    header = '<robot name="a" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    header += '<xacro:arg name="m" default="${missing}"/>'
    xml = edited('value="2"', 'value="$(arg m)"', edited('<robot name="one_link">', header))
    (tmp_path / "share/arms").mkdir(parents=True)
    (tmp_path / "share/arms/arm.xacro").write_text(xml)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    robot = Robot.from_urdf("package://arms/arm.xacro", {"xacro_arguments": ["m:=4"]})
    assert_allclose(robot.gravity_effort([0]), 2 * 5.886)
    with pytest.raises(ModelError, match="xacro cannot expand.*xacro_arguments"):
        Robot.from_urdf("package://arms/arm.xacro")
    with pytest.raises(ModelError, match="Cannot find the package 'legs'"):
        Robot.from_urdf("package://legs/arm.xacro")


def test_a_payload_replaces_and_never_adds():
    robot = own_robot("one_link")
    efforts = [robot.inverse_dynamics([0], [1], [2])]
    for mass in (2, 2, 0):
        robot.set_payload(Payload(mass, frame="tool"))
        efforts.append(robot.inverse_dynamics([0], [1], [2]))
    assert_allclose(efforts[1] - efforts[0], 2 * 0.6 * 9.81 + 2 * 0.6**2 * 2)
    assert efforts[2] == efforts[1]
    assert efforts[3] == efforts[0]


def test_payload_inertia_is_about_its_centre_of_mass():
    payload = Payload(2, (0.1, 0, 0), (0.01, 0.02, 0.02))
    assert_allclose(
        own_robot("one_link").with_payload(payload).mass_matrix([0]), 0.24 + 0.98 + 0.02
    )


def test_a_shifted_base_does_not_change_the_effect_of_a_force():
    state = ([0, 0], [0, 0], [0, 0], [Wrench((0, 0, 10))])
    assert_allclose(mounted('xyz="1 0 0"').terms(*state).external, [-9, -4])
    assert_allclose(mounted('xyz="0 0 0"').terms(*state).external, [-9, -4])


def test_gravity_follows_the_mount():
    upright = own_robot("two_link").gravity_effort([0, 0])
    assert_allclose(mounted(f'rpy="{np.pi} 0 0"').gravity_effort([0, 0]), -upright)
    assert_allclose(mounted(f'rpy="{np.pi / 2} 0 0"').gravity_effort([0, 0]), 0, atol=1e-12)
    assert_allclose(own_robot("two_link", gravity=[0, 0, 9.81]).gravity_effort([0, 0]), -upright)


@pytest.mark.parametrize(
    ("adds", "commanded"),
    [
        ({"gravity": True}, 2.943),
        ({"payload": True}, 5.886),
        ({"gravity": True, "payload": True}, 0),
    ],
)
def test_only_what_the_robot_does_not_add_is_left_to_command(adds, commanded):
    robot = own_robot("one_link", hardware_compensation=adds, payload={"mass": 0.5})
    rest = np.zeros(1)
    total = robot.inverse_dynamics(rest, rest, rest)
    assert_allclose(total, 5.886 + 2.943)
    assert_allclose(total - robot.compensated_effort(rest, rest), commanded, atol=1e-12)


def test_limits_come_from_urdf_then_moveit_then_parameters(tmp_path):
    control = """<ros2_control><joint name="elbow"><command_interface name="effort">
        <param name="min">-15</param><param name="max">18</param></command_interface></joint>
        </ros2_control></robot>"""
    xml = edited("</robot>", control, TWO_LINK)
    robot = Robot.from_urdf(xml)
    assert (robot.joints, robot.limits.peak_effort) == (("elbow",), 15)
    moveit = tmp_path / "joint_limits.yaml"
    moveit.write_text(
        "joint_limits:\n  elbow: {has_velocity_limits: true, max_velocity: 2,\n"
        "    has_acceleration_limits: false, max_acceleration: 0}"
    )
    robot = robot.with_parameters({"joint_limits_file": str(moveit)})
    assert (robot.limits.velocity, robot.limits.acceleration) == (2, np.inf)
    assert robot.with_parameters({"actuators.elbow.max_velocity": 1}).limits.velocity == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"joints": ["sholder"]}, "'joints' names 'sholder'.*Did you mean 'shoulder'"),
        ({"actuators.elbw.armature": 1}, "'actuators' names 'elbw'.*Did you mean 'elbow'"),
        ({"tool_frame": "tol"}, "'tool_frame'.*Did you mean 'tool'"),
        ({"payload.inertia": [1, 1, 5]}, "'payload'.*triangle"),
        ({"actuators.elbow.armature": 1}, "both armature and rotor_inertia"),
    ],
)
def test_parameters_that_do_not_fit_the_robot_are_refused(params, message):
    with pytest.raises(ParameterError, match=message):
        own_robot("two_link", **params)


@pytest.mark.parametrize(
    ("name", "frame"),
    [("ur5e", "tool0"), ("fr3_hand", "fr3_hand_tcp"), ("gen3_robotiq_2f85", "end_effector_link")],
)
def test_the_default_tool_frame_is_the_vendors(name, frame):
    assert shared_robot(name).tool_frame == frame
