"""Each kind of limit on one link, against closed forms."""

import numpy as np
import pytest

from dynamics_node import Trajectory
from dynamics_node.analysis.feasibility import LIMITS, check
from dynamics_node.errors import InputError
from dynamics_node.motion.curve import Curve
from support.moves import INERTIA, MOTOR, WEIGHT, hold, link, margin, move, points, violation
from support.robots import DEMO_HOME, own_robot

CUBIC = points([0, 1], [0, 1], [0, 0])  # acceleration 6 - 12 t


@pytest.mark.parametrize(("degrees", "effort"), [(0, 5.886), (45, 4.162), (90, 0)])
def test_holding_torque(degrees, effort):
    (joint,) = check(link(), hold(np.radians(degrees))).joints
    assert (joint.peak_effort, joint.rms_effort) == pytest.approx((effort, effort), abs=1e-3)


def test_a_pose_that_gravity_overloads():
    verdict = check(link(peak_effort=5), hold(0, 2))
    (found,) = verdict.violations
    assert (found.joint, found.limit, found.unit) == ("shoulder", "peak_effort", "N m")
    assert (found.value, found.bound, found.margin) == pytest.approx((WEIGHT, 5, 5 - WEIGHT))
    assert (found.start_time, found.end_time) == (0, 2)
    assert (found.cause, found.slowing_helps, verdict.feasible) == ("gravity", False, False)
    assert "shoulder needs 5.886 N m" in verdict.summary


def test_a_fast_move_blames_inertia_on_both_sides():
    verdict = check(link(level=True, peak_effort=0.72), CUBIC, limits=["peak_effort"])
    stretches = sorted((x.start_time, x.end_time, x.value) for x in verdict.violations)
    assert np.array(stretches) == pytest.approx(
        np.array([[0, 0.25, 1.44], [0.75, 1, 1.44]]), abs=1e-6
    )
    assert {(x.cause, x.slowing_helps) for x in verdict.violations} == {("inertial", True)}


def test_friction_can_be_the_cause():
    found = violation(check(link(level=True, viscous_friction=30), move(0, 1, 2)), "peak_effort")
    assert (found.cause, found.slowing_helps) == ("friction", True)


def test_positions_alone_have_their_real_inertial_torque():
    verdict = check(link(), points([0, 0.1, 0.2], [0, 1, 0]))
    assert violation(verdict, "peak_effort").value > 400 * INERTIA
    assert violation(verdict, "peak_effort").cause == "inertial"


@pytest.mark.parametrize("side", [1, -1])
def test_a_bulge_between_two_equal_points(side):
    bulge = points([0, 1], [0, 0], [0, 0], [16 * side] * 2)
    found = violation(check(link(min_position=-0.4, max_position=0.4), bulge), "position")
    assert (found.time, found.value, found.bound) == pytest.approx((0.5, 0.5 * side, 0.4 * side))
    assert found.start_time == pytest.approx(0.5 - np.sqrt(0.25 - np.sqrt(0.05)), abs=1e-4)
    assert (found.cause, found.slowing_helps) == ("path", False)


@pytest.mark.parametrize(
    ("field", "exact", "limit"),
    [
        ("max_position", 1.0, "position"),
        ("max_velocity", 1.875, "velocity"),
        ("max_acceleration", 10 / np.sqrt(3), "acceleration"),
        ("peak_effort", INERTIA * 10 / np.sqrt(3), "peak_effort"),
        ("continuous_effort", INERTIA * np.sqrt(120 / 7), "continuous_effort"),
        ("max_effort_rate", INERTIA * 60, "effort_rate"),
    ],
)
def test_on_the_limit_passes_and_a_hair_more_does_not(field, exact, limit):
    assert check(link(level=True, **{field: exact}), move(0, 1, 1)).feasible
    verdict = check(link(level=True, **{field: exact * (1 - 1e-5)}), move(0, 1, 1))
    assert {item.limit for item in verdict.violations} == {limit}
    assert verdict.violations[0].value == pytest.approx(exact, rel=1e-6)


def test_limits_count_what_the_hardware_compensates():
    robot = link(peak_effort=5, other={"hardware_compensation.gravity": True})
    assert violation(check(robot, hold(0)), "peak_effort").value == pytest.approx(WEIGHT)


