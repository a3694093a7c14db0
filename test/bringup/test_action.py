"""FollowJointTrajectory, as MoveIt uses it, on the controller and the relay behind a manager."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.launching import launch_pytest
from support.managed import MARKS, Goals, managed_arm, simulated
from support.ros import trajectory_message

# isort: split
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from dynamics_node_interfaces.msg import Payload
from dynamics_node_interfaces.srv import SetPayload

from dynamics_node.nodes.common.messages import seconds, time_message

pytestmark = MARKS

Code = FollowJointTrajectory.Result


def assert_aborted(ending, code, words):
    assert (ending.status, ending.result.error_code) == (GoalStatus.STATUS_ABORTED, code), ending
    assert words in ending.result.error_string


def assert_succeeded(ending):
    assert (ending.status, ending.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0), ending


def succeeds_with_feedback(arm, goals):
    curve, message = arm.swing()
    assert_succeeded(goals.ending(goals.send(message)))
    assert_allclose(arm.state()[1], curve.sample(curve.end).position, atol=0.02)
    moving = [item for item in goals.feedback if abs(item.desired.velocities[0]) > 0.2]
    assert len(moving) >= 5
    for item in moving:
        assert item.joint_names == list(arm.joints)
        planned = curve.sample(seconds(item.desired.time_from_start)).position
        assert_allclose(item.desired.positions, planned, atol=0.01)
        difference = np.subtract(item.desired.positions, item.actual.positions)
        assert_allclose(item.error.positions, difference, atol=1e-9)


def is_canceled(arm, goals):
    curve, message = arm.swing(4.0)
    handle = goals.send(message)
    arm.await_motion(0.2)
    handle.cancel_goal_async()
    ending = goals.ending(handle)
    assert (ending.status, ending.result.error_code) == (GoalStatus.STATUS_CANCELED, 0)
    assert abs(arm.await_rest() - curve.sample(curve.end).position)[0] > 0.1


def is_preempted(arm, goals):
    first = goals.send(arm.swing(6.0)[1])
    arm.await_motion(0.1)
    second = goals.send(trajectory_message(["elbow", "base_yaw"], [2.5], [[1.0, 0.2]]))
    assert_aborted(goals.ending(first), Code.INVALID_GOAL, "Preempted")
    assert_succeeded(goals.ending(second))
    assert goals.feedback[-1].joint_names == ["elbow", "base_yaw"]
    assert_allclose(arm.await_rest()[[2, 0]], [1.0, 0.2], atol=0.005)


def is_refused_with_a_reason(arm, goals):
    old = arm.swing()[1]
    old.header.stamp = time_message(arm.state()[0] - 60)
    for message, code, words in (
        (trajectory_message(["elbo"], [1.0], [[0.0]]), Code.INVALID_JOINTS, "'elbow'"),
        (trajectory_message(["elbow"], [], []), Code.INVALID_GOAL, "no points"),
        (arm.swing(0.2)[1], Code.INVALID_GOAL, "base_yaw"),
        (old, Code.OLD_HEADER_TIMESTAMP, "ago"),
    ):
        assert_aborted(goals.ending(goals.send(message)), code, words)


def misses_its_tolerances(arm, goals):
    """The robot carries a kilogram more than the model knows, so its elbow sags."""
    heavier = SetPayload.Request(payload=Payload(mass=3.0))
    assert arm.ros.call("dynamics_simulator/set_payload", SetPayload, heavier).success
    arm.await_rest()
    tight = [JointTolerance(name="elbow", position=1e-3)]
    handle = goals.send(
        arm.swing()[1], goal_tolerance=tight, goal_time_tolerance=Duration(nanosec=300_000_000)
    )
    assert_aborted(goals.ending(handle), Code.GOAL_TOLERANCE_VIOLATED, "elbow")
    curve, message = arm.swing(4.0)
    handle = goals.send(message, path_tolerance=tight)
    assert_aborted(goals.ending(handle), Code.PATH_TOLERANCE_VIOLATED, "elbow")
    assert abs(arm.await_rest() - curve.sample(curve.end).position)[0] > 0.1


@launch_pytest.fixture
def one_way(session, way):
    return session.describe(simulated(session, way))


@pytest.mark.parametrize("way", ["guarded", "relay"])
@pytest.mark.launch(fixture=one_way)
def test_goals_end_with_the_right_status_and_code(session, way):
    arm = managed_arm(session, way)
    goals = Goals(arm)
    arm.await_ready()
    succeeds_with_feedback(arm, goals)
    is_canceled(arm, goals)
    is_preempted(arm, goals)
    is_refused_with_a_reason(arm, goals)
    misses_its_tolerances(arm, goals)
