"""The simulator's end of the wire: it takes commands, where the controller's takes states."""

from collections.abc import Callable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from dynamics_node.nodes.base import SpinningNode
from dynamics_node.nodes.fast_wire import FastWire, NotForTheExecutor, fast_path_works
from dynamics_node.nodes.wire import Wire

ARRAY_TOPIC = "torque_controller/commands"
NAMED_TOPIC = "robot_joint_commands"  # as in ros2_control's topic-based hardware

_DEPTH = 100

Callback = Callable[[Any], None]


def open_plant_wire(
    node: SpinningNode, on_array: Callback, on_named: Callback, *, reliable: bool, fast: bool
) -> Wire:
    """Return a wire whose ``wait`` and ``drain`` pass on both kinds of command message."""
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    inputs = [(Float64MultiArray, ARRAY_TOPIC, on_array), (JointState, NAMED_TOPIC, on_named)]
    kind = _FastPlantWire if fast and fast_path_works() else _PlantWire
    return kind(node, inputs, QoSProfile(depth=_DEPTH, reliability=policy))


class _PlantWire(Wire):
    def __init__(
        self, node: SpinningNode, inputs: list[tuple[Any, str, Callback]], qos: QoSProfile
    ) -> None:
        self._node = node
        for entry in inputs:
            node.create_subscription(*entry, qos)

    def drain(self) -> None:
        self._node.spin_ready()


class _FastPlantWire(FastWire):
    def __init__(
        self, node: SpinningNode, inputs: list[tuple[Any, str, Callback]], qos: QoSProfile
    ) -> None:
        self._inputs = []
        for kind, topic, callback in inputs:
            group = NotForTheExecutor()
            handle = node.create_subscription(
                kind, topic, callback, qos, callback_group=group
            ).handle
            self._inputs.append((handle, kind, callback))
        self._wait_set = rclpy_implementation.WaitSet(2, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, timeout: float) -> None:
        self._wait_set.clear_entities()
        for handle, _, _ in self._inputs:
            self._wait_set.add_subscription(handle)
        self._wait_set.wait(int(timeout * 1e9))
        self.drain()

    def drain(self) -> None:
        for handle, kind, callback in self._inputs:
            for _ in range(_DEPTH):  # a flood must not stop the simulation
                if (taken := handle.take_message(kind, False)) is None:
                    break
                callback(taken[0])
