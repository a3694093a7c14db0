"""The other processes of the node benchmarks: baselines, and sources of disturbance.

Usage: ``peers.py ROLE JOINTS``. The benchmarks start and end these themselves.
"""

import itertools
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pinocchio as pin
import rclpy
from dynamics_node_interfaces.msg import ControllerState
from dynamics_node_interfaces.srv import CheckFeasibility, ForwardDynamics
from rcl_interfaces.srv import SetParameters
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from scipy.interpolate import CubicSpline
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.limbs import limbs_urdf, swaying
from support.ros import trajectory_message

Answer = Callable[[JointState], Float64MultiArray]

# What a slider or a switch goes back and forth between.
SETTINGS = {
    "speed_scale": (0.9, 0.8, 0.7, 0.8),
    "bandwidth": (21.0, 22.0, 23.0, 20.0),
    "mode": ("feedforward_pd", "computed_torque"),
}


def empty(count: int) -> Answer:
    """Return a callback that does nothing but answer."""
    command = Float64MultiArray(data=[0.0] * count)
    return lambda _: command


def textbook(count: int) -> Answer:
    """Return computed torque as it is usually written."""
    model = pin.buildModelFromXML(limbs_urdf(count))
    data, names = model.createData(), list(model.names)[1:]
    spline = CubicSpline(*swaying(count, 100.0, 1000)[:2])

    def answer(state: JointState) -> Float64MultiArray:
        order = [state.name.index(name) for name in names]
        q, v = np.array(state.position)[order], np.array(state.velocity)[order]
        t = state.header.stamp.sec + 1e-9 * state.header.stamp.nanosec
        a = spline(t, 2) + 40 * (spline(t, 1) - v) + 400 * (spline(t) - q)
        effort = pin.crba(model, data, q) @ a + pin.nonLinearEffects(model, data, q, v)
        return Float64MultiArray(data=effort.tolist())

    return answer


def control(node: Node, answer: Answer, *, executor: bool) -> None:
    """Answer joint states on the default executor, or on a bare wait set."""
    node.declare_parameters("", [(name, values[0]) for name, values in SETTINGS.items()])
    commands = node.create_publisher(Float64MultiArray, "torque_controller/commands", 1)
    states = node.create_subscription(
        JointState,
        "joint_states",
        lambda state: commands.publish(answer(state)),
        qos_profile_sensor_data,
    )
    if executor:
        rclpy.spin(node)
    wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
    while rclpy.ok():
        wait_set.clear_entities()
        wait_set.add_subscription(states.handle)
        wait_set.wait(10**8)
        if taken := states.handle.take_message(JointState, False):
            commands.publish(answer(taken[0]))


def empty_service(node: Node, _: int) -> None:
    """Offer forward dynamics in name only."""
    node.create_service(ForwardDynamics, "dynamics_server/forward_dynamics", lambda _, reply: reply)
    rclpy.spin(node)


def disturb(node: Node, count: int) -> None:
    """On each SIGUSR1, make the next disturbance: 10,000 points, a feasibility call, a recorder."""
    names = [f"joint_{index}" for index in range(count)]
    times, *fields = swaying(count, 100.0, 10_000)
    long = trajectory_message(names, times + 2.0, *fields)
    serialised = serialize_message(long)
    request = CheckFeasibility.Request(
        trajectory=trajectory_message(names, *swaying(count, 8.0, 1000))
    )
    trajectories = node.create_publisher(JointTrajectory, "torque_controller/joint_trajectory", 1)
    client = node.create_client(CheckFeasibility, "dynamics_server/check_feasibility")
    client.wait_for_service(60)
    print("ready", flush=True)
    signal.sigwait([signal.SIGUSR1])
    trajectories.publish(serialised)
    signal.sigwait([signal.SIGUSR1])
    future = client.call_async(request)
    rclpy.spin_until_future_complete(node, future, timeout_sec=30)
    print("feasible" if future.result().feasible else future.result().message, flush=True)
    signal.sigwait([signal.SIGUSR1])
    for kind, topic in (
        (JointState, "joint_states"),
        (JointState, "torque_controller/effort"),
        (JointState, "torque_controller/feedforward_effort"),
        (Float64MultiArray, "torque_controller/commands"),
        (ControllerState, "torque_controller/state"),
    ):
        node.create_subscription(kind, topic, lambda _: None, 10, raw=True)
    time.sleep(60)  # the middleware receives by itself, as a C++ recorder would


def stream(node: Node, count: int, *, rate: int, points: int) -> None:
    """Stream the sway from where it begins, as single points or as chunks of 10 ms steps."""
    names = [f"joint_{index}" for index in range(count)]
    _, positions, velocities, _ = swaying(count, 4.0, 4 * rate + 1)
    ahead = np.arange(points) * rate // 100
    messages = [
        serialize_message(
            trajectory_message(names, ahead / rate, positions[rows], velocities[rows])
        )
        for rows in (np.arange(4 * rate)[:, None] + ahead) % (4 * rate)
    ]
    publisher = node.create_publisher(JointTrajectory, "torque_controller/joint_stream", 1)
    print("ready", flush=True)
    signal.sigwait([signal.SIGUSR1])
    began = time.monotonic()
    for index, message in enumerate(itertools.cycle(messages)):
        time.sleep(max(began + index / rate - time.monotonic(), 0.0))
        publisher.publish(message)


def tune(node: Node, _: int) -> None:
    """On each SIGUSR1, set the next of ``SETTINGS`` 150 times at 50 Hz."""
    client = node.create_client(SetParameters, "torque_controller/set_parameters")
    client.wait_for_service(60)
    wait_set = rclpy_implementation.WaitSet(0, 0, 0, 1, 0, 0, node.context.handle)
    print("ready", flush=True)
    for name, values in SETTINGS.items():
        messages = (Parameter(name, value=value).to_parameter_msg() for value in values)
        requests = itertools.cycle([SetParameters.Request(parameters=[x]) for x in messages])
        signal.sigwait([signal.SIGUSR1])
        began = time.monotonic()
        for index in range(150):
            time.sleep(max(began + index / 50 - time.monotonic(), 0.0))
            # Without an executor, whose own work would take a core from the two that are timed.
            client.handle.send_request(next(requests))
            wait_set.clear_entities()
            wait_set.add_client(client.handle)
            wait_set.wait(10**10)
            result = client.handle.take_response(SetParameters.Response)[1].results[0]
            assert result.successful, result.reason
        print(f"set {name} at {150 / (time.monotonic() - began):.0f} Hz", flush=True)
    time.sleep(60)


ROLES: dict[str, Callable[[Node, int], None]] = {
    "empty": lambda node, count: control(node, empty(count), executor=True),
    "wait_set": lambda node, count: control(node, empty(count), executor=False),
    "textbook": lambda node, count: control(node, textbook(count), executor=True),
    "empty_service": empty_service,
    "disturb": disturb,
    "stream": partial(stream, rate=250, points=1),
    "chunks": partial(stream, rate=100, points=20),
    "tune": tune,
}

if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    role = sys.argv[1]
    name = "torque_controller" if role in ("empty", "wait_set", "textbook") else role
    ROLES[role](rclpy.create_node(name), int(sys.argv[2]))
