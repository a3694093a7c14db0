"""dynamics_simulator over DDS, with this test as its controller."""

import math
import time

import numpy as np
import pytest

from support.robots import own_robot
from support.ros import Ros, params_file, trajectory_message

# isort: split
from dynamics_node_interfaces.msg import ControllerState, Payload
from dynamics_node_interfaces.srv import SetPayload
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.nodes.common.messages import seconds
from dynamics_node.simulation.plant import Plant

pytestmark = pytest.mark.ros

JOINTS = ["shoulder", "elbow"]


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def start(ros, *arguments, **parameters):
    return ros.start("dynamics_simulator", *params_file("two_link"), *arguments, **parameters)


def law(position, velocity):
    return np.array([20, 5]) - 30 * np.array(position) - np.array(velocity)


@pytest.mark.parametrize("fast_path", [True, False])
def test_lockstep_equals_the_offline_plant_despite_a_late_and_stalling_controller(ros, fast_path):
    settings = {"simulation.lockstep": True, "simulation.delay": 0.002, "state_timeout": 3.0}
    start(ros, "-r", "__ns:=/left", **settings, **{"realtime.fast_path": fast_path})
    commands = ros.publisher("/left/torque_controller/commands", Float64MultiArray, 100)
    standing = ros.listen("/left/joint_states", JointState)
    ros.spin_until(lambda: len(standing) > 10)
    assert not np.any([state.velocity for state in standing])
    assert (np.diff([seconds(state.header.stamp) for state in standing]) > 0).all()
    moving, copies = {}, []

    def answer(state):
        if any(state.velocity):
            moving[seconds(state.header.stamp)] = state.position
        copies.append(state)
        if len(copies) in (1, 150):  # stall, so that the simulator sends more states
            time.sleep(0.6)
        commands.publish(Float64MultiArray(data=law(state.position, state.velocity)))

    ros.node.create_subscription(JointState, "/left/joint_states", answer, 100)
    ros.spin_until(lambda: len(moving) >= 300)
    plant, expected = Plant(own_robot("two_link", **settings)), []
    while len(expected) < 300:
        plant.step(law(*plant.measure()[:2]))
        expected += [plant.position] * (not plant.braked)
    assert np.array_equal(list(moving.values())[:300], expected)
    assert np.diff(list(moving)) == pytest.approx(0.001)
    stamps = [seconds(state.header.stamp) for state in copies]
    assert len(set(stamps)) < len(stamps)


def test_it_is_the_robot_behind_topic_based_hardware(ros):
    process = start(ros, "-r", "joint_states:=robot_joint_states")
    states = ros.listen("robot_joint_states", JointState, 1)
    named = ros.publisher("robot_joint_commands", JointState)
    direct = ros.publisher("torque_controller/commands", Float64MultiArray)

    def send_until(efforts, condition):
        message = JointState(name=["elbow", "finger", "shoulder"], effort=efforts)
        states.clear()
        ros.spin_until(lambda: named.publish(message) or (states and condition(states[-1])))

    send_until([math.nan] * 3, lambda _: len(states) > 50)
    assert states[-1].name == JOINTS
    assert abs(seconds(states[-1].header.stamp) - time.time()) < 2
    assert states[-1].effort == pytest.approx(own_robot("two_link").gravity_effort([0, 0]))
    ros.spin_until(
        lambda: direct.publish(Float64MultiArray(data=[0.0, 0.0])) or "Ignoring" in process.output
    )
    assert not np.any([state.velocity for state in states])
    send_until([1.0, math.nan, 7.0], lambda state: list(state.effort) == [7, 1])
    assert any(states[-1].velocity)
    send_until([math.nan] * 3, lambda state: not any(state.velocity))
    assert any(states[-1].position)
    assert "Dropped" not in process.output


@pytest.mark.parametrize("lockstep", [False, True])
def test_after_a_reset_the_real_controller_holds_the_initial_pose(ros, lockstep):
    start(ros, **{"simulation.lockstep": lockstep, "simulation.rate": 250})
    ros.start("torque_controller", *params_file("two_link"), start_enabled=True, state_timeout=60)
    status = ros.listen("torque_controller/state", ControllerState, 1)
    plans = ros.publisher("torque_controller/joint_trajectory", JointTrajectory)
    ros.spin_until(lambda: status and status[-1].state == "holding")
    plans.publish(trajectory_message(JOINTS, [1.0], [[0.8, 0.5]]))
    ros.spin_until(lambda: status[-1].state == "holding" and status[-1].position[0] > 0.79)
    assert ros.call("dynamics_simulator/reset", Trigger).success
    ros.spin_until(lambda: status[-1].position[0] < 0.4)
    status.clear()
    ros.spin_until(lambda: len(status) > 40)
    assert status[-1].state == "holding"
    assert np.abs([item.position for item in status]).max() < 2e-3


def test_bad_commands_payload_clock_and_reset(ros):
    settings = {"publish_clock": True, "saturation": False, "rate": 200}
    process = start(ros, **{f"simulation.{name}": value for name, value in settings.items()})
    states, clocks = ros.listen("joint_states", JointState, 1), ros.listen("/clock", Clock, 1)
    direct = ros.publisher("torque_controller/commands", Float64MultiArray)
    named = ros.publisher("robot_joint_commands", JointState)

    def send_until(publisher, message, words):
        ros.spin_until(lambda: publisher.publish(message) or words in process.output)

    send_until(direct, Float64MultiArray(data=[1.0]), "1 values for the joints shoulder, elbow")
    send_until(direct, Float64MultiArray(data=[1.0, math.inf]), "effort of elbow is inf")
    send_until(named, JointState(name=["elbow"], effort=[1.0]), "lacks shoulder")
    send_until(named, JointState(name=JOINTS), "0 efforts for 2 names")
    assert not np.any([state.velocity for state in states])

    def set_payload(**fields):
        request = SetPayload.Request(payload=Payload(**fields))
        return ros.call("dynamics_simulator/set_payload", SetPayload, request)

    assert "no link 'hand'" in set_payload(mass=1.0, frame="hand").message
    assert set_payload(mass=2.0).success
    loaded = own_robot("two_link", payload={"mass": 2.0}).gravity_effort([0, 0])
    ros.spin_until(lambda: np.allclose(states[-1].effort, loaded))

    send_until(direct, Float64MultiArray(data=[1e30, 0.0]), "ran away")
    before = seconds(clocks[-1].clock)
    assert 1 < before < 1000
    assert ros.call("dynamics_simulator/reset", Trigger).success
    ros.spin_until(lambda: seconds(clocks[-1].clock) < before)
    ros.spin_until(lambda: direct.publish(Float64MultiArray(data=[0, 0])) or states[-1].velocity[0])
    process.end()
    assert process.returncode == 0


def test_a_plant_that_cannot_be_simulated_ends_with_its_cure(ros):
    process = start(ros, **{"simulation.initial_positions": [0.0, 0.1, 0.2]})
    assert process.wait(60) == 2
    assert "'simulation.initial_positions' has 3 values" in process.output
