"""Pose targets, wrenches and the observer's topics over DDS, with MuJoCo as the plant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.contact import beside
from support.lockstep import PATIENT, Lockstep
from support.mujoco_robot import MujocoRobot
from support.robots import DEMO_HOME, own_robot
from support.ros import Ros, params_file

# isort: split
from geometry_msgs.msg import PoseStamped, WrenchStamped
from sensor_msgs.msg import JointState

from dynamics_node.nodes.common.messages import pose_message, xyz

pytestmark = pytest.mark.ros

IDEAL = {
    "actuators.all.viscous_friction": 0.0,
    "actuators.all.coulomb_friction": 0.0,
    "tool.mass": 0.0,
}
ARM = own_robot("demo_arm", **IDEAL)
HOME = ARM.frame_pose(DEMO_HOME)


class PushedArm(MujocoRobot):
    force = np.zeros(3)

    def step(self, effort):
        super().step(effort + self.force @ ARM.frame_jacobian(self.position)[:3])


def stamped(kind, frame, **fields):
    message = kind(**fields)
    message.header.frame_id = frame
    return message


def test_impedance_with_a_target_a_wrench_a_push_and_a_sensor():
    settings = {
        "mode": "cartesian_impedance",
        "task.stiffness": [4000.0, 4000.0, 4000.0, 100.0, 100.0, 100.0],
        "observer.enabled": True,
        "actuators.base_yaw.coulomb_friction": 0.01,
        "force_sensor.topic": "sensor",
        "start_enabled": True,
    }
    plant = PushedArm(ARM.description.xml, ARM.joints, armature=ARM.drives.armature)
    plant.place(DEMO_HOME)
    with Ros() as ros:
        ros.start("torque_controller", *params_file("demo_arm"), **IDEAL, **PATIENT, **settings)
        wrenches = ros.listen("torque_controller/external_wrench", WrenchStamped)
        efforts = ros.listen("torque_controller/external_effort", JointState)
        bounds = ros.listen("torque_controller/external_wrench_bound", WrenchStamped)
        joint_bounds = ros.listen("torque_controller/external_effort_bound", JointState)
        targets = ros.publisher("torque_controller/target_pose", PoseStamped)
        exert = ros.publisher("torque_controller/wrench_to_exert", WrenchStamped)
        sensor = ros.publisher("sensor", WrenchStamped)
        loop = Lockstep(ros, plant, ARM.joints)
        loop.run_until_state("holding")

        goal = beside(HOME, 0, 0.01)
        askew = pose_message(goal)
        askew.orientation.w = 5.0
        for publisher, message, words in [
            (targets, stamped(PoseStamped, "map"), "no link 'map'"),
            (targets, stamped(PoseStamped, "", pose=askew), "unit quaternion"),
            (sensor, stamped(WrenchStamped, "cell"), "no link 'cell'"),
        ]:
            publisher.publish(message)
            loop.await_diagnostic(words)

        targets.publish(stamped(PoseStamped, ARM.description.root, pose=pose_message(goal)))
        press = stamped(WrenchStamped, ARM.description.root)
        press.wrench.force.x = 20.0
        exert.publish(press)
        plant.force = np.array([0, 0, -10.0])
        loop.run(700)
        loop.run_until(lambda: wrenches and efforts and bounds and joint_bounds)

        pose = ARM.frame_pose(plant.position)
        assert_allclose(pose[:3, 3] - goal[:3, 3], np.array([20, 0, -10]) / 4000, atol=2e-4)
        assert wrenches[-1].header.frame_id == "tool0"
        assert_allclose(pose[:3, :3] @ xyz(wrenches[-1].wrench.force), plant.force, atol=0.1)
        pushed = plant.force @ ARM.frame_jacobian(plant.position)[:3]
        assert_allclose(efforts[-1].effort, pushed, atol=0.05)
        assert_allclose(loop.states[-1].external_effort, pushed, atol=0.05)

        # One joint may stick, so the bound is the wrench that loads this joint alone that much.
        sticking = np.eye(6)[0] * 0.01
        assert_allclose(joint_bounds[-1].effort, sticking, atol=1e-3)
        force = np.linalg.solve(ARM.frame_jacobian(plant.position).T, sticking)[:3]
        assert bounds[-1].header.frame_id == "tool0"
        assert_allclose(xyz(bounds[-1].wrench.force), np.abs(force @ pose[:3, :3]), atol=0.004)
        values = {item.key: item.value for item in loop.diagnostics[-1].status[0].values}
        assert (values["sticking_force"], values["sticking_deflection"]) == ("0.0 N", "0.0 mm")
