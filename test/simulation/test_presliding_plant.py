"""Presliding and joint sensors in plant and rollouts, against closed forms and a stiff solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from dynamics_node.model.robot import Robot
from dynamics_node.simulation.mechanism import Mechanism
from dynamics_node.simulation.plant import Plant
from dynamics_node.simulation.rollouts import rollout
from support.coupled import coupled_with_joint_friction
from support.presliding import LOSSY, SENSED, exact_motion, two_link
from support.robots import CONFIG, DEMO_HOME
from support.wheel import run, wheel

DAHL = {"coulomb_friction": 1.0, "presliding_distance": 0.01}


@pytest.fixture(params=["quick", "general"])
def each_mechanism(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr("dynamics_node.simulation.plant.make_mechanism", Mechanism)


@pytest.mark.usefixtures("each_mechanism")
@pytest.mark.parametrize("distance", [1e-8, 1e-5])
def test_a_light_wrist_holds_a_load_like_a_spring_and_does_not_creep(distance):
    plant = wheel(1e-4, drive={"coulomb_friction": 0.2, "presliding_distance": distance})
    for effort in np.linspace(0, 0.15, 50):
        plant.step([effort])
    held = run(plant, [0.15], 200)[0, 50:, 0]
    assert held[0] == pytest.approx(-distance * np.log(1 - 0.75), rel=0.01)
    assert np.ptp(held) < 1e-4 * distance
    # Let go, it springs back from z = 0.75 to zero, and keeps the rest.
    released = run(plant, [0.0], 50)[0, -1, 0]
    assert held[-1] - released == pytest.approx(distance * np.log(1.75), rel=0.02)


@pytest.mark.usefixtures("each_mechanism")
def test_a_light_wrist_breaks_away_slides_and_stops_without_chatter():
    plant = wheel(1e-4, drive={"coulomb_friction": 0.2, "presliding_distance": 1e-5})
    assert run(plant, [0.21], 100)[1, -1, 0] == pytest.approx(0.1 * 0.01 / 1e-4, rel=0.02)
    before, speed = plant.position[0], plant.velocity[0]
    speeds = run(plant, [0.0], 30)[1, :, 0]
    assert speeds.min() > -0.01
    assert speeds[15:] == pytest.approx(0, abs=1e-6)
    assert plant.position[0] - before == pytest.approx(speed**2 / (2 * 0.2 / 1e-4), rel=0.03)


def test_a_sudden_load_swings_out_until_friction_has_taken_its_work():
    plant = wheel(0.5, drive=DAHL)
    turn = brentq(lambda x: 0.6 * x - (x + 0.01 * np.expm1(-x / 0.01)), 1e-4, 1)
    assert run(plant, [0.6], 500)[0].max() == pytest.approx(turn, rel=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: two_link(**DAHL),
        lambda: two_link(**DAHL | LOSSY | {"presliding_distance": 1e-4, "presliding_share": 0.6}),
        lambda: coupled_with_joint_friction(**DAHL | LOSSY | {"presliding_share": 0.8}),
    ],
    ids=["soft", "stiff and lossy", "coupled"],
)
def test_plant_and_rollout_match_a_stiff_solver_through_reversals(make):
    robot, effort = make(), np.array([2.0, -0.5])
    plant = Plant(robot)
    start, speed = plant.position, np.zeros(2)
    q, v = exact_motion(robot, start, speed, effort, 1.2)
    assert v[0].min() < -1 < 0.1 < v[0].max()
    positions = run(plant, effort, 1200)[0]
    assert positions[-1] == pytest.approx(q[:, -1], abs=1.5e-3)
    rolled = rollout(robot, start, speed, np.tile(effort, (1200, 1)))
    assert_allclose(rolled.positions[1:], positions, atol=1e-6)


def test_a_rollout_that_starts_in_motion_starts_with_its_friction():
    robot = wheel(0.5, drive=DAHL).robot
    tau = np.zeros((3, 20, 1))
    tau[1] = 1e9
    found = rollout(robot, [0.0], [[1.0], [0.0], [-1.0]], tau)
    assert found.ran_away.tolist() == [False, True, False]
    assert found.velocities[::2, -1, 0] == pytest.approx([0.96, -0.96])


def test_an_elastic_joint_sticks_at_its_motor():
    drive = DAHL | {"presliding_distance": 1e-5, "armature": 1e-4}
    plant = wheel(1e-3, drive=drive, joint_stiffness=500.0, joint_damping_ratio=1.0)
    for effort in np.minimum(np.linspace(0, 1, 600), 0.5):
        plant.disturbance = np.array([effort])
        plant.step([0.0])
    motor = plant.measure().position[0]
    assert motor == pytest.approx(1e-5 * np.log(2), rel=0.02)
    assert plant.position[0] - motor == pytest.approx(0.5 / 500, rel=1e-3)


@pytest.mark.parametrize("drive", [{}, LOSSY | {"presliding_share": 0.7}])
def test_rough_commands_add_no_energy_and_both_mechanisms_agree(drive, monkeypatch):
    drive = {"coulomb_friction": 0.2, "presliding_distance": 1e-5, **drive}
    values = {"gravity": [0, 0, 0], "simulation.initial_positions": DEMO_HOME}
    robot = Robot.from_urdf(CONFIG / "demo_arm.urdf", values | {"actuators.all": drive})
    quick, work = Plant(robot), 0.0
    monkeypatch.setattr("dynamics_node.simulation.plant.make_mechanism", Mechanism)
    general = Plant(robot)
    for effort in np.random.default_rng(0).normal(0, 0.4, (200, 6)):
        before = quick.position
        quick.step(effort)
        general.step(effort)
        work += effort @ (quick.position - before)
        assert quick.velocity @ robot.mass_matrix(quick.position) @ quick.velocity / 2 <= work
    assert work > 1e-3
    assert quick.position == pytest.approx(general.position, abs=1e-6)


@pytest.mark.usefixtures("each_mechanism")
def test_a_reset_forgets_the_way():
    plant = wheel(drive=DAHL)
    first = run(plant, [20.0], 50)
    plant.reset()
    assert np.array_equal(run(plant, [20.0], 50), first)


@pytest.mark.parametrize("make", [two_link, coupled_with_joint_friction])
def test_joint_sensors_read_what_the_model_expects_of_them(make):
    drive = DAHL | LOSSY | SENSED | {"presliding_share": 0.8, "armature": 0.1}
    plant = Plant(make({"effort_source": "joint_sensor"}, **drive))
    robot, start = plant.robot, plant.measure()
    assert start.effort == pytest.approx(robot.measurable_effort(start.position, [0, 0], [0, 0]))
    states = [start, start]  # so that the first middle is at rest
    for index in range(500):
        plant.step(plant.robot.gravity_effort(plant.position) + 6 * np.cos(0.02 * index))
        states.append(plant.measure())
    q, v, effort = np.swapaxes(states, 0, 1)
    middle = (q[1:] + q[:-1]) / 2, (v[1:] + v[:-1]) / 2, np.diff(v, axis=0) / 1e-3
    expected = robot.measurable_effort_along(1e-3 * np.arange(501), *middle)
    assert np.abs(expected - robot.measurable_effort(*middle)).max() > 0.2
    assert_allclose(effort[1:], expected, atol=0.03)


@pytest.mark.usefixtures("each_mechanism")
def test_a_sensor_that_sees_the_whole_drive_reads_the_command():
    drive = {name.removeprefix("sensed_"): x for name, x in SENSED.items()} | SENSED
    drive |= {"presliding_distance": 1e-4, "presliding_share": 0.5}
    plant = Plant(two_link({"effort_source": "joint_sensor"}, **drive))
    for effort in plant.applied_effort + np.random.default_rng(0).normal(0, 1, (100, 2)):
        plant.step(effort)
        assert plant.measure().effort == pytest.approx(effort, abs=1e-4)
