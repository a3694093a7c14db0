"""A node's busiest topics, through rclpy's ordinary interface or as bytes on a bare wait set."""
