"""What a URDF says, checked.

Pinocchio drops a link's mass over a decimal comma and loads a negative one, so every number is
checked here before Pinocchio sees it.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from dynamics_node.errors import ModelError, suggestion
from dynamics_node.model.description.markup import number, numbers, parse_xml
from dynamics_node.model.loads import inertia_problem, inertia_tensor
from dynamics_node.sizes import MAX_JOINTS, check_size

INERTIA_ATTRIBUTES = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")

_MOVABLE = ("revolute", "continuous", "prismatic")
_HELD = ("floating", "planar")
_MAX_LINKS = 16 * MAX_JOINTS
_ZERO = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Mimic:
    """position = multiplier * leader's position + offset."""

    leader: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """A ``<joint>``, in SI units. A limit that the file does not give is infinite."""

    name: str
    kind: str
    parent: str
    child: str
    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf
    effort: float = math.inf
    damping: float = 0.0
    friction: float = 0.0
    mimic: Mimic | None = None  # its leader mimics no other

    @property
    def movable(self) -> bool:
        """Whether it has one degree of freedom."""
        return self.kind in _MOVABLE


@dataclass(frozen=True)
class Description:
    """A checked URDF.

    Attributes:
        name: The robot's name.
        xml: The text as given.
        skeleton: The links and joints alone, for Pinocchio. Continuous joints are written as
            revolute, so that each joint has one coordinate; floating and planar ones as fixed.
        root: The link that is no joint's child.
        masses: [kg] of every link, in file order.
        joints: Every joint, in file order.
        effort_joints: Those with an effort command interface in ``<ros2_control>``.
        warnings: What is suspect but loads.
    """

    name: str
    xml: str
    skeleton: str
    root: str
    masses: Mapping[str, float]
    joints: Mapping[str, Joint]
    effort_joints: tuple[str, ...]
    warnings: tuple[str, ...]


def parse_urdf(xml: str, source: str = "The robot description") -> Description:
    """Check a URDF; raise :class:`ModelError` naming ``source``, the element and the attribute."""
    robot = parse_xml(xml, source)
    try:
        return _describe(robot, xml)
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from error


def _describe(robot: Element, xml: str) -> Description:
    if robot.tag != "robot":
        raise ModelError(f"its root element is <{robot.tag}>, not <robot>. Give a URDF.")
    if any(element.tag.startswith("xacro:") for element in robot.iter()):
        raise ModelError("it has xacro tags. Expand it first, or give its path as 'urdf'.")
    skeleton = Element("robot", name="robot")
    warnings: list[str] = []
    masses = {name: _link(item, skeleton, warnings) for name, item in _named(robot, "link").items()}
    if not masses:
        raise ModelError("it has no <link>. If it comes from xacro, expand the robot's main file.")
    check_size("The URDF", len(masses), _MAX_LINKS, "links", "Merge or remove some.")
    joints = {
        name: _joint(item, skeleton, warnings) for name, item in _named(robot, "joint").items()
    }
    movable = sum(joint.movable for joint in joints.values())
    check_size("The URDF", movable, MAX_JOINTS, "movable joints", "Split the robot.")
    root = _root(masses, joints)
    joints = {name: replace(item, mimic=_mimic(item, joints)) for name, item in joints.items()}
    interfaces = _effort_interfaces(robot)
    for name in interfaces.keys() & joints.keys():
        joints[name] = replace(joints[name], effort=min(joints[name].effort, interfaces[name]))
    return Description(
        name=robot.get("name", ""),
        xml=xml,
        skeleton=tostring(skeleton, encoding="unicode"),
        root=root,
        masses=masses,
        joints=joints,
        effort_joints=tuple(name for name in joints if name in interfaces),
        warnings=tuple(warnings),
    )


def _named(robot: Element, tag: str) -> dict[str, Element]:
    elements = robot.findall(tag)
    for name, count in Counter(element.get("name") for element in elements).items():
        if not name:
            raise ModelError(f"a <{tag}> has no name. Give it one.")
        if count > 1:
            raise ModelError(f"{count} {tag}s are named '{name}'. Rename or remove one.")
    return {element.attrib["name"]: element for element in elements}


def _spaced(values: tuple[float, ...]) -> str:
    return " ".join(map(repr, values))


def _copy_origin(element: Element, target: Element, owner: str) -> None:
    origin = element.find("origin")
    pose = {key: _spaced(numbers(origin, key, owner, _ZERO)) for key in ("xyz", "rpy")}
    SubElement(target, "origin", pose)


def _link(element: Element, skeleton: Element, warnings: list[str]) -> float:
    """Add a link to the skeleton and return its mass."""
    owner = f"link '{element.get('name')}'"
    link = SubElement(skeleton, "link", name=element.attrib["name"])
    inertial = element.find("inertial")
    if inertial is None or len(inertial) == 0:
        return 0.0
    for tag in ("mass", "inertia"):
        if inertial.find(tag) is None:
            raise ModelError(f"{owner} has an <inertial> without <{tag}>. Add it.")
    mass = number(inertial.find("mass"), "value", owner)
    if mass < 0:
        raise ModelError(f'{owner} has <mass value="{mass:g}">. A mass cannot be negative.')
    entries = {key: number(inertial.find("inertia"), key, owner) for key in INERTIA_ATTRIBUTES}
    if problem := inertia_problem(inertia_tensor(list(entries.values()))):
        warnings.append(f"The inertia of {owner} {problem}; no real body has it.")
    copy = SubElement(link, "inertial")
    _copy_origin(inertial, copy, owner)
    SubElement(copy, "mass", value=repr(mass))
    SubElement(copy, "inertia", {key: repr(value) for key, value in entries.items()})
    return mass


