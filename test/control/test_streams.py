"""Streamed targets: lag and error, the limits whatever is sent, silence, and who wins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Trajectory, check
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.errors import InputError, NotReadyError
from dynamics_node.motion.curve import Point
from support import paths, streams, vendor_arms
from support.rig import Rig
from support.robots import own_robot
from support.three_ways import GuardedRig

START, AWAY = np.array([0.3, -0.6]), np.array([-0.5, 0.6])
WAVE = streams.wave(START)
COARSE = {"simulation.rate": 500.0}


@pytest.fixture
def rig():
    return Rig(own_robot("two_link", **COARSE), START)


def keep_sending(rig, position, duration, rate=50, sender=""):
    for _ in range(round(duration * rate)):
        streams.target(rig, position, sender)
        rig.run(1 / rate)


def assert_smooth(rig, jerk=1000.0):
    q, v, a = rig.references
    period = rig.plant.period
    assert np.abs(np.diff(a, axis=0)).max() <= jerk * period * (1 + 1e-6)
    assert_allclose(np.diff(v, axis=0), (a[1:] + a[:-1]) / 2 * period, atol=jerk * period**2 / 4)
    assert_allclose(np.diff(q, axis=0), (v[1:] + v[:-1]) / 2 * period, atol=1e-5)


@pytest.mark.parametrize("rate", [10, 50, 250])
@pytest.mark.parametrize(
    "sender",
    [
        {"jitter": 0.4, "loss": 0.05},
        {"jitter": 0.4, "sampled_late": True},
        {"jitter": 0.4, "loss": 0.1, "stamped": True, "velocities": True},
    ],
    ids=["jitter in transit", "jitter in the sender", "stamps and velocities"],
)
def test_a_wave_is_followed_closely_and_soon(rig, rate, sender):
    lag, error = streams.lag_and_error(WAVE, *streams.send(rig, WAVE, rate, 4.0, **sender))
    assert lag <= 1.5 / rate + 0.04
    assert error < 3e-3
    assert (rig.phase, rig.controller.streams.warning) == ("tracking", "")
    assert_smooth(rig)


@pytest.mark.parametrize(
    ("rate", "times", "how"),
    [
        (100, np.arange(-0.1, 0.095, 0.01), {"stamped": True, "velocities": True}),
        (5, np.arange(0.0, 1.0, 0.02), {"stamped": True, "jitter": 0.3, "loss": 0.2}),
        (10, np.arange(0.0, 1.3, 0.25), {"velocities": True}),
    ],
    ids=["servo", "policy", "sparse"],
)
def test_points_that_are_known_ahead_are_met_on_time(rig, rate, times, how):
    sent = streams.send(rig, WAVE, rate, 3.0, chunk=times - times[0], age=-times[0], **how)
    lag, error = streams.lag_and_error(WAVE, *sent)
    assert abs(lag) < 0.006
    assert error < 2e-3


def test_a_newer_chunk_replaces_the_rest_and_the_last_one_runs_to_its_end(rig):
    times = np.linspace(0, 1, 21)
    first = START + 0.3 * times[:, None]
    rig.controller.stream(Trajectory(rig.robot.joints, times, first))
    rig.run(0.5)
    rig.controller.stream(Trajectory(rig.robot.joints, times, first[10] - 0.3 * times[:, None]))
    rig.run(1.6)
    assert rig.phase == "holding"
    assert_allclose(rig.references[0].max(axis=0), first[10], atol=0.02)
    assert_allclose(rig.references[0, -1], START - 0.15, atol=1e-9)


BINDING = {
    "acceleration": {"actuators.all.max_acceleration": 3.0},
    "peak_effort": {"payload.mass": 3.0, "actuators.all.max_acceleration": 1e3},
    "effort_rate": {"actuators.all.max_effort_rate": 150.0, "actuators.all.coulomb_friction": 0.0},
    "torque_speed": {"actuators.all.supply_voltage": 18.0},
    "jerk": {"stream.max_jerk": 20.0},
}


@pytest.mark.parametrize("kind", BINDING)
def test_the_reference_keeps_every_limit_whatever_is_sent(kind):
    robot = own_robot("demo_arm", **BINDING[kind], **COARSE, **{"stream.approach_speed": 9.0})
    rig = Rig(robot, np.array([0.0, 0.3, 1.3, 0.0, 1.0, 0.0]))
    streams.hostile(rig, np.random.default_rng(len(kind)), 5.0)
    rig.run(1.5)
    assert (rig.phase, rig.fault) == ("holding", None)
    q, v, a = rig.references
    assert ((robot.limits.lower <= q) & (q <= robot.limits.upper)).all()
    assert np.ptp(q, axis=0).min() > 0.5
    assert max(paths.usage(robot, np.arange(len(q)) * rig.plant.period, q, v, a).values()) <= 1
    assert_smooth(rig, robot.parameters.stream.max_jerk)


def test_a_target_past_a_limit_is_followed_to_the_limit_with_a_warning():
    rig = Rig(own_robot("two_link", **COARSE).with_limits(upper=[0.5, 2.0]), START)
    keep_sending(rig, [1.0, -0.6], 2.0)
    assert 0.499 < rig.references[0, :, 0].max() <= 0.5
    assert "past a position limit" in rig.controller.streams.warning


def test_the_arm_waits_before_a_pose_that_it_cannot_hold():
    robot = own_robot("one_link", **COARSE).with_payload(Payload(2.0))
    upright, level = np.array([np.pi / 2]), np.zeros(1)
    robot = robot.with_limits(peak_effort=0.6 * abs(robot.gravity_effort(level)))
    rig = Rig(robot, upright)
    keep_sending(rig, level, 3.0)
    assert "can hardly hold" in rig.controller.streams.warning
    assert 0.7 < np.abs(rig.efforts / robot.limits.peak_effort).max() < 1
    keep_sending(rig, upright, 3.0)
    assert_allclose(rig.plant.position, upright, atol=0.01)


@pytest.mark.parametrize("name", ["ur10", "xarm7", "z1"])
def test_wild_points_cause_no_fault_on_a_vendor_arm_with_a_bare_model(name):
    rig = vendor_arms.rig(name, loaded=False)
    home = np.array(vendor_arms.ARMS[name].home)
    keep_sending(rig, home, 0.2, 10)
    for count in (1, 2):
        keep_sending(rig, home + 2.0, count / 10, 10)
        keep_sending(rig, home, 1.0, 10)
        moved = np.abs(rig.references[0] - home).max()
        assert moved < 1e-3 if count == 1 else 0.02 < moved < 0.1
    assert (rig.phase, rig.fault) == ("tracking", None)


def test_a_far_first_target_is_approached_gently_and_straight(rig):
    keep_sending(rig, AWAY, 3.2)
    q, v, a = rig.references
    assert 0.49 < np.abs(v).max() <= 0.501
    assert np.abs(a).max() < 3.0
    assert paths.furthest(q, np.linspace(START, AWAY, 100)) < 1e-4
    assert_allclose(rig.plant.position, AWAY, atol=1e-3)


@pytest.mark.parametrize("rate", [10, 250])
@pytest.mark.parametrize("step", [0.005, 0.05, 0.5])
def test_a_step_is_not_overshot(rig, rate, step):
    keep_sending(rig, START, 0.4, rate)
    keep_sending(rig, START + step, 1.5, rate)
    assert_allclose((rig.references[0] - START).max(axis=0), step, rtol=0.02)


@pytest.mark.parametrize("rate", [10, 250])
def test_silence_brakes_and_holds_the_last_target(rig, rate):
    streams.send(rig, WAVE, rate, 1.6 - 1e-6)
    last, since = WAVE(1.6 - 1 / rate)[0], len(rig.commands)
    rig.run(0.8)
    assert (rig.phase, rig.fault, rig.controller.streams.warning) == ("holding", None, "")
    assert_allclose(rig.references[0, -1], last, atol=1e-9)
    assert (last - rig.references[0, since:]).max() < 0.6 * (1.5 / rate + 0.06)
    assert_smooth(rig)


def test_a_far_target_that_is_sent_once_is_given_up_and_the_warning_says_why(rig):
    streams.target(rig, AWAY)
    rig.run(0.5)
    assert rig.phase == "holding"
    assert np.abs(rig.plant.position - START).max() < 0.2
    assert "Keep sending" in rig.controller.streams.warning


def test_a_continuous_joint_follows_a_leader_that_wraps():
    rig = vendor_arms.rig("gen3", loaded=False)
    home = np.array(vendor_arms.ARMS["gen3"].home)
    for time in np.arange(0, 1.0, 0.02):
        angle = 0.5 * time
        streams.target(rig, home + np.eye(7)[0] * (angle - 2 * np.pi * (angle > 0.2)))
        rig.run(0.02)
    assert 0.45 < rig.references[0, -1, 0] < 0.5
    assert rig.references[1, :, 0].min() > -1e-3


def test_joints_that_are_not_named_hold_and_a_leaders_own_are_named_in_a_warning(rig):
    first, second = rig.robot.joints
    for _ in range(50):
        rig.controller.stream(Trajectory([second], [0.0], [[-0.5]]))
        rig.run(0.02)
    assert_allclose(rig.plant.position, [START[0], -0.5], atol=1e-3)
    rig.controller.stream(Trajectory([second, "trigger", first], [0.0], [[-0.5, 1.0, 0.3]]))
    rig.run(0.02)
    assert "not commanded: trigger" in rig.controller.streams.warning


@pytest.mark.parametrize(
    ("names", "times", "age", "message"),
    [
        (["shoulder", "elbwo"], [0.0], 0, "'elbwo' is no commanded joint.*elbow"),
        (None, [0.0], 5, "5 s ago.*use_sim_time"),
        (None, [0.0], -60, "only in 60 s"),
        (None, [0.0, 0.2, 0.1], 0, "Times must rise"),
        (None, [0.0, 11.0], 0, "joint_trajectory"),
        (None, np.linspace(0, 1, 1001), 0, "joint_trajectory"),
    ],
)
def test_a_bad_message_is_refused_and_takes_over_nothing(rig, names, times, age, message):
    motion = rig.move_to(AWAY, 1.0)
    points = Trajectory(names or rig.robot.joints, times, np.outer(times, [0.01, 0.01]))
    with pytest.raises(InputError, match=message):
        rig.controller.stream(points, rig.time - age if age else 0.0)
    assert rig.controller.motion == motion


def test_a_stream_that_starts_brakes_a_trajectory_on_its_path_and_takes_over(rig):
    motion = rig.move_to(AWAY, 1.0)
    rig.run(0.4)
    keep_sending(rig, START, 2.5)
    assert rig.controller.motion == motion + 1
    assert paths.furthest(rig.references[0], np.linspace(START, AWAY, 100)) < 1e-4
    assert_allclose(rig.plant.position, START, atol=1e-3)
    assert_smooth(rig, jerk=2000.0)


def by_trajectory(rig):
    rig.move_to(AWAY, 0.8)


def by_another_sender(rig):
    streams.target(rig, START, "other")


def by_stop(rig):
    rig.controller.stop()


def by_fault(rig):
    rig.controller.fault("test", "A fault.")


@pytest.mark.parametrize("take_over", [by_trajectory, by_another_sender, by_stop, by_fault])
def test_a_stream_that_lost_the_robot_is_shut_out_until_it_falls_silent(rig, take_over):
    streams.send(rig, WAVE, 50, 1.6)
    take_over(rig)
    for _ in range(10):
        with pytest.raises(NotReadyError):
            streams.target(rig, START)
        rig.run(0.1)
    rig.controller.reset()
    rig.run(0.02)
    with pytest.raises(NotReadyError, match=r"send nothing for 0\.35 s"):
        streams.target(rig, START)
    rig.run(0.36)
    streams.target(rig, START)
    rig.run(0.02)
    assert rig.phase == "tracking"
    if take_over is not by_fault:  # that starts over from the measured state
        assert_smooth(rig)


def test_a_policy_that_sends_long_chunks_rarely_cannot_undo_a_stop(rig):
    chunk = Trajectory(rig.robot.joints, [0.0, 1.0], [START, START + 0.1])
    rig.controller.stream(chunk)
    rig.controller.stop()
    rig.run(0.8)
    with pytest.raises(NotReadyError, match="was stopped"):
        rig.controller.stream(chunk)


def test_a_stream_goes_on_after_a_trajectory_that_was_refused(rig):
    keep_sending(rig, AWAY, 0.5)
    with pytest.raises(Exception, match="Infeasible"):
        rig.move_to(START - 2.0, 0.05)
    keep_sending(rig, AWAY, 3.2)
    assert_allclose(rig.plant.position, AWAY, atol=2e-3)
    assert_smooth(rig)


def test_a_pause_stops_a_stream_and_resume_lets_it_go_on(rig):
    keep_sending(rig, AWAY, 0.5)
    rig.controller.pause()
    for _ in range(5):
        with pytest.raises(NotReadyError, match="resume"):
            streams.target(rig, AWAY)
        rig.run(0.1)
    assert np.abs(rig.plant.velocity).max() < 1e-3
    rig.controller.resume()
    keep_sending(rig, AWAY, 0.5)
    assert np.abs(rig.plant.velocity).max() > 0.4


def test_speed_scale_caps_a_stream(rig):
    rig.retune(speed_scale=0.05)
    streams.send(rig, WAVE, 50, 1.0)
    assert_allclose(
        np.abs(rig.references[1]).max(axis=0), 0.045 * rig.robot.limits.velocity, rtol=0.01
    )


def test_every_guarded_message_of_a_hostile_stream_ends_in_a_stop_within_the_limits():
    robot = own_robot("demo_arm", **COARSE, **{"stream.approach_speed": 9.0})
    rig = Rig(robot, np.array([0.0, 0.3, 1.3, 0.0, 1.0, 0.0]))
    guard, tails, step = Guard(rig.controller, np.ones(6), np.ones(6)), [], rig.step

    def guarded_step():
        step()
        if len(rig.commands) % 50 == 0:
            times, points = guard.points(rig.commands[-1])
            tails.append(Trajectory(robot.joints, times, *points.swapaxes(0, 1)[:3].copy()))

    rig.step = guarded_step
    streams.hostile(rig, np.random.default_rng(1), 4.0)
    for tail in tails:
        assert not Point(*tail.curve().sample(tail.times[-1])).velocity.round(9).any()
        verdict = check(robot, tail, limits=["position", "velocity", "acceleration", "peak_effort"])
        assert max(x.usage for x in verdict.margins) < 1.05, verdict.summary


def test_a_gripper_in_messages_of_its_own_does_not_cut_the_arms_chunks(rig):
    first, second = rig.robot.joints
    began, times = rig.time, np.linspace(0, 1, 21)
    for _ in range(10):
        now = rig.time - began
        arm = START[0] + 0.2 * (now + times)[:, None]
        rig.controller.stream(Trajectory([first], times, arm))
        rig.run(0.05)
        rig.controller.stream(Trajectory([second], [0.0], [[-0.5]]))
        rig.run(0.05)
    assert_allclose(rig.plant.position, [START[0] + 0.2, -0.5], atol=3e-3)
    assert rig.references[1, :, 0].max() < 0.3


@pytest.mark.parametrize("rows", [[0], [2], [5], [3, 4, 5], range(6)])
def test_wild_points_in_one_chunk_are_skipped(rig, rows):
    warnings = set()
    for count in range(6):
        points = np.tile(START, (6, 1))
        points[list(rows)] += 2.0 * (count == 2)
        rig.controller.stream(Trajectory(rig.robot.joints, 0.1 * np.arange(6), points))
        rig.run(0.1)
        warnings.add(rig.controller.streams.warning[:7])
    assert np.abs(rig.references[0] - START).max() < 1e-3
    assert warnings == {"", "Skipped"}


def test_long_chunks_of_a_continuous_joint_gain_no_turn():
    rig = vendor_arms.rig("gen3", vendor_arms.identified("gen3") | COARSE)
    home, times = np.array(vendor_arms.ARMS["gen3"].home), np.linspace(0, 4, 41)
    for now in np.arange(0, 1.2, 0.2):
        points = home + np.outer(now + times, np.eye(7)[0])
        rig.controller.stream(Trajectory(rig.robot.joints, times, points))
        rig.run(0.2)
    assert rig.plant.position[0] == pytest.approx(1.2, abs=0.01)


def test_one_stamp_far_ahead_does_not_shut_out_the_next(rig):
    began = rig.time
    for count in range(100):
        streams.target(rig, WAVE(rig.time - began)[0], stamp=rig.time + 5.0 * (count == 20))
        rig.run(0.02)
    assert_allclose(rig.plant.position, WAVE(2.0 - 0.06)[0], atol=0.01)


@pytest.mark.parametrize(("every", "copies"), [(3, 1), (5, 2)], ids=["bursts", "duplicates"])
def test_messages_that_come_together_count_as_one(rig, every, copies):
    began, times, positions = rig.time, [], []
    for _ in range(200 // every):
        now = rig.time - began
        for age in [0.0] * copies if copies > 1 else 0.02 * np.arange(every)[::-1]:
            streams.target(rig, WAVE(now - age)[0])
            rig.step()
        rig.run(now + 0.02 * every - (rig.time - began))
        times.append(rig.time - began)
        positions.append(rig.commands[-1].reference.position)
    assert streams.lag_and_error(WAVE, np.array(times), np.array(positions))[1] < 2e-3
    assert np.abs(rig.references[2, 750:]).max() < 3.0


def test_a_pause_also_stops_the_settling_on_a_last_target(rig):
    streams.send(rig, WAVE, 10, 1.6 - 1e-6)
    while rig.controller.reference.live:
        rig.step()
    rig.run(0.1)
    rig.controller.pause()
    rig.run(0.1)
    assert rig.phase == "holding"
    assert np.abs(rig.references[0, -1] - WAVE(1.5)[0]).max() > 0.02


def test_a_far_target_that_moves_is_approached_no_faster(rig):
    streams.send(rig, streams.wave(START + 1.5), 50, 1.0)
    assert np.abs(rig.references[1]).max() < 0.51


def test_a_joint_that_starts_past_its_limit_comes_back_for_good():
    rig = Rig(own_robot("two_link", **COARSE).with_limits(upper=[0.25, 2.0]), START)
    keep_sending(rig, START, 1.0)
    assert 0.249 < rig.references[0, -1, 0] < 0.251
    assert rig.references[0, :, 0].max() <= START[0] + 1e-9


@pytest.mark.parametrize("name", ["ur10", "xarm7"])
def test_the_guarded_way_follows_a_stream_and_holds_if_the_process_dies(name):
    home = np.array(vendor_arms.ARMS[name].home)
    model, wave = vendor_arms.bare(name, **vendor_arms.identified(name)), streams.wave(home)
    rig = GuardedRig(model, home, plant=vendor_arms.truth(name))
    sent = streams.send(rig, wave, 50, 1.6, jitter=0.4, loss=0.05)
    lag, error = streams.lag_and_error(wave, *sent, since=0.8)
    assert (lag < 0.07, error < 3e-3) == (True, True), (lag, error)
    rig.alive, position = False, rig.plant.position
    rig.run(0.6)
    assert 0.02 < np.abs(rig.plant.position - position).max() < 0.1
    assert np.abs(rig.plant.velocity).max() < 0.01
