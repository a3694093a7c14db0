"""The ROS 2 nodes: the only code that imports rclpy or message types."""