def _joint(element: Element, skeleton: Element, warnings: list[str]) -> Joint:
    """Add a joint to the skeleton and return it."""
    name, kind = element.attrib["name"], element.get("type", "")
    owner = f"joint '{name}'"
    if kind not in (kinds := (*_MOVABLE, *_HELD, "fixed")):
        raise ModelError(f"{owner} has the type '{kind}'. {suggestion(kind, kinds)}")
    if kind in _HELD:
        warnings.append(f"The {kind} {owner} is taken as fixed; FloatingRobot frees a base.")
    written = {"continuous": "revolute", "floating": "fixed", "planar": "fixed"}.get(kind, kind)
    copy = SubElement(skeleton, "joint", name=name, type=written)
    _copy_origin(element, copy, owner)
    ends = {}
    for tag in ("parent", "child"):
        end = element.find(tag)
        if end is None or not end.get("link"):
            raise ModelError(f'{owner} has no <{tag} link="...">. Add it.')
        ends[tag] = end.attrib["link"]
        SubElement(copy, tag, link=ends[tag])
    joint = Joint(name, kind, ends["parent"], ends["child"])
    if not joint.movable:
        return joint
    axis = np.array(numbers(element.find("axis"), "xyz", owner, (1.0, 0.0, 0.0)))
    if not 0 < (length := math.hypot(*axis)) < math.inf:
        raise ModelError(f'{owner} has an <axis> of zero length. Give one such as "0 0 1".')
    SubElement(copy, "axis", xyz=_spaced(tuple((axis / length).tolist())))
    SubElement(copy, "limit", effort="1", velocity="1")  # required there, but read from here
    return _with_properties(joint, element, owner)


def _with_properties(joint: Joint, element: Element, owner: str) -> Joint:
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
        lower=lower,
        upper=upper,
        velocity=velocity if velocity > 0 else math.inf,  # exporters write 0 or -1 for "unknown"
        effort=effort if effort > 0 else math.inf,
        damping=losses["damping"],
        friction=losses["friction"],
        mimic=follows,
    )


def _root(links: Mapping[str, float], joints: Mapping[str, Joint]) -> str:
    """Return the root link, having checked that the joints make one tree."""
    parents: dict[str, str] = {}
    for joint in joints.values():
        for link in (joint.parent, joint.child):
            if link not in links:
                hint = suggestion(link, links)
                raise ModelError(f"joint '{joint.name}' names the unknown link '{link}'. {hint}")
        if joint.child in parents:
            raise ModelError(f"link '{joint.child}' is the child of two joints. Open the loop.")
        parents[joint.child] = joint.parent
    roots = [link for link in links if link not in parents]
    if len(roots) != 1:
        raise ModelError(
            f"it has {len(roots)} root links ({', '.join(roots[:5]) or 'none'}). "
            "Join the links into one tree."
        )
    reached = set(roots)
    while grown := {child for child in parents.keys() - reached if parents[child] in reached}:
        reached |= grown
    if loop := sorted(links.keys() - reached):
        raise ModelError(f"link '{loop[0]}' hangs in a closed loop of joints. Open the loop.")
    return roots[0]


def _mimic(joint: Joint, joints: Mapping[str, Joint]) -> Mimic | None:
    """Follow a chain of mimics to the joint that leads it."""
    mimic = joint.mimic
    for _ in range(len(joints)):
        if mimic is None:
            return None
        if mimic.leader not in joints or not joints[mimic.leader].movable:
            hint = suggestion(mimic.leader, (name for name in joints if joints[name].movable))
            raise ModelError(
                f"joint '{joint.name}' mimics '{mimic.leader}', which is no movable joint. {hint}"
            )
        if (further := joints[mimic.leader].mimic) is None:
            return mimic
        offset = mimic.multiplier * further.offset + mimic.offset
        mimic = Mimic(further.leader, mimic.multiplier * further.multiplier, offset)
    raise ModelError(f"joint '{joint.name}' is in a circle of mimics. Let one joint lead.")


def _effort_interfaces(robot: Element) -> dict[str, float]:
    """Return the joints with an effort command interface, and the limit that each sets."""
    limits = {}
    for joint in robot.findall("ros2_control/joint"):
        for interface in joint.findall("command_interface[@name='effort']"):
            name = joint.get("name", "")
            owner = f"the effort command interface of joint '{name}'"
            bounds = [
                abs(number(Element("param", value=param.text or ""), "value", owner))
                for param in interface.findall("param")
                if param.get("name") in ("min", "max")
            ]
            limits[name] = min(filter(None, bounds), default=math.inf)
    return limits
