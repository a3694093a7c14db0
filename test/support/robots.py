"""The robots of the tests: our own, and other people's where they are at hand."""

import os
from pathlib import Path

import numpy as np
import pytest

from dynamics_node import Robot
from support.stand_ins import STAND_INS, stand_in

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / "config"
SHARED = Path(os.environ.get("DYNAMICS_NODE_TEST_DATA", ROOT.parent / "shared"))

FR3_ARM = [f"fr3_joint{index}" for index in range(1, 8)]
FR3_HOME = np.array([0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785])
DEMO_HOME = np.array([0.0, 0.3, 1.3, 0.0, 1.0, 0.0])


def shared(relative):
    """Return a file of the third-party data, such as "robots/ur5e.urdf".

    Where it is absent, return the robot's stand-in, or skip the test if there is none.
    """
    path = SHARED / relative
    if path.exists():
        return path
    if path.suffix == ".urdf" and path.stem in STAND_INS:
        return stand_in(path.stem)
    folder = Path(relative).parts[0]
    pytest.skip(f"needs third-party {folder}; DYNAMICS_NODE_TEST_DATA names their folder")


def own_robot(name, **changes):
    """Return "one_link", "two_link" or "demo_arm" with its parameter file and any changes."""
    robot = Robot.from_urdf(CONFIG / f"{name}.urdf", CONFIG / f"{name}.yaml")
    return robot.with_parameters(changes) if changes else robot


def shared_robot(name, **params):
    """Return a vendor's robot, such as "ur5e", or its stand-in."""
    return Robot.from_urdf(shared(f"robots/{name}.urdf"), params)


def random_states(robot, count, seed=0):
    """Return positions inside the limits, velocities and accelerations: each (count, n)."""
    rng = np.random.default_rng(seed)
    shape = (count, len(robot.joints))
    lower, upper = np.maximum(robot.limits.lower, -3), np.minimum(robot.limits.upper, 3)
    return rng.uniform(lower, upper, shape), rng.uniform(-1, 1, shape), rng.uniform(-3, 3, shape)
