"""Twists, and targets in TF frames, over DDS."""

from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Plant
from dynamics_node.model.poses import make_pose, pose_error
from support.contact import FRICTIONLESS, beside
from support.lockstep import PATIENT, Lockstep
from support.robots import DEMO_HOME, own_robot
from support.ros import Ros, params_file

# isort: split
from geometry_msgs.msg import PoseStamped, TransformStamped, TwistStamped

from dynamics_node.nodes.common.messages import fill, pose_message, time_message

pytestmark = pytest.mark.ros

ARM = own_robot("demo_arm", **FRICTIONLESS, **{"simulation.initial_positions": DEMO_HOME})
HOME = ARM.frame_pose(DEMO_HOME)


def start(ros, *arguments, **settings):
    settings |= {"start_enabled": True, "task.ramp_time": 0.05, **FRICTIONLESS, **PATIENT}
    ros.start("torque_controller", *params_file("demo_arm"), *arguments, **settings)
    twists = ros.publisher("torque_controller/target_twist", TwistStamped)
    loop = Lockstep(ros, Plant(ARM), ARM.joints)
    loop.run_until_state("holding")
    return loop, twists


def shift(loop):
    return pose_error(ARM.frame_pose(loop.plant.position), HOME)


def twist(frame, x):
    message = TwistStamped()
    message.header.frame_id, message.twist.linear.x = frame, x
    return message


def send_until(loop, publisher, message, condition):
    def sent():
        if loop.steps % 10 == 0:
            publisher.publish(message)
        return condition()

    loop.run_until(sent)


def warns(loop, words):
    return lambda: words in loop.diagnostics[-1].status[0].message


def test_a_twist_jogs_in_the_default_mode():
    with Ros() as ros:
        loop, twists = start(ros, **{"stream.timeout": 0.1})
        send_until(loop, twists, twist("", float("nan")), warns(loop, "must be finite"))
        if not find_spec("tf2_ros"):
            send_until(loop, twists, twist("map", 0.1), warns(loop, "need the package tf2_ros_py"))
        send_until(loop, twists, twist("tool0", 1.0), warns(loop, "task.max_linear_speed"))
        loop.run_until_state("holding")
        along, *others = shift(loop)[:3] @ HOME[:3, :3]
        assert along > 0.02
        assert_allclose(others, 0, atol=2e-4)


def transform(frame, pose, stamp):
    message, placed = TransformStamped(child_frame_id=frame), pose_message(pose)
    message.header.frame_id, message.header.stamp = ARM.description.root, time_message(stamp)
    message.transform.rotation = placed.orientation
    fill(message.transform, translation=pose[:3, 3])
    return message


def target(frame, pose, stamp=0.0):
    message = PoseStamped(pose=pose_message(pose))
    message.header.frame_id, message.header.stamp = frame, time_message(stamp)
    return message


def test_targets_in_tf_frames():
    tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros is absent; the ROS wheels lack it")
    kind = pytest.importorskip("tf2_msgs.msg").TFMessage
    table = make_pose([0.1, 0.2, 0.3], [0, 0, np.sqrt(0.5), np.sqrt(0.5)])
    with Ros() as ros:
        tf2_ros.StaticTransformBroadcaster(ros.node).sendTransform(transform("table", table, 0))
        loop, twists = start(ros, "-r", "/tf:=/cell/tf", mode="operational_space")
        poses = ros.publisher("torque_controller/target_pose", PoseStamped)
        assert not ros.node.count_subscribers("/tf_static")  # until a target needs it

        def reaches(*place):
            return lambda: np.abs(shift(loop)[:3] - place).max() < 5e-4

        on_table = np.linalg.inv(table) @ beside(HOME, 0.01)
        send_until(loop, poses, target("table", on_table), reaches(0.01, 0, 0))
        send_until(loop, poses, target("tabel", on_table), warns(loop, "TF does not connect"))

        # A belt that moved 40 mm, long ago. A stamp picks the moment, and none means now.
        belt = [transform("belt", beside(HOME, 0, 0, 0.04 * i), 100 + i) for i in (0, 1)]
        ros.publisher("/cell/tf", kind).publish(kind(transforms=belt))
        send_until(loop, poses, target("belt", np.eye(4), 100.25), reaches(0, 0, 0.01))
        send_until(loop, poses, target("belt", np.eye(4)), warns(loop, "older than the target"))
        send_until(loop, poses, target("belt", np.eye(4), 50), warns(loop, "nothing as old"))

        send_until(loop, twists, twist("table", 0.1), lambda: shift(loop)[1] > 0.01)
        assert_allclose(shift(loop)[[0, 2]], [0, 0.01], atol=5e-4)
