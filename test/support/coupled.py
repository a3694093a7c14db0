"""The two-link robot with both motors turning with both joints."""

import re

import numpy as np

from dynamics_node import Robot
from support.robots import CONFIG

JOINTS = ("shoulder", "elbow")
T = np.array([[1.0, 0.5], [1.0, -1.0]])


def coupled(params=None, matrix=T, **actuators):
    """Return it with these ``actuators`` parameters, by joint or "all", and any others."""
    values = {"transmissions.wrist": {"joints": list(JOINTS), "matrix": np.ravel(matrix).tolist()}}
    values |= {f"actuators.{name}": own for name, own in actuators.items()}
    return Robot.from_file(CONFIG / "two_link.urdf", values | (params or {}))


def at_motors(effort):
    """Return the motors' efforts for those of the joints, shape (..., 2)."""
    return np.linalg.solve(T.T, np.transpose(effort)).T


def coupled_with_joint_friction(params=None, **drives):
    """Return it with rotors and friction at the motors, and more friction at the joints."""
    motors = {"armature": 0.1, "stribeck_friction": 0.4} | drives
    robot = coupled(params, all=motors)
    xml = re.sub(r"<dynamics[^>]*>", "", robot.description.xml)
    xml = xml.replace("<limit ", '<dynamics damping="0.5" friction="0.3"/><limit ')
    robot = Robot.from_file(xml, robot.parameters)
    assert robot.drives.joint_side
    return robot
