"""The parameter file of an identified model."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynamics_node.identification.fitting.drive_model import TERMS
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.declaration import find
from dynamics_node.parameters.file import dump_sections
from dynamics_node.parameters.model import SENSED_TERMS
from dynamics_node.parameters.root import FORMAT_VERSION, Parameters, is_ours
from dynamics_node.parameters.sections import Sections

SIMULATOR = "dynamics_simulator"

_FITTED = (*TERMS, *(f"sensed_{name}" for name in SENSED_TERMS), "torque_constant")
_JOINTS = r"transmissions\..+\.joints"
_SOURCES = ("urdf", "robot_description", "xacro_arguments")


def is_simulator(section: str) -> bool:
    """Tell whether a section of a parameter file describes the simulated plant."""
    return section.rpartition("/")[2] == SIMULATOR


def parameter_text(
    sections: Sections, changes: Mapping[str, Any], urdf: str, plant: Robot | None = None
) -> str:
    """Return the user's parameter file with ``changes`` for all nodes, and pointing at ``urdf``.

    Args:
        sections: The user's file.
        changes: By dotted name; None removes a parameter.
        urdf: The identified URDF, relative to the new file.
        plant: What the file's simulator section describes, with its ``urdf`` set. That section is
            made to keep describing it, since a model must not change the robot that it was
            fitted to.
    """
    changes = dict.fromkeys(_SOURCES) | {"format_version": FORMAT_VERSION, "urdf": urdf, **changes}
    changes = _named_as(plant, changes) if plant else changes
    written: Sections = {"/**": {}}
    for section, values in sections.items():
        if plant and is_simulator(section):
            written[section] = values | _as_before(plant, changes, values)
        else:
            written[section] = {name: x for name, x in values.items() if name not in changes}
    if "/**" not in sections and not any(map(_is_known, sections)):
        # A lone section under another name counts for the command line only while it is alone.
        written = {"/**": {name: x for values in written.values() for name, x in values.items()}}
    written["/**"] |= changes
    return dump_sections({section: _nested(values) for section, values in written.items()})


def _is_known(section: str) -> bool:
    nodes = ("*", "**", "torque_controller", "dynamics_server", "feedforward_relay", SIMULATOR)
    return section.rpartition("/")[2] in nodes


def _as_before(plant: Robot, changes: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Return the plant's present value of each parameter that is about to change."""
    present, drives = plant.parameters.values(), plant.drives.folded()
    kept = {name: present[name] for name in _SOURCES if present[name]}
    for name in changes.keys() - own.keys() - {*_SOURCES, "format_version"}:
        group, *keys = find(Parameters, name)[1]
        if group == "actuators" and keys[0] in plant.joints and name not in present:
            joint = plant.joints.index(keys[0])
            if keys[1] == "rotor_inertia":
                kept[name] = float(drives.armature[joint] / drives.gear_ratio[joint] ** 2)
            elif keys[1] == "presliding_share":
                kept[name] = float(drives.remembered_share[joint])
            elif keys[1] in _FITTED and math.isfinite(value := getattr(drives, keys[1])[joint]):
                kept[name] = float(value)
        elif group == "transmissions":
            kept[name] = _of_transmission(plant, keys, changes[name])
        elif name in present and group != "simulation":
            kept[name] = present[name]
    return dict(sorted(kept.items()))


def _named_as(plant: Robot, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Name each transmission as the plant's on the same joints, so that the plant's replaces it."""
    renamed = dict(changes)
    for name, joints in changes.items():
        for own in plant.drives.transmissions if re.fullmatch(_JOINTS, name) and joints else ():
            if set(joints) & set(own.joints) and name in renamed:
                for key in ("joints", "matrix"):
                    old = name.removesuffix("joints") + key
                    renamed[f"transmissions.{own.name}.{key}"] = renamed.pop(old, None)
    return renamed


def _of_transmission(plant: Robot, keys: Sequence[str], new: Any) -> Any:
    """Return the plant's joints or matrix of a transmission; if it has none, what couples none."""
    name, key = keys
    if own := next((item for item in plant.drives.transmissions if item.name == name), None):
        return getattr(own, key)
    return np.eye(math.isqrt(len(new))).ravel().tolist() if key == "matrix" and new else new


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, value in values.items():
        if value is None or value in ((), []):
            continue  # ROS cannot tell the type of an empty list
        try:
            *groups, leaf = find(Parameters, name)[1] if is_ours(name) else [name]
        except ValueError:  # of another node in the same file
            groups, leaf = [], name
        branch = tree
        for group in groups:
            branch = branch.setdefault(group, {})
        branch[leaf] = value
    return tree
