"""ROS messages as YAML or JSON text, such as `ros2 topic echo` prints."""
