"""safety.when_infeasible: slow_down, and plans like MoveIt's in closed loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Trajectory, check, rehearse, retime
from dynamics_node.analysis.admission import Admission, Start, admit_alone
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.goal import Goal, Status
from dynamics_node.errors import NoSolutionError, TrajectoryError
from dynamics_node.motion.curve import Point
from dynamics_node.motion.joining import join
from support import planners
from support.moves import WINDING, link, move, points
from support.rig import Rig
from support.robots import own_robot
from support.three_ways import WAYS
from support.trajectory_controller import PERIOD

SLOWING = {"safety.when_infeasible": "slow_down"}
ARM = own_robot("two_link", **{"actuators.all.max_acceleration": 6, "simulation.rate": 1 / PERIOD})
SLOW_ARM = ARM.with_parameters(SLOWING)
LINK = link(max_acceleration=6, other=SLOWING)
HOME = np.array([0.3, -0.6])
GOAL = np.array([0.8, -0.3])
RUSHED = Trajectory(ARM.joints, [0, 0.2], [HOME, GOAL])
COLD = np.full(2, 20.0)


def result_of(rig, trajectory, **options):
    """Return a goal's result, and how long it took [s]."""
    dispatcher, started = Dispatcher(rig.robot, rig.controller), rig.time
    goal = Goal(dispatcher, trajectory, **options)
    while not (result := goal.judge(dispatcher.poll())):
        rig.run(0.02)
    return result, rig.time - started


@pytest.mark.parametrize("way", ["direct", "relay"])
def test_a_time_optimal_plan_arrives_while_moveit_waits(way):
    trajectory = planners.time_optimal(ARM, planners.waypoints(ARM, HOME, 3, 0, 0.4)).trajectory
    rig = WAYS[way](ARM, HOME + 0.005)
    result, duration = result_of(rig, trajectory)
    assert (result.status, "smoothed" in result.message) == (Status.SUCCEEDED, True)
    assert duration < planners.allowed(trajectory)
    assert_allclose(rig.plant.position, trajectory.positions[-1], atol=0.01)


@pytest.mark.parametrize("way", ["direct", "relay"])
def test_the_result_gives_both_durations_and_the_time_tolerance_follows(way):
    rig = WAYS[way](SLOW_ARM, HOME)
    result, duration = result_of(rig, RUSHED, time_tolerance=0.1)
    assert result.status is Status.SUCCEEDED
    assert "Slowed down from 0.200 s to 0.5" in result.message
    assert duration > 0.55
    assert_allclose(rig.plant.position, GOAL, atol=0.01)


def test_only_the_rushed_part_slows_and_nothing_speeds_up():
    rest = np.zeros(4)
    asked = points([0, 0.2, 1.2, 4.2], [0, 0.5, 0.5, 1.0], rest, rest)
    curve = admit_alone(LINK, asked, COLD[:1]).curve
    fastest = retime(LINK, move(0, 0.5, 0.2)).times[-1]
    assert fastest + 4 < curve.end < 1.06 * fastest + 4.01
    (q, v, _), (own_q, own_v, _) = (
        x.sample(np.linspace(0, x.end, 20000)) for x in (curve, asked.curve())
    )
    assert (v[:, 0] <= np.interp(q[:, 0], own_q[:, 0], own_v[:, 0]) + 1e-3).all()


def test_a_plan_for_higher_limits_keeps_its_path_and_loses_no_more_time_than_it_must():
    poses = planners.waypoints(ARM, HOME, 4, 0)
    trajectory, path = planners.time_optimal(ARM.with_limits(acceleration=9), poses)
    curve = admit_alone(SLOW_ARM, trajectory, COLD).curve
    assert check(ARM, curve).feasible
    assert planners.off_path(curve.sample(np.linspace(0, curve.end, 2000)).position, path) < 3e-3
    assert curve.end < 1.05 * planners.time_optimal(ARM, poses).trajectory.times[-1] + 0.05


