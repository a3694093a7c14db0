"""Under a steady acceleration a, PD plus gravity lags by a / bandwidth^2."""

import numpy as np

from dynamics_node import Robot, Trajectory, rehearse
from dynamics_node.resources import config_directory

# No friction, and no extra stiffness for a light joint: both laws get I bandwidth^2.
textbook = {"actuators.all.viscous_friction": 0, "minimum_stiffness": 0}
robot = Robot.from_urdf(config_directory() / "one_link.urdf", textbook)

# Two parabolas: 2 rad/s^2 for one second, then -2 rad/s^2.
move = Trajectory(["shoulder"], [0, 1, 2], positions=[[-1], [0], [1]], velocities=[[0], [2], [0]])

for bandwidth in (20, 50):
    for mode in ("joint_impedance", "computed_torque"):
        tuned = robot.with_parameters({"mode": mode, "bandwidth": bandwidth})
        tracking = rehearse(tuned, move).tracking
        lag = np.interp(0.99, tracking.times, tracking.errors[:, 0])  # once it has settled
        print(f"{bandwidth} rad/s: {mode} lags {1e3 * abs(lag):.1f} mrad")
