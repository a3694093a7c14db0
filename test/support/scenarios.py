"""What a running demo arm must do, however it was started: by launch or as plain processes."""

import os
import time

import numpy as np
from numpy.testing import assert_allclose

from dynamics_node.motion.curve import Curve, Point
from dynamics_node.parameters import dump_parameters
from support.robots import DEMO_HOME, own_robot
from support.ros import PATIENCE, trajectory_message

# isort: split
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from dynamics_node_interfaces.srv import CheckFeasibility, InverseDynamics
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.nodes.common.messages import seconds, time_message

SWING = np.array([1.0, 0.6, -0.7, 1.0, -0.8, 1.0])  # [rad]

# These scenarios run in real time, perhaps on a busy machine. So the loop is slow by default, its
# gains allow for three periods of delay, and a stall is no fault.
RATE = int(os.environ.get("DYNAMICS_NODE_TEST_RATE", "200"))  # [Hz]


def suited_to(rate):
    """Return the parameters that follow from the loop's rate [Hz]."""
    return {
        "simulation.rate": 2 * rate,
        "command_delay": 3 / rate,
        "bandwidth": min(rate / 10, 20.0),
        "downstream.horizon": max(20 / rate, 0.05),
    }


LOADED_ARM = own_robot(
    "demo_arm",
    **suited_to(RATE),
    **{
        "payload.mass": 2.0,
        "payload.center_of_mass": [0.0, 0.0, 0.1],
        "simulation.initial_positions": DEMO_HOME,
        "state_timeout": 1.0,
    },
)


def write_parameters(folder, **changes):
    """Return the path of a parameter file for the loaded arm, with changes by dotted name."""
    path = folder / "arm.yaml"
    path.write_text(dump_parameters(LOADED_ARM.parameters.updated(changes)))
    return path


class Arm:
    """A simulated arm and the node that moves it, seen from outside.

    Positions and times are the simulator's own, so no figure rests on what a controller claims.
    """

    def __init__(self, ros, namespace="", node="torque_controller", states="joint_states"):
        self.ros, self.namespace, self.node = ros, namespace, f"{namespace}/{node}"
        self.joints = LOADED_ARM.joints
        self.status = None
        self._state = None
        ros.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)
        self._trajectories = ros.node.create_publisher(
            JointTrajectory, f"{self.node}/joint_trajectory", 1
        )
        # On an executor of its own, so that the test reads only the states that it asks for.
        context = ros.node.context
        observer = rclpy.create_node("observer", context=context, start_parameter_services=False)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        observer.create_subscription(
            JointState, f"{namespace}/{states}", lambda item: setattr(self, "_state", item), newest
        )
        self._observer, self._executor = observer, SingleThreadedExecutor(context=context)
        self._executor.add_node(observer)

    def state(self):
        """Return the time, position and velocity of a new state."""
        self._state, deadline = None, time.monotonic() + PATIENCE
        while self._state is None:
            assert time.monotonic() < deadline, "the simulator publishes nothing"
            self._executor.spin_once(0.1)
        state = self._state
        return seconds(state.header.stamp), np.array(state.position), np.array(state.velocity)

    def watch(self, duration):
        """Return times, positions and velocities over so many of the simulator's seconds."""
        samples = [self.state()]
        while samples[-1][0] < samples[0][0] + duration:
            time.sleep(0.02)
            samples.append(self.state())
        return tuple(map(np.array, zip(*samples, strict=True)))

    def await_status(self, words):
        """Wait for a new diagnostic with these words."""
        self.status = None
        self.ros.spin_until(lambda: self.status and words in self.status.message)

    def await_ready(self):
        """Return the position once the node holds the arm still."""

        def holding():
            values = {item.key: item.value for item in self.status.values}
            return values["state"] == "holding" and not self.status.message.startswith("Waiting")

        self.status = None
        self.ros.spin_until(lambda: self.status and holding())
        self.await_listener()
        return self.await_rest()

    def await_rest(self):
        """Return the position once the arm has stood still for half a second."""
        for _ in range(20):
            positions = self.watch(0.5)[1]
            if np.ptp(positions, axis=0).max() < 1e-3:
                return positions[-1]
        raise AssertionError(f"the arm keeps moving by {np.ptp(positions, axis=0)} rad")

    def await_motion(self, speed):
        """Return the position once a joint moves that fast [rad/s]."""
        deadline = time.monotonic() + PATIENCE
        while np.abs((state := self.state())[2]).max() < speed:
            assert time.monotonic() < deadline, f"the arm does not move: {self.status}"
            time.sleep(0.02)
        return state[1]

    def swing(self, duration=2.0, share=1.0):
        """Return a quintic from here, away from home or back, as a curve and as a message."""
        here = self.state()[1]
        there = DEMO_HOME + share * SWING * (here[0] < SWING[0] / 2)
        curve = Curve.between(Point.at_rest(here), Point.at_rest(there), duration)
        rest = np.zeros((2, len(here)))
        return curve, trajectory_message(self.joints, [0, duration], [here, there], rest, rest)

    def send(self, message):
        self.await_listener()
        self._trajectories.publish(message)

    def await_listener(self):
        """Wait until the node takes trajectories; a recorder may have subscribed before it."""

        def listening():
            found = self.ros.node.get_subscriptions_info_by_topic(self._trajectories.topic_name)
            ours = any(item.node_name != "rosbag2_recorder" for item in found)
            return ours and self._trajectories.get_subscription_count() == len(found)

        self.ros.spin_until(listening)

    def trigger(self, name):
        return self.ros.call(f"{self.node}/{name}", Trigger)

    def _on_diagnostics(self, message):
        if message.status and message.status[0].name == self.node:
            self.status = message.status[0]


