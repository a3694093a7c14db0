"""torque_controller and dynamics_server, for a robot that is brought up elsewhere.

Efforts go out on torque_controller/commands, once torque_controller/enable is called.
"""

from launch import LaunchDescription

from dynamics_node.nodes.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and processes; ``ros2 launch --show-args`` lists the former."""
    return launch_description()
