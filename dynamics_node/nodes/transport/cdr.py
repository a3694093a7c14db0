"""The torque loop's messages as CDR bytes, which rclpy takes and gives in place of objects.

Building a message object field by field costs more than the control law does.
"""

import struct
from functools import cache

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from dynamics_node.arrays import Array
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.nodes.common.messages import joint_state_from, split_seconds

_HEADER = b"\0\1\0\0"  # little-endian; alignment counts from the end of these four bytes
_STAMP = struct.Struct("<iI")
_COUNT = struct.Struct("<I")
_AFTER_STAMP = len(_HEADER) + _STAMP.size


def encode_array(values: Array) -> bytes:
    """Return a ``Float64MultiArray`` with an empty layout."""
    return _HEADER + struct.pack("<III4x", 0, 0, len(values)) + values.tobytes()


def encode_joint_state(state: JointStateData) -> bytes:
    """Return a ``JointState``."""
    data = _HEADER + _STAMP.pack(*split_seconds(state.stamp)) + _frame_and_names(state.names)
    for values in state[2:]:
        data += _COUNT.pack(len(values))
        data += bytes((4 - len(data)) % 8 if len(values) else 0) + values.tobytes()
    return data


def encode_trajectory(stamp: float, names: tuple[str, ...], times: Array, points: Array) -> bytes:
    """Return a ``JointTrajectory``; ``points`` has shape (points, 4, n), or 3 without efforts."""
    data = bytearray(_HEADER + _STAMP.pack(*split_seconds(stamp)) + _frame_and_names(names))
    data += _COUNT.pack(len(times))
    count = _COUNT.pack(len(names))
    no_efforts = _COUNT.pack(0) * (points.shape[1] == 3)
    for time, point in zip(times.tolist(), points, strict=True):
        for values in point:
            data += count + bytes(-len(data) % 8) + values.tobytes()
        data += no_efforts + _STAMP.pack(*split_seconds(time))
    return bytes(data)


class JointStateDecoder:
    """Reads joint states. rclpy reads the first of each shape, and later ones are only sliced."""

    def __init__(self) -> None:
        self._shapes: list[_Shape] = []

    def decode(self, data: bytes) -> JointStateData:
        """Return the content; its arrays may be read-only."""
        for head, size, layout, counts, names, (position, velocity, effort) in self._shapes:
            if len(data) == size and data.startswith(head, _AFTER_STAMP):
                fields = layout.unpack_from(data)
                if fields[0] == _HEADER[1] and fields[3:] == counts:
                    values = np.frombuffer(data[4 : size - (size - 4) % 8])  # a copy is aligned
                    stamp = fields[1] + fields[2] / 1e9
                    return JointStateData(
                        stamp, names, values[position], values[velocity], values[effort]
                    )
        message = deserialize_message(data, JointState)
        state = joint_state_from(message)
        if data[1] == _HEADER[1]:
            self._shapes = [_shape(data, message.header.frame_id, state), *self._shapes[:7]]
        return state


# The bytes of frame and names; the length; how to read byte order, stamp and the three counts;
# those counts; the names; and where the three arrays lie among the message's doubles.
_Shape = tuple[bytes, int, struct.Struct, tuple[int, ...], tuple[str, ...], list[slice]]


def _shape(data: bytes, frame: str, state: JointStateData) -> _Shape:
    counts = tuple(map(len, state[2:]))
    end = _AFTER_STAMP + len(_strings(frame, state.names))
    head, layout, read, places = data[_AFTER_STAMP:end], "<xBxxiI", _AFTER_STAMP, []
    for count in counts:
        end += -end % 4
        layout, read = f"{layout}{end - read}xI", end + 4
        end = read + ((4 - read) % 8 if count else 0)
        places.append(slice(end // 8, end // 8 + count))
        end += 8 * count
    return head, len(data), struct.Struct(layout), counts, state.names, places


def _strings(frame: str, names: tuple[str, ...]) -> bytes:
    """Return a frame_id and a list of names, without padding at the end."""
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
