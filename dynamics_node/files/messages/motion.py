"""YAML and JSON in the shape of JointTrajectory or JointState, as `ros2 topic echo` prints them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import yaml

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError, TrajectoryError, suggestion
from dynamics_node.files.messages.documents import HIDDEN
from dynamics_node.files.messages.values import (
    LATEST,
    Message,
    entries,
    joint_names,
    nanoseconds,
    numbers,
)
from dynamics_node.files.names import listed
from dynamics_node.files.repair.samples import RowGroup, Samples
from dynamics_node.motion.trajectory import FIELDS, Trajectory
from dynamics_node.sizes import (
    MAX_POINTS,
    MAX_RECORDED_VALUES,
    MAX_TEXT_BYTES,
    check_size,
)
from dynamics_node.text import PathLike, write_text

# Our name of a table -> its name in JointTrajectoryPoint, and in JointState.
POINT_KEYS = dict(zip(FIELDS, ("positions", "velocities", "accelerations", "effort"), strict=True))
_POINT_FIELDS = (*POINT_KEYS.values(), "time_from_start")
_STATE_KEYS = {"positions": "position", "velocities": "velocity", "efforts": "effort"}


def trajectory_from_points(
    names: Sequence[str], times: Sequence[float], points: list[Any], notes: list[str], source: str
) -> Trajectory:
    """Return the trajectory whose points each are the four lists of a JointTrajectoryPoint."""
    if not all(math.isfinite(value) for point in points for value in point[3]):
        points = [[*point[:3], []] for point in points]
        notes = [*notes, "Left out the efforts, as some are missing."]
    try:
        return replace(Trajectory.from_points(names, times, points), notes=tuple(notes))
    except TrajectoryError as error:
        raise TrajectoryError(f"{source}: {error}") from error


def samples_from_points(message: Message, source: str, joints: Sequence[str] | None) -> Samples:
    """Return a JointTrajectory's points as recorded states, which may have holes."""
    names, times, points, _ = read_points(message, source)
    groups = [
        _row_group(row, names, dict(zip(FIELDS, point, strict=True)), f"{source}, point {row},")
        for row, point in enumerate(points)
    ]
    samples = Samples(source, joints)
    samples.add(np.array(times, dtype=np.float64), None, groups)
    return samples


def samples_from_states(
    documents: Sequence[Any], source: str, joints: Sequence[str] | None
) -> tuple[Samples, list[str]]:
    """Return JointState messages as samples, and notes."""
    if len(documents) == 1 and isinstance(documents[0], list):
        documents = documents[0]
    if not any(
        isinstance(item, dict) and {"name", "position"} <= item.keys() for item in documents
    ):
        raise InputError(
            f"{source} holds neither a JointTrajectory ('joint_names' and 'points') nor JointState "
            "messages ('name' and 'position'). Is it the right file?"
        )
    stamps, groups, notes = [], [], []
    for row, message in enumerate(documents):
        place = f"{source}, message {row},"
        try:
            if not isinstance(message, dict) or not isinstance(message.get("header", {}), dict):
                raise InputError(f"{place} is no JointState. Remove it.")
            names = joint_names(message.get("name"), "name", place)
            lists = {f: numbers(message.get(key), key, place) for f, key in _STATE_KEYS.items()}
            group = _row_group(row, names, lists, place)
            stamps.append(nanoseconds(message.get("header", {}).get("stamp"), "stamp", place))
            groups.append(group)
        except InputError:
            if not 0 < row == len(documents) - 1:
                raise
            notes.append("Skipped the last message, which is cut off.")
    samples = Samples(source, joints)
    samples.add(np.array(stamps, dtype=np.int64), None, groups)
    return samples, notes


def split_time(seconds: float) -> dict[str, int]:
    """Return a time as the fields of a Duration, to the nearest nanosecond."""
    if not abs(seconds) < LATEST - 1:
        raise InputError(f"A message cannot hold the time {seconds:g} s. Check the time unit.")
    return dict(zip(("sec", "nanosec"), divmod(round(seconds * 1e9), 10**9), strict=True))


