"""Filling messages by field name, against messages that are built field by field."""

from types import SimpleNamespace

import numpy as np
import pytest

import support.ros  # noqa: F401 - skips without ROS

# isort: split
from builtin_interfaces.msg import Duration
from dynamics_node_interfaces import msg as ours
from dynamics_node_interfaces.srv import SetPayload
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Twist, Vector3, Wrench
from rclpy.serialization import deserialize_message, serialize_message
from trajectory_msgs.msg import JointTrajectoryPoint

from dynamics_node import Payload, Trajectory
from dynamics_node.nodes.common.messages import components, fill, pose_from, trajectory_message

pytestmark = pytest.mark.ros


def received(message):
    return deserialize_message(serialize_message(message), type(message))


def test_arrays_and_seconds_take_their_fields_types():
    rows = np.arange(6.0).reshape(2, 3)
    first, second = Vector3(x=0.0, y=1.0, z=2.0), Vector3(x=3.0, y=4.0, z=5.0)
    contact = fill(ours.ContactForce(), forces_in_world=rows, wrench_in_world=rows.ravel())
    assert received(contact) == ours.ContactForce(
        forces_in_world=[first, second], wrench_in_world=Wrench(force=first, torque=second)
    )
    point = fill(JointTrajectoryPoint(), positions=rows.T, time_from_start=1.25)
    assert received(point) == JointTrajectoryPoint(
        positions=[0.0, 3.0, 1.0, 4.0, 2.0, 5.0],
        time_from_start=Duration(sec=1, nanosec=250_000_000),
    )
    assert components(Twist(linear=first, angular=second)) == rows.ravel().tolist()


def test_a_pose_goes_there_and_back():
    turn = Quaternion(x=0.1, y=0.3, z=0.3, w=0.9)
    pose = Pose(position=Point(x=1.0, y=2.0, z=3.0), orientation=turn)
    again = fill(PoseStamped(), pose=pose_from(pose)).pose
    assert components(again) == pytest.approx([1, 2, 3, 0.1, 0.3, 0.3, 0.9])


def test_a_nested_message_comes_as_itself_or_as_a_source():
    inertia = (1.0, 0.0, 0.0, 2.0, 0.0, 2.5)
    expected = ours.Payload(
        mass=2.0, center_of_mass=Point(x=0.1, y=0.2, z=0.3), inertia=inertia, frame="hand"
    )
    for payload in (Payload(2.0, (0.1, 0.2, 0.3), inertia, "hand"), expected):
        assert received(fill(ours.PayloadState(), payload=payload)).payload == expected


def test_a_source_may_have_more_than_the_message_but_not_less():
    source = SimpleNamespace(revision=3, applied_by_controller=True, message="Its own.", more=1)
    response = fill(SetPayload.Response(success=True), source, message="Named.")
    assert response == SetPayload.Response(
        success=True, message="Named.", revision=3, applied_by_controller=True
    )
    del source.revision
    with pytest.raises(AttributeError, match="revision"):
        fill(SetPayload.Response(), source)
    with pytest.raises(KeyError, match="revison"):
        fill(SetPayload.Response(), revison=3)


def test_a_trajectory_message_has_the_chosen_joints_in_their_order():
    trajectory = Trajectory(("a", "b", "c"), [0.0], [[1, 2, 3]], efforts=[[4, 5, 6]])
    message = trajectory_message(trajectory, joints=["c", "a"])
    assert message.joint_names == ["c", "a"]
    assert message.points == [JointTrajectoryPoint(positions=[3.0, 1.0], effort=[6.0, 4.0])]