def test_a_moving_arm_slows_on_the_path():
    v, rest = np.array([0.8, -0.4]), np.zeros(2)
    poses = [HOME, HOME + 0.4 * v, GOAL]
    trajectory = Trajectory(ARM.joints, [0, 0.8, 1.0], poses, [v, rest, rest], [rest] * 3)
    present = Point(HOME, v, rest)
    curve = Admission(SLOW_ARM, trajectory).admit(Start(present), COLD).curve
    asked = join(ARM, trajectory, present)
    assert not check(ARM, asked).feasible
    assert check(ARM, curve).feasible
    assert_allclose(curve.sample(0.0), present, atol=1e-9)
    for time in curve.breaks[1:-1]:
        assert_allclose(curve.derivatives(time, 3, before=True), curve.sample(time), atol=1e-6)
    ours, theirs = (x.sample(np.linspace(0, x.end, 4000)).position for x in (curve, asked))
    assert planners.off_path(ours, theirs) < 1e-5


class Late:
    """A follower whose clock runs on by 0.3 s during the first check."""

    def __init__(self, rig):
        self._rig, self.offers = rig, 0

    def __getattr__(self, name):
        return getattr(self._rig.controller, name)

    def accept(self, curve, rendezvous):
        self.offers += 1
        self._rig.run(0.3 * (self.offers == 1))
        return self._rig.controller.accept(curve, rendezvous)


@pytest.mark.parametrize(("poses", "stamped"), [([GOAL], True), ([HOME - 0.2, GOAL], False)])
def test_a_moving_arm_gets_there_though_its_start_lapses(poses, stamped):
    rig = Rig(SLOW_ARM, HOME)
    rig.move_to(HOME + np.array([-0.9, 0.9]), 1.5)
    rig.run(0.3)
    dispatcher = Dispatcher(rig.robot, late := Late(rig))
    trajectory = Trajectory(ARM.joints, 0.1 * np.arange(1, len(poses) + 1), poses)
    dispatcher.submit(trajectory, (rig.time + 0.1) * stamped)
    assert (dispatcher.slowed, late.offers) == (True, 2)
    rig.run(dispatcher.duration + 0.2)
    _, v, a = rig.references
    assert np.abs(a).max() <= 6
    assert np.abs(np.diff(v, axis=0)).max() <= 6.001 * PERIOD
    assert_allclose(rig.plant.position, GOAL, atol=0.01)


def test_a_trajectory_that_goes_on_from_a_moving_arm_is_met_where_the_arm_has_got_to():
    rig = Rig(LINK, [0.0])
    rig.controller.follow(points([0, 1, 3, 4], [0, 0.4, 2, 2.4], [0, 0.8, 0.8, 0]))
    rig.run(1.2)
    q = rig.references[0, -1, 0] + 0.04
    onward = points([0, 1, 2, 2.1], [q, q + 0.8, q + 1.2, q + 1.3], [0.8, 0.8, 0, 0])
    dispatcher, since = Dispatcher(rig.robot, late := Late(rig)), len(rig.commands)
    dispatcher.submit(onward)
    assert (dispatcher.slowed, late.offers) == (True, 2)
    rig.run(1.0)
    assert rig.references[1, since:].min() > 0  # it never turns back for the first point


@pytest.mark.parametrize(("wait", "start"), [(0.5, 0.5), (0.1, 0.4)])
def test_it_starts_on_its_stamp_or_as_soon_as_it_can(wait, start):
    rig = Rig(SLOW_ARM, HOME)
    dispatcher, began = Dispatcher(rig.robot, Late(rig)), rig.time
    dispatcher.submit(RUSHED, began + wait)
    assert dispatcher.poll().elapsed == pytest.approx(0.3 - start, abs=2 * PERIOD)
    assert dispatcher.duration == admit_alone(SLOW_ARM, RUSHED, COLD).curve.end


@pytest.mark.parametrize("robot", [ARM, SLOW_ARM])
@pytest.mark.parametrize("wait", [-0.01, 0.1])
def test_a_plan_whose_stamp_has_just_passed_starts_late_from_its_beginning(robot, wait):
    rig, trajectory = Rig(robot, HOME), planners.point_to_point(ARM, HOME, GOAL).trajectory
    rig.run(0.1)
    dispatcher = Dispatcher(rig.robot, Late(rig))
    dispatcher.submit(trajectory, rig.time + wait)
    assert (dispatcher.slowed, dispatcher.note[-16:]) == (False, "after its stamp.")
    assert dispatcher.duration == pytest.approx(check(ARM, trajectory).duration)


