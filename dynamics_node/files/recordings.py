"""Recordings in files."""

from collections.abc import Sequence

import numpy as np

from dynamics_node.files.trajectories import read_trajectory, write_trajectory
from dynamics_node.motion.recording import Recording
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.text import PathLike


def read_recording(
    path: PathLike, joints: Sequence[str] | None = None, topic: str = ""
) -> Recording:
    """Read a CSV file or a bag; with ``joints``, exactly those columns in that order."""
    read = read_trajectory(path, topic)
    names = tuple(joints or read.joint_names)
    rows = np.unique(read.times, return_index=True)[1]
    cells = np.ix_(rows, [read.joint_names.index(name) for name in names])
    v, effort = (None if x is None else x[cells] for x in (read.velocities, read.efforts))
    times = read.times[rows] - read.times[0]
    return Recording(str(path), names, times, read.positions[cells], v, effort)


def write_recording(path: PathLike, recording: Recording) -> None:
    """Write a CSV file."""
    r = recording
    write_trajectory(
        path, Trajectory(r.joint_names, r.times, r.positions, r.velocities, None, r.efforts)
    )
