"""A user's law in torque_controller, from a file beside the parameter file."""

import shutil

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from dynamics_node import Plant
from support.lockstep import PATIENT, Lockstep
from support.robots import CONFIG, ROOT, own_robot
from support.ros import Ros

pytestmark = pytest.mark.ros

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"simulation.initial_positions": START})


def start(ros, folder, name, **options):
    shutil.copy(ROOT / "test/support/own_laws.py", folder / "mine.py")
    values = {"laws": [f"own=mine.py:{name}"], "mode": "own", "law": options}
    (folder / "law.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
    files = ("--params-file", CONFIG / "two_link.yaml", "--params-file", folder / "law.yaml")
    return ros.start("torque_controller", *files, start_enabled=True, **PATIENT)


def test_it_tracks_until_it_fails_and_the_node_stops_the_arm(tmp_path):
    with Ros() as ros:
        process = start(ros, tmp_path, "Faulty", mistake="raises", after=9.0)
        loop = Lockstep(ros, Plant(ROBOT), ROBOT.joints)
        loop.move_to(START + 0.3, 0.6)
        assert np.abs(loop.run_until_state("holding")).max() < 1e-3
        assert loop.states[-1].mode == "own"
        assert not ros.set_parameters("torque_controller", laws=["other=os:path"]).successful
        assert ros.set_parameters("torque_controller", **{"law.after": 0.8}).successful

        loop.move_to(START - 0.5, 1.0)
        loop.run_until_state("fault")
        loop.run(400)
        assert loop.states[-1].fault == "law_error"
        assert "mine.py line" in loop.await_diagnostic("ZeroDivisionError").message
        assert_allclose(loop.plant.velocity, 0, atol=0.01)
        assert np.all(loop.plant.position > START)
        assert process.poll() is None


def test_a_law_that_cannot_be_loaded_ends_the_node_with_one_message(tmp_path):
    with Ros() as ros:
        process = start(ros, tmp_path, "Sprung")
        assert process.wait(60) == 2
        assert "Did you mean 'Spring'?" in process.output
