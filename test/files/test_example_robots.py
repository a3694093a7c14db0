"""Every URDF of the example-robot-data package loads, or is refused with its cause."""

from importlib import metadata

import numpy as np
import pytest

from dynamics_node import Robot
from dynamics_node.errors import ModelError

CAUSES = {
    "alex_psyonic_hands.urdf": "mimics 'index_q1', which is no movable joint",
    "iris_simple.urdf": "no revolute, continuous or prismatic joint",
    "quadrotor_base.urdf": "no revolute, continuous or prismatic joint",
    "ur3.urdf": "has no <link>",
}


def test_every_example_robot_loads_or_is_refused_with_its_cause():
    try:
        files = metadata.files("example-robot-data")
    except metadata.PackageNotFoundError:
        pytest.skip("example-robot-data is not installed")
    paths = [file.locate() for file in files if file.suffix == ".urdf"]
    refused = {}
    for path in paths:
        try:
            robot = Robot.from_urdf(path)
        except ModelError as error:
            refused[path.name] = str(error)
            continue
        state = np.full(len(robot.joints), 0.1)
        assert np.isfinite(robot.inverse_dynamics(state, state, state)).all(), path
    assert len(paths) > 50
    assert refused.keys() <= CAUSES.keys()
    for name, message in refused.items():
        assert CAUSES[name] in message
