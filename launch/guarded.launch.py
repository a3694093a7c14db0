"""The torque loop through a joint_trajectory_controller, with a braking tail on each command.

The recommended way: if torque_controller stalls or dies, ros2_control stops and holds the arm.
"""

from launch import LaunchDescription

from dynamics_node.nodes.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and processes; ``ros2 launch --show-args`` lists the former."""
    return launch_description(way="guarded")