def tracks_a_trajectory(arm):
    """Run a swing of up to 1 rad in 2 s; return the RMS and the largest joint error [rad]."""
    curve, message = arm.swing()
    start = arm.state()[0] + 1.5  # stamped, so that the reference is known without asking
    message.header.stamp = time_message(start)
    arm.send(message)
    times, positions, _ = arm.watch(4.0)
    running = (start <= times) & (times <= start + curve.end)
    errors = curve.sample(times[running] - start).position - positions[running]
    rms, largest = np.sqrt(np.mean(errors**2)), np.abs(errors).max()
    print(f"FIGURE {arm.node} tracking: {1e3 * rms:.2f} mrad RMS, {1e3 * largest:.2f} at most")
    # States that come late make the arm lead by as much. PD without the model's effort sags more.
    assert rms < 5 / RATE
    assert_allclose(arm.await_rest(), curve.sample(curve.end).position, atol=0.005)
    return rms, largest


def refuses_what_is_infeasible(arm):
    before, (_, message) = arm.state()[1], arm.swing(duration=0.2)
    request = CheckFeasibility.Request(trajectory=message)
    server = f"{arm.namespace}/dynamics_server"
    verdict = arm.ros.call(f"{server}/check_feasibility", CheckFeasibility, request)
    assert verdict.success, verdict.message
    assert not verdict.feasible
    arm.send(message)
    arm.await_status("Refused a trajectory")
    assert_allclose(arm.await_rest(), before, atol=0.005)


def serves_the_model(arm, robot):
    request = InverseDynamics.Request(use_current_state=True, acceleration=[0.0] * 6)
    request.state.name = list(arm.joints)

    def answer():
        name = f"{arm.namespace}/dynamics_server/inverse_dynamics"
        response = arm.ros.call(name, InverseDynamics, request)
        return response.success and response

    gravity = arm.ros.spin_until(answer).gravity
    assert_allclose(gravity, robot.gravity_effort(arm.state()[1]), atol=0.1)
    assert np.abs(gravity).max() > 10


def simulation_works(arm, robot):
    """The scenario of simulation.launch.py: nobody has to enable anything."""
    arm.await_ready()
    tracks_a_trajectory(arm)
    refuses_what_is_infeasible(arm)
    serves_the_model(arm, robot)


def controller_works_once_enabled(arm, robot):
    """The scenario of controller.launch.py, for a robot that was started by other means."""
    commands = []
    listener = arm.ros.node.create_subscription(
        Float64MultiArray, f"{arm.node}/commands", commands.append, 1
    )
    arm.await_status("Waiting for ~/enable")
    serves_the_model(arm, robot)
    assert not commands
    enabled = arm.trigger("enable")
    assert "holding effort matches" in enabled.message
    arm.ros.spin_until(lambda: commands)
    arm.ros.node.destroy_subscription(listener)
    arm.await_ready()
    tracks_a_trajectory(arm)
