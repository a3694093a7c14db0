"""Reading and writing recordings: CSV, YAML, JSON and rosbag2."""

import warnings
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_node.errors import LossWarning
from dynamics_node.files.bags.bag import open_bag
from dynamics_node.files.bags.reading import motion_topics, recording_from_bag, trajectory_from_bag
from dynamics_node.files.bags.writing import write_recording_bag
from dynamics_node.files.csv.columns import Request
from dynamics_node.files.csv.motion import recording_from_table, write_csv
from dynamics_node.files.csv.table import open_table
from dynamics_node.files.formats import input_format, output_format
from dynamics_node.files.messages.documents import read_documents
from dynamics_node.files.messages.motion import (
    samples_from_points,
    samples_from_states,
    write_message,
)
from dynamics_node.files.messages.plans import find_plan, joint_messages, read_plan
from dynamics_node.files.repair.logs import in_unit_of
from dynamics_node.files.repair.samples import RowGroup, Samples
from dynamics_node.files.repair.states import SERIES_FIELDS, STATE_FIELDS, repair_states
from dynamics_node.model.robot import Robot
from dynamics_node.motion.recording import Recording
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.text import PathLike, reading

_WITHOUT_START = "As a recording, a plan has no start state: state what it carries as payload."


def read_recording(
    path: PathLike,
    joints: Sequence[str] | None = None,
    topic: str = "",
    *,
    robot: Robot | None = None,
) -> Recording:
    """Read joint states as they were recorded; ``notes`` says what was skipped or repaired.

    Args:
        path: A CSV, YAML or JSON file, or a bag. A JointTrajectory's points count as states.
        joints: Exactly these columns, in this order. Default: the robot's, or all in the file.
        topic: The topic, or its namespace, if the file has several.
        robot: The one that was recorded. In a vendor's log, its chain tells the numbered joints,
            and its ``effort_source`` chooses among the efforts.

    Raises:
        InputError: If the file is malformed, ambiguous or too large, or lacks one of ``joints``.
    """
    joints = joints or (robot.joints if robot else None)
    with reading(path) as file:
        kind = input_format(file)
        if kind == "csv":
            with open_table(file, Request(joints or (), topic, robot, recording=True)) as table:
                recording = recording_from_table(table, file, joints, robot)
            return in_unit_of(recording, robot) if robot else recording
        if kind == "document":
            return recording_from_documents(read_documents(file), str(file), joints)
        with open_bag(file) as bag:
            states, trajectories = motion_topics(bag, topic)
            if states:
                return recording_from_bag(bag, states, joints)
            return _from_trajectory(
                trajectory_from_bag(bag, trajectories, topic), str(file), joints
            )


def write_recording(path: PathLike, recording: Recording) -> None:
    """Write ``recording`` in the format of the extension; see docs/files.md for what each holds."""
    kind = output_format(path)
    times = recording.times
    states = _present(recording, STATE_FIELDS)
    amperes = recording.effort_source == "current" and recording.efforts is not None
    if amperes and kind != "csv":
        loss = (
            f"{path} cannot say that its efforts are currents. Read it as effort_source: current."
        )
        warnings.warn(loss, LossWarning, stacklevel=2)
    if kind == "bag":
        write_recording_bag(Path(path), recording)
    elif kind == "csv":
        signals = _present(recording, SERIES_FIELDS)
        rows = reduce(np.union1d, [signal.times for signal in signals.values()], times)
        tables = {field: (times, table) for field, table in states.items()}
        tables |= {field: (signal.times, signal.values) for field, signal in signals.items()}
        write_csv(path, recording.joint_names, rows, tables, effort_unit="A" * amperes)
    else:
        write_message(path, kind, recording.joint_names, times, states)


def recording_from_documents(
    documents: Sequence[Any], source: str, joints: Sequence[str] | None
) -> Recording:
    """Return the states in parsed YAML or JSON."""
    if (plan := find_plan(documents, source)) is None:
        return repair_states(*samples_from_states(documents, source, joints))[0]
    if len(messages := joint_messages(plan, source)) != 1:
        return _from_trajectory(read_plan(plan, source), source, joints)
    notes = [_WITHOUT_START] * bool(plan.states)
    return repair_states(samples_from_points(messages[0], source, joints), notes)[0]


def _from_trajectory(
    trajectory: Trajectory, source: str, joints: Sequence[str] | None
) -> Recording:
    rows = np.arange(len(trajectory.times))
    group = RowGroup(rows, trajectory.joint_names, _present(trajectory, STATE_FIELDS))
    samples = Samples(source, joints)
    samples.add(trajectory.times, None, [group])
    notes = ["It holds no joint states, so the points of its trajectory are taken as such."]
    notes += [_WITHOUT_START] * bool(trajectory.start)
    return repair_states(samples, [*trajectory.notes, *notes])[0]


def _present(owner: object, fields: Iterable[str]) -> dict[str, Any]:
    return {field: value for field in fields if (value := getattr(owner, field)) is not None}
