"""Check, retiming, stops and payload hold the motors of a transmission to their limits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Trajectory, check, retime
from dynamics_node.analysis.payload import max_payload
from dynamics_node.errors import NoSolutionError
from dynamics_node.motion.curve import Point
from dynamics_node.motion.stopping import stop_from
from support.coupled import JOINTS, T, at_motors, coupled

REST = np.zeros((2, 2))
PLAN = Trajectory(JOINTS, [0.0, 1.5], [[-1.0, 0.9], [0.2, -0.4]], REST, REST)
MOTORS = {
    "armature": 0.1,
    "viscous_friction": 0.4,
    "efficiency": 0.8,
    "friction_velocity": 0.05,
    "gear_ratio": 20.0,
    "torque_constant": 0.1,
    "resistance": 0.5,
}
HEAT = {"thermal_resistance": 2.0, "thermal_time_constant": 1e4}
LEVEL = np.zeros(2)


def dense(robot, curve, count=30001):
    """Return times, and the motors' velocities and efforts."""
    times = np.linspace(curve.start, curve.end, count)
    q, v, a = curve.sample(times)
    return times, v @ T.T, at_motors(robot.inverse_dynamics(q, v, a))


def margin(verdict, kind):
    found = {item.joint: item for item in verdict.margins if item.limit == kind}
    assert all(item.motor for item in found.values())
    return [found[name].value for name in JOINTS]


def test_margins_heat_and_energy_are_the_motors():
    limits = {"peak_effort": 9.0, "max_velocity": 1.0, "continuous_effort": 50.0}
    limits |= {"max_effort_rate": 5000.0, "max_temperature": 900.0, "brake_torque": 90.0}
    robot = coupled({"check.step_window": 1e-4}, all=MOTORS | HEAT | limits)
    verdict, (times, speed, effort) = check(robot, PLAN), dense(robot, PLAN.curve())
    peak, rms = np.abs(effort).max(axis=0), np.sqrt((effort**2).mean(axis=0))
    assert_allclose(margin(verdict, "velocity"), np.abs(speed).max(axis=0), rtol=1e-6)
    assert_allclose(margin(verdict, "peak_effort"), peak, rtol=1e-3)
    assert_allclose(margin(verdict, "continuous_effort"), rms, rtol=1e-3)
    rate = np.abs(np.diff(effort, axis=0)).max(axis=0) / times[1]
    assert_allclose(margin(verdict, "effort_rate"), rate, rtol=0.02)
    assert_allclose(margin(verdict, "temperature"), 25 + 2.0 * 0.5 * (rms / 2) ** 2, rtol=1e-3)
    assert_allclose([item.peak_current for item in verdict.joints], peak / 2, rtol=1e-3)
    drawn = effort * speed + 0.5 * (effort / 2) ** 2
    assert_allclose(verdict.energy.copper, 1.5 * 0.5 * ((rms / 2) ** 2).sum(), rtol=1e-3)
    burnt = 1.5 * drawn.clip(0).sum(axis=1).mean()
    assert_allclose(verdict.energy.without_regeneration, burnt, rtol=1e-3)


def test_a_violation_names_the_motor_and_the_joints_own_limit_still_holds():
    verdict = check(coupled(all={"max_velocity": 2.0}), PLAN)  # each joint stays below 1.7 rad/s
    assert [item.message[:29] for item in verdict.violations] == ["elbow's motor moves at 3.125 "]
    fast = PLAN.curve().slowed(0.35)
    verdict = check(coupled(all={"max_velocity": 20.0}), fast, limits=["velocity"])
    assert [(x.joint, x.motor, x.bound) for x in verdict.violations] == [("shoulder", False, 4)]


@pytest.mark.parametrize(
    ("limit", "kind"),
    [
        ({"max_velocity": 2.0}, "velocity"),
        ({"peak_effort": 18.0}, "peak_effort"),
        ({"max_effort_rate": 150.0}, "effort_rate"),
        ({"supply_voltage": 8.0}, "torque_speed"),
        ({"continuous_effort": 10.0}, "continuous_effort"),
    ],
)
def test_the_fastest_timing_rides_the_motors_limit(limit, kind):
    robot = coupled(all=MOTORS | limit)
    times, speed, effort = dense(robot, retime(robot, PLAN).curve())
    used = {
        "velocity": speed,
        "peak_effort": effort,
        "effort_rate": (effort[300:] - effort[:-300]) / times[300],
        "torque_speed": 0.5 * effort / 2 + 2 * speed,
        "continuous_effort": np.sqrt((effort**2).mean(axis=0)),
    }[kind]
    assert 0.97 < np.abs(used).max() / next(iter(limit.values())) < 1.001


def test_retiming_names_a_motor_that_cannot_hold_the_path():
    with pytest.raises(NoSolutionError, match="gravity alone needs .* the motor of joint 'shoul"):
        retime(coupled(shoulder={"peak_effort": 3.0}), PLAN)


@pytest.mark.parametrize("limit", ["peak_effort", "brake_torque"])
def test_the_largest_payload_is_what_the_motors_or_their_brakes_hold(limit):
    robot = coupled(all={limit: 15.0})
    empty = at_motors(robot.gravity_effort(LEVEL))
    per_kg = at_motors(robot.with_payload(Payload(1.0)).gravity_effort(LEVEL)) - empty
    found = max_payload(robot, LEVEL)
    assert_allclose(found.mass, ((15 - np.abs(empty)) / np.abs(per_kg)).min(), rtol=1e-4)
    assert "shoulder's motor" in found.summary


def test_a_stop_keeps_the_motors_limits():
    motors = {"armature": 0.5, "peak_effort": 10.0, "max_velocity": 4.0}
    robot = coupled({"gravity": [0.0] * 3}, all=motors)
    rng, efforts, speeds = np.random.default_rng(0), [], []
    for _ in range(20):
        v, a = np.linalg.solve(T, rng.choice([-1, 1], (2, 2)) * [3.9, 4.0]).T
        _, speed, effort = dense(robot, stop_from(robot, Point(np.array([1.2, 0.0]), v, a)), 300)
        efforts.append(np.abs(effort).max())
        speeds.append(np.abs(speed).max())
    assert 5 < max(efforts) <= 10
    assert 3.9 < max(speeds) <= 4