def test_a_plan_with_an_old_stamp_is_refused():
    rig, trajectory = Rig(ARM, HOME), planners.point_to_point(ARM, HOME, GOAL).trajectory
    rig.run(0.5)
    with pytest.raises(TrajectoryError, match="start_tolerance"):
        Dispatcher(rig.robot, rig.controller).submit(trajectory, rig.time - 0.3)


@pytest.mark.parametrize(("robot", "planned"), [(ARM, 6), (SLOW_ARM, 9)])
def test_plans_stamped_back_to_back_each_run_to_their_end(robot, planned):
    rig, planner = Rig(robot, HOME), ARM.with_limits(acceleration=planned)
    dispatcher, stamp = Dispatcher(rig.robot, rig.controller), rig.time + 0.1
    for start, goal in ((HOME, GOAL), (GOAL, HOME), (HOME, GOAL)):
        trajectory = planners.point_to_point(planner, start, goal).trajectory
        dispatcher.submit(trajectory, stamp)
        stamp += trajectory.times[-1]
    assert "waits" in dispatcher.note
    rig.run(dispatcher.duration - dispatcher.poll().elapsed + 0.05)
    q, _, a = rig.references
    assert np.abs(a).max() <= 6
    assert np.abs(np.diff(q, axis=0)).sum(axis=0) == pytest.approx(3 * (GOAL - HOME), abs=1e-4)


def test_a_stamp_within_the_planned_motion_takes_over_on_time():
    rig = Rig(SLOW_ARM, HOME)
    dispatcher, began = Dispatcher(rig.robot, rig.controller), rig.time
    dispatcher.submit(RUSHED, began + 0.1)
    dispatcher.submit(Trajectory(ARM.joints, [2.0], [HOME]), began + 0.25)
    assert dispatcher.poll().elapsed == pytest.approx(-0.25, abs=2 * PERIOD)


def test_check_says_whether_the_controller_would_slow_it_down():
    assert "would slow it down" in check(SLOW_ARM, RUSHED).explanation
    assert "may find none" in check(LINK, move(1.5, 4.0, 0.2)).explanation
    assert check(ARM, RUSHED).notes == check(LINK, move(0, 0.2, 2)).notes == ()


def test_it_leaves_effort_for_feedback_unless_gravity_needs_it():
    robot = link(level=True, peak_effort=3, other=SLOWING | {"simulation.rate": 500})
    plant = robot.with_parameters({"actuators.shoulder.armature": 0.007})
    run = rehearse(robot, move(-1.5, 1.5, 0.3), plant, settle=0)
    assert run.completed, run.message
    assert run.tracking.peak_effort > 2.6
    assert admit_alone(link(peak_effort=6.2, other=SLOWING), move(0, 0.2, 0.1), COLD[:1]).slowed


def test_heat_slows_it_further():
    robot = link(level=True, max_acceleration=60, other=SLOWING, **WINDING)
    cold, hot = (admit_alone(robot, move(0, 1, 0.1), np.array([x])).curve for x in (20.0, 99.95))
    assert hot.end > 1.1 * cold.end


@pytest.mark.parametrize(
    ("robot", "goal", "words"),
    [(LINK.with_payload(Payload(5.0)), 0.0, "gravity alone"), (LINK, 4.0, "position limit")],
)
def test_a_path_that_no_timing_helps_is_refused(robot, goal, words):
    with pytest.raises(NoSolutionError, match=f"no timing helps.*{words}"):
        admit_alone(robot, move(1.5, goal, 0.2), COLD[:1])


def test_a_rehearsal_runs_to_the_end_of_a_much_slower_motion():
    robot = link(max_velocity=0.05, other=SLOWING | {"simulation.rate": 200})
    run = rehearse(robot, move(0, 0.55, 0.2), settle=0)
    assert (run.outcome, run.note[:26]) == ("completed", "Slowed down from 0.200 s t")
    assert np.abs(run.final_error) < 0.01
