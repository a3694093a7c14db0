"""Faults of the set-up are told apart on vendors' arms, whose links and drives are unknown."""

import math
from dataclasses import replace

import numpy as np
import pytest

from dynamics_node import Robot, identify
from dynamics_node.errors import InputError
from dynamics_node.files.recordings import read_recording, write_recording
from dynamics_node.identification.causes import likely_causes
from dynamics_node.identification.causes.marginal import System, Variances, marginalise
from dynamics_node.identification.samples import Run, prepare
from dynamics_node.identification.validation import validate
from dynamics_node.report.validation import validation_page
from support import planted
from support.cli import dynamics
from support.identification import recorded
from support.planted import arm, causes_of, faults
from support.robots import own_robot, shared

pytestmark = pytest.mark.filterwarnings("error")


def named(name, plant, seed=0, **options):
    """Return the causes, which must hold the planted faults and no others."""
    robot = arm(name)
    causes = causes_of(robot, plant.recording(robot, seed, duration=8, **options))
    assert faults(robot, causes) == plant.expected
    return causes


def test_a_wall_mount_is_stated_as_the_parameter_that_cures_it(tmp_path):
    urdf, path = shared("robots/ur5e.urdf"), tmp_path / "run.csv"
    recording = planted.mount([9.81, 0, 0]).recording(arm("ur5e"), duration=8)
    write_recording(path, recording)
    (cause,) = dynamics("validate", urdf, path, "--json").json["causes"]
    assert (cause["kind"], cause["parameters"]) == ("mount", {"gravity": [9.81, 0, 0]})
    assert "Set gravity: [9.81, 0.0, 0.0]." in cause["message"]
    assert "does not fix" not in cause["message"]


def test_identify_refuses_a_wrong_mount_and_the_report_has_the_cure(tmp_path):
    robot = own_robot("two_link")
    runs = [Run(planted.mount([0, 0, 9.81]).recording(robot, duration=6))]
    with pytest.raises(InputError, match="mounted another way"):
        identify(robot, runs)
    validation_page(validate(robot, runs), []).write(tmp_path / "report.html")
    assert "<td>gravity</td><td>[0.0, 0.0, 9.81]</td>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "stated", "true", "misreading"),
    [
        ("ur10", [0, 0, -9.81], planted.tilted(180), True),
        ("xarm7", [0, 0, -9.81], planted.tilted(4, 120), False),
        ("ur10", [9.81, 0, 0], planted.tilted(90, 35), True),
        ("z1", [0, 0, -1], planted.tilted(0), True),
    ],
    ids=["ceiling", "slight tilt", "yaw on a wall", "in g"],
)
def test_any_other_gravity(name, stated, true, misreading):
    recording = planted.mount(true).recording(arm(name), duration=8)
    (cause,) = causes_of(arm(name).with_parameters({"gravity": stated}), recording)
    assert (cause.kind, cause.misreading) == ("mount", misreading)
    assert cause.parameters["gravity"] == pytest.approx(true, abs=0.3)  # under 2°


def test_a_planar_motion_does_not_fix_the_mount():
    robot = own_robot("two_link")
    (cause,) = causes_of(robot, planted.mount([9.81, 0, 0]).recording(robot, duration=8))
    assert cause.parameters == {"gravity": [9.81, 0, 0]}
    assert "does not fix its direction" in cause.message
    assert "cannot tell it from: encoder_offset of shoulder" in cause.message
    (cause,) = causes_of(robot, planted.mount([0, 9.81, 0]).recording(robot, duration=8))
    assert "gravity: [0.0, 9.81, 0.0]" in cause.message


@pytest.mark.parametrize(
    ("name", "joint", "size"), [("ur5e", 2, 0.3), ("fr3", 3, -0.05), ("ur10", 1, 3.1)]
)
def test_an_offset_shows_through_wrong_links(name, joint, size):
    cause = named(name, planted.offset(joint, size))[0]
    key = f"actuators.{arm(name).joints[joint]}.encoder_offset"
    assert cause.parameters == {key: pytest.approx(size, rel=0.02, abs=0.015)}


