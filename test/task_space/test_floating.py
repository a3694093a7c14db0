"""The floating base against MuJoCo and Newton."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import FloatingRobot, Payload, Wrench
from dynamics_node.errors import InputError
from support.mujoco_floating import MujocoFloating, standing_h1
from support.robots import own_robot, shared_robot


def tumbling(robot, seed=0):
    rng, count = np.random.default_rng(seed), len(robot.joints)
    q = rng.normal(0, 0.5, count + 7)
    q[3:7] /= np.linalg.norm(q[3:7])
    return q, rng.normal(0, 1, count + 6), rng.normal(0, 3, count)


def test_a_tumbling_h1_agrees_with_mujoco():
    robot, _ = standing_h1(actuators={"all": {"armature": 0.05}})
    oracle, force, link = MujocoFloating(robot), np.array([20.0, -5, 9]), "left_elbow_link"
    q, v, effort = tumbling(robot)
    a = robot.forward_dynamics(q, v, effort, [Wrench(force, frame=link)])
    assert_allclose(a, oracle.forward_dynamics(q, v, effort, [(link, [0, 0, 0], force)]), atol=1e-8)
    moved = robot.frame_jacobian(q, link) @ a + robot.frame_bias_acceleration(q, v, link)
    assert_allclose(moved, oracle.link_acceleration(link), atol=1e-8)
    assert_allclose(robot.frame_pose(q, link)[:3, 3], oracle.data.body(link).xpos, atol=1e-12)
    assert_allclose(robot.center_of_mass(q), oracle.data.subtree_com[0], atol=1e-12)


@pytest.mark.parametrize("name", ["demo_arm", "gen3_robotiq_2f85"])
def test_losses_payload_and_mimic_joints_carry_over(name):
    fixed = own_robot(name) if name == "demo_arm" else shared_robot(name)
    drives = {"efficiency": 0.8, "rotor_inertia": 1e-4, "encoder_offset": 0.1}
    fixed = fixed.with_parameters({"actuators.all": drives})
    fixed.set_payload(Payload(2.0, (0, 0, 0.1)))
    robot = pickle.loads(pickle.dumps(FloatingRobot(fixed)))
    carried = 2.0 + fixed.parameters.tool.mass
    assert robot.mass == pytest.approx(sum(fixed.description.masses.values()) + carried)
    q, v, effort = tumbling(robot)
    push = [Wrench((1, 2, 3), (0, 1, 0), expressed_in=fixed.tool_frame)]
    a = robot.forward_dynamics(q, v, effort, push)
    assert_allclose(robot.inverse_dynamics(q, v, a, push), [*np.zeros(6), *effort], atol=1e-8)
    q[3:7], v[:6], a[:6] = (0, 0, 0, 1), 0, 0
    held = fixed.inverse_dynamics(q[7:], v[6:], a[6:], push)
    assert_allclose(robot.inverse_dynamics(q, v, a, push)[6:], held, atol=1e-8)


def test_at_rest_and_limp_it_falls_as_one_body():
    robot = FloatingRobot(own_robot("demo_arm"))
    a = robot.forward_dynamics(tumbling(robot)[0], np.zeros(12), np.zeros(6))
    assert_allclose(a, -9.81 * np.eye(12)[2], atol=1e-10)


def test_bad_input_is_named():
    robot = FloatingRobot(own_robot("demo_arm"))
    with pytest.raises(InputError, match="unit quaternion"):
        robot.mass_matrix(np.zeros(13))
    with pytest.raises(InputError, match=r"expected \(13,\)"):
        robot.mass_matrix(np.zeros(6))
