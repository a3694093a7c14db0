"""What is known of particular hardware plugins, from their source and documentation."""

from dynamics_node.errors import ParameterError
from dynamics_node.model.description import Description
from dynamics_node.model.description.markup import parse_xml
from dynamics_node.model.robot import Robot

# How the plugins' names begin.
_NEED_POSITION = ("lbr_ros2_control",)
_ADD_GRAVITY = (
    "ur_robot_driver/",
    "franka_hardware/",
    "kuka_sunrise_fri_driver",
    "kuka_eac",
    *_NEED_POSITION,
)


def doubled_gravity(robot: Robot, description: Description) -> str:
    """Return a sentence if the driver in ``description`` adds the gravity that we would send."""
    parameters = robot.parameters
    sends_gravity = any(parameters.gravity) and not parameters.hardware_compensation.gravity
    if sends_gravity and (plugin := _plugin(robot, description, _ADD_GRAVITY)):
        return (
            f"A robot under {plugin} adds its own gravity, so ours on top would throw the arm "
            "upwards. Set hardware_compensation.gravity to true."
        )
    return ""


def check_driver(robot: Robot, description: Description, *, with_position: bool) -> None:
    """Raise :class:`ParameterError` if the driver in ``description`` would misread our commands."""
    if problem := doubled_gravity(robot, description):
        raise ParameterError(problem)
    if not with_position and (plugin := _plugin(robot, description, _NEED_POSITION)):
        raise ParameterError(
            f"{plugin} takes an effort only together with a position. Set "
            "downstream.drive_stiffness, and use the guarded way or the relay."
        )


def _plugin(robot: Robot, description: Description, beginnings: tuple[str, ...]) -> str:
    """Return the name of a plugin that drives one of our joints and begins so, if there is one."""
    for system in parse_xml(description.xml, "The robot description").iter("ros2_control"):
        plugin = (system.findtext("hardware/plugin") or "").strip()
        ours = any(joint.get("name") in robot.joints for joint in system.findall("joint"))
        if ours and plugin.startswith(beginnings):
            return plugin
    return ""
