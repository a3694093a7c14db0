"""The robot description that puts dynamics_simulator behind a real controller_manager."""

from lxml.etree import SubElement

from dynamics_node.model.description.markup import parse_xml, xml_text
from dynamics_node.model.robot import Robot
from dynamics_node.model.twin import urdf_text
from dynamics_node.simulation.plant import initial_positions

_PLUGIN = "joint_state_topic_hardware_interface/JointStateTopicSystem"


def with_topic_hardware(robot: Robot, commands: str, states: str) -> str:
    """Return the robot's URDF with hardware on those two topics, in place of any that it has."""
    root = parse_xml(urdf_text(robot), "The robot description")
    for real in root.findall("ros2_control"):  # a simulation must never load the real driver
        root.remove(real)
    system = SubElement(root, "ros2_control", name="simulated_hardware", type="system")
    hardware = SubElement(system, "hardware")
    SubElement(hardware, "plugin").text = _PLUGIN
    for name, value in {
        "joint_commands_topic": commands,
        "joint_states_topic": states,
        "trigger_joint_command_threshold": "-1",  # or nothing is sent while the effort matches
    }.items():
        SubElement(hardware, "param", name=name).text = value
    for name, position in zip(robot.joints, initial_positions(robot).tolist(), strict=True):
        joint = SubElement(system, "joint", name=name)
        SubElement(joint, "command_interface", name="effort")
        # A controller that is activated before the first state arrives would otherwise hold NaN.
        for interface, initial in {"position": position, "velocity": 0.0, "effort": 0.0}.items():
            state = SubElement(joint, "state_interface", name=interface)
            SubElement(state, "param", name="initial_value").text = repr(initial)
    return xml_text(root)
