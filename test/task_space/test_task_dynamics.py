"""Poses, task-space inertia and task-space inverse dynamics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from dynamics_node import Wrench
from dynamics_node.errors import InputError
from dynamics_node.model.poses import displaced, make_pose, pose_error
from dynamics_node.model.task_space import manipulability, task_inertia, task_inverse_dynamics
from support.mujoco_robot import MujocoRobot
from support.robots import DEMO_HOME, FR3_ARM, FR3_HOME, own_robot, shared_robot

ARM = own_robot("demo_arm")


def test_poses_agree_with_scipy():
    first, second = Rotation.from_rotvec([[0.3, -2.0, 1.0], [-1.0, 0.2, 0.5]])
    here, there = make_pose([1, 2, 3], first.as_quat()), make_pose([0, 0, 1], -second.as_quat())
    assert_allclose(here[:3, :3], first.as_matrix(), atol=1e-12)
    error = pose_error(there, here)
    assert_allclose(error, [-1, -2, -2, *(second * first.inv()).as_rotvec()])
    assert_allclose(displaced(here, error), there, atol=1e-12)
    assert_allclose(make_pose([0, 0, 0], [0, 0, 0.71, 0.71])[:2, :2], [[0, -1], [1, 0]], atol=1e-12)


@pytest.mark.parametrize("bad", [[0, 0, 0, 0], [0, 0, 1.57, 1], [np.nan, 0, 0, 1], [1e300] * 4])
def test_a_bad_quaternion_is_refused(bad):
    with pytest.raises(InputError, match="quaternion"):
        make_pose([0, 0, 0], bad)


def test_a_push_meets_the_task_inertia():
    robot = shared_robot("fr3_hand", joints=FR3_ARM)
    push, rest = np.array([3, -2, 5, 0.1, 0.2, -0.1]), np.zeros(7)
    holding = robot.gravity_effort(FR3_HOME)
    a = robot.forward_dynamics(FR3_HOME, rest, holding, [Wrench(push[:3], push[3:])])
    assert_allclose(task_inertia(robot, FR3_HOME) @ robot.frame_jacobian(FR3_HOME) @ a, push)


def test_manipulability_has_its_closed_form():
    """For an arm with a spherical wrist it is l1 l2 sin(elbow) radius sin(wrist)."""
    _, shoulder, elbow, _, wrist, _ = DEMO_HOME
    radius = 0.42 * np.sin(shoulder) + 0.39 * np.sin(shoulder + elbow)
    expected = 0.42 * 0.39 * np.sin(elbow) * radius * np.sin(wrist)
    assert manipulability(ARM, DEMO_HOME) == pytest.approx(expected)
    assert manipulability(ARM, np.zeros(6)) == pytest.approx(0, abs=1e-12)
    assert np.isfinite(task_inertia(ARM, np.zeros(6))).all()
    assert manipulability(shared_robot("unitree_h1"), np.full(19, 0.4), "left_elbow_link") > 1e-3


def test_the_efforts_accelerate_mujocos_tool_as_asked():
    ideal = {"all": {"viscous_friction": 0, "coulomb_friction": 0}}
    robot = shared_robot("fr3_hand", joints=FR3_ARM, actuators=ideal)
    v, wish, step = np.linspace(-1, 1, 7), np.array([1, -2, 0.5, 3, 0, -1]), 1e-6
    solution = task_inverse_dynamics(robot, FR3_HOME, v, wish)
    plant = MujocoRobot(robot.description.xml, robot.joints, period=step)
    plant.place(FR3_HOME, v)
    plant.step(solution.effort)
    after = robot.frame_jacobian(plant.position) @ plant.velocity
    assert_allclose((after - robot.frame_jacobian(FR3_HOME) @ v) / step, wish, atol=1e-3)
    assert not solution.damped


def test_through_a_singularity_the_answer_is_bounded_and_continuous():
    wish = np.array([0, 0, 0, 0, 0, 1.0])
    solutions = [
        task_inverse_dynamics(ARM, [0, 0.3, 1.3, 0, wrist, 0], np.zeros(6), wish)
        for wrist in np.linspace(-0.2, 0.2, 401)
    ]
    accelerations = np.array([solution.acceleration for solution in solutions])
    assert 5 < np.linalg.norm(accelerations, axis=1).max() <= 1 / 0.03
    assert np.abs(np.diff(accelerations, axis=0)).max() < 0.5
    assert (solutions[0].damped, solutions[200].damped) == (False, True)
    assert np.abs(solutions[200].acceleration_in_root - wish).max() > 0.1


def test_only_the_named_axes_count():
    robot, state = own_robot("two_link"), ([0.4, -0.9], [1.0, 0.5])
    solution = task_inverse_dynamics(robot, *state, [1, 9, 2, 9, 9, 9], axes=["z", "x"])
    assert_allclose(solution.acceleration_in_root[[0, 2]], [1, 2])
    with pytest.raises(InputError, match="No commanded joint moves"):
        task_inverse_dynamics(robot, *state, np.ones(6), axes=["y"])
