"""The ``<transmission>`` elements of a URDF and of ``<ros2_control>``.

With joint reductions j and actuator reductions n, ``transmission_interface`` turns its actuators by

    differential       n1 (j1 q1 + j2 q2),  n2 (j1 q1 - j2 q2)
    four-bar linkage   n1 j1 q1,            n2 (q1 + j2 q2)

So the brackets are the matrix, and n is each drive's gear ratio. Offsets do not bear on dynamics.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import Description, Transmission
from dynamics_node.model.description.markup import Element, number
from dynamics_node.parameters.model import ActuatorParameters

# By type: the matrix, row by row, for the two joint reductions.
_MATRICES: dict[str, Callable[[float, float], tuple[float, ...]]] = {
    "DifferentialTransmission": lambda first, second: (first, second, first, -second),
    "FourBarLinkageTransmission": lambda first, second: (first, 0.0, 1.0, second),
}
_CURE = "Its joints count as independent; describe it in the `transmissions` parameters."
_REDUCTION = "mechanical_reduction | mechanicalReduction"


def with_transmissions(description: Description, robot: Element) -> Description:
    """Return ``description`` with what the transmissions under ``robot`` say. None is refused."""
    found: dict[Transmission, Transmission] = {}  # by content: files often have both styles
    unread, reductions, warnings = {}, dict[str, float](), []
    for item in [*robot.findall("ros2_control/transmission"), *robot.findall("transmission")]:
        name = item.get("name", "")
        # Older types have tags of their own, such as <flexJoint>.
        named = (
            x.get("name", "") for x in item.findall("*") if str(x.tag).lower().endswith("joint")
        )
        joints = tuple(dict.fromkeys(filter(None, named)))
        if len(joints) > 1 or _type(item) in _MATRICES:
            try:
                read = _coupling(item, name)
            except ModelError as error:
                unread[f"The transmission '{name}' is not modelled: {error} {_CURE}"] = joints
            else:
                found.setdefault(replace(read, name=""), read)
                warnings += _order_warnings(item, name)
        elif joints:
            with suppress(ModelError):  # it is only quoted in a warning
                parts = [*item.findall("joint"), *item.findall("actuator"), item]
                ratios = (abs(_reduction(part)) for part in parts)
                if ratio := next((x for x in ratios if x != 1), None):
                    reductions.setdefault(joints[0], ratio)
    return replace(
        description,
        transmissions=tuple(found.values()),
        unmodelled=(*description.unmodelled, *unread),
        unread_couplings=unread,
        reductions=reductions,
        warnings=(*description.warnings, *warnings),
    )


def _type(item: Element) -> str:
    given = _text(item, "plugin | type") or item.get("type", "").strip()
    return given.removeprefix("transmission_interface/")


def _coupling(item: Element, name: str) -> Transmission:
    if (kind := _type(item)) not in _MATRICES:
        raise ModelError(f"its type '{kind[:80]}' is not known." if kind else "it has no type.")
    joints, actuators = _by_role(item, "joint"), _by_role(item, "actuator")
    matrix = _MATRICES[kind](*map(_reduction, joints))
    gears = [_reduction(actuator) for actuator in actuators]
    # A gear ratio is positive, so an actuator that is reversed turns its row round.
    signed = tuple(x if gears[index // 2] > 0 else 0.0 - x for index, x in enumerate(matrix))
    drives = tuple(ActuatorParameters(gear_ratio=abs(gear)) for gear in gears)
    return Transmission(name, tuple(joint.get("name", "") for joint in joints), signed, drives)


def _by_role(item: Element, tag: str) -> list[Element]:
    """Return the two joints or actuators: as their roles say, or without any as they are listed."""
    parts: list[Element] = item.findall(tag)
    if len(parts) != 2:
        raise ModelError(f"it needs two <{tag}> elements, and has {len(parts)}.")
    roles = [part.get("role", "").strip() or _text(part, "role") for part in parts]
    if roles[0] == f"{tag}2" or roles[1] == f"{tag}1":
        if roles[0] == roles[1]:
            raise ModelError(f"both of its {tag}s have the role '{roles[0]}'.")
        parts.reverse()
    return parts


def _order_warnings(item: Element, name: str) -> list[str]:
    """ros2_control ignores roles: it takes reductions as listed, and sorts handles by name."""
    if not item.xpath("parent::ros2_control"):
        return []
    for tag in ("joint", "actuator"):
        names = [part.get("name", "") for part in _by_role(item, tag)]
        if not names == sorted(names) == [part.get("name", "") for part in item.findall(tag)]:
            sentence = (
                f"In the transmission '{name}', {names[0]} is taken as {tag}1. ros2_control's own "
                "classes go by the order of names and of elements, which differs. If the driver "
                "uses those, check the matrix, and correct it in the `transmissions` parameters."
            )
            return [sentence]
    return []


def _reduction(part: Element) -> float:
    if not (text := _text(part, _REDUCTION)):
        return 1.0
    owner = f"{part.tag!s} '{part.get('name', '')}'"
    if not (value := number(part.makeelement("reduction", value=text), "value", owner)):
        raise ModelError(f"{owner} has a reduction of zero.")
    return value


def _text(parent: Element, path: str) -> str:
    return str(parent.xpath(f"string({path})")).strip()
