"""What the nodes share: parameters, finding the robot, messages, diagnostics and the payload."""
