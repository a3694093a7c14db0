"""Each likely cause is named where it was planted, and nowhere else."""

import re
from dataclasses import replace

import numpy as np
import pytest

from dynamics_node import Payload, Robot
from dynamics_node.files.recordings import read_recording
from dynamics_node.identification.samples import Run, prepare
from dynamics_node.identification.validation import validate
from support.identification import altered, recorded, waves
from support.robots import own_robot, shared

pytestmark = pytest.mark.filterwarnings("error")

ARM = own_robot("demo_arm", joints=["base_yaw", "shoulder", "elbow", "wrist_pitch"])
VENDOR = altered(ARM, spread=0.03)  # a little off, and with other drives
WEIGHT = Payload(1.5, (0.02, 0.0, 0.05))
ELBOW = np.array([1, 1, -1, 1])


def record(truth, **options):
    return recorded(truth, 6, rate=100, **options)


def changed(truth, positions=1, efforts=1, gravity=0):
    plain = record(truth)
    effort = plain.efforts * efforts + gravity * truth.gravity_effort(plain.positions)
    return replace(plain, positions=plain.positions * positions, efforts=effort)


def offset(truth):
    return record(truth.with_parameters({"actuators.elbow.encoder_offset": 0.25}))


FAULTS = {
    "sign": (lambda truth: changed(truth, efforts=ELBOW), "actuators.elbow.sign: -1"),
    "direction": (lambda truth: changed(truth, ELBOW, ELBOW), "position of elbow"),
    "current": (lambda truth: changed(truth, efforts=[0.08, 0.09, 0.1, 0.14]), "amperes"),
    "gravity": (lambda truth: changed(truth, gravity=-1), "already removed"),
    "encoder_offset": (offset, r"actuators.elbow.encoder_offset: 0\.2[3-6]"),
    "payload": (lambda truth: record(truth.with_payload(WEIGHT)), r"1\.[4-6] kg more at tool0"),
}


def causes(robot, recording):
    return validate(robot, [Run(recording)]).causes


@pytest.mark.parametrize("kind", FAULTS)
def test_a_planted_cause_is_named_and_no_other(kind):
    plant, words = FAULTS[kind]
    first, *others = causes(ARM, plant(VENDOR))
    assert first.kind == kind
    assert first.joints in ((), ("elbow",))
    assert re.search(words, first.message)
    assert {cause.kind for cause in others} <= {"friction", "masses"}  # which VENDOR has


@pytest.mark.parametrize("options", [{}, {"noise": 0}, {"noise": 0.5}, {"pace": 0.1}, {"pace": 4}])
def test_a_right_model_is_accused_of_nothing(options):
    assert causes(ARM, record(ARM, **options)) == ()


def test_the_cures_work():
    for kind, cure in (
        ("sign", {"actuators.elbow.sign": -1}),
        ("encoder_offset", {"actuators.elbow.encoder_offset": 0.25}),
        ("payload", {"payload.mass": 1.5, "payload.center_of_mass": WEIGHT.center_of_mass}),
    ):
        assert causes(ARM.with_parameters(cure), FAULTS[kind][0](ARM)) == ()


def test_missing_friction_is_blamed_on_its_joint_alone():
    (cause,) = causes(ARM, record(ARM.with_parameters({"actuators.elbow.coulomb_friction": 6})))
    assert (cause.kind, cause.joints) == ("friction", ("elbow",))


def test_a_robot_that_is_heavier_all_over_carries_no_payload():
    def heavier(found):
        return f'{found[1]}="{1.2 * float(found[2])}"'

    xml = re.sub(r'(mass value|i[xyz]{2})="([^"]*)"', heavier, ARM.description.xml)
    truth = Robot.from_urdf(xml, ARM.parameters.updated({"tool.mass": 1.08}))
    (cause,) = causes(ARM, record(truth))
    assert cause.kind == "masses"
    assert "20% more" in cause.message


def test_a_payload_that_is_gone():
    (cause,) = causes(ARM.with_payload(WEIGHT), record(ARM))
    assert "1.5 kg less" in cause.message


def test_two_faults_at_once():
    found = causes(ARM, changed(ARM, efforts=0.1 * ELBOW))
    assert [cause.kind for cause in found] == ["current", "sign"]


def test_the_score_of_a_known_error():
    recording = record(ARM, noise=0)
    biased = replace(recording, efforts=recording.efforts + np.array([0, 2, 0, 0]))
    score = validate(ARM, [Run(biased)]).score
    assert score.rms_error == pytest.approx(1.0, abs=0.02)
    assert score.joints[1].mean_error == pytest.approx(-2.0, abs=0.02)
    assert score.joints[2].rms_error < 0.1


def test_filtering_has_no_lag():
    samples = prepare(ARM, [Run(recorded(ARM, 6))])
    for found, true in zip(
        (samples.q, samples.v, samples.a), waves(ARM, samples.times), strict=True
    ):
        assert np.abs(found - true).max() < 0.05 * np.abs(true).max()
    assert np.abs(samples.q - waves(ARM, samples.times)[0]).max() < 5e-4  # 1 ms would be 2e-3


def test_a_standstill_is_scored_without_causes():
    still = record(ARM, motion=lambda times: [np.full((len(times), 4), x) for x in (0.5, 0, 0)])
    found = validate(ARM.with_payload(WEIGHT), [Run(still)])
    assert found.score.rms_error > 1
    assert not found.causes
    assert "stands still" in found.warnings[0]


@pytest.mark.parametrize(
    ("name", "cutoff", "error"), [("kuka_lwr4", 5, 0.97), ("staubli_tx40", 20, 11.98)]
)
def test_real_recordings_score_as_published_and_are_not_misread(name, cutoff, error):
    rigid = {"actuators.all": {"viscous_friction": 0, "coulomb_friction": 0}}
    robot = Robot.from_urdf(shared(f"recordings/{name}/robot.urdf"), rigid)
    recording = read_recording(shared(f"recordings/{name}/validation.csv"), robot.joints)
    found = validate(robot, [Run(recording)], cutoff)
    assert found.score.rms_error == pytest.approx(error, rel=0.01)
    assert {cause.kind for cause in found.causes} <= {"friction", "masses", "coupling"}
    coupled = [cause.joints for cause in found.causes if cause.kind == "coupling"]
    assert coupled == [("joint_5", "joint_6")] * (name == "staubli_tx40")
