"""FollowJointTrajectory's outcomes, without ROS."""

import numpy as np
import pytest

from dynamics_node import Trajectory
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.goal import Code, Goal, Status, refusal
from dynamics_node.errors import DynamicsError
from support.rig import Rig
from support.robots import own_robot

LINK = own_robot("one_link")
MOVE = Trajectory(["shoulder"], [0.5], [[0.5]])
SAGGING = {"payload.mass": 0.5}  # by 0.03 rad


def start(plant=None, trajectory=MOVE, **options):
    rig = Rig(LINK, [0.0], plant=plant)
    dispatcher = Dispatcher(LINK, rig.controller)
    return rig, dispatcher, Goal(dispatcher, trajectory, **options)


def outcome(rig, dispatcher, goal, patience=3.0):
    for _ in range(round(patience / 0.02)):
        if result := goal.judge(dispatcher.poll()):
            return result.status, result.code
        rig.run(0.02)
    return None


@pytest.mark.parametrize(
    ("plant", "options", "expected"),
    [
        (None, {"path_tolerance": [("shoulder", 0.01, 0.1)]}, Code.SUCCESSFUL),
        (SAGGING, {}, Code.GOAL_TOLERANCE_VIOLATED),
        (SAGGING, {"goal_tolerance": [("shoulder", 0.0, 0.0)]}, Code.GOAL_TOLERANCE_VIOLATED),
        (SAGGING, {"goal_tolerance": [("shoulder", 0.05, 0.0)]}, Code.SUCCESSFUL),
        (SAGGING, {"goal_tolerance": [("shoulder", -1.0, 0.0)]}, Code.SUCCESSFUL),
        (SAGGING, {"path_tolerance": [("shoulder", 0.01, 0.0)]}, Code.PATH_TOLERANCE_VIOLATED),
        (SAGGING, {"path_tolerance": [("shoulder", 0.0, 0.05)]}, Code.PATH_TOLERANCE_VIOLATED),
    ],
)
def test_tolerances(plant, options, expected):
    rig, dispatcher, goal = start(plant, **options)
    status = Status.SUCCEEDED if expected is Code.SUCCESSFUL else Status.ABORTED
    assert outcome(rig, dispatcher, goal) == (status, expected)
    assert rig.phase == ("braking" if expected is Code.PATH_TOLERANCE_VIOLATED else "holding")


def test_the_time_tolerance_says_how_long_to_wait():
    running = start(SAGGING, time_tolerance=2.0)
    assert outcome(*running, patience=2.4) is None
    assert outcome(*running, patience=0.2) == (Status.ABORTED, Code.GOAL_TOLERANCE_VIOLATED)


def test_a_cancel_ends_once_the_reference_rests():
    rig, dispatcher, goal = start()
    rig.run(0.2)
    goal.cancel()
    assert goal.judge(dispatcher.poll()) is None
    assert outcome(rig, dispatcher, goal) == (Status.CANCELED, Code.SUCCESSFUL)
    assert 0.15 < rig.plant.position < 0.4


def test_a_newer_goal_preempts_and_a_late_cancel_does_not_touch_it():
    rig, dispatcher, first = start()
    rig.run(0.2)
    second = Goal(dispatcher, Trajectory(["shoulder"], [1.0], [[-0.2]]))
    assert outcome(rig, dispatcher, first) == (Status.ABORTED, Code.INVALID_GOAL)
    first.cancel()
    assert outcome(rig, dispatcher, second) == (Status.SUCCEEDED, Code.SUCCESSFUL)


@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        (lambda rig: rig.controller.stop(), Code.INVALID_GOAL),
        (lambda rig: setattr(rig, "deliver", lambda message: []), Code.INVALID_GOAL),
        (
            lambda rig: setattr(rig.plant, "disturbance", np.array([-19.0])),
            Code.PATH_TOLERANCE_VIOLATED,
        ),
    ],
    ids=["stop", "stale", "tracking error"],
)
def test_a_stop_or_a_fault_aborts(trouble, code):
    rig, dispatcher, goal = start()
    rig.run(0.1)
    trouble(rig)
    assert outcome(rig, dispatcher, goal) == (Status.ABORTED, code)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"trajectory": Trajectory(["elbow"], [1.0], [[0.0]])}, Code.INVALID_JOINTS),
        ({"path_tolerance": [("elbow", 0.1, 0.0)]}, Code.INVALID_JOINTS),
        ({"goal_tolerance": [("shoulder", -0.5, 0.0)]}, Code.INVALID_GOAL),
        ({"stamp": 1.0}, Code.OLD_HEADER_TIMESTAMP),
        ({"trajectory": Trajectory(["shoulder"], [0.1], [[3.0]])}, Code.INVALID_GOAL),
    ],
)
def test_a_bad_goal_gets_its_code(options, code):
    with pytest.raises(DynamicsError) as error:
        start(**options)
    assert (refusal(error.value).status, refusal(error.value).code) == (Status.ABORTED, code)
