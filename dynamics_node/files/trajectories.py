"""Trajectories in files."""

import csv
from pathlib import Path

import numpy as np

from dynamics_node.errors import require
from dynamics_node.motion.trajectory import FIELDS, Trajectory
from dynamics_node.text import PathLike, read_text, replacing

_COLUMNS = ("position", "velocity", "acceleration", "effort")


def read_trajectory(path: PathLike, topic: str = "") -> Trajectory:
    """Read a CSV file or a bag."""
    if Path(path).suffix != ".csv":
        return _read_bag(Path(path), topic)
    header, *rows = csv.reader(read_text(path).splitlines())
    columns = dict(zip(header, np.array(rows, dtype=float).T, strict=True))
    names = tuple(name[:-9] for name in header if name.endswith(".position"))
    tables = {
        field: np.column_stack([columns[f"{name}.{column}"] for name in names])
        for field, column in zip(FIELDS, _COLUMNS, strict=True)
        if f"{names[0]}.{column}" in columns
    }
    return Trajectory(names, columns.get("time", np.zeros(len(rows))), notes=(), **tables)


def _read_bag(path: Path, topic: str) -> Trajectory:
    typesys = require("rosbags.typesys", "Reading a bag")
    types = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    file = next(p for p in path.iterdir() if p.suffix != ".yaml") if path.is_dir() else path
    with require("rosbags.rosbag2", "Reading a bag").Reader(file) as reader:
        wanted = [
            item
            for item in reader.connections
            if item.topic == topic or item.topic in ("/joint_states", "/joint_space_trajectory")
        ]
        found = [types.deserialize_cdr(data, c.msgtype) for c, _, data in reader.messages(wanted)]
    if hasattr(found[0], "points"):
        names, points = found[0].joint_names, found[0].points
        stamps = [point.time_from_start for point in points]
        rows = [[p.positions, p.velocities, p.accelerations, p.effort] for p in points]
    else:
        names, stamps = found[0].name, [state.header.stamp for state in found]
        rows = [[state.position, state.velocity, [], state.effort] for state in found]
    return Trajectory.from_points(names, [s.sec + s.nanosec / 1e9 for s in stamps], rows)


def write_trajectory(path: PathLike, trajectory: Trajectory) -> None:
    """Write a CSV file."""
    header, tables = ["time"], [trajectory.times]
    for field, column in zip(FIELDS, _COLUMNS, strict=True):
        if (table := getattr(trajectory, field)) is not None:
            header += [f"{name}.{column}" for name in trajectory.joint_names]
            tables.append(table)
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *np.column_stack(tables).tolist()])
