"""URDF, with its ``<ros2_control>`` tags.

Pinocchio drops a link's mass over a decimal comma and loads a negative one, so every number is
checked here before Pinocchio sees it.
"""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.errors import ModelError, suggestion
from dynamics_node.model.description import base
from dynamics_node.model.description.base import INERTIA_ATTRIBUTES, ZERO, Joint, Link, Mimic
from dynamics_node.model.description.markup import Element, child, number, number_text, numbers
from dynamics_node.model.description.placement import angles_of, quaternion_rotation
from dynamics_node.model.description.ros2_control import with_interfaces
from dynamics_node.model.description.sources import Finder
from dynamics_node.model.description.transmissions import with_transmissions
from dynamics_node.model.description.urdf.limits import SINCE_1_2, with_limits
from dynamics_node.model.description.urdf.unread import unread
from dynamics_node.model.loads import inertia_entries, inertia_tensor


class Urdf(base.Format):
    """The format of ROS."""

    root_tag, name, suffix = "robot", "URDF", ".urdf"

    def read(self, root: Element, xml: str, _finder: Finder) -> base.Description:
        """Check every number of the links and joints, and return them."""
        links = {name: _link(item, f"link '{name}'") for name, item in _named(root, "link").items()}
        if not links:
            raise ModelError(
                "it has no <link>. If it comes from xacro, expand the robot's main file."
            )
        joints = [_joint(item, name) for name, item in _named(root, "joint").items()]
        found = base.describe(root.get("name", ""), xml, links, joints)
        warnings = (*found.warnings, *_version_warnings(root))
        found = replace(found, warnings=warnings, unmodelled=tuple(unread(root)))
        return with_transmissions(with_interfaces(found, root), root)

    def write(self, root: Element, links: base.LinkValues, joints: base.JointValues) -> None:
        """Set ``<inertial>``, in the axes that it has, and ``<dynamics>`` and ``<limit>``."""
        link_elements, joint_elements = _named(root, "link"), _named(root, "joint")
        for name, body in links.items():
            inertial = child(link_elements[name], "inertial")
            axes = _axes(inertial, name)
            entries = inertia_entries(axes.T @ inertia_tensor(body.inertia) @ axes)
            for key, value in zip(INERTIA_ATTRIBUTES, entries, strict=True):
                child(inertial, "inertia").set(key, number_text(value))
            child(inertial, "mass").set("value", number_text(body.mass))
            child(inertial, "origin").set("xyz", number_text(*body.center_of_mass))
        rates = SINCE_1_2 if root.get("version") == "1.2" else ()
        tags = dict.fromkeys(("lower", "upper", "effort", "velocity", *rates), "limit")
        tags |= dict.fromkeys(("damping", "friction"), "dynamics")
        for name, values in joints.items():
            joint = joint_elements[name]
            for key in filter(values.__contains__, tags):
                child(joint, tags[key]).set(key, number_text(values[key]))
            if joint.get("type") == "continuous" and {"lower", "upper"} <= values.keys():
                joint.set("type", "revolute")
            for limit in joint.findall("limit") if values and not rates else ():
                limit.attrib.update(
                    {x: limit.get(x, "0") for x in ("effort", "velocity")}
                )  # required


def _named(robot: Element, tag: str) -> dict[str, Element]:
    elements = robot.findall(tag)
    for name, count in Counter(element.get("name") for element in elements).items():
        if not name:
            raise ModelError(f"a <{tag}> has no name. Give it one.")
        if count > 1:
            raise ModelError(f"{count} {tag}s are named '{name}'. Rename or remove one.")
    return {element.attrib["name"]: element for element in elements}


def _axes(inertial: Element, owner: str) -> Array:
    """Return the rotation from the axes of an ``<inertia>`` to those of its link."""
    return np.array(pin.rpy.rpyToMatrix(np.array(origin_angles(inertial.find("origin"), owner))))


def origin_angles(origin: Element | None, owner: str) -> tuple[float, ...]:
    """Return roll, pitch and yaw of an ``<origin>``, which since URDF 1.1 may hold a quaternion."""
    if origin is None or origin.get("quat_xyzw") is None:
        return numbers(origin, "rpy", owner, ZERO)
    if origin.get("rpy") is None:
        return angles_of(quaternion_rotation(numbers(origin, "quat_xyzw", owner, 4), owner))
    if origin.xpath("/*[@version > 1]"):
        raise ModelError(f"{owner} has an <origin> with both rpy and quat_xyzw. Keep one.")
    return numbers(origin, "rpy", owner, ZERO)  # as ROS reads it


def _version_warnings(robot: Element) -> list[str]:
    if robot.xpath("self::*[not(@version > 1)]/*[self::link or self::joint]//origin/@quat_xyzw"):
        return [
            'ROS ignores quat_xyzw in URDF 1.0. Write <robot version="1.1">, and no rpy beside it.'
        ]
    return []


def _link(element: Element, owner: str) -> Link:
    inertial = element.find("inertial")
    if inertial is None or len(inertial) == 0:
        return Link()
    for tag in ("mass", "inertia"):
        if inertial.find(tag) is None:
            raise ModelError(f"{owner} has an <inertial> without <{tag}>. Add it.")
    mass = number(inertial.find("mass"), "value", owner)
    if mass < 0:
        raise ModelError(f'{owner} has <mass value="{mass:g}">. A mass cannot be negative.')
    own = inertia_tensor([number(inertial.find("inertia"), x, owner) for x in INERTIA_ATTRIBUTES])
    center, axes = numbers(inertial.find("origin"), "xyz", owner, ZERO), _axes(inertial, owner)
    return Link(mass, center, inertia_entries(axes @ own @ axes.T))


def _joint(element: Element, name: str) -> Joint:
    owner, kind = f"joint '{name}'", element.get("type", "")
    if kind not in (kinds := (*base.MOVABLE, *base.HELD, "fixed")):
        raise ModelError(f"{owner} has the type '{kind}'. {suggestion(kind, kinds)}")
    origin = element.find("origin")
    xyz, rpy = numbers(origin, "xyz", owner, ZERO), origin_angles(origin, owner)
    ends = {tag: element.xpath(f"string({tag}[1]/@link)") for tag in ("parent", "child")}
    for tag, link in ends.items():
        if not link:
            raise ModelError(f'{owner} has no <{tag} link="...">. Add it.')
    joint = Joint(name, kind, str(ends["parent"]), str(ends["child"]), xyz=xyz, rpy=rpy)
    return _with_motion(joint, element, owner) if joint.movable else joint


def _with_motion(joint: Joint, element: Element, owner: str) -> Joint:
    axis = numbers(element.find("axis"), "xyz", owner, joint.axis)
    if not 0 < (length := math.hypot(*axis)) < math.inf:
        raise ModelError(f'{owner} has an <axis> of zero length. Give one such as "0 0 1".')
    dynamics, mimic = element.find("dynamics"), element.find("mimic")
    losses = {key: number(dynamics, key, owner, 0.0) for key in ("damping", "friction")}
    for key, value in losses.items():
        if value < 0:
            raise ModelError(f'{owner} has <dynamics {key}="{value:g}">. It cannot be negative.')
    follows = None
    if mimic is not None:
        ratio, offset = number(mimic, "multiplier", owner, 1.0), number(mimic, "offset", owner, 0.0)
        follows = Mimic(mimic.get("joint", ""), ratio, offset)
    return replace(
        with_limits(joint, element, owner),
        axis=tuple(entry / length for entry in axis),
        damping=losses["damping"],
        friction=losses["friction"],
        mimic=follows,
    )
