"""Learning while running, on bare vendor arms against plants with all that their URDFs lack."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node import Payload, Robot, Trajectory, Wrench
from dynamics_node.control.adaptation.adaptation import Status
from dynamics_node.control.adaptation.export import learned_parameters
from dynamics_node.errors import NoSolutionError, NotReadyError
from dynamics_node.model.learned import Learned
from dynamics_node.parameters import dump_parameters
from support import linear_axes
from support import vendor_arms as arms
from support.robots import random_states
from support.three_ways import GuardedRig

ON = {"adaptation.enabled": True, "simulation.rate": 500}
NOISY = {"simulation.position_noise": 1e-4, "simulation.velocity_noise": 0.01}


def taught(name="ur10", changes=None, plant=None, moves=2):
    rig = arms.rig(name, ON | (changes or {}), plant)
    for target in arms.targets(name, moves):
        arms.move(rig, target)
    return rig


def values(rig):
    return rig.controller.robot.learned.values


@pytest.mark.parametrize("name", ["ur10", "xarm7", "z1"])
def test_a_bare_arm_is_within_a_milliradian_from_its_fourth_move(name):
    rig = arms.rig(name, ON, NOISY)
    rig.run(0.3)
    errors = [np.abs(arms.move(rig, target)).max() for target in arms.targets(name, 4)]
    assert rig.fault is None
    assert errors[0] > 5e-3
    assert errors[3] < 1e-3
    learned, true = rig.controller.robot, rig.plant.robot
    assert learned.payload.mass == pytest.approx(true.payload.mass, rel=0.03)
    assert_allclose(learned.payload.center_of_mass, true.payload.center_of_mass, atol=0.01)
    assert_allclose(learned.drives.armature, true.drives.armature, rtol=0.1)
    assert_allclose(learned.drives.coulomb_friction, true.drives.coulomb_friction, rtol=0.05)


@pytest.mark.parametrize("name", ["gantry", "scara"])
def test_slides_are_learned_too(name):
    rig = linear_axes.rig(name, ON, {"payload.mass": 2.0})
    stroke = np.where(rig.robot.prismatic, 0.1, 0.6)
    errors = [np.abs(arms.move(rig, side * stroke, 1.0)).max() for side in (1, -1, 0.5, -0.7)]
    assert errors[-1] < min(1e-3, errors[0] / 5)
    assert rig.controller.robot.payload.mass == pytest.approx(2.0, rel=0.03)


def test_the_way_to_a_pose_target_teaches_too():
    rig = arms.rig("ur10", ON | {"mode": "operational_space", "safety.max_tracking_error": 0.6})
    for target in arms.targets("ur10", 2):
        rig.controller.interaction.aim(rig.robot.frame_pose(target))
        rig.run(2.5)
    assert rig.controller.robot.payload.mass == pytest.approx(3.0, rel=0.05)


def test_noise_in_a_slow_motion_does_not_shrink_the_rotors():
    rig = taught(plant=NOISY | {"simulation.rate": 250})
    before = rig.controller.robot.drives.armature
    arms.move(rig, arms.targets("ur10", 3)[2], 12.0)
    assert_allclose(rig.controller.robot.drives.armature, before, rtol=0.01)


def test_it_is_off_by_default():
    rig = arms.rig("z1", {"simulation.rate": 500})
    assert np.abs(arms.move(rig, arms.targets("z1", 1)[0])).max() > 0.02
    assert rig.controller.robot.learned is None


def test_a_part_that_is_dropped_and_picked_up_between_moves_is_followed():
    rig, targets = taught("xarm7"), iter(arms.targets("xarm7", 4, seed=1))
    for payload in (Payload(), arms.part("xarm7")):
        rig.plant.set_payload(payload)
        rig.run(0.3)
        assert np.abs(arms.move(rig, next(targets))[300:]).max() < 1e-3  # once the sag is gone
        assert rig.controller.robot.payload.mass == pytest.approx(payload.mass, abs=0.03)
        assert np.abs(arms.move(rig, next(targets))).max() < 1e-3


def test_nothing_changes_at_rest_whoever_leans_on_the_arm():
    rig = taught(plant=NOISY)
    rig.run(0.2)
    before = values(rig)
    for force in ((0, 0, 0), (0, 0, -60), (50, 0, 0)):
        rig.plant.wrenches = [Wrench(force)]
        rig.run(1.0)
    assert_array_equal(values(rig), before)
    assert rig.controller.adaptation.status is Status.WAITING


def test_a_sideways_push_in_motion_is_not_learned():
    rig = taught()
    before, statuses = rig.controller.robot.copy(), set()
    rig.plant.wrenches = [Wrench((20, 20, -10))]
    rig.move_to(arms.targets("ur10", 3)[2], 1.5)
    statuses.update(rig.run(1.8, lambda: rig.controller.adaptation.status))
    after = rig.controller.robot
    assert Status.DISTURBED in statuses
    assert after.payload.mass == pytest.approx(before.payload.mass, rel=0.03)
    assert_allclose(after.drives.coulomb_friction, before.drives.coulomb_friction, rtol=0.03)


def test_a_drive_that_gives_less_than_its_limit_in_saturation_teaches_nothing():
    joint = "actuators.wrist_3_joint.peak_effort"
    changes = {joint: 3.5, "safety.check_trajectories": False, "safety.saturation_time": 5.0}
    rig = arms.rig("ur10", ON | changes | {"safety.max_tracking_error": 2.0})
    for target in arms.targets("ur10", 2):
        arms.move(rig, target, 2.0)
    before = rig.controller.robot.drives.armature[-1]
    rig.plant._most[-1] = rig.plant._peaks[-1] = 3.0
    arms.move(rig, rig.plant.position + np.eye(6)[-1], 0.7, rest=1.0)
    assert sum(command.saturated[-1] for command in rig.commands) > 100
    assert rig.controller.robot.drives.armature[-1] == pytest.approx(before, rel=0.1)


def test_estimates_stay_physical_and_bounded_when_no_model_fits():
    rig, rng = arms.rig("z1", ON | {"safety.max_tracking_error": 3.0}), np.random.default_rng(0)
    for target in arms.targets("z1", 2):
        rig.move_to(target, 1.5)
        for _ in range(15):
            rig.plant.disturbance = rng.uniform(-1.5, 1.5, 6)
            rig.run(0.1)
            robot = rig.controller.robot
            assert robot.payload.mass < 15  # building it has checked that the body can exist
            assert np.linalg.norm(robot.payload.center_of_mass) < 0.501
            assert np.all((robot.learned.drive_terms >= 0) & (robot.learned.drive_terms < 13))


def test_learning_changes_the_command_smoothly():
    quiet = {"simulation.position_noise": 0, "simulation.velocity_noise": 0}
    rig = arms.rig("ur10", {"adaptation.enabled": True}, quiet)
    rig.run(0.3)
    arms.move(rig, arms.targets("ur10", 1)[0])
    steps = np.abs(np.diff(rig.efforts, axis=0)) / rig.robot.limits.peak_effort
    assert rig.controller.robot.payload.mass > 2.9
    assert steps.max() < 0.005  # the part alone weighs 0.1 of the elbow's limit


def test_it_can_be_frozen_and_reset_without_a_step():
    rig = taught()
    rig.retune(**{"adaptation.frozen": True})
    rig.run(0.2)
    before = values(rig)
    rig.plant.set_payload(Payload(1.0))
    arms.move(rig, arms.targets("ur10", 3)[2])
    assert_array_equal(values(rig), before)
    rig.controller.reset_adaptation()
    rig.step()
    assert_allclose(rig.efforts[-1], rig.efforts[-2], atol=1e-9)
    assert rig.controller.robot.payload == Payload()
    assert not rig.controller.robot.drives.armature.any()
    assert rig.controller.adaptation.status is Status.FROZEN


def test_turning_it_off_forgets():
    rig = taught(moves=1)
    rig.retune(**{"adaptation.enabled": False})
    q = rig.plant.position
    assert_array_equal(rig.controller.robot.mass_matrix(q), arms.bare("ur10").mass_matrix(q))


def test_a_stated_payload_replaces_the_learned_one_and_keeps_the_drives():
    rig = taught()
    rig.plant.set_payload(Payload(5.0))
    rig.controller.set_payload(Payload(5.0))
    rig.run(0.6)
    assert rig.controller.robot.payload.mass == pytest.approx(5.0)
    assert np.abs(arms.move(rig, arms.targets("ur10", 3)[2])).max() < 2e-3


def test_the_saved_file_gives_the_learned_model(tmp_path):
    learned = taught("z1", {"actuators.all.rotor_inertia": 1e-3}).controller.robot
    (tmp_path / "learned.yaml").write_text(dump_parameters(learned_parameters(learned)[0]))
    loaded, motion = (
        Robot.from_file(arms.urdf("z1"), tmp_path / "learned.yaml"),
        random_states(learned, 20),
    )
    assert_allclose(loaded.inverse_dynamics(*motion), learned.inverse_dynamics(*motion), atol=1e-3)
    with pytest.raises(NotReadyError, match="Nothing has been learned"):
        learned_parameters(loaded)


def test_what_the_hardware_adds_is_not_taken_from_the_learned_model():
    adds = {f"hardware_compensation.{name}": True for name in ("gravity", "payload")}
    # The hardware knows of no payload, so the part is put on as a tool that it does not carry.
    rig = arms.rig("ur10", ON | adds, {"hardware_compensation.payload": False})
    errors = [np.abs(arms.move(rig, target)).max() for target in arms.targets("ur10", 3)]
    assert errors[-1] < 1e-3
    parameters, remark = learned_parameters(rig.controller.robot)
    assert parameters.payload.mass == 0
    assert "stated payload" in remark


def test_checks_and_the_observer_use_the_learned_model():
    rig = taught(changes={"observer.enabled": True, "actuators.wrist_3_joint.peak_effort": 8})
    quick = Trajectory(rig.robot.joints, [0.4], [rig.plant.position + 0.5 * np.eye(6)[-1]])
    arms.rig("ur10", {"actuators.wrist_3_joint.peak_effort": 8}).controller.follow(
        Trajectory(rig.robot.joints, [0.4], [arms.ARMS["ur10"].home + 0.5 * np.eye(6)[-1]])
    )
    with pytest.raises(NoSolutionError, match="wrist_3_joint"):
        rig.controller.follow(quick)
    rig.move_to(arms.targets("ur10", 3)[2], 1.5)
    rig.run(0.75)
    assert np.abs(rig.controller.interaction.observer.estimate).max() < 1.5  # the part is 20 N m


def test_a_first_move_that_turns_out_infeasible_is_stopped():
    rig = arms.rig("ur10", ON | {"actuators.shoulder_lift_joint.peak_effort": 125})
    target = np.array(arms.ARMS["ur10"].home) + np.array([0, 1.1, -1.1, 0, 0, 0])
    rig.move_to(target, 4.0)
    rig.run(2.0)
    assert "The learned model changed" in rig.controller.interruption.message
    assert rig.fault is None


def test_the_guarded_way_learns_and_its_tail_carries_what_was_learned():
    name = "xarm7"
    home, targets = np.array(arms.ARMS[name].home), arms.targets(name, 3)
    rig = GuardedRig(arms.bare(name, **ON), home, plant=arms.truth(name))
    errors = [np.abs(arms.move(rig, target)).max() for target in targets[:2]]
    assert errors[1] < 2e-3
    rig.move_to(targets[2], 1.5)
    rig.run(0.7)
    rig.alive = False
    rig.run(1.0)
    assert_allclose(rig.plant.position, rig.theirs.points[-1, 0], atol=0.015)


@pytest.mark.parametrize("name", ["z1", "gen3"])
def test_the_regressors_are_the_derivatives_of_the_effort(name):
    robot = arms.bare(name)
    q, v, a = (x[0] for x in random_states(robot, 1))
    true = robot.with_parameters(arms.truth(name))
    rows = [robot.body.payload_regressor(q, v, a, robot.tool_frame), robot.drives.regressor(v, a)]
    departure = true.stated_values.values - robot.stated_values.values
    expected = true.inverse_dynamics(q, v, a)
    assert_allclose(robot.inverse_dynamics(q, v, a) + np.hstack(rows) @ departure, expected)
    robot.set_learned(Learned(robot.tool_frame, true.stated_values.values))
    for other in (
        robot,
        robot.copy(),
        pickle.loads(pickle.dumps(robot)),
        robot.with_parameters({"tool.mass": 0}),
    ):
        assert_allclose(other.inverse_dynamics([q, q], v, a)[1], expected)
    robot.copy().set_learned(None)
    assert_allclose(robot.inverse_dynamics(q, v, a), expected)
