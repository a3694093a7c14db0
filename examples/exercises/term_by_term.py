"""Split one link's torque into its terms: tau = I a + b v + m g r cos(q)."""

import numpy as np

from dynamics_node import Robot
from dynamics_node.resources import config_directory

robot = Robot.from_urdf(config_directory() / "one_link.urdf")
terms = robot.terms(q=[np.radians(30)], v=[1.5], a=[3.0])

print(f"inertial  {terms.inertial[0]:.3f} N m")
print(f"friction  {terms.friction[0]:.3f} N m")
print(f"gravity   {terms.gravity[0]:.3f} N m")
print(f"total     {terms.total[0]:.3f} N m")
