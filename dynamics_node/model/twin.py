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
from dynamics_node.model.description.extras import extras_text, with_extras
from dynamics_node.model.description.markup import Element, parse_xml, xml_text
from dynamics_node.model.description.mjcf.writer import MjcfWriter
from dynamics_node.model.description.sdf.writer import SdfWriter
from dynamics_node.model.description.urdf.writer import UrdfWriter
from dynamics_node.model.description.writer import Target, Writer
from dynamics_node.model.file_values import POSITIONS
from dynamics_node.model.in_force import drive_values, in_force, joint_values
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters
from dynamics_node.text import PathLike, write_text

WRITERS: list[Writer] = [MjcfWriter(), SdfWriter(), UrdfWriter()]

_STAND_INS = ("viscous_friction", "coulomb_friction")  # files hold saturating friction in these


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
    target = Target(robot.description.finder, folder and folder.resolve())
    wanted = in_force(robot, target.left_out)
    reader, root = _source(robot.description)
    if reader is writer:
        _edit(writer, root, wanted)
    else:
        root, wanted = _converted(reader, writer, root, wanted, target)
    writer.equip(root, wanted)
    written = parse_description(xml_text(root), "The twin")
    extras = _structure(wanted, Robot(written, Parameters()), robot)
    extras |= _drives(
        robot, Robot(with_extras(written, extras_text(extras, written)), Parameters())
    )
    writer.format.set_extras(root, extras_text(extras, written))
    writer.relocate(root, target)
    if reader is not writer:
        etree.indent(root)
    notes = tuple(named_together(target.left_out))
    return Twin(xml_text(root), kind, tuple(_not_held(extras)), notes)


def _edit(writer: Writer, root: Element, wanted: Description) -> None:
    """Change only those values of a document that differ."""
    writer.format.set_extras(root, "")
    before = parse_description(xml_text(root), finder=wanted.finder)
    links = {name: link for name, link in wanted.links.items() if link != before.links[name]}
    joints = {
        name: dict(joint_values(joint).items() - joint_values(before.joints[name]).items())
        for name, joint in wanted.joints.items()
        if joint.movable
    }
    writer.format.write(root, links, joints)


def _converted(
    reader: Writer, writer: Writer, old: Element, wanted: Description, target: Target
) -> tuple[Element, Description]:
    """Return a new document, and the description with the names that it has there."""
    names, shapes = writer.new_names(wanted), reader.shapes(wanted)
    others = old.iter("ros2_control", "gazebo", "plugin", "sensor", "keyframe")
    target.left_out += [(f"Link {{}} is named {new}.", name) for name, new in names.items()]
    target.left_out += [("{} elements are not converted.", f"<{x.tag!s}>") for x in others]
    target.left_out += [(f"{{}}: {sentence}", "Not converted") for sentence in wanted.unmodelled]
    wanted = _renamed(wanted, names)
    shapes = [replace(shape, link=names.get(shape.link, shape.link)) for shape in shapes]
    root = writer.create(wanted, shapes, target)
    joints = {
        name: {key: x for key, x in joint_values(joint).items() if x or key in ("lower", "upper")}
        for name, joint in wanted.joints.items()
        if joint.movable
    }
    writer.format.write(root, {}, joints)
    return root, wanted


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
        if name in found.joints or not _same(position, found.description.standing.get(name, 0.0)):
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
        # Zero is the default of most, but a share of zero differs from none.
        unset = np.nan if key == "presliding_share" else 0.0
        if not _same(value, theirs.get((group, joint, key), unset)) and np.isfinite(value).all():
            shift = robot.drives.encoder_offset[robot.joints.index(joint)] * (key in POSITIONS)
            extras[f"{group}.{joint}.{key}"] = value - shift if shift else value
    return extras


def _same(one: Any, other: Any) -> bool:
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-11, atol=1e-13)


def _not_held(extras: Mapping[str, Any]) -> list[str]:
    sentences = {
        "gravity": "gravity",
        "locked_positions": "the lock of {}",
        "links": "the exact mass or inertia of {}",
        "transmissions": "the transmission {}",
    }
    found = []
    for name, value in extras.items():
        group, _, rest = name.partition(".")
        owner, _, key = rest.rpartition(".")
        if key in _STAND_INS and f"actuators.{owner}.saturating_friction" in extras:
            continue
        if group in ("actuators", "motors"):
            found.append((f"{key} of {'the motors of ' * (group == 'motors')}{{}}", owner))
        elif group in sentences and (group != "links" or value[0]):  # 1 mg for none is no loss
            found.append((sentences[group], owner if group == "transmissions" else rest))
    return named_together(found)
