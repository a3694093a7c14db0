"""Effort channels that measure nothing are named and left out; the other joints are fitted."""

from dataclasses import replace

import numpy as np
import pytest

from dynamics_node import Run, identify, validate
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


def test_coarse_counts_and_a_joint_at_rest_are_no_faults():
    assert prepare(ARM, with_elbow(np.round(ELBOW))).usable.all()
    still = recorded(TRUTH, 8, motion=lambda times: [x * [1, 0] for x in waves(TRUTH, times)])
    assert prepare(ARM, [Run(replace(still, efforts=still.efforts * [1, 0]))]).usable.all()
