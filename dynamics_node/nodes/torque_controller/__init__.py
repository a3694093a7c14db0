"""The torque loop's node, and its worker process that checks trajectories."""
