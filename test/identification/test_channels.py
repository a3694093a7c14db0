"""Effort channels that measure nothing are named and left out; the other joints are fitted."""

from dataclasses import replace

import numpy as np
import pytest

from dynamics_node import Run, identify, validate
from dynamics_node.errors import InputError
from dynamics_node.identification.samples import prepare
from support.identification import altered, recorded, waves
from support.robots import own_robot

pytestmark = pytest.mark.filterwarnings("error")

ARM = own_robot("two_link")
TRUTH = altered(ARM)
RECORDING = recorded(TRUTH, 8, rate=100)
SHOULDER, ELBOW = RECORDING.efforts.T
RANDOM = np.random.default_rng(0)
FAULTS = {
    "no efforts for elbow": ELBOW * np.nan,
    "elbow never change.": ELBOW * 0,
    "elbow never change but for a few stray counts": 0.1 * (RANDOM.random(len(ELBOW)) < 0.03),
    "elbow stop changing": np.where(RECORDING.times < 4, ELBOW, ELBOW[400]),
    "no drive gives that much": RANDOM.normal(size=len(ELBOW)) * 1e30,
    "elbow are garbage": RANDOM.normal(size=len(ELBOW)) * 40,
}


def with_elbow(efforts):
    return [Run(replace(RECORDING, efforts=np.column_stack([SHOULDER, efforts])))]


@pytest.mark.parametrize("words", FAULTS)
def test_each_fault_is_named_and_scores_nothing(words):
    found = validate(TRUTH, with_elbow(FAULTS[words]))
    assert any(words in line for line in found.warnings)
    assert [joint.joint for joint in found.score.joints] == ["shoulder"]
    assert (found.score.rms_error < 0.1, found.causes) == (True, ())


def test_the_other_joint_is_fitted_with_the_dead_ones_motion():
    found = identify(ARM, with_elbow(ELBOW * 0))
    assert not any("elbow" in name for name in found.changes)
    motion = waves(TRUTH, np.arange(0, 20, 0.05), seed=9)
    error = found.robot.inverse_dynamics(*motion) - TRUTH.inverse_dynamics(*motion)
    assert error[:, 0].std() < 0.1


def test_coarse_counts_and_a_drive_at_its_limit_are_no_faults():
    for efforts in (np.round(ELBOW), ELBOW.clip(max=np.median(ELBOW))):
        samples = prepare(ARM, with_elbow(efforts))
        assert (samples.usable.all(), samples.notes) == (True, ())


def test_a_joint_that_is_held_under_load_and_reads_nothing():
    still = recorded(TRUTH, 8, motion=lambda times: [x * [1, 0] for x in waves(TRUTH, times)])
    samples = prepare(ARM, [Run(replace(still, efforts=still.efforts * [1, 0]))])
    assert samples.usable.tolist() == [True, False]


def test_a_brief_freeze_costs_only_its_rows():
    frozen = np.where((RECORDING.times > 3) & (RECORDING.times < 4.2), 0.0, ELBOW)
    found = validate(TRUTH, with_elbow(frozen))
    assert any("in which the effort of elbow is frozen" in line for line in found.warnings)
    assert (len(found.score.joints), found.score.rms_error < 0.1) == (2, True)


def test_a_dead_motor_spoils_the_joints_that_it_turns_with():
    motors = {"effort_source": "current", "actuators.all.torque_constant": 1.0}
    for matrix, source in (([1, 1, 0, 1], motors), ([1, 0, 1, 1], {})):
        belt = {"transmissions.belt": {"joints": list(ARM.joints), "matrix": matrix}}
        robot = TRUTH.with_parameters(belt | source)
        q, v, a = waves(robot, RECORDING.times)
        efforts = robot.measurement_from_effort(robot.inverse_dynamics(q, v, a)) * [1, 0]
        runs = [Run(replace(RECORDING, positions=q, efforts=efforts))]
        if source:  # the shoulder's motor is measured, and its joint has no other
            assert validate(robot, runs).score.rms_error < 0.1
        else:
            with pytest.raises(InputError, match="No drive's effort is known"):
                identify(robot, runs)
