"""Plans like MoveIt's: accepted on a smoothed curve, unless they really break a limit."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node import Payload, Trajectory, check, max_payload, write_trajectory
from dynamics_node.analysis.admission import Admission, Start, admit_alone
from dynamics_node.analysis.feasibility import SINGLE_PASS, curve_of
from dynamics_node.errors import NoSolutionError
from dynamics_node.motion.curve import Point
from dynamics_node.motion.sampled_plan import SampledPlan
from support import planners
from support.cli import dynamics
from support.moves import INERTIA, link, move, points
from support.robots import CONFIG, FR3_ARM, FR3_HOME, own_robot, shared_robot

ARM = own_robot("two_link", **{"actuators.all.max_acceleration": 6.0})
HOME = np.array([0.3, -0.6])
COLD = np.full(2, 20.0)


@functools.cache
def plan(seed=0, count=4):
    return planners.time_optimal(ARM, planners.waypoints(ARM, HOME, count, seed))


def assert_runs(robot, trajectory, path, near, offset=0.0):
    """Assert what MoveIt needs, and judge the curve by dense samples rather than by the check."""
    start = Start(Point.at_rest(trajectory.positions[0] + offset))
    curve = Admission(robot, trajectory).admit(start, np.full(len(robot.joints), 20.0)).curve
    q, v, a = curve.sample(np.linspace(0, curve.end, 4000))
    limits = robot.limits
    assert_allclose(q[[0, -1]], [start.present.position, trajectory.positions[-1]], atol=1e-9)
    assert curve.end < planners.allowed(trajectory) - 0.1
    assert planners.off_path(q, path) < near
    assert (np.abs(v) <= limits.velocity).all()
    assert (np.abs(a) <= limits.acceleration).all()
    assert (np.abs(robot.inverse_dynamics(q, v, a)) <= limits.peak_effort).all()
    assert ((limits.lower - 1e-9 <= q) & (q <= limits.upper + 1e-9)).all()
    return curve


@pytest.mark.parametrize("seed", range(3))
def test_a_time_optimal_plan_runs_on_the_curve_that_check_judges(seed):
    trajectory, path = plan(seed, 2 + 2 * seed)
    assert not check(ARM, trajectory.curve()).feasible
    curve, verdict = assert_runs(ARM, trajectory, path, 2e-3), check(ARM, trajectory)
    assert verdict.feasible
    assert "joint_trajectory_controller" in verdict.notes[0]
    times = np.linspace(0, curve.end, 50)
    for other in (curve_of(ARM, trajectory), admit_alone(ARM, trajectory, COLD).curve):
        assert_allclose(other.sample(times), curve.sample(times), atol=1e-9)
    assert check(ARM, trajectory, limits=["position"]).duration == pytest.approx(curve.end)


def test_a_plan_whose_plain_curve_fits_keeps_it():
    trajectory, robot = plan().trajectory, ARM.with_limits(acceleration=100, velocity=100)
    assert check(robot, trajectory).notes == ()
    assert_array_equal(curve_of(robot, trajectory).coefficients, trajectory.curve().coefficients)


def test_steps_in_acceleration_are_spread_to_fit_the_effort_rate():
    robot = shared_robot("fr3_hand", joints=FR3_ARM).with_limits(acceleration=12, effort_rate=800)
    made = planners.time_optimal(robot, planners.waypoints(robot, FR3_HOME, 3, seed=1))
    curve = assert_runs(robot, *made, 0.01)
    times = np.arange(-0.01, curve.end + 0.01, 1e-3)
    rates = np.diff(robot.body.effort(*curve.sample(times)), axis=0) / 1e-3
    assert 400 < np.abs(rates).max() < 800


def test_a_long_plan_is_fitted_in_stretches_that_join():
    trajectory, path = plan(count=30)
    assert trajectory.times[-1] > 10
    assert_runs(ARM, trajectory, path, 2e-3)


@pytest.mark.parametrize("way", [0.003, 0.05, 1.0])
def test_a_trapezoid_that_ends_on_a_position_limit(way):
    robot = ARM.with_limits(upper=HOME + way * np.array([1.0, 0.5]), velocity=1.5)
    assert_runs(robot, *planners.point_to_point(robot, HOME, robot.limits.upper), 1e-3)


@pytest.mark.parametrize("push", [3.0, 30.0])
def test_velocities_that_are_backward_differences(push):
    made = planners.cartesian(ARM, HOME, HOME + 0.6, np.array([0.2, -0.2]), 1.03, push)
    times, q = made.trajectory.times[:, None], made.trajectory.positions
    slopes = np.diff(q, axis=0) / np.diff(times, axis=0)
    tested = np.vstack(
        [slopes[0] / times[1], 2 * np.diff(slopes, axis=0) / (times[2:] - times[:-2])]
    )
    robot = ARM.with_limits(acceleration=np.abs(tested).max())  # the least that Pilz would pass
    assert not check(robot, made.trajectory.curve()).feasible
    assert_runs(robot, *made, 3e-3)


def test_a_spike_at_a_point_and_a_tiny_last_interval():
    trajectory, path = plan()
    tables = [trajectory.positions, trajectory.velocities, trajectory.accelerations]
    q, v, a = (np.vstack([table, table[-1]]) for table in tables)
    a[3] = 60.0
    times = np.append(trajectory.times, trajectory.times[-1] + 2e-6)
    assert_runs(ARM, Trajectory(ARM.joints, times, q, v, a), path, 2e-3)


@pytest.mark.parametrize("first", [0.0, 0.05])
def test_a_start_that_is_too_far_off_to_blend_gets_a_move_of_its_own(first):
    trajectory, path = plan()
    later = replace(trajectory, times=trajectory.times + first)
    curve = assert_runs(ARM, later, path, 0.06, offset=0.04)
    assert_allclose(curve.sample(0.3).position, HOME, atol=1e-9)


def test_a_slow_joint_gets_that_move_too_where_the_blend_would_overspeed():
    robot = ARM.with_limits(velocity=0.3)
    assert_runs(robot, *planners.point_to_point(robot, HOME, HOME + 0.3), 0.03, offset=-0.019)


def test_points_without_accelerations_keep_their_cubics():
    trajectory = replace(plan().trajectory, accelerations=None)
    verdict = check(ARM, trajectory)
    assert (verdict.feasible, verdict.duration) == (False, trajectory.times[-1])


@pytest.mark.parametrize("frequency", [8, 20, 40])
def test_a_vibration_is_refused_rather_than_wiped_out(frequency):
    times = np.linspace(0, 2, 2001)
    q = 0.003 * np.sin(2 * np.pi * frequency * times) * np.sin(np.pi * times / 2) ** 4
    v = np.gradient(q, times)
    robot = link(level=True, peak_effort=1e3, max_effort_rate=100 * INERTIA)
    verdict = check(robot, points(times, q, v, np.gradient(v, times)))
    assert {item.limit for item in verdict.violations} == {"effort_rate"}


def test_the_stated_distance_counts_the_points_between_knots():
    times = np.linspace(0, 0.4, 401)
    q = 0.004 * np.exp(-(((times - 0.2125) / 0.004) ** 2))
    found = SampledPlan(link(), points(times, q, np.gradient(q, times), 0 * q))
    assert found.distance(found.smoothed(0.025)) == pytest.approx(0.004, rel=0.1)


def test_check_judges_the_plain_curve_where_the_controller_runs_it_unchecked():
    robot, trajectory = ARM.with_parameters({"safety.check_trajectories": False}), plan().trajectory
    verdict = check(robot, trajectory)
    assert (verdict.feasible, verdict.duration) == (
        False,
        admit_alone(robot, trajectory, COLD).curve.end,
    )


@pytest.mark.parametrize("time", [0.0, 0.1])
def test_a_plan_that_is_already_there(time):
    rest = np.zeros((1, 2))
    trajectory = Trajectory(ARM.joints, [time], [HOME], rest, rest)
    assert_runs(ARM, trajectory, np.linspace(HOME, HOME + 0.015, 5), 1e-9, offset=0.015)


def test_one_joint_on_another_turn_while_the_other_holds(tmp_path):
    text = (CONFIG / "two_link.urdf").read_text().replace('"revolute"', '"continuous"')
    (tmp_path / "arm.urdf").write_text(text)
    robot = type(ARM).from_urdf(tmp_path / "arm.urdf", {"actuators.all.max_acceleration": 6.0})
    made = planners.point_to_point(robot, np.array([0.0, 3.0]), np.array([0.0, 3.7]))
    start = Start(Point.at_rest(np.array([0.8, 3.0 - 2 * np.pi])))
    admitted = Admission(robot, made.trajectory.of_joints(["elbow"])).admit(start, COLD)
    assert "smoothed" in admitted.note
    assert_allclose(admitted.curve.sample(9.0).position, [0.8, 3.7 - 2 * np.pi])


@pytest.mark.parametrize("kind", ["velocity", "acceleration", "peak_effort"])
def test_points_that_are_past_a_limit_are_refused(kind):
    trajectory = plan().trajectory
    state = trajectory.positions, trajectory.velocities, trajectory.accelerations
    needed = {"velocity": state[1], "acceleration": state[2]}.get(kind)
    needed = np.abs(ARM.inverse_dynamics(*state) if needed is None else needed).max(axis=0)
    assert check(ARM.with_limits(**{kind: 1.02 * needed}), trajectory, limits=SINGLE_PASS).feasible
    robot = ARM.with_limits(**{kind: 0.97 * needed})
    assert not check(robot, trajectory).feasible
    with pytest.raises(NoSolutionError, match=kind):
        Admission(robot, trajectory).admit(Start(Point.at_rest(HOME)), COLD)


@pytest.mark.parametrize(
    ("limits", "trajectory"),
    [
        ({"max_acceleration": 15}, move(0, 1, 0.1)),
        ({"max_acceleration": 15}, move(0, 0.1, 0.1)),
        ({"max_acceleration": 1000, "peak_effort": 100 * INERTIA}, move(0, 1, 0.1)),
        ({"peak_effort": 100 * INERTIA}, move(0, 1, 0.1)),
        ({"max_acceleration": 15}, points([0, 1], [0, 0], [0, 0], [16, 16])),
    ],
)
def test_sparse_points_that_need_far_more_between_them_are_refused(limits, trajectory):
    assert not check(link(level=True, max_velocity=100, **limits), trajectory).feasible


def test_the_largest_payload_is_where_check_turns_and_names_the_drive():
    trajectory = plan(1, 2).trajectory
    found = max_payload(ARM, trajectory, limits=SINGLE_PASS)
    assert found.limit == "peak_effort"
    for share, feasible in ((0.999, True), (1.01, False)):
        loaded = ARM.with_payload(replace(ARM.payload, mass=share * found.mass))
        assert check(loaded, trajectory, limits=SINGLE_PASS).feasible is feasible
    assert (
        "peak_effort" in check(ARM.with_payload(Payload(1.1 * found.mass)), trajectory).explanation
    )


def test_the_command_line_checks_and_simulates_that_curve(tmp_path):
    trajectory = plan(1, 2).trajectory
    write_trajectory(tmp_path / "plan.csv", trajectory)
    given = [CONFIG / "two_link.urdf", tmp_path / "plan.csv", "--params", CONFIG / "two_link.yaml"]
    given += ["--set", "actuators.all.max_acceleration=6"]
    checked = dynamics("check", *given)
    assert (checked.status, "smoothed" in checked.out) == (0, True)
    run = dynamics("simulate", *given, "--settle", 0, "--json").json["runs"][0]
    assert (run["outcome"], run["note"]) == ("completed", check(ARM, trajectory).notes[0])
