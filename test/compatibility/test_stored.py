"""Files that a release wrote open whole. Those in test/released/ are from 36951f5."""

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node import Robot
from dynamics_node.files.recordings import read_recording
from dynamics_node.files.trajectories import read_trajectory
from dynamics_node.parameters import load_parameters
from dynamics_node.parameters.declaration import flatten
from support import replay
from support.robots import CONFIG
from support.surface import STORED

EXPECTED = dict(np.load(STORED / "expected.npz"))

FORMAT_1 = """
/**:
  ros__parameters:
    format_version: 1
    tool_frame: tool
    payload: {mass: 0.5, center_of_mass: [0.1, 0.0, 0.0], inertia: [0.01, 0, 0, 0.02, 0, 0.02]}
    actuators:
      shoulder: {rotor_inertia: 1.0e-4, gear_ratio: 100, coulomb_friction: 1, encoder_offset: 0.2}
"""


def test_a_parameter_file_of_format_1_keeps_its_meaning(tmp_path):
    (tmp_path / "arm.yaml").write_text(FORMAT_1)
    robot = Robot.from_urdf(CONFIG / "one_link.urdf", tmp_path / "arm.yaml")
    inertia, weight = 0.24 + 0.5 * 0.7**2 + 0.02 + 1.0, (0.6 + 0.35) * 9.81
    assert_allclose(robot.inverse_dynamics([0.2], [2], [3]), 3 * inertia + weight + 0.16 + 1)


def test_every_value_of_a_parameter_file_is_read():
    written = flatten(yaml.safe_load((STORED / "arm.yaml").read_text())["/**"]["ros__parameters"])
    read = load_parameters(STORED / "arm.yaml").values()
    assert len(written) > 100
    for name, value in written.items():
        assert_array_equal(read[name], value, name)


def test_an_identified_model_gives_the_same_efforts():
    robot = Robot.from_urdf(STORED / "identified/robot.urdf", STORED / "identified/params.yaml")
    *motion, effort = EXPECTED["identified"]
    assert_allclose(robot.inverse_dynamics(*motion), effort, rtol=0, atol=1e-11)


def test_a_bag_gives_all_that_it_holds():
    recording = read_recording(STORED / "bag")
    for name in ("times", "positions", "velocities", "efforts"):
        assert_array_equal(getattr(recording, name), EXPECTED[f"bag.{name}"], name)
    for name in ("commands", "references", "saturated", "compute_times"):
        series = getattr(recording, name)
        assert_array_equal(np.c_[series.times, series.values], EXPECTED[f"bag.{name}"], name)
    modes = [parameters.mode for _, parameters in recording.configurations]
    assert (modes[0], modes[-1]) == ("computed_torque", "joint_impedance")
    assert recording.notes == ()


def test_a_bag_gives_its_plan():
    plan = read_trajectory(STORED / "plan.csv")
    assert_array_equal(read_trajectory(STORED / "bag").positions, plan.positions)


@pytest.mark.parametrize("mode", replay.RUNS)
def test_a_seeded_run_gives_the_released_commands(mode):
    assert_allclose(replay.commands(mode), EXPECTED[f"commands.{mode}"], rtol=0, atol=1e-6)
