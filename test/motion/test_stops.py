"""Stops from anywhere on motions that use their limits in full, judged by the feasibility check."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import cKDTree

from dynamics_node import Trajectory, check, retime
from dynamics_node.analysis.feasibility import SINGLE_PASS
from dynamics_node.model.loads import Payload
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.pace import Pace
from dynamics_node.motion.pace_change import PaceChange, stop_along
from dynamics_node.motion.stopping import stop_from, stopping_time
from support import paths
from support.moves import link, move
from support.rig import Rig
from support.robots import own_robot

BIG_JOINTS = ("base_yaw", "shoulder", "elbow")
# Each makes another kind of limit the one that binds.
BINDING = {
    "acceleration": {"actuators.all.max_acceleration": 5.0},
    "peak_effort": {"payload.mass": 3.0, "actuators.all.max_acceleration": 500.0},
    "effort_rate": {f"actuators.{joint}.max_effort_rate": 400.0 for joint in BIG_JOINTS},
}


@cache
def fastest(kind):
    """Return the demo arm, and its quickest motion along a random curved path."""
    robot = own_robot("demo_arm", **BINDING[kind])
    path = paths.trajectory_along(robot, paths.random_path(robot, np.random.default_rng(1)))
    curve = retime(robot, path).curve()
    assert usage(robot, curve, [kind]) > 0.99
    return robot, curve


def usage(robot, curve, kinds=SINGLE_PASS):
    verdict = check(robot, curve, limits=kinds, temperature=np.full(curve.width, 25.0))
    return max(item.usage for item in (*verdict.margins, *verdict.violations))


def moments(curve, count):
    return np.random.default_rng(2).uniform(0, curve.end, count)


@pytest.mark.parametrize("kind", BINDING)
def test_a_stop_on_a_curved_path_keeps_the_limits_and_the_path(kind):
    robot, curve = fastest(kind)
    path = cKDTree(curve.sample(np.linspace(0, curve.end, 100_000)).position)
    slowness = []
    for time in moments(curve, 25):
        stop, start = stop_along(robot, curve, time), curve.sample(time)
        assert usage(robot, stop) <= 1 + 1e-6
        assert_allclose(stop.sample(0.0), start, atol=1e-8)
        assert_allclose(stop.sample(stop.end).velocity, 0, atol=1e-8)
        assert path.query(stop.sample(np.linspace(0, stop.end, 200)).position)[0].max() < 2e-4
        slowness.append(stop.duration / stopping_time(robot, *start[:2]))
    assert np.median(slowness) < 2


@pytest.mark.parametrize("kind", BINDING)
def test_a_straight_stop_from_an_accelerating_state_keeps_the_limits(kind):
    robot, curve = fastest(kind)
    curve = curve.slowed(1.1)
    if kind == "effort_rate":  # or a reversal alone would take all of that limit
        robot = robot.with_parameters({f"actuators.{x}.coulomb_friction": 0.5 for x in BIG_JOINTS})
    for time in moments(curve, 25):
        stop = stop_from(robot, start := curve.sample(time))
        assert usage(robot, stop) <= 1 + 1e-6
        assert_allclose(stop.sample(0.0), start, atol=1e-8)
        assert_allclose(stop.sample(stop.end)[1:], 0, atol=1e-8)


@pytest.mark.parametrize("a", [-4.0, -2.0, 0.0, 2.0, 4.0])
@pytest.mark.parametrize("v", [0.0, 1.0, 1.95, 2.0])
def test_a_straight_stop_adds_no_speed_past_the_limit(v, a):
    robot = link(level=True, max_acceleration=4, max_velocity=2)
    stop = stop_from(robot, Point(*np.array([[-1.0], [v], [a]])))
    assert usage(robot, stop) <= 1.0001 + 1e-9
    assert stop.duration <= max(1.42 * 1.5 * v / 4, 0.1)


def test_a_straight_stop_counts_its_acceleration_before_a_position_limit():
    robot = link(level=True, max_acceleration=4, max_velocity=10).with_limits(upper=0.8)
    stop = stop_from(robot, Point(*np.array([[0.0], [2.0], [4.0]])))
    assert 0.79 < stop.sample(stop.end).position[0] <= 0.8 + 1e-9


@pytest.mark.parametrize("before", [0.3, 1e-3, 1e-7, 1e-12, 0.0])
def test_a_step_in_acceleration_stays_a_step(before):
    robot = link(level=True, max_acceleration=2, max_velocity=10)
    times, q, v = np.array([[0, 1, 1.5, 2.5], [-1.5, -0.5, 0.5, 1.5], [0, 2, 2, 0]])
    trapezoid = Curve.through(times, q[:, None], v[:, None])
    for step in times[1:3]:
        stop = stop_along(robot, trapezoid, step - before)
        assert usage(robot, stop) <= 1 + 1e-6
        assert stop.sample(stop.end).position[0] <= 1.5 + 1e-9


def test_a_curve_that_has_become_too_hard_is_stopped_at_once():
    robot, curve = link(peak_effort=8), move(-1.0, 1.0, 6.0).curve()
    heavy = robot.with_payload(Payload(mass=2.0))
    assert usage(robot, curve) < 1 < 1.2 < usage(heavy, curve)
    search = PaceChange(heavy, curve, Pace.steady(1.0, 2.5), 0.0)
    delay, ramp = search.finish()
    assert (delay, ramp.duration < 1.5) == (0, True)


def test_the_controller_spreads_a_long_search_over_cycles_and_runs_its_result():
    robot, curve = fastest("acceleration")
    for time in np.arange(0.3, curve.end - 2, 0.1):
        search = PaceChange(robot, curve, Pace.steady(1.0, time), 0.0)
        if search.after(0.2).target == 1:
            break
    rig = Rig(robot, curve.sample(0.0).position)
    rig.controller.follow(Trajectory(robot.joints, curve.breaks, *curve.sample(curve.breaks)))
    rig.run(time)
    rig.controller.stop()
    rig.step()
    assert rig.controller.reference.end == np.inf
    rig.run(0.1)
    assert rig.phase == "braking"
    rig.run(2.5)
    assert (rig.phase, rig.fault) == ("holding", None)
    q, v, a = rig.references
    assert np.abs(a).max() <= 5 * (1 + 1e-4)
    assert np.abs(np.diff(v, axis=0)).max() <= 5 * (1 + 1e-4) * rig.plant.period
    assert np.abs(q[-1] - curve.sample(curve.end).position).max() > 0.1


def test_a_straight_stop_leaves_room_for_the_change_of_gravity():
    # Rising through the vertical at 3 rad/s, gravity's effort falls by 17.7 N m/s as it is.
    robot = link(max_effort_rate=30, max_velocity=10, viscous_friction=0).with_limits(upper=9)
    stop = stop_from(robot, Point(*np.array([[np.pi / 2], [3.0], [0.0]])))
    assert 0.9 < usage(robot, stop, ["effort_rate"]) < 1
