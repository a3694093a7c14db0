"""The relay on an arm that takes only positions: it lags, and its controller may run slow."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Trajectory
from dynamics_node.control.safety.faults import Cause
from dynamics_node.errors import NoSolutionError, NotReadyError
from dynamics_node.motion.curve import Curve, Point
from support.position_arm import PERIOD, PositionRig
from support.robots import own_robot

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"payload.mass": 0.5})
SMOOTH = 2e-4  # [rad]; an acceleration of 50 rad/s^2, where the arm lags by up to 0.06 rad


def moving(scale=1.0, robot=ROBOT, **options):
    rig = PositionRig(robot, START, **options)
    rig.theirs.scale = scale
    rig.move_to(START + 1.0, 1.2)
    rig.run(5.0, until=lambda: rig.theirs.setpoint[0] > START[0] + 0.3)
    return rig


def finish(rig):
    rig.run(5.0, until=lambda: rig.relay.reference.resting)
    rig.run(0.2)
    assert rig.relay.settled
    return rig.plant.position - START


def foreign(rig, target, duration):
    here, rest = rig.theirs.setpoint, np.zeros((2, 2))
    rig.theirs.take(Trajectory(ROBOT.joints, [0, duration], [here, target], rest, rest), 0.0)


@pytest.mark.parametrize("reads_setpoints", [True, False])
def test_a_checked_plan_runs_and_is_replaced_and_stopped_without_a_jump(reads_setpoints):
    rig = moving(reads_setpoints=reads_setpoints)
    assert np.abs(rig.theirs.setpoint - rig.plant.position).min() > 0.04
    with pytest.raises(NoSolutionError):
        rig.move_to(START, 0.1)
    rig.move_to(START + 0.8, 0.8)
    assert_allclose(finish(rig), 0.8, atol=1e-3)
    assert not rig.relay.interruption
    rig.move_to(START, 1.0)
    rig.run(0.4)
    rig.relay.stop()
    travelled = finish(rig)
    assert travelled[0] == pytest.approx(travelled[1], abs=1e-3)
    assert travelled[0] > 0.2
    assert rig.largest_jump() < SMOOTH
    assert not rig.warning()


@pytest.mark.parametrize(("scale", "transit"), [(0.3, 0.004), (0.7, 0.004)])
def test_under_speed_scaling_a_message_goes_on_from_where_the_controller_is(scale, transit):
    rig = moving(scale, speed_scaling=True)
    rig.transit = transit
    assert f"{scale:.0%} speed" in rig.warning()
    progress = rig.relay.progress()
    assert_allclose(progress.desired.position, rig.theirs.setpoint, atol=0.02)
    assert progress.stamp == pytest.approx(rig.time)
    rig.move_to(START + 0.9, 0.7)
    rig.run(0.2)
    assert not rig.relay.interruption
    rig.relay.stop()
    assert 0.4 < finish(rig)[0] < 0.85
    assert rig.largest_jump() < 1.6 * 0.3 * transit + SMOOTH


@pytest.mark.parametrize("scale", [1.0, 0.6])
def test_speed_scale_pause_and_resume_keep_the_path(scale):
    rig = moving(scale)
    rig.set(speed_scale=0.5)
    rig.run(0.25)
    rig.relay.pause()
    rig.run(0.5)
    stood = rig.theirs.setpoint
    rig.run(0.1)
    assert_allclose(rig.theirs.setpoint, stood, atol=1e-9)
    assert stood[0] < START[0] + 0.85
    rig.set(speed_scale=1.0)
    rig.relay.resume()
    assert_allclose(finish(rig), 1.0, atol=1e-3)
    assert not rig.relay.interruption
    assert np.abs(np.diff(rig.setpoints - START)).max() < 1e-6
    assert rig.largest_jump() < (SMOOTH if scale == 1 else 1e-3)


def test_a_controller_that_stands_still_keeps_the_goal_waiting():
    rig = moving()
    rig.theirs.scale = 0.0
    rig.run(0.5)
    assert "at about 0% speed" in rig.warning()
    assert rig.relay.progress().elapsed < 0.6
    rig.theirs.scale = 1.0
    assert_allclose(finish(rig), 1.0, atol=1e-3)
    assert not rig.relay.interruption


@pytest.mark.parametrize("in_motion", [True, False])
def test_after_a_stop_at_a_standstill_nothing_moves_when_the_arm_is_let_go(in_motion):
    rig = moving() if in_motion else PositionRig(ROBOT, START)
    rig.theirs.scale = 0.0
    if not in_motion:
        rig.move_to(START + 1.0, 1.2)
    rig.run(0.4)
    stood = rig.theirs.setpoint
    rig.relay.stop()
    rig.run(0.05)
    assert rig.relay.settled
    rig.theirs.scale = 1.0
    rig.run(0.3)
    assert_allclose(rig.theirs.setpoint, stood, atol=1e-5)


def test_a_scaling_controller_that_reports_nothing_gets_nothing():
    rig = PositionRig(ROBOT, START, reads_setpoints=False, speed_scaling=True)
    with pytest.raises(NotReadyError, match="controller_state"):
        rig.move_to(START + 0.1, 1.0)


@pytest.mark.parametrize("reads_setpoints", [True, False])
def test_an_arm_that_another_moves_is_left_alone_and_taken_from_where_it_ends(reads_setpoints):
    rig = moving(reads_setpoints=reads_setpoints)
    finish(rig)
    rig.run(0.2)
    sent = len(rig.sent)
    foreign(rig, START + 0.97, 0.4)  # less than safety.start_tolerance
    rig.run(0.25)
    with pytest.raises(NotReadyError, match="Something else is moving"):
        rig.move_to(START, 1.5)
    rig.relay.stop()
    rig.run(0.4)
    assert len(rig.sent) == sent
    rig.move_to(START + 0.8, 0.5)
    assert_allclose(finish(rig), 0.8, atol=1e-3)
    assert rig.largest_jump() < (SMOOTH if reads_setpoints else 0.002)


@pytest.mark.parametrize("how", ["another trajectory", "a hold at its own constraint"])
def test_a_controller_that_leaves_our_trajectory_ends_the_goal_and_gets_no_stop(how):
    rig = moving()
    sent = len(rig.sent)
    if how == "another trajectory":
        foreign(rig, START - 0.2, 0.6)
    else:
        rig.theirs.hold(rig.plant.position)
    rig.run(0.7)
    assert "left our trajectory" in rig.relay.progress().interruption.message
    rig.relay.close()
    rig.run(0.05)
    assert len(rig.sent) == sent


def test_activation_and_states_that_jump_send_nothing():
    rig = moving()
    finish(rig)
    sent = len(rig.sent)
    rig.plant.reset(START)  # as a second publisher would have it
    rig.run(0.1)
    for active in (False, True):
        rig.relay.downstream_active = active
        rig.relay.stand_by()
        rig.run(0.05)
    assert len(rig.sent) == sent


@pytest.mark.parametrize("scale", [1.0, 0.7])
def test_a_stop_that_is_lost_is_planned_anew(scale):
    rig = moving(scale)
    rig.transit = None
    rig.relay.stop()
    rig.run(0.05)
    rig.transit = 0.001
    rig.run(0.8)  # the relay's own reference rests long before an arm that runs on
    assert finish(rig)[0] < 0.7
    assert rig.largest_jump() < 4 * SMOOTH


def test_a_start_that_is_lost_is_sent_once_more():
    rig = PositionRig(ROBOT, START)
    rig.transit = None
    rig.move_to(START + 0.5, 1.0)
    rig.run(0.3)
    rig.transit = 0.001
    assert_allclose(finish(rig), 0.5, atol=1e-3)
    assert rig.largest_jump() < SMOOTH


def test_a_state_that_waited_in_the_queue_does_not_set_the_clock_back():
    rig, queue = moving(0.4), []
    read, rig.relay.add_state = rig.relay.add_state, lambda state, _: queue.append(state)
    rig.run(0.02)
    read(queue[0], rig.time)
    rig.relay.add_state = read
    rig.relay.stop()
    finish(rig)
    assert rig.largest_jump() < 4 * SMOOTH


def test_a_long_plan_is_sent_as_fewer_points_of_the_same_curve():
    rig, times = PositionRig(ROBOT, START), np.linspace(0.0, 2.0, 2001)
    curve = Curve.between(Point.at_rest(START), Point.at_rest(START + 1.0), 2.0)
    rig.dispatcher.submit(Trajectory(ROBOT.joints, times, *curve.sample(times)))
    sent = rig.sent[-1]
    assert len(sent.times) < 100
    start = sent.times[-3] + 5e-5 - 2.0  # its last three points frame the end, and linger
    assert_allclose(sent.curve().sample(start + times).position, curve.sample(times)[0], atol=1e-6)


def test_what_is_left_of_a_slider_at_its_end_is_a_standstill():
    rig = moving()
    rig.set(speed_scale=1e-12)
    rig.run(0.6)
    assert rig.sent[-1].times[-1] < 100
    rig.set(speed_scale=1.0)
    assert_allclose(finish(rig), 1.0, atol=1e-3)
    assert rig.largest_jump() < SMOOTH


def test_a_blocked_arm_is_braked_on_the_path_and_its_setpoint_comes_back():
    rig = moving()
    rig.set(**{"safety.max_tracking_error": 0.15})
    rig.servo.step = lambda _: rig.plant.brake()
    blocked = rig.plant.position
    rig.run(2.0)
    assert rig.relay.progress().interruption.cause is Cause.TRACKING_ERROR
    assert_allclose(rig.theirs.setpoint, blocked, atol=1e-6)
    assert rig.largest_jump() < SMOOTH


def test_a_continuous_joint_stays_on_the_turn_that_its_controller_is_on():
    xml = ROBOT.description.xml.replace('"revolute"', '"continuous"')
    robot = type(ROBOT).from_urdf(xml, ROBOT.parameters)
    assert robot.continuous.all()
    rig = PositionRig(robot, START)
    rig.theirs.hold(START + 2 * np.pi)
    step = rig.servo.step
    rig.servo.step = lambda setpoint: step(setpoint - 2 * np.pi)
    rig.setpoints.clear()
    rig.run(10 * PERIOD)
    rig.move_to(START + 0.2, 0.5)
    assert_allclose(finish(rig), 0.2, atol=1e-3)
    assert rig.largest_jump() < SMOOTH
