"""The task-space services of dynamics_server, over DDS."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import FloatingRobot
from dynamics_node.model.poses import displaced
from dynamics_node.model.task_space import task_inverse_dynamics
from support.robots import DEMO_HOME, own_robot
from support.ros import Ros, params_file

# isort: split
from dynamics_node_interfaces.msg import Contact, ErrorCode, WholeBodyTask
from dynamics_node_interfaces.srv import CartesianTrajectory, TaskInverseDynamics, WholeBodyDynamics
from geometry_msgs.msg import Accel, Point, Vector3
from sensor_msgs.msg import JointState

from dynamics_node.nodes.common.messages import pose_message, trajectory_from

pytestmark = pytest.mark.ros

ARM, REST = own_robot("demo_arm"), np.zeros(6)
HOME = ARM.frame_pose(DEMO_HOME)
BACKWARDS = JointState(name=ARM.joints[::-1], position=DEMO_HOME[::-1], velocity=REST)
FORWARD = Accel(linear=Vector3(x=1.0))
NAMES = {
    CartesianTrajectory: "cartesian_trajectory",
    TaskInverseDynamics: "task_inverse_dynamics",
    WholeBodyDynamics: "whole_body_dynamics",
}


@pytest.fixture(scope="module")
def ask():
    with Ros() as ros:
        ros.start("dynamics_server", *params_file("demo_arm"))
        yield lambda kind, **fields: ros.call(
            f"dynamics_server/{NAMES[kind]}", kind, kind.Request(state=BACKWARDS, **fields)
        )


def test_both_inverse_dynamics_answer_in_the_requests_order(ask):
    expected = task_inverse_dynamics(ARM, DEMO_HOME, REST, np.eye(6)[0])
    task = ask(TaskInverseDynamics, acceleration_in_root=FORWARD)
    whole = ask(WholeBodyDynamics, tasks=[WholeBodyTask(acceleration_in_world=FORWARD)])
    for answer in (task, whole):
        assert answer.success, answer.message
        assert answer.joint_names == list(ARM.joints[::-1])
        assert_allclose(answer.effort, expected.effort[::-1], atol=1e-9)
        assert_allclose(answer.acceleration, expected.acceleration[::-1], atol=1e-9)
    assert task.acceleration_in_root.linear.x == pytest.approx(1)
    assert whole.feasible


@pytest.mark.parametrize(("half_width", "stands"), [(0.4, True), (0.05, False)])
def test_an_arm_that_is_not_bolted_down_needs_a_wide_foot(ask, half_width, stands):
    corners = [Point(x=x * half_width, y=y * half_width) for x in (-1, 1) for y in (-1, 1)]
    foot = Contact(
        frame=ARM.description.root, points_in_frame=corners, normal_in_world=Vector3(z=1.0)
    )
    answer = ask(WholeBodyDynamics, floating_base=True, contacts=[foot])
    assert (answer.success, answer.feasible) == (True, stands)
    if stands:
        (contact,), weight = answer.contact_forces, 9.81 * FloatingRobot(ARM).mass
        assert sum(force.z for force in contact.forces_in_world) == pytest.approx(weight)
        assert contact.wrench_in_world.force.z == pytest.approx(weight)
    else:
        assert "tips" in answer.message


def test_waypoints_become_a_trajectory_or_a_named_obstacle(ask):
    near, far = (displaced(HOME, distance * np.eye(6)[0]) for distance in (0.1, 0.7))
    answer = ask(CartesianTrajectory, waypoints_in_root=[pose_message(near)], scale=0.8)
    assert answer.feasible, answer.message
    trajectory = trajectory_from(answer.trajectory)
    assert trajectory.joint_names == ARM.joints[::-1]
    assert_allclose(ARM.frame_pose(trajectory.positions[-1, ::-1]), near, atol=1e-8)
    assert_allclose(trajectory.efforts[0, ::-1], ARM.gravity_effort(DEMO_HOME), atol=1e-6)
    poses = [pose_message(near), pose_message(far)]
    answer = ask(CartesianTrajectory, waypoints_in_root=poses, times=[1.0, 2.0])
    assert (answer.success, answer.error_code) == (False, ErrorCode.NO_SOLUTION)
    assert (answer.obstacle, answer.obstacle_waypoint) == (answer.UNREACHABLE, 1)
    reached = near[0, 3] + 0.6 * answer.obstacle_fraction
    assert answer.obstacle_pose_in_root.position.x == pytest.approx(reached)


def test_bad_requests_are_refused(ask):
    askew = pose_message(HOME)
    askew.orientation.w = 3.0
    for kind, fields, words in [
        (TaskInverseDynamics, {"frame": "tool"}, "Did you mean 'tool0'"),
        (CartesianTrajectory, {"waypoints_in_root": [askew]}, "Waypoint 0: The pose's quaternion"),
        (CartesianTrajectory, {}, "no waypoints"),
        (WholeBodyDynamics, {"base_pose_in_world": askew}, "floating_base is false"),
        (WholeBodyDynamics, {"contacts": [Contact(frame="tool0")]}, "Level ground"),
    ]:
        answer = ask(kind, **fields)
        assert (answer.success, answer.error_code) == (False, ErrorCode.INVALID_REQUEST)
        assert words in answer.message
