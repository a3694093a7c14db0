"""Bags for tests, serialised by rosbags and so independently of our own decoder."""

import numpy as np

from dynamics_node.files.bag_writer import BagWriter
from dynamics_node.files.bags.message_types import CONTROLLER_STATE, JOINT_STATE, typestore
from support.robots import ROOT

DEFINITIONS = {CONTROLLER_STATE: (ROOT / "interfaces/msg/ControllerState.msg").read_text()}
EPOCH = 1_750_000_000 * 10**9


def store():
    return typestore(*DEFINITIONS.items())


def _time(nanoseconds, kind="Time"):
    return store().types[f"builtin_interfaces/msg/{kind}"](*divmod(int(nanoseconds), 10**9))


def _header(nanoseconds, frame=""):
    return store().types["std_msgs/msg/Header"](_time(nanoseconds), frame)


def _serialised(type_name, *fields, little_endian=True, **named):
    message = store().types[type_name](*fields, **named)
    return type_name, bytes(store().serialize_cdr(message, type_name, little_endian=little_endian))


def _floats(values):
    return np.array(values, dtype=float)


def joint_state(stamp, names, position, velocity=(), effort=(), frame="", little_endian=True):
    """Return the type's name and the bytes, as do the functions below."""
    arrays = map(_floats, (position, velocity, effort))
    header = _header(stamp, frame)
    return _serialised(JOINT_STATE, header, list(names), *arrays, little_endian=little_endian)


def joint_trajectory(names, seconds, positions):
    point = store().types["trajectory_msgs/msg/JointTrajectoryPoint"]
    points = [
        point(_floats(row), *[_floats(())] * 3, _time(round(time * 1e9), "Duration"))
        for time, row in zip(seconds, positions, strict=True)
    ]
    return _serialised("trajectory_msgs/msg/JointTrajectory", _header(0), list(names), points)


def string(text):
    return _serialised("std_msgs/msg/String", text)


def controller_state(stamp, names, saturated, **given):
    fields = {}
    for name, (kind, detail) in store().fielddefs[CONTROLLER_STATE][1]:
        if kind.name == "SEQUENCE":
            fields[name] = np.zeros(0, dtype=bool if detail[0][1][0] == "bool" else float)
        else:
            fields[name] = _time(0) if kind.name == "NAME" else "" if detail[0] == "string" else 0
    fields |= {"header": _header(stamp), "joint_names": list(names), "state": "tracking"}
    return _serialised(CONTROLLER_STATE, **fields | {"saturated": np.array(saturated)} | given)


def write_bag(path, messages, sqlite=False):
    """Write (topic, time of receipt, (type, bytes)) entries; return the folder."""
    with BagWriter(path, DEFINITIONS, sqlite=sqlite) as bag:
        topics = set()
        for topic, time, (type_name, data) in messages:
            if topic not in topics:
                topics.add(topic)
                bag.add_topic(topic, type_name)
            bag.write(topic, int(time), data)
    return path


def ramp(count, topic="/joint_states", names=("a", "b"), stamp=lambda time: time, start=0):
    """Return states at 100 Hz in which joint k is at (k + 1) times the seconds since EPOCH."""
    slopes = np.arange(1.0, len(names) + 1)
    times = [EPOCH + step * 10**7 for step in range(start, start + count)]
    states = [
        joint_state(stamp(time), names, slopes * (time - EPOCH) / 1e9, slopes, -slopes)
        for time in times
    ]
    return [(topic, time + 500_000, state) for time, state in zip(times, states, strict=True)]
