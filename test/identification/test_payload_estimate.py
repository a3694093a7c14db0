"""Estimating a payload from a few seconds of motion."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload
from dynamics_node.errors import InputError
from dynamics_node.identification.payload import estimate_payload
from support.identification import altered, recorded
from support.robots import own_robot

pytestmark = pytest.mark.filterwarnings("error")

ARM = own_robot("demo_arm")
PART = Payload(2.0, (0.03, -0.02, 0.08), (0.02, 0.03, 0.015))
LOADED = recorded(ARM.with_payload(PART), 5, rate=500)


@pytest.mark.parametrize("source", ["motor_torque", "joint_sensor", "current"])
def test_two_kilograms_in_spite_of_wrong_drives_and_a_wrong_payload(source):
    robot = ARM.with_parameters({"effort_source": source, "payload.mass": 0.7})
    truth = altered(robot, spread=0).with_payload(PART)
    found = estimate_payload(robot, recorded(truth, 5, rate=500))
    assert found.reliable
    assert found.payload.mass == pytest.approx(2.0, rel=0.02)
    assert abs(found.payload.mass - 2.0) < 4 * found.mass_deviation
    assert np.linalg.norm(np.subtract(found.payload.center_of_mass, PART.center_of_mass)) < 0.003
    assert_allclose(found.payload.inertia, PART.inertia, atol=0.01)
    assert found.error_after < found.error_before


def test_an_empty_gripper_gives_no_payload():
    found = estimate_payload(ARM.with_payload(PART), recorded(ARM, 5))
    assert (found.payload.mass, found.reliable) == (0, True)


def test_a_part_gripped_halfway_is_not_reliable():
    efforts = LOADED.efforts.copy()
    efforts[:1000] = recorded(ARM, 5, rate=500).efforts[:1000]
    assert not estimate_payload(ARM, replace(LOADED, efforts=efforts)).reliable


def test_a_planar_arm_need_not_know_how_far_out_of_its_plane_the_part_is():
    robot = own_robot("two_link")
    assert estimate_payload(robot, recorded(robot.with_payload(PART), 5)).reliable


def test_refusals():
    with pytest.raises(InputError, match="No commanded joint carries the link 'base'"):
        estimate_payload(ARM, LOADED, "base")
    with pytest.raises(InputError, match="does not move"):
        estimate_payload(ARM, replace(LOADED, positions=0 * LOADED.positions))
    weightless = LOADED.efforts - ARM.with_payload(PART).gravity_effort(LOADED.positions)
    with pytest.raises(InputError, match="Gravity is already removed"):
        estimate_payload(ARM, replace(LOADED, efforts=weightless))
