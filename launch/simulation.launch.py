"""torque_controller, dynamics_server and dynamics_simulator, without ros2_control.

The controller starts enabled. With no arguments the robot is the demo arm.
"""

from launch import LaunchDescription

from dynamics_node.nodes.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and processes; ``ros2 launch --show-args`` lists the former."""
    return launch_description(simulate=True)
