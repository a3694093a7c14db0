"""Putting new values into an MJCF document, and leaving the rest as it is."""

import math
from collections.abc import Mapping

import numpy as np
import pinocchio as pin

from dynamics_node.model.description.base import JointValues, Link, LinkValues
from dynamics_node.model.description.markup import Element, child, number_text, remove
from dynamics_node.model.description.mjcf.compiling import compiled
from dynamics_node.model.description.mjcf.document import compiler_setting
from dynamics_node.model.description.mjcf.reading import described
from dynamics_node.model.description.placement import principal_inertia

_LEAST_MASS, _LEAST_INERTIA = 1e-12, 1e-14  # MuJoCo refuses a moving body without them
_TERMS = {"damping": "damping", "friction": "frictionloss", "armature": "armature"}


def write_values(root: Element, links: LinkValues, joints: JointValues) -> None:
    """Do as :meth:`Format.write`. Bodies and joints that MuJoCo generates stay as they are."""
    model = compiled(root)
    before = described(model)
    bodies = {body.get("name"): body for body in root.iterfind("worldbody//body")}
    rescaled = float(compiler_setting(root, "settotalmass") or 0) > 0
    if links and (rescaled or compiler_setting(root, "inertiafromgeom") == "true"):
        links = {**before.links, **links}  # these settings would overrule an <inertial>
        for compiler in root.findall("compiler"):
            compiler.attrib.pop("settotalmass", "")
            compiler.set("inertiafromgeom", "auto")
    for name in links.keys() & bodies.keys():
        write_inertial(bodies[name], links[name])
    degrees = compiler_setting(root, "angle") != "radian"
    for element in root.xpath("worldbody//joint[not(ancestor::replicate)]"):
        if values := joints.get(name := element.get("name")):
            old, dof = before.joints[name], model.joint(name).dofadr[0]
            for key in filter(values.__contains__, _TERMS):  # tendons and actuators keep their part
                others = getattr(old, key) - getattr(model, f"dof_{_TERMS[key]}")[dof]
                element.set(_TERMS[key], number_text(max(values[key] - max(others, 0.0), 0.0)))
            ends = (
                {"lower": old.lower, "upper": old.upper}
                if {"lower", "upper"} & values.keys()
                else {}
            )
            _write_limits(element, {**ends, **values}, degrees=degrees and old.kind != "prismatic")


def write_inertial(body: Element, link: Link) -> None:
    """Give a body the nearest mass that MuJoCo takes."""
    remove(*body.findall("frame/inertial"))
    moments, axes = principal_inertia(link, _LEAST_INERTIA)
    inertial = child(body, "inertial")
    inertial.attrib.clear()
    inertial.attrib.update(placed(pin.SE3(axes, np.array(link.center_of_mass))))
    inertial.set("mass", number_text(max(link.mass, _LEAST_MASS)))
    inertial.set("diaginertia", number_text(*moments))


def _write_limits(joint: Element, values: Mapping[str, float], *, degrees: bool = False) -> None:
    """Set the ranges of a joint's position and effort."""
    lower, upper = values.get("lower", -math.inf), values.get("upper", math.inf)
    if 0 < upper - lower < math.inf:
        ends = np.degrees([lower, upper]) if degrees else (lower, upper)
        joint.attrib.update({"limited": "true", "range": number_text(*ends)})
    if most := values.get("effort"):
        limits = {"actuatorfrclimited": "true", "actuatorfrcrange": number_text(-most, most)}
        joint.attrib.update(limits)


def placed(pose: pin.SE3) -> dict[str, str]:
    """Return the attributes that give a pose."""
    wxyz = np.roll(pin.Quaternion(pose.rotation).coeffs(), 1)
    turned = {"quat": number_text(*wxyz)} if wxyz[1:].any() else {}
    return {"pos": number_text(*pose.translation), **turned}
