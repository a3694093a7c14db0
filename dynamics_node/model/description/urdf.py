"""URDF, with its ``<ros2_control>`` tags.

Pinocchio drops a link's mass over a decimal comma and loads a negative one, so every number is
checked here before Pinocchio sees it.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.errors import ModelError, suggestion
from dynamics_node.model.description import base
from dynamics_node.model.description.base import INERTIA_ATTRIBUTES, ZERO, Joint, Link, Mimic
from dynamics_node.model.description.markup import Element, child, number, numbers
from dynamics_node.model.description.transmissions import with_transmissions
from dynamics_node.model.loads import Payload, inertia_entries, inertia_tensor


class Urdf(base.Format):
    """The format of ROS."""

    root_tag = "robot"

    def read(self, root: Element, xml: str, _folder: Path | None) -> base.Description:
        """Check every number of the links and joints, and return them."""
        links = {name: _link(item, f"link '{name}'") for name, item in _named(root, "link").items()}
        if not links:
            raise ModelError(
                "it has no <link>. If it comes from xacro, expand the robot's main file."
            )
        joints = [_joint(item, name) for name, item in _named(root, "joint").items()]
        most = _effort_interfaces(root)
        joints = [replace(x, effort=min(x.effort, most.get(x.name, math.inf))) for x in joints]
        return with_transmissions(
            base.describe(root.get("name", ""), xml, links, joints, most), root
        )

    def write(
        self, root: Element, links: Mapping[str, Payload], joints: Mapping[str, Mapping[str, float]]
    ) -> None:
        """Set ``<inertial>`` of links, in the axes that it has, and ``<dynamics>`` of joints."""
        link_elements, joint_elements = _named(root, "link"), _named(root, "joint")
        for name, body in links.items():
            inertial = child(link_elements[name], "inertial")
            axes = _axes(inertial, name)
            entries = inertia_entries(axes.T @ inertia_tensor(body.inertia) @ axes)
            for key, value in zip(INERTIA_ATTRIBUTES, entries, strict=True):
                child(inertial, "inertia").set(key, _rounded(value))
            child(inertial, "mass").set("value", _rounded(body.mass))
            child(inertial, "origin").set("xyz", " ".join(map(_rounded, body.center_of_mass)))
        for name, values in joints.items():
            for key, value in values.items():
                child(joint_elements[name], "dynamics").set(key, _rounded(value))


def _rounded(value: float) -> str:
    return f"{value + 0.0:.9g}"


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
    angles = np.array(numbers(inertial.find("origin"), "rpy", owner, ZERO))
    return np.array(pin.rpy.rpyToMatrix(angles))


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
    xyz, rpy = (numbers(element.find("origin"), key, owner, ZERO) for key in ("xyz", "rpy"))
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
    limit, dynamics, mimic = (element.find(tag) for tag in ("limit", "dynamics", "mimic"))
    lower, upper, velocity, effort = (
        number(limit, key, owner, 0.0) for key in ("lower", "upper", "velocity", "effort")
    )
    if joint.kind == "continuous" or lower == upper == 0:
        lower, upper = -math.inf, math.inf
    if lower > upper:
        raise ModelError(f'{owner} has <limit lower="{lower:g}" upper="{upper:g}">. Swap them.')
    losses = {key: number(dynamics, key, owner, 0.0) for key in ("damping", "friction")}
    for key, value in losses.items():
        if value < 0:
            raise ModelError(f'{owner} has <dynamics {key}="{value:g}">. It cannot be negative.')
    follows = None
    if mimic is not None:
        ratio, offset = number(mimic, "multiplier", owner, 1.0), number(mimic, "offset", owner, 0.0)
        follows = Mimic(mimic.get("joint", ""), ratio, offset)
    return replace(
        joint,
        axis=tuple(entry / length for entry in axis),
        lower=lower,
        upper=upper,
        velocity=velocity if velocity > 0 else math.inf,  # exporters write 0 or -1 for "unknown"
        effort=effort if effort > 0 else math.inf,
        damping=losses["damping"],
        friction=losses["friction"],
        mimic=follows,
    )


def _effort_interfaces(robot: Element) -> dict[str, float]:
    """Return the joints with an effort command interface, and the limit that each sets."""
    limits = {}
    for joint in robot.findall("ros2_control/joint"):
        for interface in joint.findall("command_interface[@name='effort']"):
            name = joint.get("name", "")
            owner = f"the effort command interface of joint '{name}'"
            bounds = [
                abs(number(param.makeelement("param", value=param.text or ""), "value", owner))
                for param in interface.findall("param")
                if param.get("name") in ("min", "max")
            ]
            limits[name] = min(filter(None, bounds), default=math.inf)
    return limits
