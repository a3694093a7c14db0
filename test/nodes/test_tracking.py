"""torque_controller tracks real robots, with MuJoCo as the plant, over DDS in lockstep at 1 kHz."""

import numpy as np
import pytest

from support.lockstep import PATIENT, Lockstep
from support.mujoco_robot import MujocoRobot
from support.robots import FR3_ARM, FR3_HOME, shared, shared_robot
from support.ros import Ros

pytestmark = pytest.mark.ros

ARMATURE = 0.1
MOVE_TIME = 1.5
UR5E_START = np.array([0.0, -1.2, 1.0, -1.2, -1.0, 0.0])
UR5E_MOVE = np.array([1.2, -1.0, -1.1, 1.2, 1.2, 1.2])
ARMS = {
    "ur5e": (None, UR5E_START, UR5E_MOVE),
    "fr3_hand": (FR3_ARM, FR3_HOME, np.array([1.2, 1.2, -1.0, 1.2, 1.2, 1.2, -1.2])),
    "gen3_robotiq_2f85": (
        [f"joint_{index}" for index in range(1, 8)],
        np.array([2.8, 0.3, 3.0, -2.0, 0.0, 0.9, 1.5]),
        np.array([0.9, 0.6, 0.8, 0.9, -0.9, -0.9, 0.9]),
    ),
}


def tracking_error(name, *, mass_scale=1.0, delay=0, **parameters):
    """Return the RMS joint error [mrad] of one quintic move at 40 rad/s."""
    joints, start, move = ARMS[name]
    robot = shared_robot(name, joints=joints)
    plant = MujocoRobot(
        robot.description.xml, robot.joints, armature=ARMATURE, mass_scale=mass_scale
    )
    plant.place(start)
    frictionless = {"armature": ARMATURE, "viscous_friction": 0, "coulomb_friction": 0}
    with Ros() as ros:
        ros.start(
            "torque_controller",
            urdf=shared(f"robots/{name}.urdf"),
            joints=list(robot.joints),
            bandwidth=40,
            start_enabled=True,
            **{f"actuators.all.{key}": value for key, value in frictionless.items()},
            **PATIENT,
            **parameters,
        )
        loop = Lockstep(ros, plant, robot.joints, delay=delay)
        loop.run(500)  # a heavier plant sags first
        first = loop.steps
        positions = []
        loop.edit = lambda message: positions.append(message.position)
        loop.move_to(start + move, MOVE_TIME)
        loop.run_until_state("holding")
        began = loop.states[-1].trajectory_start
    # Against the closed form, not against the reference that the controller reports.
    times = 1 + (first + 1 + np.arange(len(positions))) / 1000 - began.sec - began.nanosec / 1e9
    s = (times / MOVE_TIME)[:, None]
    errors = start + move * s**3 * (10 - 15 * s + 6 * s**2) - positions
    during = (times >= 0) & (times <= MOVE_TIME)
    assert during.sum() >= 1499  # either end may be lost to rounding
    rms = 1e3 * np.sqrt(np.mean(errors[during] ** 2))
    print(f"{name} x{mass_scale} delay {delay} ms {parameters}: {rms:.4f} mrad")
    return rms


@pytest.mark.parametrize("name", ARMS)
def test_an_exact_model_tracks_within_a_twentieth_of_a_milliradian(name):
    assert tracking_error(name) < 0.05


def test_computed_torque_beats_pd_plus_gravity_with_and_without_an_integral():
    plant = {"mass_scale": 1.1, "delay": 2}
    # The textbook gains for this very move; our defaults must suit every pose, and can be softer.
    robot = shared_robot("ur5e", actuators={"all": {"armature": ARMATURE}})
    inertia = robot.mass_matrix(UR5E_START).diagonal()
    gains = {"stiffness": (40**2 * inertia).tolist(), "damping": (80 * inertia).tolist()}
    pd = tracking_error("ur5e", **plant, mode="joint_impedance", **gains)
    assert tracking_error("ur5e", **plant) <= pd / 2
    pid = tracking_error("ur5e", **plant, mode="joint_impedance", **gains, integral=True)
    assert pid < pd
    assert tracking_error("ur5e", **plant, integral=True) <= min(pid / 3, pd / 5)
