"""What joint_trajectory_controller makes of the points with efforts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BPoly

from dynamics_node import Payload, Trajectory
from dynamics_node.analysis.feasibility import check
from dynamics_node.analysis.feedforward import with_efforts
from dynamics_node.motion.curve import Curve, Point
from support.moves import INERTIA, WEIGHT, hold, link, margin, move, points
from support.robots import DEMO_HOME, own_robot


def arm_motion(robot, fields, count=5):
    rng = np.random.default_rng(fields)
    q, v, a = DEMO_HOME + rng.normal(0, 0.2, (count, 6)), *rng.normal(0, 0.5, (2, count, 6))
    v[[0, -1]] = 0
    return Trajectory(robot.joints, np.arange(count) * 0.7 + 1e-10, *(q, v, a)[:fields])


@pytest.mark.parametrize("fields", [1, 2, 3])
@pytest.mark.parametrize("tolerance", [0.005, 0.0005])
def test_the_controller_runs_the_checked_curve_and_effort(fields, tolerance):
    robot = own_robot("demo_arm", **{"check.feedforward_tolerance": tolerance})
    curve = arm_motion(robot, fields).curve()
    filled = with_efforts(robot, curve)
    nanoseconds = filled.times * 1e9
    assert_allclose(nanoseconds, np.round(nanoseconds), rtol=0, atol=1e-5)
    assert np.diff(nanoseconds).min() > 1e4
    states = np.stack([filled.positions, filled.velocities, filled.accelerations], axis=1)
    quintics = BPoly.from_derivatives(filled.times.copy(), states)  # SciPy 1.11 wants to write
    times = np.linspace(curve.start + 1e-6, curve.end - 2e-5, 30_011)
    times = times[np.abs(times[:, None] - curve.breaks[1:]).min(axis=1) > 2e-5]
    state = curve.sample(times)
    for order, error in enumerate((1e-9, 1e-5, 0.05)):
        assert_allclose(quintics(times, order), state[order], atol=error)
    effort = robot.inverse_dynamics(*state)
    linear = np.column_stack([np.interp(times, filled.times, x) for x in filled.efforts.T])
    allowed = np.maximum(tolerance * np.abs(effort).max(axis=0), 1e-3)
    assert 0.5 < (np.abs(linear - effort) / allowed).max() < 1
    assert_allclose(filled.efforts[-1], robot.gravity_effort(state.position[-1]), atol=1e-4)


def test_no_more_points_than_the_tolerance_needs():
    assert len(with_efforts(link(), hold(0, 600).curve()).times) == 2
    s = np.linspace(0, 1, 10_001)
    # A line over h misses by f'' h^2 / 8, which gives the least number of lines.
    fewest = np.sqrt(np.abs(720 * s - 360) / (8 * 0.005 * 10 / np.sqrt(3))).mean()
    for duration in (1, 5):
        robot = link(level=True, armature=10)
        assert len(with_efforts(robot, move(0, 1, duration).curve()).times) < 1.2 * fewest + 1


def test_a_cubic_gets_the_same_verdict_with_its_steps_as_ramps():
    robot = link(level=True, max_effort_rate=1e3)
    cubic = points([0, 1, 2.5], [0, 1, 0.5], [0, 0, 0])
    filled = with_efforts(robot, cubic.curve())
    assert len(filled.times) == 5
    assert filled.positions[-1, 0] == pytest.approx(0.5, abs=1e-15)
    for motion in (filled, with_efforts(robot, filled.curve())):
        verdict = check(robot, motion)
        assert verdict.joints[0].peak_effort == pytest.approx(6 * INERTIA, rel=1e-4)
        assert margin(verdict, "effort_rate").value == pytest.approx(600 * INERTIA, rel=1e-3)


def test_only_what_the_hardware_lacks_is_commanded():
    robot = link(sign=-1, other={"hardware_compensation.gravity": True})
    filled = with_efforts(robot.with_payload(Payload(0.5)), hold(0).curve())
    assert_allclose(filled.efforts, 0.5 * 9.81 * 0.6)


def test_the_last_effort_holds_even_if_the_curve_ends_moving():
    filled = with_efforts(link(), points([0, 1], [-1, 0], [0, 2]).curve())
    assert (filled.efforts[-1, 0], filled.velocities[-1, 0]) == pytest.approx((WEIGHT, 2))


@pytest.mark.parametrize("gap", [1e-15, 3e-10, 1e-6, 3e-5])
def test_breaks_that_all_but_coincide(gap):
    whole = Curve.between(Point.at_rest(np.zeros(1)), Point.at_rest(np.ones(1)), 1.0)
    curve = whole.split_at(np.array([0, gap, 0.3, 0.3 + gap, 1 - gap, 1]))
    filled = with_efforts(link(), curve)
    assert (filled.times[0], filled.times[-1]) == (0, 1)
    assert np.diff(filled.times).min() > 1e-5
    assert check(link(), filled).joints[0].peak_acceleration == pytest.approx(
        10 / np.sqrt(3), rel=1e-4
    )
