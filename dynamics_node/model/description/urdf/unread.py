"""What a URDF states of dynamics or limits that the model leaves out, misspellings included."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from dynamics_node.model.description.base import MOVABLE, named_together
from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.urdf.limits import FRANKA, SINCE_1_2

# The elements that are read, by parent, and their attributes.
_ORIGIN = ("xyz", "rpy", "quat_xyzw")
_READ = {
    "joint": {
        "origin": _ORIGIN,
        "parent": ("link",),
        "child": ("link",),
        "axis": ("xyz",),
        "limit": ("lower", "upper", "velocity", "effort", *SINCE_1_2),
        "dynamics": ("damping", "friction"),
        "mimic": ("joint", "multiplier", "offset"),
        "safety_controller": ("soft_lower_limit", "soft_upper_limit", "k_position"),
        FRANKA: ("velocity_offset", "deceleration_limit"),
    },
    "inertial": {
        "origin": _ORIGIN,
        "mass": ("value",),
        "inertia": ("ixx", "ixy", "ixz", "iyy", "iyz", "izz"),
    },
}
_HARMLESS = ("calibration", "visual", "collision")
# Gazebo's elements that change a link's or a joint's dynamics.
_GAZEBO = (
    "springStiffness[. != 0] | turnGravityOff[. = 'true'] | gravity[. = 'false' or . = 0] | "
    "dampingFactor[. != 0] | joint"
)
_CURE = "Set what matters of it in the parameters."


def unread(robot: Element) -> list[str]:
    """Return a sentence for each kind of thing, with the links or joints that have it."""
    found = []
    for joint in robot.findall("joint"):
        if joint.get("type") in MOVABLE:
            found += [(sentence, joint.get("name", "")) for sentence in _of_joint(joint)]
    for link in robot.findall("link"):
        found += [(sentence, link.get("name", "")) for sentence in _of_link(link)]
    for element in robot.xpath("|".join(f"gazebo/{path}" for path in _GAZEBO.split(" | "))):
        owner = element.getparent().get("reference") or element.get("name") or "the robot"
        found.append((f"Gazebo's <{element.tag}> of {{}} is left out.", owner))
    for element in robot.xpath("*"):
        if re.search("loop|constraint|drake:(joint|linear)", tag := element.xpath("name()")):
            found.append((f"The <{tag}> {{}} is left out.", element.get("name", "element")))
    for element in robot.xpath("mujoco/*[self::equality or self::tendon or self::default]"):
        found.append(("MuJoCo's {} in the URDF is left out.", f"<{element.tag}>"))
    if (version := robot.get("version", "1.0")).strip() not in ("1.0", "1.1", "1.2"):
        found.append(("What URDF version {} adds to 1.2 is not read.", version))
    return named_together(found)


def _of_joint(joint: Element) -> Iterator[str]:
    yield from _strangers(joint)
    if joint.xpath("safety_controller[@k_velocity > 0]"):
        yield (
            "The k_velocity of {} is left out. It lowers the effort near the velocity limit, but "
            "only where the controller_manager has enforce_command_limits."
        )
    ranges = (
        "limit[@lower != 0 or @upper != 0] | "
        "safety_controller[@soft_lower_limit != 0 or @soft_upper_limit != 0]"
    )
    if joint.get("type") == "continuous" and joint.xpath(ranges):
        yield "The range of {} does not count on a continuous joint. Make it revolute to check it."


def _of_link(link: Element) -> Iterator[str]:
    for index, inertial in enumerate(link.findall("inertial")):
        yield from ["A second <inertial> of {} is not read."] if index else _strangers(inertial)
    for element in link.xpath("*[not(self::inertial)]"):
        tag = element.xpath("name()")
        if tag == "mass" or get_close_matches(tag.lower(), ["inertial"], cutoff=0.8):
            yield f"<{tag}> of {{}} is not read. A link's mass belongs in <inertial>."


def _strangers(parent: Element) -> Iterator[str]:
    """Yield a sentence for each child or attribute that is not read."""
    known, seen = _READ[str(parent.tag)], set()
    for element in parent.xpath("*"):
        tag = element.xpath("name()")
        if tag in seen and tag in known:
            yield f"A second <{tag}> of {{}} is not read. Merge the two."
        elif tag in known:
            others = [
                key.rpartition("}")[2]
                for key, text in element.items()
                if key not in (*known[tag], "k_velocity") and not re.fullmatch(r"[0.\s]*", text)
            ]
            if others:
                cure = _cure(others[0], known[tag])
                yield f"<{tag}> of {{}} has {', '.join(others)}, which URDF does not define. {cure}"
        elif tag not in _HARMLESS:
            yield f"<{tag}> of {{}} is no URDF element. {_cure(tag, tuple(known))}"
        seen.add(tag)


def _cure(word: str, valid: tuple[str, ...]) -> str:
    nearest = get_close_matches(word.lower(), valid, n=1, cutoff=0.8)
    return f"Did you mean '{nearest[0]}'?" if nearest and nearest[0] != word else _CURE
