"""What touches the robot: the observer, a force sensor and collisions."""
