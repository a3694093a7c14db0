"""Derivatives against finite differences, the regressor against the efforts, and their batches."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node import Payload, Robot, Wrench
from dynamics_node.errors import InputError, ModelError
from support.drive_cases import CASES, case
from support.robots import CONFIG, own_robot, random_states

every_case = pytest.mark.parametrize("name", CASES)


def differences(function, arguments, step=1e-6):
    """Return the central differences by each argument, shape (3, samples, n, n)."""
    count = arguments[0].shape[1]
    moves = step * np.eye(3 * count).reshape(-1, 3, 1, count)
    slopes = [(function(*(arguments + x)) - function(*(arguments - x))) / 2 / step for x in moves]
    return np.reshape(slopes, (3, count, -1, count)).transpose(0, 2, 3, 1)


@every_case
def test_derivatives_match_finite_differences(name):
    robot = case(name)
    q, v, a = random_states(robot, 8)
    tau = robot.inverse_dynamics(q, v, a)
    for exact, function, last in (
        (robot.inverse_dynamics_derivatives, robot.inverse_dynamics, a),
        (robot.forward_dynamics_derivatives, robot.forward_dynamics, tau),
    ):
        found = np.array(exact(q, v, last))
        assert np.abs(found).max(axis=(1, 2, 3)).min() > 0.1
        assert_allclose(found, differences(function, [q, v, last]), rtol=1e-6, atol=1e-6)
        assert_allclose(exact(q[3], v[3], last[3]), found[:, 3], atol=1e-10)


def test_the_slope_of_a_lossy_gear_at_rest_is_the_mean_of_its_sides():
    robot, state = case("one lossy joint"), np.array([[[0.3]], [[0.0]], [[1.0]]])
    by_v = robot.inverse_dynamics_derivatives(*state).by_v
    assert_allclose(by_v, differences(robot.inverse_dynamics, state)[1], rtol=1e-6)


@every_case
def test_regressor_times_parameters_is_the_effort(name):
    robot = case(name)
    q, v, a = random_states(robot, 20)
    Y = robot.regressor(q, v, a)
    assert Y.shape == (*q.shape, len(set(Y.columns)))
    assert_allclose(Y @ Y.parameters, robot.inverse_dynamics(q, v, a), atol=1e-11)
    assert_allclose(robot.regressor(q[3], v[3], a[3]), Y[3], atol=1e-12)


def test_the_regressor_of_one_link_by_name():
    robot, (q, v, a) = own_robot("one_link"), (0.5, 1.5, 3.0)
    Y = robot.regressor([q], [v], [a])
    values = dict(zip(Y.columns, Y.parameters, strict=True))
    for name, column, value in (
        ("arm.mx", 9.81 * np.cos(q), 0.6),
        ("arm.iyy", a, 0.24),
        ("shoulder.viscous_friction", v, 0.08),
        ("shoulder.armature", a, 0.0),
        ("shoulder.effort_offset", 1.0, 0.0),
    ):
        assert_allclose([Y[name][0], values[name]], [column, value], atol=1e-12)
    with pytest.raises(InputError, match="arm.mass"):
        Y["arm.mas"]


def test_a_regressor_serves_for_another_robots_parameters():
    robot = case("arm")
    other = robot.with_payload(Payload(2.0, (0.1, 0.0, 0.05)))
    motion = random_states(robot, 5)
    predicted = robot.regressor(*motion) @ other.regressor(*motion).parameters
    assert_allclose(predicted, other.inverse_dynamics(*motion), atol=1e-11)


def test_a_regressor_is_a_plain_array_in_use():
    robot = case("arm")
    Y = robot.regressor(*random_states(robot, 30))
    assert {type(x) for x in (Y @ Y.parameters, 2 * Y, Y[:, :, :4], Y.sum(axis=0))} == {np.ndarray}
    assert type(Y.max()) is np.float64
    effort = (Y @ Y.parameters).ravel()
    table = Y.reshape(-1, len(Y.columns))
    assert_allclose(table @ np.linalg.lstsq(table, effort, rcond=None)[0], effort, atol=1e-8)
    loaded = pickle.loads(pickle.dumps(Y))
    assert loaded.columns == Y.columns
    assert_array_equal(loaded @ loaded.parameters, Y @ Y.parameters)


@every_case
def test_a_batch_of_forward_dynamics_undoes_inverse_dynamics(name):
    robot = case(name)
    q, v, a = random_states(robot, 70)
    for wrenches in ([], [Wrench((3.0, 0.0, -5.0))]):
        tau = robot.inverse_dynamics(q, v, a, wrenches)
        assert_allclose(robot.forward_dynamics(q, v, tau, wrenches), a, atol=1e-9)


@pytest.mark.parametrize("name", ["arm", "one lossy joint", "measured", "coupled, joint friction"])
@pytest.mark.parametrize("count", [0, 1])
def test_the_smallest_batches_keep_their_shape(name, count):
    robot = case(name)
    state, n = random_states(robot, count), len(robot.joints)
    assert robot.forward_dynamics(*state).shape == (count, n)
    assert np.shape(robot.inverse_dynamics_derivatives(*state)) == (3, count, n, n)
    assert np.shape(robot.forward_dynamics_derivatives(*state)) == (3, count, n, n)
    assert robot.regressor(*state).shape[:2] == (count, n)


def test_results_outlive_the_next_call():
    robot = case("arm")
    q, v, a = random_states(robot, 2)
    first = robot.inverse_dynamics_derivatives(q[0], v[0], a[0])
    kept = np.array(first)
    robot.inverse_dynamics_derivatives(q[1], v[1], a[1])
    assert_array_equal(first, kept)


def test_a_batch_names_a_joint_that_moves_no_inertia_in_one_pose():
    # The only mass is a point on the forearm. With the elbow straight, both joints move it alike.
    text = (CONFIG / "two_link.urdf").read_text()
    while "<inertial>" in text:
        text = text[: text.index("<inertial>")] + text[text.index("</inertial>") + 11 :]
    robot = Robot.from_urdf(text, {"payload.mass": 1.0})
    q, rest = np.full((100, 2), 0.7), np.zeros(2)
    assert np.isfinite(robot.forward_dynamics(q, rest, rest)).all()
    q[60, 1] = 0.0
    for call in (robot.forward_dynamics, robot.forward_dynamics_derivatives):
        with pytest.raises(ModelError, match="moves no inertia"):
            call(q, rest, rest)
        with pytest.raises(ModelError, match="moves no inertia"):
            Robot.from_urdf(text).forward_dynamics(q, rest, rest)
    assert np.isfinite(robot.inverse_dynamics_derivatives(q, rest, rest)).all()
