"""Jerk, deceleration and approach speed in the check and in retiming, against closed forms."""

import numpy as np
import pytest

from dynamics_node import Robot, Trajectory, check, retime
from dynamics_node.analysis.admission import admit_alone
from dynamics_node.errors import NoSolutionError, ParameterError
from dynamics_node.motion.curve import Point
from dynamics_node.motion.joining import join
from support import motion_limits, paths, planners
from support.moves import link, margin, move, points, violation
from support.robots import CONFIG, FR3_HOME, shared

FRANKA = {"approach_deceleration": 6.0, "approach_velocity_offset": 0.3}


def kinds(verdict):
    return {item.limit for item in verdict.violations}


def trapezoid(up, down, start=0.0):
    """Return 1 rad/s reached and left at these accelerations, after 1 s at that speed."""
    times, q = np.cumsum([[0, 1 / up, 1, 1 / down], [start, 0.5 / up, 1, 0.5 / down]], axis=1)
    return points(times, q, [0, 1, 1, 0])


def test_the_move_breaks_a_limit_on_jerk():
    verdict = check(link(max_jerk=5), move(0, 1, 1))
    assert kinds(verdict) == {"jerk"}
    assert verdict.violations[0].message.startswith("shoulder has a jerk of 60 rad/s³ at ")
    assert check(link(max_jerk=60), move(0, 1, 1)).feasible


def test_a_step_in_acceleration_is_spread_over_the_window():
    cubic = points([0, 1], [0, 1], [0, 0])  # it starts and ends with 6 rad/s^2
    found = violation(check(link(max_jerk=599), cubic), "jerk")
    assert (found.value, found.cause) == (pytest.approx(600), "step")
    assert check(link(max_jerk=600), cubic).feasible
    assert check(link(max_jerk=300, other={"check.step_window": 0.02}), cubic).feasible


def test_they_are_unchecked_only_if_asked_for():
    robot, motion = link(), move(0, 1, 1)
    assert not {"jerk", "deceleration", "approach_velocity"} & {
        kind for _, kind in check(robot, motion).unknown_limits
    }
    assert check(robot, motion, limits=["velocity", "jerk"]).unchecked == ("shoulder: jerk",)


@pytest.mark.parametrize(
    ("up", "down", "limits", "broken"),
    [
        (2, 5, {"max_acceleration": 2, "max_deceleration": 5}, set()),
        (5, 2, {"max_acceleration": 5, "max_deceleration": 2}, set()),
        (6, 2, {"max_acceleration": 2, "max_deceleration": 5}, {"acceleration"}),
        (2, 6, {"max_acceleration": 5, "max_deceleration": 2}, {"deceleration"}),
        (2, 5, {"max_acceleration": 2}, {"acceleration"}),
        (9, 5, {"max_deceleration": 5}, set()),
    ],
)
def test_deceleration_takes_the_place_of_acceleration(up, down, limits, broken):
    verdict = check(link(level=True, **limits), trapezoid(up, down))
    assert kinds(verdict) == broken
    assert verdict.joints[0].peak_acceleration == pytest.approx(max(up, down))


def test_both_limits_hold_where_a_joint_turns_round():
    # v = 1 - t^2, so it turns round at 1 s with 2 rad/s^2, and goes on to 3.
    turning = points([0, 1.5], [0, 0.375], [1, -1.25])
    verdict = check(link(max_acceleration=4, max_deceleration=4), turning)
    assert margin(verdict, "deceleration").value == pytest.approx(2, rel=1e-5)
    assert margin(verdict, "acceleration").value == pytest.approx(3)


@pytest.mark.parametrize("side", [1, -1])
def test_the_approach_speed_follows_frankas_rule_toward_an_end_only(side):
    robot = link(**FRANKA, approach_lower=-1.0, approach_upper=1.0)
    toward = points([0, 0.1], side * np.array([0.75, 0.88]), [1.3 * side] * 2)
    found = violation(check(robot, toward), "approach_velocity")
    allowed = np.sqrt(12 * 0.12) - 0.3
    assert (found.value, found.bound, found.margin) == pytest.approx(
        (1.3, allowed, allowed - 1.3), rel=1e-5
    )
    away = points([0, 0.1], side * np.array([1.0, 0.87]), [-1.3 * side] * 2)
    assert check(robot, away).feasible
    halved = margin(check(robot.derated(0.5), toward), "approach_velocity")
    assert halved.bound == pytest.approx(allowed / 2, rel=1e-5)


