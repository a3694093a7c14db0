"""Collision thresholds from free motion, judged by the controller that runs them."""

import functools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Recording, Robot, Run, propose_thresholds, write_recording
from dynamics_node.control.contact.collision import CollisionDetector, beyond_sticking
from dynamics_node.errors import InputError
from dynamics_node.simulation.thresholds import proposal
from support import thresholds, vendor_arms
from support.cli import dynamics
from support.robots import CONFIG, own_robot

ARM, MODEL = "ur10", "rough"
TARGETS = vendor_arms.targets(ARM, 2)
MEASURED = {"observer.effort": "measured"}
TIMES = np.arange(1600) / 200


@functools.cache
def proposed():
    """Return thresholds from two moves, and the most that the controller itself felt in them."""
    loop = thresholds.rig(ARM, MODEL, {"observer.enabled": True})
    loop.run(0.1)
    observer, felt = loop.controller.interaction.observer, []

    def deliver(state):
        felt.append(beyond_sticking(observer.estimate, observer.uncertainty))
        return [state]

    loop.deliver = deliver
    found = propose_thresholds(loop.robot, [thresholds.free_run(loop, TARGETS, 1.0)])
    return found, np.abs(felt).max(axis=0)


def test_the_replay_feels_what_the_controller_felt():
    found, live = proposed()
    assert_allclose([joint.felt for joint in found.joints], live, rtol=0.02)
    assert_allclose(found.parameters["observer.collision_effort"], 1.5 * live, rtol=0.03)
    assert "observer.effort" not in found.parameters


def test_other_motion_raises_no_alarm_and_the_stated_push_does():
    found, _ = proposed()
    loop = thresholds.guarded(ARM, MODEL, found)
    targets = vendor_arms.targets(ARM, 1, seed=1)
    thresholds.free_run(loop, targets, 1.0)
    assert loop.fault is None
    force, direction = found.sensitivity(targets[0]).hardest()
    assert 0.4 < thresholds.tripping_share(loop, force * direction, 0.7) <= 1


def test_no_direction_needs_more_than_the_hardest():
    sensitivity = proposed()[0].sensitivity(TARGETS[0])
    directions = np.random.default_rng(0).normal(size=(20_000, 3))
    forces = sensitivity.along(directions / np.linalg.norm(directions, axis=1, keepdims=True))
    assert forces.max() == pytest.approx(sensitivity.hardest()[0], rel=0.04)


def swing(robot, extra=0.0, speed=1.0, times=TIMES):
    """Return a run in closed form, whose efforts hold 5 % more than the model, and ``extra``."""
    rates = speed * np.array([1.3, 1.9, 1.1, 1.7, 2.1, 1.5])[: len(robot.joints)]
    phase = np.outer(times, rates)
    q, v, a = 0.5 + np.sin(phase) / 2, rates * np.cos(phase) / 2, -(rates**2) * np.sin(phase) / 2
    efforts = 1.05 * robot.inverse_dynamics(q, v, a) + extra
    return Run(Recording("swing.csv", robot.joints, times, q, v, efforts))


def test_one_link_in_closed_form():
    drive = {"actuators.all.coulomb_friction": 0.4, "observer.collision_force": 1000.0}
    robot = Robot.from_urdf(CONFIG / "one_link.urdf", MEASURED | drive)
    run = swing(robot)
    exact = replace(run.recording, efforts=run.recording.efforts / 1.05 + 2.0)
    found = propose_thresholds(robot, [Run(exact)], margin=2.0)
    (joint,), lever = found.joints, np.linalg.norm(robot.frame_jacobian([0.0])[:3])
    assert_allclose([joint.felt, joint.threshold, joint.hidden], [2.0, 4.0, 0.8], rtol=0.02)
    assert joint.force == pytest.approx((4.0 + 2.0 + 0.8) / lever, rel=0.02)
    assert np.isinf(found.median_force)  # along the link


@functools.cache
def arm():
    return own_robot("demo_arm").with_parameters(MEASURED)


def test_the_force_threshold_counts_where_it_trips_first():
    lax = propose_thresholds(arm(), [swing(arm(), times=TIMES[:400])], margin=1000)
    robot, q = lax.robot.with_parameters({"observer.collision_force": 10.0}), np.full(6, 0.7)
    keen, state = replace(lax, robot=robot).sensitivity(q), SimpleNamespace(position=q)
    for direction in np.eye(3):
        force, sticking = keen.along(direction), keen.hidden / 2
        assert force < lax.sensitivity(q).along(direction) / 2
        effort = force * direction @ robot.frame_jacobian(q)[:3]
        felt = SimpleNamespace(estimate=beyond_sticking(effort, sticking), uncertainty=sticking)
        assert "The tool feels" in str(CollisionDetector(robot).check(felt, state))


