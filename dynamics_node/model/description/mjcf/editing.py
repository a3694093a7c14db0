"""Putting new values into an MJCF document, and leaving the rest as it is."""

import math
from collections.abc import Mapping

import numpy as np
import pinocchio as pin

from dynamics_node.model.description.base import Description, Joint, JointValues, Link, LinkValues
from dynamics_node.model.description.markup import Element, child, number_text, remove
from dynamics_node.model.description.mjcf.compiling import Model, compiled
from dynamics_node.model.description.mjcf.document import compiler_setting
from dynamics_node.model.description.mjcf.drives import tendon_row
from dynamics_node.model.description.mjcf.fields import driven_joints, names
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
    shared = _sharing_drives(model, before)
    for element in root.xpath("worldbody//joint[not(ancestor::replicate)]"):
        if values := joints.get(name := element.get("name")):
            old, dof = before.joints[name], model.joint(name).dofadr[0]
            for key in filter(values.__contains__, _TERMS):  # tendons and actuators keep their part
                others = getattr(old, key) - getattr(model, f"dof_{_TERMS[key]}")[dof]
                element.set(_TERMS[key], number_text(max(values[key] - max(others, 0.0), 0.0)))
            _write_range(element, old, values, degrees=degrees and old.kind != "prismatic")
            if (most := values.get("effort")) and name not in shared:
                element.set("actuatorfrclimited", "true")
                element.set("actuatorfrcrange", number_text(-most, most))


def _sharing_drives(model: Model, description: Description) -> set[str]:
    """Return the joints whose effort does not all pass them, so that no range there limits it."""
    joints = names(model, "joint")
    in_tendons = {name for x in range(model.ntendon) for name in tendon_row(model, x)}
    driven = in_tendons | {joints[index] for index in driven_joints(model).values()}
    followers = (x for x in description.joints.values() if x.name in driven)
    return in_tendons | {joint.mimic.leader for joint in followers if joint.mimic}


def write_inertial(body: Element, link: Link) -> None:
    """Give a body the nearest mass that MuJoCo takes."""
    remove(*body.findall("frame/inertial"))
    moments, axes = principal_inertia(link, _LEAST_INERTIA)
    inertial = child(body, "inertial")
    inertial.attrib.clear()
    inertial.attrib.update(placed(pin.SE3(axes, np.array(link.center_of_mass))))
    inertial.set("mass", number_text(max(link.mass, _LEAST_MASS)))
    inertial.set("diaginertia", number_text(*moments))


def _write_range(
    element: Element, old: Joint, values: Mapping[str, float], *, degrees: bool
) -> None:
    lower, upper = values.get("lower", old.lower), values.get("upper", old.upper)
    if (lower, upper) != (old.lower, old.upper) and 0 < upper - lower < math.inf:
        ends = np.degrees([lower, upper]) if degrees else (lower, upper)
        element.attrib.update({"limited": "true", "range": number_text(*ends)})


def placed(pose: pin.SE3) -> dict[str, str]:
    """Return the attributes that give a pose."""
    wxyz = np.roll(pin.Quaternion(pose.rotation).coeffs(), 1)
    turned = {"quat": number_text(*wxyz)} if wxyz[1:].any() else {}
    return {"pos": number_text(*pose.translation), **turned}
