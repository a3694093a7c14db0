"""The torque loop into a forward_command_controller.

Choose it where the drives have a watchdog of their own: if torque_controller dies, ros2_control
applies its last effort for ever.
"""

from launch import LaunchDescription

from dynamics_node.nodes.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and processes; ``ros2 launch --show-args`` lists the former."""
    return launch_description(way="direct")
