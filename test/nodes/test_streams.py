"""Streams, speed_scale, pause and resume over DDS."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Plant
from support.lockstep import PATIENT, Lockstep
from support.robots import ROOT, own_robot
from support.ros import Ros, params_file

# isort: split
from sensor_msgs.msg import JointState

pytestmark = pytest.mark.ros

START = np.array([0.3, -0.6])


@pytest.fixture(scope="module")
def loop():
    robot = own_robot("two_link", **{"simulation.initial_positions": START})
    with Ros() as ros:
        ros.start("torque_controller", *params_file("two_link"), start_enabled=True, **PATIENT)
        loop = Lockstep(ros, Plant(robot), robot.joints)
        loop.targets = ros.publisher("torque_controller/joint_target", JointState)
        loop.run_until_state("holding")
        yield loop


def lead(loop, steps, **fields):
    for _ in range(steps // 20):
        loop.targets.publish(JointState(**fields))
        loop.run(20)


def test_a_leader_arm_is_followed_until_it_falls_silent(loop):
    goal = loop.plant.position + 0.1
    lead(loop, 900, name=loop.joints[::-1], position=goal[::-1], velocity=[np.nan] * 2)
    assert loop.states[-1].state == "tracking"
    loop.run_until_state("holding")
    assert_allclose(loop.plant.position, goal, atol=2e-3)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": ["shoulder", "elbow"], "position": [0.1]}, "1 positions for 2 names"),
        ({"name": ["shoulder", "elbow"], "position": [0.1, np.nan]}, "finite"),
        ({"name": ["sholder"], "position": [0.1]}, "'sholder' is no commanded joint"),
    ],
)
def test_a_bad_target_is_named_and_moves_nothing(loop, fields, words):
    lead(loop, 40, **fields)
    assert "Ignored a message on ~/joint_target" in loop.await_diagnostic(words).message
    assert loop.states[-1].state == "holding"


def test_a_trajectory_is_paused_resumed_and_slowed(loop):
    start = loop.plant.position
    loop.move_to(start - 0.2, 0.5)
    assert loop.trigger("pause").success
    loop.run(300)
    loop.await_diagnostic("Paused")
    assert (loop.states[-1].state, max(loop.states[-1].reference_velocity)) == ("tracking", 0)
    loop.ros.set_parameters("torque_controller", speed_scale=0.5)
    assert loop.trigger("resume").success
    assert 600 < len(loop.run_until_state("holding")) < 1200
    assert_allclose(loop.plant.position, start - 0.2, atol=2e-3)
    loop.ros.set_parameters("torque_controller", speed_scale=1.0)


def test_the_policy_example_sways_the_arm(loop):
    home, highest = loop.plant.position, []
    policy = loop.ros.run([sys.executable, ROOT / "examples/policy.py"])
    loop.run_until(lambda: loop.states[-1].state == "tracking", limit=100_000)
    loop.run_until(lambda: highest.append(loop.plant.position) or policy.poll() is not None)
    assert_allclose(np.max(highest, axis=0), home + 0.1, atol=0.01)
    assert policy.returncode == 0