PUSH = np.outer((TIMES > 4) & (TIMES < 4.4), [0, 20, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({}, ""),
        ({"extra": PUSH}, "may hold a contact or a closed brake: at 4."),
        ({"times": TIMES[:400]}, "too short"),
        ({"speed": 0.05}, "hardly move"),
        ({"times": TIMES[::8]}, "States at 25 Hz"),
    ],
)
def test_a_run_that_cannot_tell_gets_a_warning(options, warning):
    warnings = propose_thresholds(arm(), [swing(arm(), **options)]).warnings
    assert warning in " ".join(warnings)
    assert bool(warnings) == bool(warning)


@pytest.mark.parametrize(
    ("value", "warning"), [(0.0, "no measurements"), (np.nan, "no efforts of")]
)
def test_a_dead_or_missing_channel_is_not_watched(value, warning):
    run = swing(arm(), times=TIMES[:600])
    whole = propose_thresholds(arm(), [run])
    run.recording.efforts[:, 1] = value
    run.recording.efforts[::50, 1] += 0.01  # stray counts
    found = propose_thresholds(arm(), [run])
    assert warning in found.warnings[0]
    assert (found.joints[1].threshold, found.joints[1].force) == (proposal.NEVER, np.inf)
    assert found.joints[2] == whole.joints[2]
    assert found.median_force > whole.median_force


def test_gaps_and_recorded_payloads_are_no_collisions():
    run, part = swing(arm(), times=TIMES[:600]), Payload(3.0)
    laden = swing(arm().with_payload(part), times=np.delete(TIMES[:800], slice(300, 500)))
    felt = [
        propose_thresholds(arm(), [item]).joints[1].felt
        for item in (run, replace(laden, payload=part), laden)
    ]
    assert felt[1] < 3 * felt[0] < felt[2]


@pytest.mark.parametrize("glitch", ["efforts", "velocities"])
def test_a_long_run_is_replayed_where_it_is_worst(monkeypatch, glitch):
    run = swing(arm())
    getattr(run.recording, glitch)[1234, 2] += 1.0 if glitch == "velocities" else 10.0
    whole = propose_thresholds(arm(), [run])
    monkeypatch.setattr(proposal, "_MOST_STATES", 1000)
    part = propose_thresholds(arm(), [run])
    assert_allclose([x.felt for x in part.joints], [x.felt for x in whole.joints], rtol=0.02)
    assert "Replayed the" in " ".join(part.warnings)


def test_what_cannot_be_replayed_is_refused():
    run = swing(arm(), times=TIMES[:20])
    for runs, margin, message in (
        ([run], 1.5, "Record for longer"),
        ([run], 0.5, "factor of 1 or more"),
        ([Run(replace(run.recording, efforts=None))], 1.5, "has no efforts"),
        ([Run(replace(run.recording, effort_source="current"))], 1.5, "motor currents"),
    ):
        with pytest.raises(InputError, match=message):
            propose_thresholds(arm(), runs, margin)


def test_the_command_prints_what_to_paste_and_tries_faster_motion(tmp_path):
    slow, fast = tmp_path / "slow.csv", tmp_path / "fast.csv"
    write_recording(slow, swing(arm(), times=TIMES[:600]).recording)
    write_recording(fast, swing(arm(), speed=4.0, times=TIMES[:300]).recording)
    command = "thresholds", CONFIG / "demo_arm.urdf", slow, "--params", CONFIG / "demo_arm.yaml"
    tried = dynamics(*command, "--validation", fast, "--json")
    assert tried.status == 1
    assert "4.0 times as fast" in tried.json["warnings"][-1]
    printed = dynamics(*command)
    assert printed.status == 0
    pasted = tmp_path / "params.yaml"
    pasted.write_text("/**:\n  ros__parameters:\n" + printed.out.partition("parameters:\n")[2])
    observer = Robot.from_urdf(CONFIG / "demo_arm.urdf", pasted).parameters.observer
    assert list(observer.collision_effort) == [x["threshold"] for x in tried.json["joints"]]
    assert (observer.effort, observer.collision_reaction) == ("measured", "stop")


def test_noise_in_the_acceleration_does_not_add_up_in_load_dependent_friction():
    times, felt = np.arange(5000) / 5000, []
    q, v = 0.5 * times[:, None], np.full((len(times), 1), 0.5)
    noisy = v + np.random.default_rng(0).normal(0, 0.02, v.shape)
    for share in (0.0, 0.3):
        robot = own_robot("one_link", **{"actuators.all.load_friction": share})
        efforts = robot.inverse_dynamics(q, v, 0 * v)
        run = Run(Recording("steady", robot.joints, times, q, noisy, efforts))
        felt.append(propose_thresholds(robot, [run]).joints[0].felt)
    assert felt[1] < 2 * felt[0]