def test_unknown_limits_are_listed_and_have_no_margin():
    verdict = check(link(), move(0, 1, 2))
    known = {"position", "velocity", "peak_effort"}
    assert {item.limit for item in verdict.margins} == known
    unknown = set(LIMITS) - known - {"jerk", "deceleration", "approach_velocity"}
    assert set(verdict.unchecked) == {f"shoulder: {kind}" for kind in unknown}
    assert "6 unknown limits went unchecked" in verdict.summary
    assert "Nothing was checked" in check(link(), hold(0), limits="temperature").summary


def test_only_the_kinds_asked_for_count():
    verdict = check(link(peak_effort=1), hold(0), limits=["velocity"])
    assert (verdict.feasible, verdict.unchecked, len(verdict.margins)) == (True, (), 1)


def test_supply_voltage_limits_driving_but_not_braking():
    robot = link(**MOTOR, supply_voltage=6.5, viscous_friction=0)
    lifting, lowering = (points([0, 0.05], [-0.1 * s, 0.1 * s], [4 * s] * 2) for s in (1, -1))
    found = violation(check(robot, lifting), "torque_speed")
    assert (found.time, found.value, found.bound) == pytest.approx((0.025, WEIGHT, 5))
    assert found.usage == pytest.approx((0.5 * WEIGHT + 4) / 6.5)
    assert check(robot, lowering).feasible


def test_a_notch_and_the_end_of_a_torque_speed_curve():
    notch = {"curve_velocities": [0, 1, 1.0001, 1.0002, 3], "curve_efforts": [9, 9, 1, 9, 9]}
    assert violation(check(link(**notch), move(0, 1, 1)), "torque_speed").bound == pytest.approx(1)
    short = link(curve_velocities=[0, 1.87], curve_efforts=[20, 20])
    found = violation(check(short, move(0, 1, 1)), "torque_speed")
    assert (found.bound, found.cause, found.slowing_helps) == (0, "speed", True)


@pytest.mark.parametrize("window", [0.01, 0.05])
def test_a_step_in_acceleration_is_spread_over_the_window(window):
    robot = link(level=True, max_effort_rate=10, other={"check.step_window": window})
    found = sorted(check(robot, CUBIC).violations, key=lambda item: item.time)
    assert [(x.start_time, x.end_time) for x in found] == [(0, window), (1, 1 + window)]
    assert [(x.cause, x.value) for x in found] == [
        ("step", pytest.approx(6 * INERTIA / window))
    ] * 2


def test_steps_within_a_window_add_up():
    stairs = np.zeros((100, 6, 1))  # acceleration rises by 1 every millisecond
    stairs[:, 2, 0] = np.arange(100) / 2
    stairs[1:, 1, 0] = np.cumsum(np.arange(99)) * 1e-3
    verdict = check(link(level=True, max_effort_rate=1), Curve(np.arange(101) * 1e-3, stairs))
    assert margin(verdict, "effort_rate").value == pytest.approx(1000 * INERTIA)


@pytest.mark.parametrize("fading", [1e-2, 1e-6])
def test_dry_friction_at_a_reversal_counts_as_a_step(fading):
    robot = link(level=True, coulomb_friction=1, friction_velocity=fading, max_effort_rate=1e3)
    turning = points([0, 1], [0, 0], [-2, 2])
    assert margin(check(robot, turning), "effort_rate").value == pytest.approx(2 / 0.01)


def test_an_ordinary_move_of_the_demo_arm_passes_everything():
    robot = own_robot("demo_arm")
    verdict = check(
        robot, Trajectory(robot.joints, [0, 1, 2], np.add.outer([0, 0.5, 0], DEMO_HOME))
    )
    assert (verdict.feasible, verdict.unchecked, len(verdict.margins)) == (True, (), 6 * 9)


def test_joints_in_any_order():
    robot = own_robot("two_link")
    forward = Trajectory(robot.joints, [0, 1], [[0, 0], [1, -2]])
    backward = Trajectory(robot.joints[::-1], [0, 1], [[0, 0], [-2, 1]])
    assert check(robot, forward).margins == check(robot, backward).margins


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"limits": ["velocty"]}, "Did you mean 'velocity'"),
        ({"pause": -1}, "pause"),
        ({"pause": np.nan}, "pause"),
        ({"temperature": [20, 20]}, "shape"),
        ({"motion": Curve(np.arange(2.0), np.zeros((1, 6, 2)))}, "2 joints"),
        ({"motion": Curve(np.arange(2.0), np.full((1, 6, 1), np.nan))}, "finite"),
        ({"motion": points([0, 0], [0, 1])}, "retime"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(InputError, match=words):
        check(link(), **({"motion": hold(0)} | arguments))