def write_message(
    path: PathLike,
    kind: str,
    names: Sequence[str],
    times: Array,
    tables: Mapping[str, Array],
    start: str = "",
) -> None:
    """Write a JointTrajectory as "yaml" or "json". `ros2 topic pub` takes either text.

    YAML also holds ``start``, a RobotState as JSON, in a comment that only we read.
    """
    what, cure = f"As {kind.upper()}, {path}", "Write CSV or a bag instead."
    values = sum(table.size for table in tables.values())
    check_size(what, 4 * values, MAX_TEXT_BYTES, "bytes or more", cure)
    unknown = ".nan" if kind == "yaml" else "null"
    points = []
    size = 0
    for row, time in enumerate(times.tolist()):
        fields = {POINT_KEYS[f]: _list(table[row].tolist(), unknown) for f, table in tables.items()}
        stamp = split_time(time)
        if kind == "yaml":
            fields["time_from_start"] = "{{sec: {sec}, nanosec: {nanosec}}}".format(**stamp)
            points.append("- " + "\n  ".join(f"{key}: {text}" for key, text in fields.items()))
        else:
            fields["time_from_start"] = json.dumps(stamp)
            points.append("    {" + ", ".join(f'"{k}": {text}' for k, text in fields.items()) + "}")
        size += len(points[-1]) + 2
        check_size(what, size + 2**16, MAX_TEXT_BYTES, "bytes or more", cure)
    if kind == "yaml":
        head = yaml.safe_dump({"joint_names": list(names)}, allow_unicode=True)
        head += f"{HIDDEN}trajectory_start: {start}\n" * bool(start)
        write_text(path, head + "points:\n" + "\n".join(points) + "\n")
    else:
        head = f'{{\n  "joint_names": {json.dumps(list(names))},\n  "points": [\n'
        write_text(path, head + ",\n".join(points) + "\n  ]\n}\n")


def _list(values: Sequence[float], unknown: str) -> str:
    """Return exact text that YAML 1.1 takes for numbers too: 1.0e-05, never 1e-05."""
    words = (repr(value) if math.isfinite(value) else unknown for value in values)
    return f"[{', '.join(word if '.' in word else word.replace('e', '.0e') for word in words)}]"


def read_points(
    message: Message, source: str
) -> tuple[tuple[str, ...], list[float], list[list[list[float]]], list[str]]:
    """Return names, times, each point's four lists, and notes."""
    names = joint_names(message.get("jointnames"), "joint_names", source)
    listing = entries(message["points"], "points", source)
    check_size(source, len(listing), MAX_POINTS, "points", "Thin it out or split it.")
    check_size(source, 16 * len(listing) * len(names), MAX_RECORDED_VALUES, "values", "Use CSV.")
    valid = {"timefromstart", "efforts", *POINT_KEYS.values()}
    times: list[float] = []
    points = []
    ignored: dict[str, None] = {}
    for index, entry in enumerate(listing):
        place = f"{source}, point {index},"
        if not isinstance(entry, dict):
            raise TrajectoryError(f"{place} has no 'positions:'. Give each point its positions.")
        for key in sorted(entry.keys() - valid - ignored.keys()):
            if key in ("t", "time") or get_close_matches(key, _POINT_FIELDS):
                hint = suggestion(key, _POINT_FIELDS)
                raise TrajectoryError(f"{place} has the unknown key '{key}'. {hint}")
            ignored[key] = None
        if ("timefromstart" in entry) < (index > 1 and times[-1] > 0):
            raise TrajectoryError(f"{place} has no time_from_start. Is the file cut off?")
        times.append(nanoseconds(entry.get("timefromstart"), "time_from_start", place) / 10**9)
        points.append(
            [numbers(entry.get(key, entry.get(f)), key, place) for f, key in POINT_KEYS.items()]
        )
    return names, times, points, [f"Ignored keys: {listed(ignored)}."] if ignored else []


def _row_group(
    row: int, names: tuple[str, ...], lists: Mapping[str, Sequence[float]], place: str
) -> RowGroup:
    for field, values in lists.items():
        if len(values) != len(names) and (values or field == "positions"):
            raise InputError(
                f"{place} has {len(values)} {field} for {len(names)} joints. Give one for each."
            )
    tables = {field: np.array([lists[field]]) for field in _STATE_KEYS if lists[field]}
    return RowGroup(np.array([row]), names, tables)
