"""What a controller_manager with ``enforce_command_limits`` would cut from our efforts.

It clamps each command to the effort limit of its own description, allows no effort that drives a
joint further past a position or velocity limit, and with a ``<safety_controller>`` allows only
``k_velocity`` times the speed that is left.
"""

import math

from dynamics_node.errors import ParameterError
from dynamics_node.model.description import Description
from dynamics_node.model.description.markup import Element, number, parse_xml
from dynamics_node.model.robot import Robot

_ROUNDING = 1.001


def check_enforced_limits(robot: Robot, description: Description) -> list[str]:
    """Return warnings about the limits in the manager's ``description``.

    Raises:
        ParameterError: If it would cut a motion that our own limits allow anywhere.
    """
    root = _robot_element(description)
    stated = {joint.get("name"): joint for joint in root.findall("joint")}
    exempt = root.xpath(
        "ros2_control/joint[limits/@enable='false' or "
        "command_interface[@name='effort']/limits/@enable='false']/@name"
    )
    limits, units = robot.limits, abs(robot.effort_per_command())
    fading, narrower = [], []
    for index, name in enumerate(robot.joints):
        if name not in stated or name in exempt:
            continue
        joint, limit = description.joints[name], stated[name].find("limit")
        # We take a limit of zero for unknown; the manager takes it at its word.
        effort = min(_size(limit, "effort", name), joint.tightest("peak_effort")) * units[index]
        speed = min(_size(limit, "velocity", name), joint.tightest("max_velocity"))
        peak = limits.peak_effort[index]
        if (soft := stated[name].find("safety_controller")) is not None:
            fading.append(name)
            at_rest = _size(soft, "k_velocity", name) * min(speed, 1e9) * units[index]
            if at_rest * _ROUNDING < min(peak, effort):
                _refuse(
                    f"its <safety_controller> lets {name} have {at_rest:.4g} N m or N at rest",
                    "Remove that tag (on a UR, launch the driver with safety_limits:=false)",
                )
        _require_within("effort", name, effort, peak, "peak_effort")
        _require_within("velocity", name, speed, limits.velocity[index], "max_velocity")
        lower, upper = joint.tightest("min_position"), joint.tightest("max_position")
        if lower > limits.lower[index] + 1e-3 or upper < limits.upper[index] - 1e-3:
            narrower.append(name)
    found = {
        "less effort as they near their velocity limit, by their <safety_controller>": fading,
        "no outward effort past its position limits, which are narrower than ours": narrower,
    }
    return [
        f"The manager enforces command limits, so {', '.join(names)} get {what}. The check of "
        "trajectories does not know that."
        for what, names in found.items()
        if names
    ]


def check_enforced_speeds(robot: Robot, description: Description) -> None:
    """Raise :class:`ParameterError` if it would hold a position command back from its path."""
    root = _robot_element(description)
    exempt = root.xpath("ros2_control/joint[.//limits/@enable='false']/@name")
    for joint in root.findall("joint"):
        if (name := joint.get("name", "")) in robot.joints and name not in exempt:
            theirs = _size(joint.find("limit"), "velocity", name)
            theirs = min(theirs, description.joints[name].tightest("max_velocity"))
            ours = robot.limits.velocity[robot.joints.index(name)]
            _require_within("velocity", name, theirs, ours, "max_velocity")


def _robot_element(description: Description) -> Element:
    """Return a URDF's root or an SDF's model, which both hold joints and ``<ros2_control>``."""
    root = parse_xml(description.xml, "The manager's robot description")
    return next(root.iterchildren("model"), root)


def _require_within(what: str, name: str, theirs: float, ours: float, key: str) -> None:
    if theirs * _ROUNDING < ours:
        lower = f"Set actuators.{name}.{key} to that, or raise" if theirs else "Raise"
        _refuse(
            f"it limits the {what} of {name} to {theirs:.4g}, below our {ours:.4g}",
            f"{lower} the limit in its URDF",
        )


def _size(element: Element | None, key: str, joint: str) -> float:
    if element is None or element.get(key) is None:
        return math.inf
    return abs(number(element, key, f"joint '{joint}'"))


def _refuse(finding: str, cure: str) -> None:
    raise ParameterError(
        f"The manager has enforce_command_limits, and {finding}, so it would cut commands that "
        f"we count on. {cure}, or turn enforce_command_limits off."
    )
