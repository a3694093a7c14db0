"""Cartesian waypoints into joint trajectories."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.analysis.cartesian import PathError, cartesian_trajectory
from dynamics_node.errors import InputError
from dynamics_node.model.poses import displaced, make_pose, pose_error
from dynamics_node.motion.cartesian import cartesian_curve
from support.mujoco_robot import MujocoRobot
from support.robots import DEMO_HOME, FR3_ARM, FR3_HOME, own_robot, shared_robot

ARM = own_robot("demo_arm")
HOME = ARM.frame_pose(DEMO_HOME)


def beside(*step, pose=HOME):
    return displaced(pose, np.pad(step, (0, 6 - len(step))).astype(float))


def tool_path(robot, curve, count=400):
    """Return the tool's positions along a curve, by MuJoCo's kinematics."""
    oracle, places = MujocoRobot(robot.description.xml, robot.joints), []
    for q in curve.sample(np.linspace(curve.start, curve.end, count)).position:
        oracle.place(q)
        oracle.mujoco.mj_kinematics(oracle.model, oracle.data)
        places.append(oracle.data.body(robot.tool_frame).xpos.copy())
    return np.array(places)


def off_the_lines(places, corners):
    gaps = []
    for first, last in pairwise(corners):
        line = last - first
        share = np.clip((places - first) @ line / (line @ line), 0, 1)
        gaps.append(np.linalg.norm(places - first - share[:, None] * line, axis=1))
    return np.min(gaps, axis=0).max()


CORNERS = [beside(0, 0.2, 0, 0, 0, 0.3), beside(-0.1, 0.2, -0.15, 0.2)]


@pytest.mark.parametrize(("times", "tolerance"), [([1.0, 2.5], 1e-5), (None, 1e-4)])
def test_the_tool_runs_on_straight_lines(times, tolerance):
    trajectory, verdict = cartesian_trajectory(ARM, DEMO_HOME, CORNERS, times)
    assert verdict.feasible
    corners = [pose[:3, 3] for pose in (HOME, *CORNERS)]
    assert off_the_lines(tool_path(ARM, trajectory.curve()), corners) < tolerance
    assert_allclose(ARM.frame_pose(trajectory.positions[-1]), CORNERS[-1], atol=1e-8)
    state = trajectory.positions, trajectory.velocities, trajectory.accelerations
    assert_allclose(trajectory.efforts, ARM.inverse_dynamics(*state), atol=0.2)
    if times:
        assert_allclose(ARM.frame_pose(trajectory.curve().sample(1.0)[0]), CORNERS[0], atol=1e-8)
    else:
        assert verdict.margins[0].usage > 0.95


def test_a_timing_that_is_too_fast_is_a_verdict():
    _, verdict = cartesian_trajectory(ARM, DEMO_HOME, CORNERS, [0.1, 0.2])
    assert not verdict.feasible


@pytest.mark.parametrize("timed", [False, True])
def test_a_smooth_path_runs_round_a_circle_without_stopping(timed):
    shares = np.linspace(0, 1, 33)
    angles = 2 * np.pi * (shares**3 * (10 - 15 * shares + 6 * shares**2) if timed else shares)
    circle = [beside(0.1 * np.cos(angle) - 0.1, 0.1 * np.sin(angle)) for angle in angles]
    curve = cartesian_curve(ARM, DEMO_HOME, circle, 4 * shares if timed else None, smooth=True)
    places = tool_path(ARM, curve)
    assert_allclose(np.linalg.norm(places - beside(-0.1)[:3, 3], axis=1), 0.1, atol=2e-5)
    assert np.linalg.norm(np.diff(places, axis=0), axis=1)[40:-40].min() > 3e-4


def blocked(robot, start, waypoints, **options):
    with pytest.raises(PathError) as caught:
        cartesian_curve(robot, start, waypoints, **options)
    return caught.value


def test_the_edge_of_the_workspace_is_found_where_geometry_puts_it():
    error = blocked(ARM, DEMO_HOME, [beside(0, 0, 0.05), beside(0.6, 0, 0.05)])
    assert (error.obstacle, error.waypoint) == ("unreachable", 1)
    wrist = error.pose[:3, 3] - 0.12 * error.pose[:3, 2]
    assert np.linalg.norm(wrist - [0, 0, 0.21]) == pytest.approx(0.42 + 0.39, abs=0.01)
    assert f"{error.fraction:.0%} of the way to waypoint 1" in str(error)


def test_a_joint_limit_is_named_with_its_place():
    start = DEMO_HOME + np.eye(6)[5] * 2.55
    pose = ARM.frame_pose(start)
    error = blocked(ARM, start, [beside(0, 0, 0, *pose[:3, 2], pose=pose)])  # 1 rad of roll
    assert (error.obstacle, error.joint, error.waypoint) == ("joint_limit", "wrist_roll", 0)
    assert error.fraction == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("sideways", [0.0, 0.004])
def test_a_singularity_is_named_with_its_place(sideways):
    start, end = DEMO_HOME.copy(), DEMO_HOME.copy()
    start[4], end[4], end[3] = 0.3, -0.3, sideways
    error = blocked(ARM, start, [ARM.frame_pose(end)])
    assert error.obstacle == "singularity"
    assert error.joint in ("forearm_roll", "wrist_roll")
    assert error.fraction == pytest.approx(0.5, abs=0.1)


def test_millimetres_are_out_of_reach_at_once():
    error = blocked(ARM, DEMO_HOME, [HOME, make_pose([500, 0, 400])])
    assert (error.obstacle, error.waypoint, error.fraction) == ("unreachable", 1, 1.0)
    assert "metres" in str(error)


def test_free_axes_let_a_short_arm_follow():
    robot, start = own_robot("two_link"), np.array([0.4, -0.9])
    goal = beside(-0.1, 0, 0.1, pose=robot.frame_pose(start))
    assert "axes" in str(blocked(robot, start, [goal]))
    end = cartesian_curve(robot, start, [goal], [1.0], axes=["x", "z"]).sample(1.0).position
    assert_allclose(robot.frame_pose(end)[:3, 3], goal[:3, 3], atol=1e-9)


def test_a_spare_joint_keeps_another_off_its_limit():
    robot = shared_robot("fr3_hand", joints=FR3_ARM)
    goal = beside(0, 0.3, 0, pose=robot.frame_pose(FR3_HOME))
    assert cartesian_curve(robot, FR3_HOME, [goal]).sample(1.0).position[0] > 0.1
    tight = robot.with_parameters({"actuators.fr3_joint1.max_position": 0.05})
    curve = cartesian_curve(tight, FR3_HOME, [goal])
    assert curve.sample(np.linspace(0, 1, 200)).position[:, 0].max() < 0.05
    assert np.abs(pose_error(goal, robot.frame_pose(curve.sample(1.0).position))).max() < 1e-9


def test_staying_put_is_a_path_too():
    for smooth in (False, True):
        trajectory, verdict = cartesian_trajectory(ARM, DEMO_HOME, [HOME, HOME], smooth=smooth)
        assert verdict.feasible
        assert_allclose(trajectory.positions - DEMO_HOME, 0, atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"waypoints": []}, "no waypoints"),
        ({"waypoints": [np.ones((4, 4))]}, "Waypoint 0 is no rigid transform"),
        ({"waypoints": [[0.1, 0.2, 0.3]]}, "Waypoint 0 has shape"),
        ({"times": [1.0]}, "times has shape"),
        ({"times": [2.0, 1.0]}, "Waypoint 1 has the time 1 s"),
        ({"times": [0.0, 1.0]}, "Waypoint 0 has the time 0 s"),
        ({"times": [1.0, 2.0], "scale": 0.5}, "either"),
        ({"frame": "tool"}, "Did you mean 'tool0'"),
        ({"frame": ARM.description.root}, "No commanded joint moves"),
        ({"axes": ["yaw"]}, "no axis 'yaw'"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(InputError, match=words):
        cartesian_trajectory(ARM, DEMO_HOME, **({"waypoints": CORNERS} | arguments))
