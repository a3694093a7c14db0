"""Putting new values into an SDF model, and leaving the rest as it is."""

from functools import reduce

import numpy as np

from dynamics_node.model.description.base import INERTIA_ATTRIBUTES, JointValues, LinkValues
from dynamics_node.model.description.markup import Element, child, number_text
from dynamics_node.model.description.placement import principal_inertia
from dynamics_node.model.description.sdf.frames import Frames
from dynamics_node.model.description.sdf.joints import SECOND
from dynamics_node.model.loads import inertia_entries

_LEAST_MASS, _LEAST_INERTIA = 1e-6, 1e-12  # SDFormat refuses a link without them
_GROUPS = dict.fromkeys(("damping", "friction"), "dynamics")
_GROUPS |= dict.fromkeys(("lower", "upper", "effort", "velocity"), "limit")


def write_values(model: Element, links: LinkValues, joints: JointValues) -> None:
    """Do as :meth:`Format.write`."""
    frames = Frames(model)
    for name, element in frames.all("link").items():
        if link := links.get(name):
            inertial = child(element, "inertial")
            inertial.attrib.pop("auto", "")
            moments, axes = principal_inertia(link, _LEAST_INERTIA)
            entries = inertia_entries(axes @ np.diag(moments) @ axes.T)
            put(inertial, "pose", *link.center_of_mass, 0, 0, 0).attrib.clear()
            put(inertial, "mass", max(link.mass, _LEAST_MASS))
            for key, entry in zip(INERTIA_ATTRIBUTES, entries, strict=True):
                put(inertial, f"inertia/{key}", entry)
    for name, element in frames.all("joint").items():
        for tag, values in (
            ("axis", joints.get(name, {})),
            ("axis2", joints.get(name + SECOND, {})),
        ):
            for key in filter(values.__contains__, _GROUPS):
                put(element, f"{tag}/{_GROUPS[key]}/{key}", values[key])
            if element.get("type") == "continuous" and "lower" in values:
                element.set("type", "revolute")


def put(parent: Element, path: str, *numbers: float) -> Element:
    """Set the text at ``path``, whose elements are added where they are missing."""
    element = reduce(lambda outer, tag: child(outer, tag, last=True), path.split("/"), parent)
    element[:], element.text = [], number_text(*numbers)
    return element
