"""Stopping distance and holding brakes."""

import numpy as np
import pytest
from scipy.optimize import brentq

from dynamics_node.analysis.feasibility import check
from dynamics_node.motion.limits.braking import stopping_distance
from support.moves import INERTIA, WEIGHT, hold, link, margin, move, points, violation
from support.robots import own_robot, random_states


def coasting(end, speed):
    return points([0, 0.01], [end - speed * 0.01, end], [speed, speed])


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(
    ("drive", "deceleration"),
    [
        ({"brake_torque": 3}, 3 / INERTIA),
        ({"peak_effort": 2}, 2 / INERTIA),
        ({"max_acceleration": 5}, 5),
    ],
)
def test_stopping_distance(way, drive, deceleration):
    robot, distance = link(level=True, **drive), 4**2 / (2 * deceleration)
    assert check(robot, coasting(way * (3.1 - distance), way * 4)).feasible
    found = violation(check(robot, coasting(way * (3.11 - distance), way * 4)), "braking")
    assert (found.value, found.bound, found.time) == pytest.approx((way * 3.11, way * 3.1, 0.01))
    assert (found.cause, found.slowing_helps) == ("speed", True)


@pytest.mark.parametrize(("start", "speed"), [(0, -4), (0, 4), (1, -3), (-0.5, -5)])
def test_a_stop_under_gravity_is_near_the_energy_balance(start, speed):
    def left(distance):
        lifted = WEIGHT * (np.sin(start + np.sign(speed) * distance) - np.sin(start))
        return INERTIA * speed**2 / 2 - 10 * distance - lifted

    found = stopping_distance(
        link(), np.array([[start]], float), np.array([[speed]], float), np.array([10.0])
    )
    assert found.item() == pytest.approx(np.sign(speed) * brentq(left, 0, 3), rel=0.04)


def test_a_move_that_ends_on_the_limit_needs_a_strong_enough_brake():
    motion, hardest = move(2.1, 3.1, 1), INERTIA * 10 / np.sqrt(3)
    assert check(link(level=True, brake_torque=hardest), motion).feasible
    verdict = check(link(level=True, brake_torque=hardest / 2), motion)
    assert [item.limit for item in verdict.violations] == ["braking"]
    assert "brake closed" in verdict.summary


def test_running_out_counts_as_a_stop_only_if_the_motor_can():
    motion, hardest = move(2.1, 3.1, 1), INERTIA * 10 / np.sqrt(3)
    verdict = check(link(level=True, peak_effort=hardest), motion, limits=["braking"])
    assert (verdict.feasible, verdict.unchecked) == (True, ("shoulder: braking",))
    verdict = check(link(level=True, peak_effort=hardest / 2), motion, limits=["braking"])
    assert "motor stopped" in verdict.summary


def test_whether_the_brake_holds():
    assert margin(check(link(brake_torque=8), hold(0)), "braking").usage == pytest.approx(
        WEIGHT / 8
    )
    found = violation(check(link(brake_torque=5), hold(0)), "braking")
    assert (found.value, found.bound, found.unit) == (pytest.approx(WEIGHT), 5, "N m")
    assert (found.cause, found.slowing_helps) == ("gravity", False)
    assert check(link(brake_torque=0), hold(np.pi / 2)).feasible


def test_a_brake_that_gravity_beats_never_stops_the_link():
    verdict = check(link(brake_torque=5), move(0.1, -0.1, 5))
    assert {(item.limit, item.slowing_helps) for item in verdict.violations} == {("braking", False)}
    assert np.isfinite([item.value for item in verdict.violations]).all()


def test_the_estimate_for_an_arm_against_simulated_stops():
    """All brakes close at once, as dry friction, and the true dynamics run until it stands."""
    brakes = own_robot("demo_arm").drives.brake_torque
    robot, step = own_robot("demo_arm"), 5e-4
    poses, directions, _ = random_states(robot, 10)
    speeds = directions * robot.limits.velocity
    misses = []
    for start, v, estimate in zip(
        poses, speeds, stopping_distance(robot, poses, speeds, brakes), strict=True
    ):
        q, impulse, way, furthest = start, np.zeros(6), np.sign(v), np.zeros(6)
        while np.abs(v).max() > 1e-3:
            inverse = np.linalg.inv(robot.mass_matrix(q))
            free = v - step * inverse @ robot.body.effort(q, v, 0 * v)
            for _ in range(5):
                impulse -= 0.7 * (free + inverse @ impulse) / inverse.diagonal()
                impulse = np.clip(impulse, -step * brakes, step * brakes)
            v = free + inverse @ impulse
            q = q + step * v
            furthest = np.maximum(furthest, way * (q - start))
        misses.append((furthest - np.abs(estimate)) / furthest.max())
    assert np.max(misses) < 0.015
    assert np.median(misses) > -0.1
