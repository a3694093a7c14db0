"""Learning what the model lacks from the robot's own motion, while it runs."""
