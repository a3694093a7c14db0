"""Stream a policy's overlapping chunks to torque_controller, for two seconds.

The policy here only sways every joint by 0.1 rad. Put your own in its place.
"""

import numpy as np
import rclpy
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

AHEAD = np.arange(25) * 0.02  # [s] from an observation to each action


def policy(time: float, home: np.ndarray) -> np.ndarray:
    """Return the positions for the next half second, shape (25, joints)."""
    return home + 0.05 * (1 - np.cos(np.pi * np.minimum(time + AHEAD, 2.0)))[:, None]


def seconds(state: JointState) -> float:
    """Return a joint state's stamp."""
    return state.header.stamp.sec + state.header.stamp.nanosec / 1e9


rclpy.init()
node, states = rclpy.create_node("policy"), []
node.create_subscription(JointState, "joint_states", states.append, qos_profile_sensor_data)
publisher = node.create_publisher(JointTrajectory, "torque_controller/joint_stream", 1)
while not (states and publisher.get_subscription_count()):
    rclpy.spin_once(node, timeout_sec=0.1)

first = states[-1]
for time in np.arange(0.0, 2.0, 0.2):
    while seconds(states[-1]) < seconds(first) + time:
        rclpy.spin_once(node)
    seen = states[-1]
    # With the observation's stamp, the time that the policy takes does not delay the motion.
    chunk = JointTrajectory(header=seen.header, joint_names=seen.name)
    actions = policy(seconds(seen) - seconds(first), np.array(first.position))
    for ahead, positions in zip(AHEAD, actions, strict=True):
        due = Duration(seconds=ahead).to_msg()
        chunk.points.append(JointTrajectoryPoint(positions=positions, time_from_start=due))
    publisher.publish(chunk)
