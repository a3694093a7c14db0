"""Batched rollouts against a stiff solver and the plant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from dynamics_node import Plant, Robot, rollout
from dynamics_node.errors import InputError, ModelError
from support.drive_cases import CASES, case
from support.robots import CONFIG, DEMO_HOME, own_robot, random_states


@pytest.mark.parametrize("name", CASES)
def test_each_row_moves_as_the_plant_does(name):
    robot = case(name)
    q, _, a = random_states(robot, 3)
    tau = robot.gravity_effort(q)[:, None] + a[:, None] * np.cos(0.3 * np.arange(30))[:, None]
    found = rollout(robot, q, 0 * q, tau)
    changes = {"simulation.initial_positions": q[1].tolist(), "simulation.saturation": False}
    plant = Plant(robot.with_parameters(changes))
    for effort in tau[1]:
        plant.step(effort)
    assert np.abs(plant.velocity).max() > 1e-3
    assert_allclose(found.positions[1, -1], plant.position, rtol=0, atol=1e-9)
    assert_allclose(found.velocities[1, -1], plant.velocity, rtol=0, atol=1e-8)


def test_a_moving_start_follows_a_stiff_solver():
    robot, start, tau = case("coupled, joint friction"), [-1.0, 0.5, 2.0, -1.0], [1.0, 2.0]

    def rates(_, state):
        return np.append(state[2:], robot.forward_dynamics(state[:2], state[2:], tau))

    exact = solve_ivp(rates, (0, 0.2), start, "LSODA", rtol=1e-7, atol=1e-8).y[:, -1]
    found = rollout(robot, start[:2], start[2:], np.tile(tau, (10, 1)), period=0.02)
    assert_allclose(found.times, np.linspace(0, 0.2, 11))
    assert_allclose(np.append(found.positions[-1], found.velocities[-1]), exact, atol=2e-4)


@pytest.mark.parametrize("step", [1e-3, 2e-2])
def test_stiff_dry_friction_stops_a_light_wrist_without_chatter(step):
    wrist = {"rotor_inertia": 0.0, "coulomb_friction": 0.5, "friction_velocity": 1e-4}
    last = own_robot("demo_arm").joints[-1]
    robot = own_robot("demo_arm", joints=[last], gravity=[0, 0, 0], actuators={last: wrist})
    v = np.array([[-20.0], [-0.01], [3.0], [50.0]])
    found = rollout(robot, [0.0], v, np.full((100, 1), 0.25), step, max_step=step)
    creep = 1e-4 * np.arctanh(0.5)
    assert_allclose(found.velocities[:, -10:], creep, rtol=1e-3)
    assert (np.abs(found.velocities).max(axis=1) == np.abs(v)).all()


def test_a_row_that_runs_away_leaves_the_others_alone():
    robot, tau = case("arm"), np.zeros((3, 10, 6))
    tau[1, 4:] = 1e300
    found = rollout(robot, DEMO_HOME, np.zeros(6), tau)
    assert found.ran_away.tolist() == [False, True, False]
    assert_array_equal(np.isnan(found.positions[1, :, 0]), np.arange(11) > 4)
    alone = rollout(robot, DEMO_HOME, np.zeros(6), tau[0])
    assert_allclose(found.positions[2], alone.positions, atol=1e-14)
    assert rollout(robot, DEMO_HOME, np.zeros(6), tau[1]).ran_away


@pytest.mark.parametrize(("rows", "steps"), [(0, 3), (2, 0)])
def test_empty_batches_keep_their_shape(rows, steps):
    found = rollout(case("lossy arm"), DEMO_HOME, np.zeros(6), np.zeros((rows, steps, 6)))
    assert found.positions.shape == (rows, steps + 1, 6)
    assert found.ran_away.shape == (rows,)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tau": np.zeros(6)}, r"tau has shape \(6,\); expected \(steps, 6\)"),
        ({"tau": np.full((2, 3, 6), np.nan)}, r"tau\[0, 0, 0\] is nan"),
        ({"q": np.zeros((3, 6))}, "number of rollouts"),
        ({"period": 0.0}, "period is 0"),
        ({"max_step": np.nan}, "max_step is nan"),
    ],
)
def test_bad_arguments_are_named(changes, words):
    arguments = {"q": DEMO_HOME, "v": np.zeros(6), "tau": np.zeros((2, 3, 6))}
    with pytest.raises(InputError, match=words):
        rollout(case("arm"), **arguments | changes)


def test_a_joint_without_inertia_is_named():
    text = (CONFIG / "two_link.urdf").read_text()
    robot = Robot.from_urdf(
        text[: text.rindex("<inertial>")] + text[text.rindex("</inertial>") + 11 :]
    )
    with pytest.raises(ModelError, match="'elbow' moves no inertia"):
        rollout(robot, np.zeros((2, 2)), np.zeros(2), np.zeros((1, 2)))