@pytest.mark.parametrize(("down", "feasible"), [(19.9, True), (20.1, False)])
def test_a_plan_may_end_on_a_limit_within_the_allowance(down, feasible):
    """sqrt(2 a d) / (k (d + 1 mrad)) peaks at sqrt(a / 2 mrad) / k, 10 ms before the end."""
    robot = link(level=True, approach_gain=100, max_position=1.0)
    verdict = check(robot, trapezoid(1, down, start=-0.5 - 0.5 / down))
    assert verdict.feasible is feasible
    assert margin(verdict, "approach_velocity").usage == pytest.approx(np.sqrt(down / 20), 1e-3)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"approach_velocity_offset": 0.3}, "no approach_deceleration"),
        (FRANKA | {"approach_lower": 1.0, "approach_upper": -1.0}, "Swap them"),
    ],
)
def test_a_rule_that_could_not_hold_is_refused(rule, words):
    with pytest.raises(ParameterError, match=words):
        link(**rule)


def test_a_joint_that_leaves_its_range_is_reported_for_that():
    assert kinds(check(link(approach_gain=20, max_position=0.5), move(0, 1, 1))) == {"position"}


@pytest.mark.parametrize(
    ("limits", "travel"),
    [
        ({"max_acceleration": 1, "max_deceleration": 4}, 1 / 8),
        ({"max_acceleration": 4, "max_jerk": 20}, 0.2 - 20 * 0.2**3 / 6 + 0.6**2 / 8),
        ({"max_acceleration": 4, "max_jerk": 2}, 2 / 3),
    ],
)
def test_the_motors_stop_within_deceleration_and_jerk(limits, travel):
    robot = link(level=True, max_position=1.01, **limits)
    found = violation(check(robot, points([0, 1], [0, 1], [1, 1])), "braking")
    assert found.value == pytest.approx(1 + travel)


@pytest.mark.parametrize("bounds", [(0.5, 2, 50), (5, 10, 5), (5, 2, 500)])
def test_an_s_curve_passes_and_retiming_comes_close_to_it(bounds):
    names = ("max_velocity", "max_acceleration", "max_jerk")
    robot = link(level=True, **dict(zip(names, bounds, strict=True)))
    plan = planners.jerk_limited(robot, [0.0], [1.0]).trajectory
    assert not check(robot, plan.curve()).feasible
    verdict, result = check(robot, plan), retime(robot, move(0, 1, 1))
    assert verdict.feasible
    assert verdict.duration < plan.times[-1] + 0.051
    assert check(robot, result.curve()).feasible
    assert 1 <= result.times[-1] / plan.times[-1] < 1.02


@pytest.mark.parametrize(("up", "down"), [(2, 8), (8, 2)])
def test_a_trapezoid_with_its_own_deceleration_passes_and_is_the_fastest(up, down):
    robot = link(level=True, max_velocity=1, max_acceleration=up, max_deceleration=down)
    curve = trapezoid(up, down).curve()
    times = np.append(np.arange(0, curve.end, 0.07), curve.end)
    assert check(robot, plan := points(times, *curve.sample(times))).feasible
    assert not check(robot, plan.curve()).feasible
    assert 1 <= retime(robot, trapezoid(up, down)).times[-1] / curve.end < 1.01


def test_retiming_rides_the_approach_speed_to_the_limit():
    robot = link(level=True, approach_gain=4, max_position=1.0, max_velocity=1, peak_effort=1e4)
    # At 1 rad/s until the rule takes over, and then d + 1 mrad decays at its gain.
    assert 1 <= retime(robot, move(0, 1, 1)).times[-1] / (0.751 + np.log(250) / 4) < 1.01


def test_every_way_of_retiming_an_arm_keeps_them():
    robot = motion_limits.arm("z1", 1).with_parameters({"safety.when_infeasible": "slow_down"})
    q = motion_limits.poses(robot, np.random.default_rng(1), 2)
    rushed = Trajectory(robot.joints, [0, 0.5], q, 0 * q, 0 * q)
    assert {"jerk", "deceleration", "approach_velocity"} <= kinds(check(robot, rushed))
    results = [retime(robot, rushed, *how) for how in (["uniform"], ["least_energy", 3.0])]
    slowed = admit_alone(robot, rushed, np.zeros(6)).curve
    for curve in (*(item.curve() for item in results), slowed):
        assert max(motion_limits.usage_of(robot, curve).values()) < 1 + 1e-5


def test_a_last_creep_is_braked_within_the_jerk():
    robot = link(max_jerk=5)
    creeping = points([0, 4], [0, 1], [0, 0.04], [0, 0])
    assert check(robot, join(robot, creeping, Point.at_rest(np.zeros(1)))).feasible


def test_an_fr3_gets_no_nearer_to_an_end_than_libfranka_lets_it():
    robot = Robot.from_urdf(shared("robots/fr3_hand.urdf"), CONFIG / "robots" / "fr3.yaml")
    path = paths.untimed(robot, [FR3_HOME, np.where(np.arange(7) == 3, -0.153, FR3_HOME)])
    with pytest.raises(NoSolutionError, match=r"'fr3_joint4' .* falls to zero at -0\.15705,"):
        retime(robot, path)
    q = path.positions
    found = violation(check(robot, Trajectory(robot.joints, [0, 5], q, 0 * q)), "approach_velocity")
    assert (found.cause, found.slowing_helps) == ("path", False)
