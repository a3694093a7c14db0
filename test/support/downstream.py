"""A node in the place of the downstream controller, which has its parameters and nothing else."""

import yaml

from dynamics_node.parameters.declaration import flatten
from support.cli import dynamics
from support.robots import CONFIG
from support.ros import params_file

# isort: split
import rclpy
from trajectory_msgs.msg import JointTrajectory


def add_downstream(ros, way, changes=None):
    """Add the node "arm", with what `dynamics controllers` writes for the two-link arm."""
    robot = (CONFIG / "two_link.urdf", "--params", CONFIG / "two_link.yaml")
    written = dynamics("controllers", *robot, "--set", "downstream.controller=arm", "--way", way)
    values = flatten(yaml.safe_load(written.out)["/**/arm"]["ros__parameters"]) | (changes or {})
    return add_node(ros, "arm", values)


def add_node(ros, name, values):
    node = rclpy.create_node(name, context=ros.node.context)
    node.declare_parameters("", list(values.items()))
    ros.executor.add_node(node)
    return node


def start_every_node(ros):
    add_downstream(ros, "relay")
    ros.listen("arm/joint_trajectory", JointTrajectory)
    arm = params_file("two_link")
    ros.start("torque_controller", *arm, **{"force_sensor.topic": "wrench"})
    ros.start("feedforward_relay", *arm, **{"downstream.controller": "arm"})
    ros.start("dynamics_server", *arm)
    ros.start(
        "dynamics_simulator", *arm, **{"simulation.publish_clock": True, "simulation.rate": 50}
    )
