"""The model against closed forms, finite differences and MuJoCo."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Robot, Wrench
from dynamics_node.errors import InputError
from support.mujoco_robot import MujocoRobot
from support.robots import FR3_ARM, own_robot, random_states, shared_robot

FRICTIONLESS = {"all": {"viscous_friction": 0, "coulomb_friction": 0}}
LOSSY = {
    "actuators.all.efficiency": 0.75,
    "actuators.all.backdrive_efficiency": 0.6,
    "actuators.all.load_friction": 0.05,
    "actuators.all.stribeck_friction": 0.5,
    "actuators.all.effort_offset": 0.2,
}


@pytest.mark.parametrize("name", ["ur5e", "fr3_hand", "gen3_robotiq_2f85", "rrbot", "unitree_h1"])
def test_inverse_and_forward_dynamics_agree_with_mujoco(name):
    robot = shared_robot(name, actuators=FRICTIONLESS)
    oracle = MujocoRobot(robot.description.xml, robot.joints)
    q, v, a = random_states(robot, 50)
    expected = np.array([oracle.inverse_dynamics(*state) for state in zip(q, v, a, strict=True)])
    assert np.abs(expected).max() > 5
    assert np.abs(robot.inverse_dynamics(q, v, a) - expected).max() < 1e-8
    ours = robot.forward_dynamics(q, v, expected)
    back = np.array([oracle.inverse_dynamics(*state) for state in zip(q, v, ours, strict=True)])
    print(
        name,
        np.abs(robot.inverse_dynamics(q, v, a) - expected).max(),
        np.abs(back - expected).max(),
    )
    assert np.abs(back - expected).max() < 1e-8


def test_armature_joint_order_and_locked_joints_agree_with_mujoco():
    joints = FR3_ARM[::-1][1:]
    actuators = {"all": {**FRICTIONLESS["all"], "armature": 0.1}}
    robot = shared_robot("fr3_hand", joints=joints, actuators=actuators)
    oracle = MujocoRobot(robot.description.xml, joints, armature=0.1)
    for state in zip(*random_states(robot, 10), strict=True):
        assert_allclose(robot.inverse_dynamics(*state), oracle.inverse_dynamics(*state), atol=1e-8)


def test_two_link_arm_matches_the_textbook():
    robot = own_robot("two_link")
    q, v = np.array([0.4, -0.9]), np.array([1.1, -0.7])
    h = 1.5 * 0.5 * 0.2
    distal = 0.02 + 1.5 * 0.2**2
    coupling = distal + h * np.cos(q[1])
    proximal = 0.25 + 1.5 * 0.5**2 + distal + 2 * h * np.cos(q[1])
    assert_allclose(robot.mass_matrix(q), [[proximal + 0.09, coupling], [coupling, distal + 0.036]])
    terms = robot.terms(q, v, [0, 0])
    coriolis = h * np.sin(q[1]) * np.array([-2 * v[0] * v[1] - v[1] ** 2, v[0] ** 2])
    assert_allclose(terms.coriolis, coriolis)
    forearm = 1.5 * 0.2 * 9.81 * np.cos(q.sum())
    assert_allclose(terms.gravity, [1.5 * 9.81 * np.cos(q[0]) + forearm, forearm])


@pytest.mark.parametrize("name", ["gen3_robotiq_2f85", "xarm6_gripper"])
def test_matrices_and_frames_match_finite_differences(name):
    robot = shared_robot(name)
    (q,), (v,), _ = random_states(robot, 1)

    def rate(function):
        return (function(q + 1e-6 * v) - function(q - 1e-6 * v)) / 2e-6

    coriolis = robot.coriolis_matrix(q, v)
    assert_allclose(coriolis + coriolis.T, rate(robot.mass_matrix), atol=1e-7)
    assert_allclose(coriolis @ v, robot.terms(q, v, 0 * v).coriolis, atol=1e-10)
    assert_allclose(robot.gravity_effort(q) @ v, rate(robot.body.potential_energy), atol=1e-6)
    pose_rate = rate(robot.frame_pose)
    spin = pose_rate[:3, :3] @ robot.frame_pose(q)[:3, :3].T
    twist = [*pose_rate[:3, 3], spin[2, 1], spin[0, 2], spin[1, 0]]
    assert_allclose(robot.frame_jacobian(q) @ v, twist, atol=1e-7)
    assert_allclose(robot.frame_bias_acceleration(q, v), rate(robot.frame_jacobian) @ v, atol=1e-7)


def test_terms_add_up_and_forward_undoes_inverse_with_every_loss():
    robot = own_robot("demo_arm", **LOSSY)
    wrenches = [Wrench((5, -8, 20), (1, 0, -2)), Wrench((0, 9, 0), frame="forearm")]
    q, v, a = random_states(robot, 200)
    effort = robot.inverse_dynamics(q, v, a, wrenches)
    assert_allclose(robot.terms(q, v, a, wrenches).total, effort, atol=1e-10)
    assert_allclose(robot.inverse_dynamics(q[7], v[7], a[7], wrenches), effort[7], atol=1e-10)
    assert_allclose(robot.forward_dynamics(q, v, effort, wrenches), a, atol=1e-8)


@pytest.mark.parametrize("name", ["one_link", "demo_arm"])
@pytest.mark.parametrize("count", [0, 1, 2, 2049])
def test_batches_of_any_length_match_single_samples(name, count):
    robot = own_robot(name)
    q, v, a = random_states(robot, count)
    singles = [robot.inverse_dynamics(*state) for state in zip(q, v, a, strict=True)]
    assert_allclose(robot.inverse_dynamics(q, v, a), np.reshape(singles, q.shape), atol=1e-11)


def test_results_are_the_callers_own():
    robot = own_robot("demo_arm")
    q, v, a = random_states(robot, 2)
    calls = (robot.mass_matrix, robot.gravity_effort, robot.frame_pose, robot.frame_jacobian)
    for call in (*calls, lambda x: robot.inverse_dynamics(x, v[0], a[0])):
        first = call(q[0])
        kept = first.copy()
        call(q[1])
        assert np.array_equal(first, kept)


def test_efficiency_costs_effort_when_driving_and_saves_it_when_back_driven():
    changes = {"efficiency": 0.8, "backdrive_efficiency": 0.6, "viscous_friction": 0}
    robot = own_robot("one_link", actuators={"shoulder": changes})
    assert_allclose(robot.inverse_dynamics([0], [1], [0]), 5.886 / 0.8)
    assert_allclose(robot.inverse_dynamics([0], [-1], [0]), 5.886 * 0.6)
    assert_allclose(robot.inverse_dynamics([0], [0], [0]), 5.886)


def test_a_wrench_can_be_given_in_the_axes_of_a_link():
    robot = own_robot("one_link", gravity=[0, 0, 0])
    sideways = Wrench((0, 0, 10), expressed_in="tool")
    assert_allclose(robot.inverse_dynamics([1.0], [0], [0], [sideways]), -6.0)
    assert_allclose(robot.inverse_dynamics([1.0], [0], [0], [Wrench((0, 0, 10))]), -6 * np.cos(1))


def test_encoder_offset_moves_the_model_and_its_limits():
    robot = own_robot("one_link", **{"actuators.shoulder.encoder_offset": 0.2})
    assert_allclose(robot.gravity_effort([0.2]), 5.886)
    assert_allclose(robot.limits.upper, 3.3)


def test_locked_and_measured_joints_keep_their_mass():
    whole = own_robot("two_link").gravity_effort([0.3, 1.2])[:1]
    locked = own_robot("two_link", joints=["shoulder"], locked_positions={"elbow": 1.2})
    assert_allclose(locked.gravity_effort([0.3]), whole)
    measured = own_robot("two_link", joints=["shoulder"], measured_joints=["elbow"])
    assert abs(measured.gravity_effort([0.3]) - whole) > 1
    measured.set_measured_positions([1.2])
    assert_allclose(measured.with_payload(Payload()).gravity_effort([0.3]), whole)


def test_a_joint_sensor_sees_neither_friction_nor_rotor():
    rotor = {"actuators.shoulder.armature": 1.0}
    robot = own_robot("one_link", effort_source="joint_sensor", **rotor)
    assert_allclose(robot.measurable_effort([0], [2], [3]), 5.886 + 0.72)


def test_a_pickled_robot_keeps_its_payload():
    robot = own_robot("one_link").with_payload(Payload(1.0))
    assert_allclose(pickle.loads(pickle.dumps(robot)).gravity_effort([0]), 2 * 5.886)
    assert isinstance(robot, Robot)


@pytest.mark.parametrize(
    ("q", "message"),
    [([0], r"q has shape \(1,\)"), ([0, np.nan], r"q\[1\] is nan"), ("up", "array of numbers")],
)
def test_bad_arrays_are_named(q, message):
    with pytest.raises(InputError, match=message):
        own_robot("two_link").inverse_dynamics(q, [0, 0], [0, 0])