@pytest.mark.parametrize(
    "plant",
    [
        planted.payload(0.3),
        planted.direction(2, effort=1),
        planted.swapped(0, 2),
        planted.swapped(1, 2, motion=False),
        planted.garbage(3),
        planted.payload(0.2) + planted.current(1000 / np.array([13, 14, 11, 8, 9, 6])),
        planted.mount(planted.tilted(180)) + planted.sign(5),
    ],
    ids=["payload", "position", "order", "efforts", "garbage", "mA", "ceiling and sign"],
)
def test_no_sign_is_blamed_for_another_cause(plant):
    named("ur10", plant)


def test_a_sign_that_could_be_a_direction_says_so():
    robot = arm("ur10")
    (cause,) = causes_of(robot, planted.direction(5, effort=1).recording(robot, duration=8))
    assert {cause.kind, *cause.alternatives} == {"sign", "direction"}
    assert cause.message.endswith("Check it on the robot before you change anything.")


def test_a_coupling_is_stated_as_the_parameter_that_cures_it():
    robot = arm("ur10")
    causes = named("ur10", planted.coupling((4, 5), [1, 0, 1, 1]))
    (cause,) = (cause for cause in causes if cause.kind == "coupling")
    assert (cause.joints, cause.misreading) == (robot.joints[4:], False)
    assert robot.with_parameters(cause.parameters).drives.matrix[5, 4] == 1


def test_the_motors_of_a_differential_are_no_flipped_sign():
    robot = arm("ur10")
    recording = planted.coupling((3, 4), [1, 1, 1, -1], at_motors=True).recording(robot, 0)
    assert "sign" not in {cause.kind for cause in causes_of(robot, recording)}


def test_an_unusable_channel_counts_for_nothing():
    robot = own_robot("two_link")
    samples = prepare(robot, [Run(planted.sign(1).edited(recorded(robot, 6), robot))])
    assert [cause.kind for cause in likely_causes(robot, samples)] == ["sign"]
    assert likely_causes(robot, replace(samples, usable=np.array([True, False]))) == []


def test_a_spring_on_one_joint_is_not_current():
    robot = arm("ur10")
    recording = planted.current([1, 0.2, 1, 1, 1, 1]).recording(robot, duration=8)
    cause = causes_of(robot, recording)[0]
    assert (cause.kind, cause.joints) == ("masses", robot.joints[1:2])


def test_faults_planted_into_a_real_recording():
    robot = Robot.from_urdf(shared("recordings/staubli_tx40/robot.urdf"))
    real = read_recording(shared("recordings/staubli_tx40/train.csv"), robot.joints)
    for plant in (planted.offset(1, 0.3), planted.current([0.1, 0.12, 0.2, 0.3, 0.3, 0.5])):
        assert faults(robot, causes_of(robot, plant.edited(real, robot))) == plant.expected


def test_percent_of_rated_effort_beside_poor_wrist_sensors_is_no_flipped_sign():
    robot = Robot.from_urdf(shared("recordings/kuka_lwr4/robot.urdf"))
    real = read_recording(shared("recordings/kuka_lwr4/validation.csv"), robot.joints)
    plant = planted.current(planted.rated(robot))
    assert faults(robot, causes_of(robot, plant.edited(real, robot))) == plant.expected


def test_the_marginal_likelihood_is_the_density_of_the_data():
    from scipy.stats import multivariate_normal

    rng = np.random.default_rng(0)
    columns, term = rng.normal(size=(40, 11)), rng.normal(size=40)
    data = columns @ rng.normal(0, 0.2, 11) - term + rng.normal(0, 0.3, 40)
    table = np.column_stack([columns, term, data])
    one, grams = np.ones(1), (table.T @ table)[None]
    system = System(grams, 40 * one, 0 * one, one, one, np.zeros(13))
    found = marginalise(system, Variances(np.ones(1), np.ones(1), 1.0))
    error, bodies, shared_variance = found.variances
    # The term's weight may not be negative, so it is zero, and the data are plainly Gaussian.
    covariance = columns * [*np.repeat(bodies, 10), 1] @ columns.T + error * np.eye(40)
    density = multivariate_normal(cov=covariance).logpdf(data) + 20 * math.log(2 * math.pi)
    ratios = np.array([bodies[0] / shared_variance, shared_variance / 0.02**2])
    hyperprior = [0.5, 0.25] @ (np.log(ratios) + 1 / ratios - 1)
    assert found.cost == pytest.approx(hyperprior - density, abs=0.1)
