"""The nodes beside a simulator's clock, and beside the parameters of controller and manager."""

import numpy as np
import pytest

from dynamics_node import Plant
from dynamics_node.control.ros2_control.downstream import BLENDING
from support.downstream import add_downstream, add_node
from support.lockstep import Lockstep
from support.robots import own_robot
from support.ros import LATCHED, Ros, params_file

# isort: split
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from dynamics_node.nodes.common.messages import time_message

pytestmark = pytest.mark.ros

ROBOT = own_robot("two_link")
GUARDED = {"downstream.controller": "arm", "downstream.guarded": True}


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def test_a_pause_latches_nothing_and_a_dead_driver_does(ros):
    ros.start("torque_controller", *params_file("two_link"), use_sim_time=True, state_timeout=0.3)
    clock = ros.publisher("/clock", Clock)
    loop = Lockstep(ros, Plant(ROBOT), ROBOT.joints)
    loop.edit = lambda message: clock.publish(Clock(clock=message.header.stamp))
    loop.run(50, commanded=False)
    assert loop.trigger("enable").success
    loop.run_until_state("holding")
    loop.move_to(loop.plant.position + 0.3, 1.0)
    loop.diagnostics.clear()
    loop.await_diagnostic("The simulation is paused")  # which takes the timeout
    seen = len(loop.states)
    ros.spin_until(lambda: len(loop.states) > seen + 10)
    assert np.abs(loop.run(50)).max() < 0.01
    assert loop.states[-1].state == "tracking"
    clock.publish(Clock(clock=time_message(loop.time + 5)))
    ros.spin_until(lambda: loop.states[-1].fault == "stale_state")


def test_blending_is_switched_off_before_anything_is_sent(ros):
    arm = add_downstream(ros, "guarded", {BLENDING: True})
    node = ros.start("torque_controller", *params_file("two_link"), **GUARDED)
    ros.spin_until(lambda: "Ready" in node.output)
    assert arm.get_parameter(BLENDING).value is False


def test_it_exits_if_the_managers_driver_would_double_gravity(ros):
    add_node(ros, "controller_manager", {"enforce_command_limits": False})
    add_downstream(ros, "relay")
    driver = (
        "<ros2_control><hardware><plugin>ur_robot_driver/URPositionHardwareInterface</plugin>"
        '</hardware><joint name="elbow"/></ros2_control></robot>'
    )
    xml = ROBOT.description.xml.replace("</robot>", driver)
    ros.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=xml))
    arguments = params_file("two_link")
    node = ros.start("feedforward_relay", *arguments, **{"downstream.controller": "arm"})
    ros.spin_until(lambda: node.poll() is not None)
    assert node.returncode == 2
    assert "Set hardware_compensation.gravity to true" in node.output
