"""rosbag2, without ROS: opening a bag in any state, decoding its messages, and writing one."""
