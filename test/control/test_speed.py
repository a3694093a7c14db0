"""speed_scale, pause and resume: the path and the limits stay, and only the timing changes."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Trajectory, retime
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.goal import Goal, Status
from dynamics_node.motion.pace import Pace
from dynamics_node.motion.pace_change import PaceChange
from support import paths, vendor_arms
from support.moves import link
from support.rig import Rig
from support.robots import own_robot
from support.three_ways import WAYS

START, END = np.array([0.3, -0.6]), np.array([-0.5, 0.6])
BINDING = {
    "acceleration": {"actuators.all.max_acceleration": 5.0},
    "peak_effort": {"actuators.all.max_acceleration": 1e3, "actuators.all.max_effort_rate": 1e5},
}


@cache
def fastest(kind):
    robot = own_robot("demo_arm", **BINDING[kind])
    path = paths.trajectory_along(robot, paths.random_path(robot, np.random.default_rng(1)))
    return robot, retime(robot, path)


def off_path(curve, positions):
    return paths.furthest(positions, curve.sample(np.linspace(0, curve.end, 20_000)).position)


def assert_smooth(rig):
    q, v, a = rig.references
    assert np.abs(np.diff(v, axis=0)).max() <= 1.01 * np.abs(a).max() * rig.plant.period
    assert_allclose(np.diff(q, axis=0), (v[1:] + v[:-1]) / 2 * rig.plant.period, atol=2e-5)


@pytest.fixture
def rig():
    return Rig(own_robot("two_link"), START)


def test_a_clock_reads_the_integral_of_its_rate():
    pace = Pace(2.0, 0.8, -1.5, 0.3, 0.7)
    times = np.linspace(0, 1, 2001)
    reading, rate, slope = np.transpose([pace.after(time)[:3] for time in times])
    assert_allclose(np.gradient(reading, times)[1:-1], rate[1:-1], atol=1e-5)
    assert_allclose(np.gradient(rate, times)[1:-1], slope[1:-1], atol=1e-2)
    assert_allclose([pace.reaches(x) for x in reading[::100]], times[::100], atol=1e-9)
    assert_allclose(pace.after(0.2).after(0.3), pace.after(0.5))


@pytest.mark.parametrize("kind", BINDING)
def test_a_nervous_operator_keeps_a_fastest_motion_on_its_path_and_within_the_limits(kind):
    robot, plan = fastest(kind)
    rig, rng = Rig(robot, plan.positions[0]), np.random.default_rng(3)
    rig.controller.follow(plan)
    for scale in rng.choice([0.0, 0.2, 0.6, 1.0, 1.0], 16):
        rig.run(rng.choice([0.02, 0.1, 0.4]))
        rig.retune(speed_scale=float(scale))
    rig.retune(speed_scale=1.0)
    while rig.phase == "tracking":
        rig.step()
    assert (rig.phase, rig.fault) == ("holding", None)
    q, v, a = rig.references
    assert len(q) * rig.plant.period > 1.1 * plan.times[-1]
    assert_allclose(q[-1], plan.positions[-1], atol=1e-9)
    assert off_path(plan.curve(), q) < 1e-6
    used = paths.usage(robot, np.arange(len(q)) * rig.plant.period, q, v, a)
    assert used[kind] > 0.95
    assert max(used[x] for x in ("velocity", "acceleration", "peak_effort", "effort_rate")) < 1.001
    assert_smooth(rig)


@pytest.mark.parametrize("target", [0.0, 0.4, 1.0])
def test_the_curve_of_a_change_is_the_motion_that_its_clock_gives(target):
    robot, plan = fastest("acceleration")
    curve = plan.curve()
    for time in np.random.default_rng(4).uniform(0, curve.end, 8):
        change = PaceChange(robot, curve, Pace(time, 0.7, 0.3, 0.9, 0.5), target)
        motion = change.motion()
        for elapsed in np.linspace(0, motion.end, 20, endpoint=False):
            pace = change.after(elapsed)
            q, v, a = curve.sample(pace.time)
            expected = q, v * pace.rate, a * pace.rate**2 + v * pace.slope
            assert_allclose(motion.sample(elapsed)[:2], expected[:2], atol=1e-5)
            assert_allclose(motion.sample(elapsed)[2], expected[2], atol=2e-2)
        assert_allclose(motion.sample(motion.end).velocity, 0, atol=1e-8)


def test_a_search_between_states_gives_the_same_motion():
    robot, plan = fastest("acceleration")
    rigs, steps = [Rig(robot, plan.positions[0]) for _ in range(2)], 0
    for rig in rigs:
        rig.controller.follow(plan)
        rig.run(0.5)
        rig.retune(speed_scale=0.3)
    for _ in range(600):
        for rig in rigs:
            rig.step()
        steps += len(list(rigs[0].controller.prepare()))
    assert steps > 3
    assert_allclose(rigs[0].references, rigs[1].references, atol=0)


def test_half_the_speed_takes_twice_the_time(rig):
    rig.retune(speed_scale=0.5)
    rig.move_to(END, 1.0)
    rig.run(1.0)
    assert_allclose(rig.plant.position, (START + END) / 2, atol=3e-3)
    rig.run(0.99)
    assert rig.phase == "tracking"
    rig.run(0.02)
    assert rig.phase == "holding"


def test_a_goal_outlasts_a_pause_longer_than_its_time_tolerance(rig):
    dispatcher = Dispatcher(rig.robot, rig.controller)
    goal = Goal(dispatcher, Trajectory(rig.robot.joints, [1.0], [END]), time_tolerance=0.1)
    rig.run(0.4)
    rig.controller.pause()
    assert not any(rig.run(2.0, lambda: goal.judge(dispatcher.poll())))
    assert np.abs(rig.plant.velocity).max() < 1e-3
    assert 0.4 < dispatcher.poll().elapsed < 0.7
    rig.controller.resume()
    assert rig.run(1.2, lambda: goal.judge(dispatcher.poll()))[-1].status is Status.SUCCEEDED
    assert_smooth(rig)


def test_a_trajectory_that_comes_during_a_pause_waits_and_replaces_the_paused_one(rig):
    rig.move_to(END, 1.0)
    rig.run(0.4)
    rig.controller.pause()
    rig.run(0.01)
    rig.move_to(START, 1.0)
    rig.run(1.0)
    paused = rig.commands[-1].reference.position
    rig.run(0.5)
    assert_allclose(rig.commands[-1].reference.position, paused)
    rig.controller.resume()
    rig.run(1.01)
    assert rig.phase == "holding"
    assert_allclose(rig.references[0, -1], START)
    assert_smooth(rig)


def test_a_stop_drops_a_paused_trajectory_and_leaves_the_pause(rig):
    rig.move_to(END, 1.0)
    rig.run(0.4)
    rig.controller.pause()
    rig.run(0.5)
    rig.controller.stop()
    rig.run(0.01)
    assert (rig.phase, rig.controller.rate) == ("holding", 0)
    rig.controller.resume()
    rig.run(0.5)
    assert np.ptp(rig.references[0, -500:], axis=0).max() == 0


def test_a_trajectory_takes_over_from_a_slowed_one_and_is_slowed_too(rig):
    rig.retune(speed_scale=0.5)
    rig.move_to(END, 1.0)
    rig.run(0.8)
    rig.move_to(START, 1.0)
    rig.run(2.0)
    assert rig.phase == "tracking"
    rig.run(0.1)
    assert rig.phase == "holding"
    assert_smooth(rig)


def test_a_queued_trajectory_keeps_its_place_on_the_path():
    runs = []
    for pauses in (False, True):
        rig = Rig(own_robot("two_link"), START)
        now = rig.time
        rig.move_to(END, 1.0, now + 0.1)
        rig.move_to([0.5, 0.5], 1.0, now + 0.7)
        rig.run(0.3)
        if pauses:
            rig.controller.pause()
            rig.run(1.0)
            assert rig.controller.progress().elapsed < 0
            rig.controller.resume()
        rig.run(1.8)
        assert rig.phase == "holding"
        assert_smooth(rig)
        runs.append(rig.references[0])
    assert paths.furthest(runs[1], runs[0]) < 1e-5


def test_two_arms_start_on_one_stamp_whenever_each_is_told():
    rigs = [Rig(own_robot("two_link", speed_scale=0.5), START) for _ in range(2)]
    stamp = rigs[0].time + 0.4
    for rig, told in zip(rigs, (0.0, 0.3), strict=True):
        rig.run(told)
        rig.move_to(END, 1.0, stamp)
        rig.run(1.4 - told)
    assert_allclose(rigs[0].references, rigs[1].references, atol=1e-9)
    assert_allclose(rigs[0].references[0, -1], (START + END) / 2, atol=1e-6)


@pytest.mark.parametrize("name", ["ur10", "xarm7"])
def test_a_vendor_arm_with_its_true_model_pauses_within_a_milliradian_of_its_path(name):
    rig, goal = vendor_arms.rig(name, vendor_arms.identified(name)), vendor_arms.targets(name, 1)[0]
    rig.run(0.3)
    start = rig.commands[-1].reference.position
    rig.move_to(goal, 1.0)
    seen = rig.run(0.4, lambda: rig.plant.position)
    rig.controller.pause()
    seen += rig.run(0.6, lambda: rig.plant.position)
    rig.controller.resume()
    seen += rig.run(1.0, lambda: rig.plant.position)
    assert (rig.phase, rig.fault) == ("holding", None)
    assert paths.furthest(np.array(seen), np.linspace(start, goal, 1000)) < 1e-3


def bang_bang():
    """Return a link, and 2 rad at its acceleration limit throughout, which takes 2 s."""
    robot = link(level=True, max_acceleration=2.0, max_velocity=10.0)
    rig = Rig(robot, np.array([-1.0]))
    plan = Trajectory(robot.joints, [0, 1, 2], [[-1.0], [0.0], [1.0]], [[0.0], [2.0], [0.0]])
    rig.controller.follow(plan)
    return rig


@pytest.mark.parametrize("time", [0.1, 0.3, 0.4, 0.5, 0.6])
def test_a_plan_that_accelerates_at_its_limit_pauses_soon_and_resumes_soon(time):
    rig = bang_bang()
    rig.run(time)
    rig.controller.pause()
    rig.run(1.5)
    q, v, _ = rig.commands[-1].reference
    assert not v.any()
    assert q[0] + 1 - time**2 < 2.5 * time**2  # the hardest stop there is would take time**2
    rig.controller.resume()
    rig.run(2.6)
    assert rig.phase == "holding"
    assert np.abs(rig.references[2]).max() <= 2 * (1 + 1e-4)


def test_a_stop_right_after_a_resume_holds(rig):
    rig.move_to(END, 1.0)
    rig.run(0.4)
    rig.controller.pause()
    rig.run(0.5)
    rig.controller.resume()
    rig.step()
    rig.controller.stop()
    rig.run(0.01)
    assert rig.phase == "holding"


def test_a_pause_counts_though_a_stamped_trajectory_comes_before_the_next_state(rig):
    rig.move_to(END, 2.0)
    rig.run(0.5)
    rig.controller.pause()
    rig.move_to(START, 1.0, rig.time + 1.0)
    rig.run(2.0)
    assert np.ptp(rig.references[0, 800:], axis=0).max() == 0


def test_a_change_that_is_still_due_is_replaced_and_not_queued(rig):
    rig.move_to(END, 1.0)
    rig.run(0.3)
    now = rig.controller.filter.state.time
    plan = rig.controller.reference.at_rate(now + 0.08, 0.5).at_rate(now + 0.05, 0.0)
    q = plan.future(now).sample(np.linspace(0, 1, 1000)).position
    assert np.abs(np.diff(q, axis=0)).max() < 3e-3


@pytest.mark.parametrize("way", WAYS)
def test_each_way_slows_pauses_and_resumes_on_the_path(way):
    rig = WAYS[way](own_robot("two_link", **{"simulation.rate": 500}), START)
    follower, seen = rig.controller, []
    rig.move_to(END, 1.0)
    for scale in (1.0, 0.8, 0.6, 0.5):
        follower.set_parameters(follower.robot.parameters.updated({"speed_scale": scale}))
        seen += rig.run(0.3 if scale == 1 else 0.02, lambda: rig.plant.position)
    follower.pause()
    seen += rig.run(0.6, lambda: rig.plant.position)
    assert np.abs(rig.plant.velocity).max() < 2e-3
    assert np.abs(rig.plant.position - END).min() > 0.3
    follower.resume()
    seen += rig.run(1.5, lambda: rig.plant.position)
    assert (rig.fault, follower.reference.resting) == (None, True)
    assert paths.furthest(np.array(seen), np.linspace(START, END, 100)) < 1e-3
