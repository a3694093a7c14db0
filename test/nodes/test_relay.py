"""Our nodes and a downstream controller over DDS, with the test's own node in its place."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.control.ros2_control.downstream import node_for
from support.downstream import add_downstream
from support.robots import own_robot
from support.ros import Ros, params_file, trajectory_message

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.nodes.common.messages import trajectory_from

pytestmark = pytest.mark.ros

ROBOT = own_robot("two_link", **{"downstream.controller": "arm"})
START = np.array([0.3, -0.6])


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def start(ros, way, changes=None, **parameters):
    """Start a node for a robot that stands still; return it, and what reaches the controller."""
    add_downstream(ros, way, changes)
    states = ros.node.create_publisher(JointState, "joint_states", 1)
    state = JointState(name=ROBOT.joints, position=START.tolist(), velocity=[0.0, 0.0])
    ros.node.create_timer(0.02, lambda: states.publish(state))
    if way == "direct":
        received = ros.listen("arm/commands", Float64MultiArray)
    else:
        received = ros.listen("arm/joint_trajectory", JointTrajectory)
    settings = {
        "downstream.controller": "arm",
        "downstream.guarded": way == "guarded",
        "start_enabled": True,
        "state_timeout": 600.0,
        "safety.max_tracking_error": 10.0,
    }
    return ros.start(node_for(way), *params_file("two_link"), **settings | parameters), received


def start_relay(ros, **parameters):
    diagnostics = ros.listen("/diagnostics", DiagnosticArray)
    process, received = start(ros, "relay", **parameters)
    publisher = ros.publisher("feedforward_relay/joint_trajectory", JointTrajectory)
    ros.spin_until(lambda: diagnostics and diagnostics[-1].status[0].message == "Holding.")

    def send(target, duration):
        publisher.publish(trajectory_message(ROBOT.joints, [duration], [target]))

    return process, received, send, diagnostics


@pytest.mark.parametrize(
    ("way", "changes", "words"),
    [
        ("direct", {"joints": ["elbow", "shoulder"]}, "Efforts would reach the wrong joints"),
        ("guarded", {"gains.elbow.p": 0.0}, "gain of zero"),
        ("relay", {"joints": ["elbow", "shoulder"]}, "Efforts would reach the wrong joints"),
    ],
)
def test_a_controller_that_does_not_fit_is_refused_before_any_effort(ros, way, changes, words):
    process, received = start(ros, way, changes)
    ros.spin_until(lambda: process.poll() is not None)
    assert process.returncode == 2
    assert words in process.output
    assert not received


@pytest.mark.parametrize("way", ["direct", "guarded"])
def test_a_controller_that_fits_gets_the_holding_effort(ros, way):
    _, received = start(ros, way)
    first = ros.spin_until(lambda: received)[0]
    effort = first.data if way == "direct" else first.points[-1].effort
    assert_allclose(effort, ROBOT.gravity_effort(START))


@pytest.mark.parametrize("fast", [True, False])
def test_the_relay_fills_in_efforts_in_the_units_of_the_command(ros, fast):
    in_amperes = {"command_type": "current", "actuators.all.torque_constant": 0.1}
    _, received, send, diagnostics = start_relay(ros, **in_amperes, **{"realtime.fast_path": fast})
    send(START + 1.0, 0.05)
    ros.spin_until(lambda: "Refused a trajectory" in diagnostics[-1].status[0].message)
    assert not received
    send(START + 1.0, 2.0)
    sent = trajectory_from(ros.spin_until(lambda: received)[0])
    assert_allclose(sent.positions[[0, -1]], [START, START + 1.0], atol=1e-9)
    needed = ROBOT.inverse_dynamics(sent.positions, sent.velocities, sent.accelerations)
    assert_allclose(3.0 * np.array([point.effort for point in received[0].points]), needed)


def test_a_position_controller_gets_no_efforts_and_the_operator_is_told_all(ros):
    theirs = {"command_interfaces": ["position"], "joints": ["elbow", "shoulder"]}
    diagnostics = ros.listen("/diagnostics", DiagnosticArray)
    settings = {"joints": list(ROBOT.joints), "speed_scale": 0.5}
    _, received = start(ros, "relay", theirs | {"constraints.goal_time": 0.5}, **settings)
    publisher = ros.publisher("feedforward_relay/joint_trajectory", JointTrajectory)

    def await_status(words):
        ros.spin_until(lambda: diagnostics and words in diagnostics[-1].status[0].message)

    await_status("no efforts, so no collision or payload is watched")
    await_status("speed_scale is below 1")
    assert not received
    publisher.publish(trajectory_message(ROBOT.joints, [30.0], [START + 1.0]))
    points = ros.spin_until(lambda: received)[0].points
    assert not any(len(point.effort) for point in points)
    assert_allclose([points[0].positions, points[-1].positions], [START, START + 1.0])
    assert points[-2].time_from_start.sec >= 60
    assert ros.call("feedforward_relay/pause", Trigger).success
    await_status("Paused")
    ros.spin_until(lambda: received[-1].points[-1].positions[0] < START[0] + 0.5)


@pytest.mark.parametrize("cause", ["stop", signal.SIGTERM])
def test_the_relay_sends_a_stop_that_ends_in_the_holding_effort(ros, cause):
    process, received, send, _ = start_relay(ros)
    send(START + 1.0, 60.0)
    ros.spin_until(lambda: received)
    if cause == "stop":
        assert ros.call("feedforward_relay/stop", Trigger).success
    else:
        process.send_signal(cause)
        ros.spin_until(lambda: process.poll() == 0)
    ros.spin_until(lambda: received[-1].points[-1].positions[0] < START[0] + 0.5)
    last = received[-1].points[-1]
    assert not any(last.velocities)
    assert_allclose(last.effort, ROBOT.gravity_effort(last.positions))


def test_the_relay_says_how_far_it_slowed_a_trajectory_down(ros):
    _, received, send, diagnostics = start_relay(ros, **{"safety.when_infeasible": "slow_down"})
    send(START + 0.2, 0.05)
    ros.spin_until(lambda: "Slowed down from 0.050 s" in diagnostics[-1].status[0].message)
    assert_allclose(ros.spin_until(lambda: received)[0].points[-1].positions, START + 0.2)
