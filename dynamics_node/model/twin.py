"""A robot with its parameters as one MJCF, SDF or URDF file: its digital twin.

What a format cannot hold is found by reading the file back. It goes into an element of our own,
so that we read the whole robot from the twin, and is listed, since other programs do not.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from dynamics_node.errors import InputError, suggestion
from dynamics_node.model.description import format_of, parse_description, unwritten_links
from dynamics_node.model.description.base import Description, named_together
from dynamics_node.model.description.extras import extras_text
from dynamics_node.model.description.markup import Element, parse_xml, xml_text
from dynamics_node.model.description.mjcf.writer import MjcfWriter
from dynamics_node.model.description.sdf.writer import SdfWriter
from dynamics_node.model.description.urdf.writer import UrdfWriter
from dynamics_node.model.description.writer import Target, Writer
from dynamics_node.model.in_force import drive_values, in_force, joint_values
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters
from dynamics_node.text import PathLike, write_text

WRITERS: list[Writer] = [MjcfWriter(), SdfWriter(), UrdfWriter()]

_PLACES = ("min_position", "max_position", "approach_lower", "approach_upper")


@dataclass(frozen=True)
class Twin:
    """An exported robot.

    Attributes:
        text: The file's XML.
        format: "MJCF", "SDF" or "URDF".
        not_held: What the format cannot hold, a sentence each. Only dynamics_node reads it back.
        notes: What has been moved, renamed or left out, such as meshes.
    """

    text: str
    format: str
    not_held: tuple[str, ...]
    notes: tuple[str, ...]


def export(robot: Robot, path: PathLike) -> Twin:
    """Write a robot as it is now, with its loads, drives and limits, and return what was written.

    The suffix tells the format: .xml or .mjcf, .sdf, or .urdf. A description in that format is
    edited and keeps all else; one in another format is converted with its geometry.
    """
    twin = make_twin(robot, format_for(path), Path(path).absolute().parent)
    write_text(path, twin.text)
    return twin


def format_for(path: PathLike) -> str:
    """Return the name of the format that a file's suffix stands for."""
    names = {x.format.suffix: x.format.name for x in WRITERS} | {".mjcf": "MJCF"}
    if (suffix := Path(path).suffix.lower()) not in names:
        raise InputError(f"The suffix of {path} must tell the format. {suggestion(suffix, names)}")
    return names[suffix]


def urdf_text(robot: Robot) -> str:
    """Return the robot's URDF, or one made from its description, for programs that need one."""
    is_urdf = _source(robot.description)[0].format.name == "URDF"
    return robot.description.xml if is_urdf else make_twin(robot, "URDF").text


def make_twin(robot: Robot, kind: str, folder: Path | None = None) -> Twin:
    """Return the twin in the format of this name, for a file in ``folder``."""
    writer = next(writer for writer in WRITERS if writer.format.name == kind)
    before, target = (
        robot.description,
        Target(robot.description.finder, folder and folder.resolve()),
    )
    wanted, (reader, root) = in_force(robot, target.left_out), _source(before)
    values = {name: joint_values(x) for name, x in wanted.joints.items() if x.movable}
    if reader is writer:
        writer.format.set_extras(root, "")
        before = parse_description(xml_text(root), finder=before.finder)
        changed = {name: x for name, x in wanted.links.items() if x != before.links[name]}
        for name, own in values.items():
            values[name] = dict(own.items() - joint_values(before.joints[name]).items())
        writer.format.write(root, changed, values)
    else:
        names = writer.new_names(wanted)
        target.left_out += [(f"Link {{}} is named {new}.", old) for old, new in names.items()]
        wanted = _renamed(wanted, names)
        shapes = [replace(x, link=names.get(x.link, x.link)) for x in reader.shapes(before)]
        others = (
            x.tag for x in root.iter("ros2_control", "gazebo", "plugin", "sensor", "keyframe")
        )
        target.left_out += [("{} elements are not converted.", f"<{tag!s}>") for tag in others]
        root = writer.create(wanted, shapes, target)
        writer.format.write(
            root,
            {},
            {
                k: {a: b for a, b in x.items() if b or a in ("lower", "upper")}
                for k, x in values.items()
            },
        )
    writer.equip(root, wanted)
    extras = _structure(wanted, _read(writer, root, {}), robot)
    extras |= _drives(robot, _read(writer, root, extras))
    writer.format.set_extras(root, extras_text(extras))
    writer.relocate(root, target)
    if reader is not writer:
        etree.indent(root)
    lost = [f"Not converted: {x}" for x in before.unmodelled if reader is not writer]
    notes = (*named_together(target.left_out), *lost)
    return Twin(xml_text(root), kind, tuple(_not_held(extras)), notes)


