"""A tail that was prepared between states says what one planned on the spot would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.ros2_control.braking_tail import BrakingTail, TailPlanner
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.model.loads import Payload
from dynamics_node.motion.curve import Point
from dynamics_node.steps import at_once
from support.rig import Rig
from support.robots import own_robot

START, HORIZON = np.array([0.3, -0.6]), 0.05


class Steered(ReferenceSource):
    """Stands until ``onset``, and then speeds up. Like a stream, it tells nobody of a change."""

    onset = np.inf

    def at(self, time):
        t = np.full(2, max(time - self.onset, 0.0))
        return Point(START + 5 * t**3, 15 * t**2, 30 * t)


def swinging(**changes):
    rig = Rig(own_robot("two_link", **changes), START)
    rig.move_to(START + 0.5, 1.0)
    rig.run(0.3)
    return rig, TailPlanner(rig.controller)


def next_tail(rig, planner):
    """Return the next state's tail, having compared it with reference and model as they are."""
    rig.run(0.001)
    controller = rig.controller
    tail = planner.tail_for(controller.command)
    assert -1e-9 < tail.start - controller.command.state.time - HORIZON < HORIZON / 5
    fresh = at_once(BrakingTail.plan(controller.robot, controller.reference, tail.start))
    for name in ("times", "model", "compensated"):
        assert_allclose(getattr(tail, name)[1:], getattr(fresh, name)[1:], atol=1e-9)
    assert_allclose(tail.points[1:, :3], fresh.points[1:, :3], atol=1e-9)
    return tail


def test_a_few_cycles_share_a_tail():
    rig, planner = swinging()
    starts = set()
    for _ in range(40):
        planner.prepare()
        starts.add(next_tail(rig, planner).start)
    assert 5 <= len(starts) <= 7


@pytest.mark.parametrize(
    "event",
    [
        lambda rig: rig.controller.stop(),
        lambda rig: rig.controller.fault("internal_error", "A test."),
        lambda rig: rig.controller.set_payload(Payload(0.5)),
        lambda rig: rig.controller.pause(),
        lambda rig: rig.run(0.02),
    ],
    ids=["stop", "fault", "payload", "pause", "dropout"],
)
def test_a_sudden_change_outdates_it(event):
    rig, planner = swinging()
    planner.prepare()
    prepared = next_tail(rig, planner)
    event(rig)
    assert next_tail(rig, planner) is not prepared


def test_it_outlasts_a_change_of_speed_that_begins_later():
    rig, planner = swinging(**{"downstream.guarded": True})
    planner.prepare()
    prepared, generation = next_tail(rig, planner), rig.controller.reference.generation
    rig.retune(speed_scale=0.5)
    assert next_tail(rig, planner) is prepared
    assert rig.controller.reference.generation != generation
    for _ in range(60):
        planner.prepare()
        next_tail(rig, planner)


def test_it_follows_a_future_that_changes_without_notice():
    rig, source = Rig(own_robot("two_link"), START), Steered()
    planner = TailPlanner(rig.controller)
    rig.controller.follow_source(source)
    rig.run(0.02)
    planner.prepare()
    assert not next_tail(rig, planner).origin.moving
    source.onset = rig.controller.command.state.time + 0.01
    planner.prepare()
    assert next_tail(rig, planner).origin.moving


def test_it_follows_a_model_that_is_being_learned():
    rig, planner = swinging()
    robot = rig.controller.robot
    planner.prepare()
    before = next_tail(rig, planner)
    robot.set_learned(robot.with_payload(Payload(0.5)).stated_values)
    for _ in range(10):
        planner.prepare()
        rig.run(0.001)
    planner.prepare()
    assert np.abs(next_tail(rig, planner).model[-1] - before.model[-1]).max() > 1


def test_a_knock_on_a_free_arm_outdates_it():
    rig = Rig(own_robot("two_link", mode="gravity_compensation"), START)
    planner = TailPlanner(rig.controller)
    rig.run(0.02)
    planner.prepare()
    command = rig.controller.step(rig.time + 0.001, START, np.full(2, 0.4))
    assert_allclose(planner.tail_for(command).origin.velocity, 0.4)


@pytest.mark.parametrize("changes", [{}, {"hardware_compensation.gravity": True}])
def test_the_message_starts_with_the_present_command_and_ends_as_ever(changes):
    rig, _ = swinging(**changes)
    ahead, spot = (Guard(rig.controller, np.full(2, 50.0), np.full(2, 5.0)) for _ in range(2))
    for _ in range(10):
        ahead.prepare()
        rig.run(0.001)
        (times, points), (_, expected) = (x.points(rig.controller.command) for x in (ahead, spot))
        assert times[0] == 0
        assert HORIZON < times[1] < 1.2 * HORIZON
        assert_allclose(points[0], expected[0], atol=1e-9)
        assert_allclose(points[-1, :3], expected[-1, :3], atol=0.02)
        assert_allclose(points[-1, 3], expected[-1, 3], atol=0.2)
