"""Fits to made-up recordings of robots whose truth is known."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Robot
from dynamics_node.errors import InputError, ParameterError
from dynamics_node.identification.fitting.bodies import BASIS, Regressor, as_payload, link_bodies
from dynamics_node.identification.fitting.inference import correlation_length, solve
from dynamics_node.identification.identify import identify
from dynamics_node.identification.samples import Run
from dynamics_node.model.description import with_values
from support.identification import altered, model_error, odd_robot, recorded, rows_of, waves
from support.mujoco_robot import MujocoRobot
from support.robots import own_robot, random_states

pytestmark = pytest.mark.filterwarnings("error")

ARM = own_robot("two_link")
TRUTH = altered(ARM)
RECORDING = recorded(TRUTH)
WEIGHT = Payload(2.0, (0.05, 0.0, 0.03), (0.004, 0.005, 0.003))


def fitted(robot, recording, fit="all", **options):
    return identify(robot, [Run(recording)], fit, **options)


@pytest.fixture(scope="module")
def found():
    return fitted(ARM, RECORDING)


@pytest.fixture(scope="module")
def odd():
    truth = altered(odd_robot())
    return truth, fitted(odd_robot(), recorded(truth))


def test_the_regressor_gives_the_change_that_mujoco_sees():
    robot = odd_robot(**{"locked_positions.tilt": 0.0})
    bodies = link_bodies(robot, 1.0)
    x = 0.05 * np.random.default_rng(0).normal(size=(len(bodies), 10))
    links = {b.link: as_payload(b.changed(row), "") for b, row in zip(bodies, x, strict=True)}
    before = MujocoRobot(robot.description.xml, robot.joints)
    after = MujocoRobot(with_values(robot.description.xml, links, {}), robot.joints)
    motion = random_states(robot, 5)
    change = [
        after.inverse_dynamics(*state) - before.inverse_dynamics(*state)
        for state in zip(*motion, strict=True)
    ]
    assert np.abs(change).max() > 1
    assert_allclose((Regressor(robot, bodies)(*motion) @ x.ravel()).T, change, atol=1e-5)


def test_the_solver_finds_the_nearest_possible_body():
    # With equal weights, the answer is the wanted matrix with its eigenvalues clipped.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    wanted = np.append(np.tensordot(BASIS, turn @ np.diag([-1.0, -0.3, 1, 2]) @ turn.T), -3.0)
    bounds = np.append(np.full(10, -np.inf), 0.5), np.full(11, np.inf)
    x = solve(1e6 * np.eye(11), 1e6 * wanted, np.ones(11), bounds, [np.zeros((4, 4))]).best
    body = np.tensordot(x[:10], BASIS, 1)
    assert np.linalg.eigvalsh(body).min() > 0
    assert_allclose(body, turn @ np.diag([0.0, 0, 1, 2]) @ turn.T, atol=3e-3)
    assert x[10] == pytest.approx(0.5)


def test_smooth_or_repeated_errors_count_for_less():
    white = np.random.default_rng(0).normal(size=4000)
    single = correlation_length(white)
    assert 1 <= single < 3
    assert correlation_length(np.repeat(white[:400], 10)) > 5 * single
    assert correlation_length(np.tile(white[:400], 10)) > 4 * single


def test_links_and_drives_are_recovered(found):
    assert model_error(found.robot, TRUTH) < model_error(ARM, TRUTH) / 100
    assert found.held_out.after.rms_error < found.held_out.before.rms_error / 30
    assert found.held_out.after.rms_error > found.training.rms_error  # it was truly left out
    for value in found.findings.drives:
        true = getattr(TRUTH.drives, value.name)[ARM.joints.index(value.joint)]
        assert abs(value.after - true) < 4 * value.deviation, value
    assert_allclose(found.robot.drives.coulomb_friction, TRUTH.drives.coulomb_friction, rtol=0.02)


def test_every_kind_of_joint_in_a_tree_with_a_tool(odd):
    truth, found = odd
    assert model_error(found.robot, truth) < model_error(odd_robot(), truth) / 100
    assert found.robot.parameters.tool == truth.parameters.tool
    assert {"camera", "finger", "tool0"} < {body.link for body in found.findings.bodies}
    MujocoRobot(found.robot.description.xml, truth.joints)


def test_what_no_effort_shows_stays_as_in_the_urdf(odd):
    column = next(body for body in odd[1].findings.bodies if body.link == "column")
    assert column.mass == pytest.approx(5.0, rel=0.01)  # it only turns about the vertical
    assert column.center_of_mass[2] == pytest.approx(0.2, abs=1e-3)
    assert column.determined < 1
    assert any("inertial values" in line for line in odd[1].findings.unidentified)


def test_the_result_is_possible_even_if_the_data_want_otherwise():
    q, v, a = waves(ARM, RECORDING.times)
    impossible = ARM.body.effort(q, v, a) - 0.5 * v - 0.2 * np.sign(v) - [0.1, 0.15] * a
    robot = fitted(ARM, replace(RECORDING, efforts=impossible), force=True).robot
    assert not robot.description.warnings
    for body in link_bodies(robot, 1.0):
        assert np.linalg.eigvalsh(body.pseudo).min() > 0
    for name in ("viscous_friction", "coulomb_friction", "load_friction", "armature"):
        assert_allclose(getattr(robot.drives, name), 0, atol=1e-9)


def test_links_without_an_inertial_get_one():
    bare = re.sub(r"(?s)<inertial>.*?</inertial>", "", ARM.description.xml)
    robot = fitted(Robot.from_urdf(bare, ARM.parameters), RECORDING).robot
    assert model_error(robot, TRUTH) < 0.05
    MujocoRobot(robot.description.xml, ARM.joints)


def test_friction_alone_with_its_shape_and_a_known_efficiency():
    given = ARM.with_parameters({"actuators.all": {"efficiency": 0.9, "armature": 0.05}})
    shape = {"friction_velocity": 0.04, "stribeck_friction": 0.8, "stribeck_velocity": 0.4}
    truth = given.with_parameters({"actuators.elbow": shape | {"coulomb_friction": 1.0}})
    found = fitted(given, recorded(truth), "friction")
    for name, value in shape.items():
        assert getattr(found.robot.drives, name)[1] == pytest.approx(value, rel=0.05)
    assert found.robot.drives.stribeck_friction[0] == 0
    assert found.robot.drives.load_friction.max() < 0.005
    assert found.robot.description.skeleton == ARM.description.skeleton
    assert not any("armature" in name for name in found.changes)


def test_current_is_noticed_and_then_converted():
    motors = {"torque_constant": 0.1, "gear_ratio": 80.0, "sign": -1.0}
    settings = {"effort_source": "current", "actuators.all": motors}
    recording = recorded(TRUTH.with_parameters(settings))
    with pytest.raises(InputError, match="amperes.*effort_source: current"):
        fitted(ARM, replace(recording, efforts=-recording.efforts))
    with pytest.raises(ParameterError, match="actuators.shoulder.torque_constant"):
        fitted(ARM.with_parameters({"effort_source": "current"}), recording)
    assert model_error(fitted(ARM.with_parameters(settings), recording).robot, TRUTH) < 0.03


def test_torque_constants_from_a_known_payload():
    given = ARM.with_parameters({"effort_source": "current", "actuators.all.gear_ratio": 50.0})
    constants = {"shoulder": {"torque_constant": 0.21}, "elbow": {"torque_constant": 0.06}}
    truth = altered(given).with_parameters({"actuators": constants})
    runs = [Run(recorded(truth, 8)), Run(recorded(truth.with_payload(WEIGHT), 8, seed=1), WEIGHT)]
    robot = identify(given, runs, "torque-constants").robot
    assert_allclose(robot.drives.torque_constant, [0.21, 0.06], rtol=0.01)
    assert model_error(robot, truth) < 0.1
    with pytest.raises(InputError, match="with a known payload"):
        identify(given, runs[:1], "torque-constants")


def test_a_recorded_payload_and_tool_stay_out_of_the_links():
    equipped = TRUTH.with_parameters({"tool.mass": 0.8})
    loaded = equipped.with_payload(WEIGHT)
    first, second = recorded(equipped), recorded(loaded)
    recording = replace(
        first,
        efforts=np.where(first.times[:, None] < 5, first.efforts, second.efforts),
        configurations=((0.0, equipped.parameters), (5.0, loaded.parameters)),
    )
    found = fitted(ARM, recording)
    assert (found.changes["tool.mass"], found.robot.payload.mass) == (0.8, 0)
    assert model_error(found.robot.with_parameters({"tool.mass": 0}), TRUTH) < 0.03
    with pytest.raises(InputError, match="more than one payload"):
        fitted(ARM, recording, "payload")


def test_an_untidy_recording():
    def with_a_rest(times):
        clock = np.where(times < 6, times, np.maximum(times - 4, 6))
        ramp = np.minimum(np.abs(clock - 6), 1)  # it slows to rest, and starts again
        side = np.sign(clock - 6)
        q, v, a = waves(TRUTH, clock - side * (ramp - ramp**3 + ramp**4 / 2))
        pace, gain = (3 * ramp**2 - 2 * ramp**3)[:, None], (side * 6 * ramp * (1 - ramp))[:, None]
        return q, v * pace, a * pace**2 + v * gain

    recording = recorded(TRUTH, 18, motion=with_a_rest)
    times, efforts = recording.times, recording.efforts
    efforts[(times > 6) & (times < 10)] += 0.8 * TRUTH.drives.coulomb_friction  # it sticks
    efforts[100::700] = np.nan
    efforts[900:903] += 300  # a knock
    recording.positions[:, 0] = (recording.positions[:, 0] - 0.5) % (2 * np.pi) + 0.5  # it wraps
    recording.positions[1::2], efforts[1::2] = recording.positions[::2], efforts[::2]
    found = fitted(ARM, rows_of(recording, (times < 13) | (times > 13.7)))
    assert model_error(found.robot, TRUTH) < 0.05
    for words in ("lack an effort", "repeat the row before", "1 gaps"):
        assert any(words in line for line in found.warnings)


@pytest.mark.parametrize(("pace", "duration", "rate"), [(0.1, 80, 50), (8, 4, 1000)])
def test_slow_and_fast_motion_set_their_own_filter(pace, duration, rate):
    found = fitted(ARM, recorded(TRUTH, duration, pace=pace, rate=rate))
    assert model_error(found.robot, TRUTH, pace) < model_error(ARM, TRUTH, pace) / 50
    assert (found.held_out.samples.cutoff > 15) == (pace > 1)


def test_a_joint_that_stands_keeps_its_drive():
    def one_joint(times):
        return [table * [1, 0] for table in waves(TRUTH, times)]

    found = fitted(ARM, recorded(TRUTH, motion=one_joint))
    assert {name.split(".")[1] for name in found.changes} == {"shoulder"}
    assert any("elbow did not move" in line for line in found.findings.unidentified)


def test_it_warns_only_if_the_fit_is_no_better(found):
    assert any("no better" in line for line in fitted(TRUTH, RECORDING).warnings)
    assert not any("no better" in line for line in found.warnings)


def test_the_validation_run_has_no_say_in_the_fit(found):
    other = recorded(altered(ARM, seed=5), seed=3, pace=2)
    tested = fitted(ARM, RECORDING, validation=[Run(other)])
    assert tested.robot.description.xml == found.robot.description.xml
    assert tested.changes == found.changes
    assert tested.validation.after.rms_error > 10 * tested.held_out.after.rms_error


STILL = np.full_like(RECORDING.positions, 0.3)
NOISE = np.random.default_rng(0).normal(size=STILL.shape)


@pytest.mark.parametrize(
    ("recording", "words"),
    [
        (rows_of(RECORDING, slice(1)), "too short"),
        (rows_of(RECORDING, slice(100)), "too short"),
        (rows_of(RECORDING, slice(400)), "too short: it has 1.1 s of usable motion"),
        (rows_of(RECORDING, slice(None, None, 100)), "2.5 samples a second"),
        (replace(RECORDING, positions=STILL), "does not move"),
        (replace(RECORDING, positions=STILL + 1e-3 * NOISE), "does not move"),
        (replace(RECORDING, efforts=None), "no efforts for shoulder, elbow"),
        (replace(RECORDING, efforts=0 * STILL), "never change"),
        (replace(RECORDING, efforts=20 * NOISE), "does not match"),
        (replace(RECORDING, efforts=RECORDING.efforts[::-1]), "does not match"),
        (replace(RECORDING, efforts=RECORDING.efforts * [-1, 1]), "shoulder has a flipped sign"),
        (replace(RECORDING, positions=np.degrees(RECORDING.positions)), "Give radians"),
        (replace(RECORDING, joint_names=("a", "b")), "has the joints a, b"),
    ],
)
def test_unusable_recordings_are_refused_with_the_reason(recording, words):
    with pytest.raises(InputError, match=words):
        fitted(ARM, recording)


def test_the_fitted_robot_keeps_what_was_changed_in_memory(tmp_path):
    limits = tmp_path / "limits.yaml"
    limits.write_text(f"joint_limits: {{{ARM.joints[0]}: {{}}}}")
    robot = ARM.with_parameters({"joint_limits_file": str(limits)}).with_limits(velocity=0.5)
    limits.unlink()
    assert (fitted(robot, RECORDING, "friction").robot.limits.velocity == 0.5).all()