def _source(description: Description) -> tuple[Writer, Element]:
    root = parse_xml(description.xml, "The robot description", comments=True)
    tag = format_of(root).root_tag
    return next(writer for writer in WRITERS if writer.format.root_tag == tag), root


def _renamed(description: Description, names: Mapping[str, str]) -> Description:
    def new(link: str) -> str:
        return names.get(link, link)

    joints = description.joints.items()
    return replace(
        description,
        root=new(description.root),
        tool_frame=new(description.tool_frame),
        links={new(name): link for name, link in description.links.items()},
        joints={name: replace(x, parent=new(x.parent), child=new(x.child)) for name, x in joints},
    )


def _read(writer: Writer, root: Element, extras: Mapping[str, Any]) -> Robot:
    writer.format.set_extras(root, extras_text(extras))
    return Robot(parse_description(xml_text(root), "The twin"), Parameters())


def _structure(wanted: Description, found: Robot, robot: Robot) -> dict[str, Any]:
    """Return as extras what differs in all but the drives' data."""
    extras: dict[str, Any] = {}
    if not _same(wanted.gravity, found.parameters.gravity):
        extras["gravity"] = wanted.gravity
    if wanted.tool_frame != found.tool_frame:
        extras["tool_frame"] = wanted.tool_frame
    if wanted.effort_joints != found.joints:
        extras["joints"] = wanted.effort_joints
    if wanted.carried:
        extras["carried"] = wanted.carried
    for name, position in wanted.standing.items():
        if not _same(position, found.description.standing.get(name, 0.0)):
            extras[f"locked_positions.{name}"] = position
    if _rows(wanted) != _rows(found.description):
        for item in wanted.transmissions:
            extras |= {
                f"transmissions.{item.name}.{x}": getattr(item, x) for x in ("joints", "matrix")
            }
    for name, offset in zip(robot.joints, robot.drives.encoder_offset.tolist(), strict=True):
        if offset:
            extras[f"actuators.{name}.encoder_offset"] = offset
    return extras | unwritten_links(found.description, wanted.links)


def _rows(description: Description) -> dict[tuple[str, str], str]:
    """Return how far each coupled drive turns with each joint, as text."""
    return {
        pair: f"{entry:.12g}"
        for item in description.transmissions
        for pair, entry in zip(product(item.joints, item.joints), item.matrix, strict=True)
        if entry
    }


def _drives(robot: Robot, found: Robot) -> dict[str, Any]:
    """Return as extras the limits and drive data that differ."""
    theirs = drive_values(found)
    extras = {}
    for (group, joint, key), value in drive_values(robot).items():
        if not _same(value, theirs.get((group, joint, key), 0.0)) and np.isfinite(value).all():
            shift = robot.drives.encoder_offset[robot.joints.index(joint)] * (key in _PLACES)
            extras[f"{group}.{joint}.{key}"] = value - shift if shift else value
    return extras


def _same(one: Any, other: Any) -> bool:
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-11, atol=1e-13)


def _not_held(extras: Mapping[str, Any]) -> list[str]:
    sentences = {
        "gravity": "gravity",
        "locked_positions": "the locked positions of {}",
        "links": "the exact inertia of {}; the nearest that it takes is written",
        "transmissions": "the transmission {}",
    }
    found = []
    for name in extras:
        group, _, rest = name.partition(".")
        owner, _, key = rest.rpartition(".")
        if group in ("actuators", "motors"):
            found.append((f"{key} of {'the motors of ' * (group == 'motors')}{{}}", owner))
        elif group in sentences:
            found.append((sentences[group], owner if group == "transmissions" else rest))
    return named_together(found)
