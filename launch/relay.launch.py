"""Checked trajectories for a joint_trajectory_controller to run, with efforts if it takes any.

Choose it for an arm that takes only positions, or to keep Python out of the loop where joint PD on
top of the model's effort is enough.
"""

from launch import LaunchDescription

from dynamics_node.nodes.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and processes; ``ros2 launch --show-args`` lists the former."""
    return launch_description(way="relay")
