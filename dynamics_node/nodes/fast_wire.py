"""The one low-level path: a bare wait set, and CDR bytes in place of message objects.

rclpy's executor and message conversion cost several times what the dynamics do. This module leans
on rclpy's private ``WaitSet``, so :func:`open_wire` uses it only on versions where it was tried.
"""

import struct
from collections.abc import Callable
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from dynamics_node.arrays import Array
from dynamics_node.control.joint_states import JointStateData
from dynamics_node.nodes.base import SpinningNode
from dynamics_node.nodes.messages import joint_state_from, split_seconds
from dynamics_node.nodes.wire import Wire

_TRIED_VERSIONS = ("7.",)  # Jazzy
_CDR = b"\0\1\0\0"  # little-endian; alignment counts from the end of these four bytes
_STAMP = struct.Struct("<iI")
_COUNT = struct.Struct("<I")
_MAX_BACKLOG = 1000  # a flood of states must not keep the caller from its other duties


def open_wire(
    node: SpinningNode, on_state: Callable[[JointStateData], None], depth: int, *, fast: bool
) -> Wire:
    """Return the fast wire if it is wanted and this rclpy is known to suit it, else the plain."""
    return (FastWire if fast and fast_path_works() else Wire)(node, on_state, depth)


def fast_path_works() -> bool:
    """Tell whether the low-level path is known to suit this rclpy and machine."""
    return np.little_endian and _rclpy_version().startswith(_TRIED_VERSIONS)


class NotForTheExecutor(ReentrantCallbackGroup):
    """Keeps the executor away from a subscription that is read by hand."""

    def can_execute(self, entity: Any) -> bool:  # noqa: ARG002
        """Never."""
        return False


class FastWire(Wire):
    """A :class:`Wire` whose ``wait`` serves the states alone."""

    def wait(self, timeout: float) -> None:
        """Wait up to ``timeout`` [s] for states, and pass them on."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._handle)
        self._wait_set.wait(int(timeout * 1e9))
        self.drain()

    def drain(self) -> None:
        """Pass on every state that has arrived."""
        for _ in range(_MAX_BACKLOG):
            if (taken := self._handle.take_message(JointState, True)) is None:
                return
            self._on_state(self._decoder.decode(taken[0]))

    def array_message(self, values: Array) -> bytes:
        """Return a serialised ``Float64MultiArray`` with an empty layout."""
        return _CDR + struct.pack("<III4x", 0, 0, len(values)) + values.tobytes()

    def joint_state_message(self, state: JointStateData) -> bytes:
        """Return a serialised ``JointState``."""
        data = _CDR + _STAMP.pack(*split_seconds(state.stamp)) + _frame_and_names(state.names)
        for values in state[2:]:
            data += _COUNT.pack(len(values))
            data += bytes((4 - len(data)) % 8 if len(values) else 0) + values.tobytes()
        return data

    def trajectory_message(
        self, stamp: float, names: tuple[str, ...], times: Array, points: Array
    ) -> bytes:
        """Return a serialised ``JointTrajectory``."""
        data = bytearray(_CDR + _STAMP.pack(*split_seconds(stamp)) + _frame_and_names(names))
        data += _COUNT.pack(len(times))
        count = _COUNT.pack(len(names))
        for time, point in zip(times.tolist(), points, strict=True):
            for values in point:
                data += count + bytes(-len(data) % 8) + values.tobytes()
            data += _STAMP.pack(*split_seconds(time))
        return bytes(data)

    def _subscribe(self, qos: QoSProfile) -> None:
        self._decoder = JointStateDecoder()
        self._handle = self._node.create_subscription(
            JointState,
            "joint_states",
            lambda _: None,
            qos,
            callback_group=NotForTheExecutor(),
            raw=True,
        ).handle
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, self._node.context.handle)


class JointStateDecoder:
    """Reads serialised joint states. rclpy reads the names; those of recent messages are kept."""

    def __init__(self) -> None:
        self._known: list[tuple[bytes, tuple[str, ...]]] = []  # bytes after the stamp, and names

    def decode(self, data: bytes) -> JointStateData:
        """Return the content; its arrays are read-only views of ``data``."""
        for head, names in self._known:
            if data.startswith(head, 12) and data[1] == _CDR[1]:
                offset, arrays = 12 + len(head), []
                for _ in range(3):
                    offset += -offset % 4
                    (count,) = _COUNT.unpack_from(data, offset)
                    offset += 4 + (-offset % 8 if count else 0)
                    arrays.append(np.frombuffer(data, np.float64, count, offset))
                    offset += 8 * count
                sec, nanosec = _STAMP.unpack_from(data, 4)
                return JointStateData(sec + nanosec / 1e9, names, *arrays)
        message = deserialize_message(data, JointState)
        state = joint_state_from(message)
        if data[1] == _CDR[1]:
            length = len(_strings(message.header.frame_id, state.names))
            self._known = [(data[12 : 12 + length], state.names), *self._known[:7]]
        return state


def _strings(frame: str, names: tuple[str, ...]) -> bytes:
    """Return a serialised frame_id and list of names, without padding at the end."""
    data = b""
    for index, text in enumerate((frame, *names)):
        data += bytes(-len(data) % 4) + _COUNT.pack(len(text.encode()) + 1) + text.encode() + b"\0"
        if index == 0:
            data += bytes(-len(data) % 4) + _COUNT.pack(len(names))
    return data


@cache
def _frame_and_names(names: tuple[str, ...]) -> bytes:
    data = _strings("", names)
    return data + bytes(-len(data) % 4)


def _rclpy_version() -> str:
    for distribution in ("rclpy", "ros-rclpy"):
        try:
            return metadata.version(distribution)
        except metadata.PackageNotFoundError:
            continue
    return ""
