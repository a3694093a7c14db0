"""The drives' seam: a kind that exists only here works throughout, against closed forms."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from dynamics_node import FloatingRobot, Robot
from dynamics_node.analysis.feasibility import check
from dynamics_node.identification.identify import identify
from dynamics_node.identification.samples import Run
from dynamics_node.model import drives
from dynamics_node.motion.recording import Recording
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.simulation.plant import Plant
from support.robots import CONFIG, random_states

T = np.array([[1.0, 0.5], [1.0, -1.0]])
ROTORS, VISCOUS, DRY = np.array([0.3, 0.1]), np.array([0.8, 0.4]), np.array([1.0, 0.5])
START = np.array([-1.0, 0.5])


class Differential(drives.Drives):
    """Both drives turn with both joints."""

    def drive_velocity(self, v):
        return v @ T.T

    def drive_effort(self, effort):
        return effort @ np.linalg.inv(T)

    def joint_effort(self, effort):
        return effort @ T


def two_link(scale=1.0, **changes):
    columns = {"armature": ROTORS, "viscous_friction": VISCOUS, "coulomb_friction": DRY}
    values = {
        f"actuators.{joint}.{name}": scale * column[index]
        for index, joint in enumerate(("shoulder", "elbow"))
        for name, column in columns.items()
    }
    return Robot.from_file(CONFIG / "two_link.urdf", values | changes)


LINKS = two_link(0.0)


@pytest.fixture(params=[1.0, 0.7], ids=["lossless gears", "lossy gears"])
def robot(request, monkeypatch):
    monkeypatch.setattr(drives, "KINDS", [Differential, *drives.KINDS])
    gears = {"efficiency": request.param, "friction_velocity": 0.05}
    return two_link(**{"actuators.all": gears, "simulation.initial_positions": START.tolist()})


def closed_form(robot, q, v, a):
    links, speed, efficiency = LINKS.inverse_dynamics(q, v, a), v @ T.T, robot.drives.efficiency
    load = np.linalg.solve(T.T, links.T).T
    lost = np.where(load * speed > 0, 1 / efficiency - 1, 1 - efficiency) * np.abs(load)
    dry = (DRY + lost) * np.tanh(speed / 0.05)
    return links + (ROTORS * (a @ T.T) + VISCOUS * speed + dry) @ T


def test_inverse_and_forward_dynamics(robot):
    q, v, a = random_states(robot, 50)
    effort = closed_form(robot, q, v, a)
    assert np.abs(effort - two_link_without_coupling(q, v, a)).max() > 1
    assert_allclose(robot.inverse_dynamics(q, v, a), effort, atol=1e-12)
    assert_allclose(robot.inverse_dynamics(q[0], v[0], a[0]), effort[0], atol=1e-12)
    assert_allclose(robot.terms(q, v, a).total, effort, atol=1e-12)
    assert_allclose(robot.forward_dynamics(q, v, effort), a, atol=1e-9)
    other = pickle.loads(pickle.dumps(robot.derated(0.5).with_parameters({"tool_frame": "tool"})))
    assert_allclose(other.inverse_dynamics(q, v, a), effort, atol=1e-12)


def two_link_without_coupling(q, v, a):
    return LINKS.inverse_dynamics(q, v, a) + ROTORS * a + VISCOUS * v + DRY * np.sign(v)


def test_mass_matrix(robot):
    mass = LINKS.mass_matrix(START) + T.T @ np.diag(ROTORS) @ T
    assert_allclose(robot.mass_matrix(START), mass)
    assert_allclose(FloatingRobot(robot).mass_matrix([0, 0, 0, 0, 0, 0, 1, *START])[6:, 6:], mass)


def test_a_joint_sensor_sees_the_links_alone(robot):
    state = random_states(robot, 5)
    sensed = robot.with_parameters({"effort_source": "joint_sensor"}).measurable_effort(*state)
    assert_allclose(sensed, LINKS.inverse_dynamics(*state), atol=1e-12)


def test_check(robot):
    rest = np.zeros((2, 2))
    plan = Trajectory(robot.joints, [0.0, 1.0], [START, [0.2, -0.4]], rest, rest)
    peaks = np.abs(closed_form(robot, *plan.curve().sample(np.linspace(0, 1, 20001)))).max(axis=0)
    assert_allclose([joint.peak_effort for joint in check(robot, plan).joints], peaks, rtol=1e-3)


@pytest.mark.parametrize(("stiffness", "tolerance"), [([0.0], 1e-4), ([0.0, 1e6], 1e-3)])
def test_plant(robot, stiffness, tolerance):
    command = np.array([14.0, 0.5])

    def rate(_, x):
        return [*x[2:], *robot.forward_dynamics(x[:2], x[2:], command)]

    end = solve_ivp(rate, (0, 0.5), [*START, 0, 0], "LSODA", rtol=1e-9, atol=1e-11).y[:2, -1]
    plant = Plant(robot.with_parameters({"simulation.joint_stiffness": stiffness}))
    for _ in range(500):
        plant.step(command)
    assert np.abs(end - START).min() > 0.1
    assert_allclose(plant.position, end, atol=tolerance)


def test_identification_finds_each_drives_friction(robot):
    times, pace = np.arange(0, 12, 0.004), np.array([1.3, 2.1])
    phase = np.outer(times, pace)
    q, v, a = np.sin(phase), pace * np.cos(phase), -(pace**2) * np.sin(phase)
    recording = Recording("run", robot.joints, times, q, v, closed_form(robot, q, v, a))
    guess = {
        f"actuators.{joint}.{kind}_friction": 0.1
        for joint in robot.joints
        for kind in ("viscous", "coulomb")
    }
    found = identify(robot.with_parameters(guess), [Run(recording)], "friction").robot.drives
    assert_allclose([found.viscous_friction, found.coulomb_friction], [VISCOUS, DRY], rtol=0.05)
