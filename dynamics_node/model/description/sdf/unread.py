"""What an SDF model states of dynamics or limits that is left out, misspellings included."""

from collections.abc import Iterator

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import INERTIA_ATTRIBUTES, named_together
from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.sdf.frames import Frames

# By kind of element: what changes the dynamics, and the sentence for it.
_UNREAD = {
    "link": {
        "gravity[normalize-space() = 'false' or . = 0]": "{} has weight here, but not in Gazebo.",
        "velocity_decay[* > 0]": "The <velocity_decay> of {} is left out.",
        "inertial/fluid_added_mass": "The <fluid_added_mass> of {} is left out.",
    },
    "joint": {
        "*/dynamics[spring_stiffness != 0]": "The spring of {} is left out.",
        "self::*[@type = 'ball']": "The ball joint {} is taken as fixed. Write it as three joints.",
        "self::*[@type = 'gearbox']": "The gearbox {} is left out. Write it as a <mimic>.",
        "self::*[@type = 'continuous']/axis/limit/*[self::lower or self::upper]"
        "[. != 0 and . > -1000 and . < 1000]": (
            "The range of {} does not count on a continuous joint. Make it revolute to check it."
        ),
        "limit | dynamics": "<limit> and <dynamics> of {} are read only inside its <axis>.",
    },
    "model": {
        "*[local-name() = 'extras']": "The dynamics_node element of the nested {} is not read.",
        "ros2_control/transmission[count(joint) > 1]": "The coupling in the nested {} is left out.",
    },
}
_AXIS = "xyz limit dynamics mimic use_parent_model_frame initial_position"
_CHILDREN = {
    "axis": _AXIS,
    "axis2": _AXIS,
    "limit": "lower upper effort velocity stiffness dissipation",
    "dynamics": "damping friction spring_reference spring_stiffness",
    "inertial": "mass density auto_inertia_params pose inertia fluid_added_mass frame",
    "inertia": " ".join(INERTIA_ATTRIBUTES),
}


def unread(frames: Frames) -> list[str]:
    """Return a sentence for each kind of thing, with the elements that have it."""
    found = []
    for tag, sentences in _UNREAD.items():
        for name, element in frames.all(tag).items():
            found += [(text, name) for path, text in sentences.items() if element.xpath(path)]
            found += [(text, name) for text in _strangers(element, frames.owner(element))]
    for joint in frames.model.xpath("parent::world/joint"):
        sentence = "The world's joint {} is left out, with what it attaches. Put it in the model."
        found.append((sentence, joint.get("name", "")))
    return named_together(found)


def _strangers(element: Element, owner: str) -> Iterator[str]:
    for part in element.xpath("inertial | inertial/* | axis | axis2 | axis/* | axis2/*"):
        if part.tag in ("mass", "inertia", "limit", "dynamics") and part.attrib:
            key = next(iter(part.attrib))
            raise ModelError(
                f"{owner} has <{part.tag} {key}=...>, as in a URDF. In SDF, values are the text "
                "of elements, such as <mass>2</mass>."
            )
        for inner in part.xpath("*[not(namespace-uri())]") if part.tag in _CHILDREN else ():
            if inner.tag not in _CHILDREN[part.tag].split():
                yield f"<{part.tag}> of {{}} has <{inner.tag}>, which SDF does not define."
