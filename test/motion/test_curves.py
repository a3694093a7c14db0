"""The curve through waypoints, against SciPy and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BPoly

from dynamics_node import Trajectory
from dynamics_node.errors import TooLargeError, TrajectoryError
from dynamics_node.motion.curve import Point
from dynamics_node.motion.stopping import stop_from
from support.robots import own_robot, random_states

RNG = np.random.default_rng(0)
TIMES = np.cumsum(RNG.uniform(0.05, 1, 6))
Q, V, A = RNG.normal(size=(3, 6, 2))
SAMPLES = np.linspace(TIMES[0], TIMES[-1], 500)
CURVE = Trajectory("ab", TIMES, Q, V, A).curve()


@pytest.mark.parametrize("fields", [(Q, V), (Q, V, A)], ids=["cubic", "quintic"])
def test_hermite_curves_match_scipy(fields):
    curve = Trajectory("ab", TIMES, *fields).curve()
    oracle = BPoly.from_derivatives(TIMES, np.stack(fields, axis=1))
    for order, values in enumerate(curve.sample(SAMPLES)):
        assert_allclose(values, oracle(SAMPLES, order), atol=1e-8)
    start, _, table = curve.piece_at(SAMPLES[200])
    assert_allclose(
        (SAMPLES[200] - start) ** np.arange(6) @ table, np.ravel(curve.sample(SAMPLES[200]))
    )


def test_positions_alone_give_a_smooth_curve_with_real_inertial_effort():
    curve = Trajectory(["shoulder"], [0, 0.1, 0.2], [[0], [1], [0]]).curve()
    assert_allclose(curve.sample([0, 0.1, 0.2]).position.ravel(), [0, 1, 0], atol=1e-12)
    assert_allclose(curve.derivatives([0, 0.2], 3)[1:], 0, atol=1e-8)
    assert_allclose(curve.derivatives(0.1, 4), curve.derivatives(0.1, 4, before=True), atol=1e-6)
    assert_allclose(own_robot("one_link").terms(*curve.sample(0.1)).inertial, -0.24 * 2000 / 3)


def test_outside_its_span_a_curve_stands_still():
    q, v, a = CURVE.sample([-5.0, 100.0])
    assert_allclose(q, Q[[0, -1]], atol=1e-10)
    assert not v.any()
    assert not a.any()


def test_cutting_adding_and_slowing_keep_the_motion():
    middle = SAMPLES[250]
    glued = CURVE.until(middle).then(CURVE.after(middle))
    assert_allclose(glued.sample(SAMPLES[:-1]), CURVE.sample(SAMPLES[:-1]), atol=1e-7)
    later = CURVE.shifted(0.77)
    times = SAMPLES[1:] + 0.3
    both = np.add(CURVE.sample(times), later.sample(times))
    assert_allclose((CURVE + later).sample(times), both, atol=1e-7)
    slow = CURVE.slowed(2).sample(2 * middle - TIMES[0])
    assert_allclose(slow, np.array(CURVE.sample(middle)) / [[1], [2], [4]])


def test_a_repeated_point_is_merged():
    assert len(Trajectory("a", [0, 1, 1, 2], [[0], [1], [1], [2]]).timed().times) == 3


@pytest.mark.parametrize(
    ("times", "words"),
    [
        ([0, 1, 1], "Point 2 has the time 1 s, and the different point 1"),
        ([0, 2, 1], "Point 2.*must rise"),
        ([0, 0, 0], "retime"),
        ([-1, 0, 1], "negative"),
        ([0, np.nan, 1], r"times\[1\] is nan"),
    ],
)
def test_bad_times_are_refused(times, words):
    with pytest.raises(TrajectoryError, match=words):
        Trajectory("a", times, [[0], [1], [2]]).curve()


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([([0, 0], [], [], []), ([1], [], [], [])], "Point 1 has 1 positions for 2 joints"),
        ([([0, 0], [0, 0], [], []), ([1, 1], [], [], [])], "Point 1 has 0 velocities"),
        ([([0, 0], [], [0, 0], [])] * 2, "accelerations but no velocities"),
    ],
)
def test_ragged_points_are_refused(points, words):
    with pytest.raises(TrajectoryError, match=words):
        Trajectory.from_points("ab", [0, 1], points)


def test_a_year_is_refused_at_once():
    with pytest.raises(TooLargeError, match="31,536,000 seconds"):
        Trajectory("a", [0, 365 * 86400], [[0], [1]]).curve()


def test_a_straight_stop_keeps_to_the_limits():
    robot = own_robot("demo_arm", **{"payload.mass": 2.0})
    q, v, _ = random_states(robot, 200)
    for position, velocity in zip(0.4 * q, 1.5 * v, strict=True):
        stop = stop_from(robot, Point(position, velocity, 0 * velocity))
        motion = stop.sample(np.linspace(0, stop.end, 50))
        assert (np.abs(robot.inverse_dynamics(*motion)) <= robot.limits.peak_effort).all()
        assert_allclose(motion.position[-1], position + velocity * stop.end / 2)
        assert_allclose(motion.velocity[-1], 0, atol=1e-10)
