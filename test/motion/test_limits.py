"""A new kind of limit is one class and a line in the registry; everything else then obeys it."""

import copy
import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from dynamics_node.analysis.feasibility import check
from dynamics_node.analysis.retiming import retime
from dynamics_node.model import actuators
from dynamics_node.motion.curve import Point
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.base import MagnitudeLimit
from dynamics_node.motion.pace_change import stop_along
from dynamics_node.motion.stopping import stop_from, stopping_time
from dynamics_node.parameters.model import ActuatorParameters
from dynamics_node.report.feasibility import unchecked_sentences, usage_table
from support import paths
from support.moves import INERTIA, link, move, violation
from support.robots import DEMO_HOME, own_robot


class Jerk(MagnitudeLimit):
    kind = "test_jerk"
    unit = "{position}/s³"
    sentence = "jerks by {value} at {time}, over its limit of {bound}"
    uses_jerk = True

    def value(self, samples):
        return samples.jerk

    @staticmethod
    def shortest_stop(robot, start):
        v, a, most = np.abs(start.v), np.abs(start.a), robot.limits.test_jerk
        return 2 * a / most + np.sqrt((2 * a / most) ** 2 + 6 * v / most)  # 6 v / T^2 + 4 a / T


class Deceleration(MagnitudeLimit):
    kind = "test_deceleration"
    unit = "{position}/s²"
    sentence = "slows down by {value} at {time}, over its limit of {bound}"

    def value(self, samples):
        return np.maximum(-np.sign(samples.v) * samples.a, 0.0)

    @staticmethod
    def shortest_stop(robot, start):
        return 1.5 * np.abs(start.v) / robot.limits.test_deceleration


@dataclass(frozen=True, eq=False)
class MoreLimits(actuators.Limits):
    test_jerk: np.ndarray
    test_deceleration: np.ndarray


@pytest.fixture
def limited(monkeypatch):
    """Register both kinds, and return a function that gives a robot their bounds."""
    for kind in (Jerk.kind, Deceleration.kind):
        monkeypatch.setitem(actuators._LIMITS, kind, f"max_{kind}")
        monkeypatch.setattr(ActuatorParameters, f"max_{kind}", None, raising=False)
    monkeypatch.setattr(actuators.Limits, "of", MoreLimits.of)
    REGISTRY.extend([Jerk, Deceleration])
    yield lambda robot, jerk=np.inf, deceleration=np.inf: robot.with_limits(
        test_jerk=jerk, test_deceleration=deceleration
    )
    del REGISTRY[-2:]


def largest(curve, order):
    return np.abs(curve.derivatives(paths.dense_times(curve.breaks), 4)[order]).max()


def test_the_check_reports_a_new_kind(limited):
    assert check(limited(link(), jerk=60.01), move(0, 1, 1)).feasible
    verdict = check(limited(link(), jerk=50), move(0, 1, 1))
    found = violation(verdict, Jerk.kind)
    assert (found.value, found.bound, found.usage) == pytest.approx((60, 50, 1.2))
    assert found.message.startswith("shoulder jerks by 60 rad/s³ at ")
    # The jerk is 60 (1 - 6 t + 6 t^2), which is above 50 near both ends.
    first = min(verdict.violations, key=lambda item: item.time)
    assert (first.start_time, first.end_time) == pytest.approx((0, 0.5 - 2**0.5 / 3), abs=1e-4)
    header, (row,) = usage_table(verdict)
    assert row[header.index("test jerk")] == 120
    assert "shoulder: test_deceleration" in verdict.unchecked
    assert unchecked_sentences(verdict)[0].endswith("braking, test_deceleration.")
    assert check(limited(link(), jerk=50), move(0, 1, 1), limits=["velocity"]).feasible


@pytest.mark.parametrize(("jerk", "scale"), [(5, 1), (100, 1), (100, 0.5)])
def test_retiming_obeys_a_limit_on_jerk(limited, jerk, scale):
    result = retime(limited(link(level=True), jerk=jerk), move(0, 1, 1), scale=scale)
    assert 0.99 < largest(result.curve(), 3) / (scale * jerk) < 1 + 1e-6
    assert 1 <= result.times[-1] / np.cbrt(32 / (scale * jerk)) < 1.02


def test_retiming_obeys_a_limit_on_deceleration(limited):
    robot = limited(link(level=True, max_acceleration=8, max_velocity=10), deceleration=2)
    result = retime(robot, move(0, 1, 1))
    assert (result.accelerations.max(), result.accelerations.min()) == pytest.approx((8, -2), 2e-3)
    assert 1 <= result.times[-1] / np.sqrt(2 * (1 / 8 + 1 / 2)) < 1.02


def test_retiming_an_arm_obeys_a_new_kind_beside_the_others(limited):
    robot = own_robot("demo_arm")
    path = paths.untimed(robot, DEMO_HOME + np.outer([0, 0.5, 0.2], [1, 0.5, -1, 1, 0.5, -1]))
    assert largest(retime(robot, path).curve(), 3) > 200
    assert 95 < largest(retime(limited(robot, jerk=100), path).curve(), 3) < 100.0001


@pytest.mark.parametrize("acceleration", [0.0, 3.0])
def test_a_straight_stop_respects_a_new_kind(limited, acceleration):
    state = Point(*np.array([[-2.0], [2.0], [acceleration]]))
    assert largest(stop_from(link(level=True), state), 3) > 100
    robot = limited(link(level=True), jerk=12)
    assert largest(stop_from(robot, state), 3) == pytest.approx(12)
    assert stopping_time(robot, *state[:2]) == pytest.approx(1.0)


def test_a_stop_along_a_path_respects_a_new_kind(limited):
    """The path's own jerk is at most 2.8, and adds to that of the shortest straight stop."""
    curve, robot = move(-3, 3, 5).curve(), limited(link(level=True), jerk=12)
    assert largest(stop_along(link(level=True), curve, 2.0), 3) > 100
    stop, straight = stop_along(robot, curve, 2.0), stopping_time(robot, *curve.sample(2.0)[:2])
    assert straight < stop.duration < 1.6 * straight
    assert largest(stop, 3) < 12


@pytest.mark.parametrize(
    "duplicate", [lambda x: x.copy(), copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (lambda x: x.with_limits(peak_effort=3), 1),
        (lambda x: x.with_limits(peak_effort=6), 0.5),
        (lambda x: x.derated(0.25), 1),
    ],
)
def test_a_copy_is_retimed_within_limits_that_were_changed_in_memory(duplicate, change, scale):
    robot = duplicate(change(link(level=True, peak_effort=12, max_velocity=100)))
    result = retime(robot, move(0, 1, 1), scale=scale)
    assert 2.99 < INERTIA * largest(result.curve(), 2) <= 3 + 1e-6
    assert 1 <= result.times[-1] / (2 * np.sqrt(INERTIA / 3)) < 1.02
