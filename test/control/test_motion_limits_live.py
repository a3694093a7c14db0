"""Jerk, deceleration and approach speed in stops, streams, jogs and pose targets."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import retime
from dynamics_node.control.references.reference import Reference
from dynamics_node.control.references.source import CurveSource
from dynamics_node.control.ros2_control.braking_tail import BrakingTail
from dynamics_node.motion.curve import Point
from dynamics_node.motion.pace import Pace
from dynamics_node.motion.pace_change import PaceChange, stop_along
from dynamics_node.motion.stopping import stop_from
from dynamics_node.steps import at_once
from support import motion_limits, paths, streams
from support.moves import link
from support.rig import Rig

COARSE = {"simulation.rate": 125}


@cache
def fastest():
    robot = motion_limits.arm("z1", 2)
    path = paths.untimed(robot, motion_limits.poses(robot, np.random.default_rng(2), 3))
    curve = retime(robot, path).curve()
    assert (
        min(x for kind, x in motion_limits.usage_of(robot, curve).items() if kind != "velocity")
        > 0.99
    )
    return robot, curve


def worst(robot, curve):
    return max(motion_limits.usage_of(robot, curve).values())


def test_stops_from_a_motion_at_the_limits_keep_them():
    robot, curve = fastest()
    (reference := Reference(robot)).follow(CurveSource(curve, 0.0))
    for time in np.linspace(0, curve.end, 18)[1:-1]:
        stop = stop_from(robot, start := curve.sample(time))
        assert_allclose(stop.sample(0.0), start, atol=1e-8)
        assert_allclose(stop.sample(stop.end)[1:], 0, atol=1e-8)
        tail = motion_limits.tail_curve(at_once(BrakingTail.plan(robot, reference, time)))
        assert max(worst(robot, x) for x in (stop, tail, stop_along(robot, curve, time))) < 1.002


def test_a_resume_keeps_them():
    robot, curve = fastest()
    robot = robot.with_limits(deceleration=100.0)  # a stop is then no measure of a start
    for time in np.linspace(0, curve.end, 8)[1:-1]:
        assert worst(robot, PaceChange(robot, curve, Pace.steady(0.0, time), 1.0).motion()) < 1.0001


def test_a_stop_just_before_the_top_speed_eases_off_at_the_full_jerk():
    robot = link(level=True, max_velocity=2, max_acceleration=4, max_jerk=20)
    stop = stop_from(robot, Point(*np.array([[-1.0], [1.6], [4.0]])))
    assert worst(robot, stop) < 1 + 1e-6
    assert stop.sample(0.2).velocity == pytest.approx(2)


def test_a_joint_that_can_only_turn_round_before_its_limit_does():
    robot = link(level=True, max_acceleration=4, max_jerk=20, max_position=0.0201)
    stop = stop_from(robot, Point(*np.array([[0.0], [0.4], [-4.0]])))
    assert worst(robot, stop) < 1 + 1e-6


def test_a_position_limit_comes_before_them():
    robot = link(level=True, max_deceleration=1, max_jerk=5, max_position=0.3)
    stop = stop_from(robot, Point(*np.array([[0.0], [1.0], [0.0]])))
    assert stop.sample(stop.end).position[0] == pytest.approx(0.3)


@pytest.mark.parametrize(
    "rule",
    [{"approach_gain": 2.0}, {"approach_deceleration": 0.5, "approach_velocity_offset": 0.2}],
)
def test_a_stream_slows_toward_an_end_and_settles_there(rule):
    limits = {"max_position": 1.0, "max_deceleration": 3.0, "max_jerk": 200.0}
    rig = Rig(link(**limits, **rule, other=COARSE | {"stream.approach_speed": 9.0}), [0.0])
    streams.send(rig, lambda time: (np.full((len(time), 1), 2.0), None), 25, 2.8)
    rig.run(6.0)
    usage = motion_limits.usage_in(rig)
    assert 0.8 < usage["approach_velocity"] <= max(usage.values()) < 1 + 1e-6
    assert rig.references[0, -1, 0] == pytest.approx(0.96 if len(rule) == 2 else 1.0, abs=1e-3)


@pytest.mark.parametrize(
    ("mode", "send"),
    [
        ("computed_torque", motion_limits.jog_about),
        ("operational_space", motion_limits.aim_about),
    ],
)
def test_jogs_and_pose_targets_keep_them(mode, send):
    rig = motion_limits.rig("z1", 0, mode=mode, **{"simulation.rate": 250})
    slow = rig.robot.with_limits(approach_gain=0.3, deceleration=0.5, jerk=10.0)
    rig = Rig(slow, rig.plant.position)
    send(rig, np.random.default_rng(0), 2, 1.2)
    usage = motion_limits.usage_in(rig)
    assert rig.fault is None
    assert 0.4 < usage["approach_velocity"] <= max(usage.values()) < 1 + 1e-6
