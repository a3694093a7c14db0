"""Whatever ends or disturbs control of a bare vendor arm, nothing drives, drops or throws it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Controller, Payload, Plant, Trajectory, Wrench
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.safety.supervisor import Control
from dynamics_node.errors import InputError, NotReadyError
from support import vendor_arms as arms
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot
from support.three_ways import RelayRig
from support.vendor_campaign import run_with_faults

SLOW = {"simulation.rate": 500}
HOME = np.array(arms.ARMS["ur10"].home)


def in_mid_swing(swing, **options):
    rig = arms.rig("ur10", SLOW, **options)
    rig.run(1.0)
    rig.move_to(HOME + swing, 3.0)
    rig.run(1.5)
    return rig


def height(rig):
    return rig.robot.frame_pose(rig.plant.position)[2, 3]


@pytest.mark.parametrize("joint", [0, 2])
def test_without_states_the_arm_only_coasts(joint):
    travels = []
    for ideal in (False, True):
        rig = in_mid_swing(0.5 * np.eye(6)[joint])
        rig.deliver = lambda message: []
        while not rig.fault:
            rig.step()
        start, last = rig.plant.position, rig.commands[-1]
        if ideal:  # the same fade, to the true weight
            weight = rig.plant.robot.gravity_effort(last.state.position)
            for share in np.minimum(np.arange(750) / 25, 1):
                rig.plant.step(weight + (last.effort - weight) * (1 - share**2 * (3 - 2 * share)))
        else:
            rig.run(1.5)
        travels.append(abs(rig.plant.position - start)[joint])
    assert 0.01 < travels[0] < 1.25 * travels[1]


def test_closing_in_motion_leaves_only_the_holding_effort():
    rig = in_mid_swing(np.array([1.0, 0.3, -0.3, 0, 0, 0]))
    true = rig.plant.robot
    rig.controller.close()
    while not rig.controller.settled:
        rig.step()
    commands = [rig.commands[-1]]
    while command := rig.controller.hold_open_loop(0.002):
        commands.append(command)
    stood = rig.plant.position
    for command in (commands[0], commands[-1]):
        push = np.abs(command.effort - true.gravity_effort(stood)) / true.drives.coulomb_friction
        assert push[0] < 0.2  # the vertical axis
        assert push.max() < 0.6
    for _ in range(1000):
        rig.plant.step(commands[-1].effort)
    assert_allclose(rig.plant.position, stood, atol=0.02)


def test_a_hard_stop_on_an_exact_model_leaves_no_load():
    rig = Rig(own_robot("two_link"), np.array([0.3, -0.6]))
    rig.move_to([1.3, 0.4], 1.0)
    rig.run(0.4)
    rig.controller.close()
    while not rig.controller.settled:
        rig.step()
    while rig.controller.hold_open_loop(0.002):
        pass
    weight = rig.robot.gravity_effort(rig.plant.position)
    assert_allclose(rig.controller.command.effort, weight, atol=0.01)


@pytest.mark.parametrize("mass", [500.0, 60.0])
def test_a_payload_that_cannot_be_true_is_refused(mass):
    rig = arms.rig("ur10", SLOW)
    with pytest.raises(InputError, match=f"cannot carry a payload of {mass:g} kg"):
        rig.controller.set_payload(Payload(mass))
    assert rig.controller.robot.payload.mass == 0


@pytest.mark.parametrize(
    ("mode", "rotors", "moving"),
    [
        ("computed_torque", 0.0, False),
        ("computed_torque", 0.0, True),
        ("feedforward_pd", 0.01, False),
        ("feedforward_pd", 0.01, True),
        ("gravity_compensation", 0.01, False),
    ],
)
def test_a_wrong_payload_is_taken_back_before_it_throws_the_arm(mode, rotors, moving):
    rig = arms.rig("ur10", {"mode": mode}, rotors=rotors, loaded=False)
    if moving:
        rig.move_to(HOME + 0.2, 3.0)
        rig.run(0.6)
    wrong = Payload(20.0, (0, 0, 0.1))
    rig.controller.set_payload(wrong)
    speeds = np.abs(rig.run(2.0, lambda: rig.plant.velocity))
    assert rig.fault.kind == "wrong_payload"
    assert rig.controller.robot.payload.mass == 0
    assert speeds.max() < 1.5
    assert speeds[-1].max() < 0.02
    with pytest.raises(NotReadyError, match="back in force"):
        rig.controller.set_payload(wrong)


@pytest.mark.parametrize("moving", [False, True])
def test_the_relay_refuses_or_takes_back_a_wrong_payload(moving):
    rig = RelayRig(arms.bare("ur10", **SLOW), HOME, plant=arms.truth("ur10", loaded=False))
    with pytest.raises(InputError, match="cannot carry"):
        rig.controller.set_payload(Payload(500.0))
    if moving:
        rig.move_to(HOME + 0.2, 3.0)
        rig.run(0.6)
    rig.controller.set_payload(Payload(20.0, (0, 0, 0.1)))
    speeds = np.abs(rig.run(2.0, lambda: rig.plant.velocity))
    assert (rig.fault.kind, rig.controller.robot.payload.mass) == ("wrong_payload", 0)
    assert speeds.max() < 1.5
    assert speeds[-1].max() < 0.02


@pytest.mark.parametrize("early", [0.0, -0.5])
def test_a_right_payload_stands_though_the_bare_arm_moves_at_once(early):
    rig = arms.rig("xarm7", SLOW, loaded=False)
    rig.plant.set_payload(Payload(2.0, (0, 0, 0.05)))
    rig.run(-early)
    rig.controller.set_payload(rig.plant.robot.payload)
    arms.move(rig, arms.targets("xarm7", 1)[0], 2.0)
    assert rig.fault is None


@pytest.mark.parametrize("early", [-0.5, 0.0, 0.5])
@pytest.mark.parametrize(("name", "mass"), [("ur10", 10.0), ("xarm7", 3.5)])
def test_a_rated_payload_may_be_set_before_or_after_the_grip(name, mass, early):
    rig = arms.rig(name, {"simulation.rate": 500}, loaded=False)
    for payload in (Payload(mass, (0, 0, 0.05)), Payload()):
        first, second = (rig.controller, rig.plant)[:: 1 if early >= 0 else -1]
        first.set_payload(payload)
        rig.run(abs(early))
        second.set_payload(payload)
        rig.run(0.8)
        assert rig.fault is None


def test_noise_and_a_knock_do_not_count_against_a_new_payload():
    rig = arms.rig("xarm7", plant={"simulation.velocity_noise": 0.05})
    rig.controller.set_payload(rig.plant.robot.payload)
    rig.run(0.4)
    rig.plant.wrenches = [Wrench((0, 150, 0))]
    rig.run(0.005)
    rig.plant.wrenches = []
    rig.run(0.5)
    assert rig.fault is None


def test_a_true_payload_that_saturates_a_joint_is_not_taken_back():
    changes = arms.truth("xarm7", loaded=False) | {"mode": "feedforward_pd"}
    rig, heavy = arms.rig("xarm7", changes, loaded=False), Payload(3.5, (0, 0, 0.05))
    rig.plant.set_payload(heavy)
    rig.controller.set_payload(heavy)
    rig.run(1.0)
    assert rig.fault.kind == "saturation"
    assert rig.controller.robot.payload.mass == 3.5


@pytest.mark.parametrize("jitter", [0.0, 1e-3])
def test_the_same_payload_again_and_again_has_no_effect(jitter):
    robot = own_robot("demo_arm", **{"payload.mass": 1.0})
    errors, rng = [], np.random.default_rng(0)
    for repeats in (False, True):
        rig = Rig(robot, DEMO_HOME, plant={"simulation.mass_scale": 1.03})
        rig.move_to(DEMO_HOME + 0.5, 1.0)
        seen = []
        for index in range(50):
            if repeats:
                frame = robot.tool_frame * (index % 2)
                rig.controller.set_payload(Payload(1 + jitter * rng.normal(), frame=frame))
                rig.controller.set_parameters(rig.controller.robot.parameters)
            rig.run(0.02)
            seen.append(rig.commands[-1].reference.position - rig.plant.position)
        errors.append(seen)
    assert_allclose(*errors, rtol=0, atol=0.1 * jitter)


@pytest.mark.parametrize("changes", [{"integral": True}, {"observer.cancel_disturbances": True}])
def test_an_integral_is_stable_with_rotors_that_the_model_lacks(changes):
    no_damping = {f"actuators.{joint}.viscous_friction": 0 for joint in arms.bare("gen3").joints}
    rig = arms.rig("gen3", SLOW | changes, no_damping, friction=0.0)
    target = arms.targets("gen3", 1)[0]
    arms.move(rig, target, 2.0, rest=5.0)
    positions = np.array(rig.run(1.5, lambda: rig.plant.position))
    assert rig.fault is None
    assert np.abs(positions - target).max() < 0.02


def test_a_compliant_reaction_keeps_carrying_and_obeys_stop():
    changes = {"observer.collision_force": 40.0, "observer.collision_effort": 50.0}
    changes |= SLOW | {"observer.collision_reaction": "compliant"}
    rig = arms.rig("ur10", changes, {"payload.mass": 2.0}, loaded=False)
    rig.run(1.5)
    start, before = rig.plant.position, height(rig)
    rig.plant.wrenches = [Wrench((0, 60, 0))]
    rig.run(0.1)
    rig.plant.wrenches = []
    rig.run(2.0)
    assert rig.controller.supervisor.control is Control.YIELDING
    assert np.abs(rig.plant.position - start).max() > 0.05
    assert abs(height(rig) - before) < 0.02
    rig.controller.stop()
    stood = rig.plant.position
    rig.plant.wrenches = [Wrench((0, 60, 0))]
    rig.run(1.0)
    assert rig.fault.kind == "collision"
    assert abs(rig.plant.position - stood)[0] < 0.05


@pytest.mark.parametrize(("stated", "carried"), [(0.0, 2.0), (3.0, 0.0)])
def test_a_compliant_reaction_to_a_weight_does_not_drop_or_throw_the_arm(stated, carried):
    changes = SLOW | {"observer.collision_reaction": "compliant", "payload.mass": stated}
    rig = arms.rig("ur10", changes, {"payload.mass": carried}, loaded=False)
    before = height(rig)
    rig.run(2.0)
    assert rig.fault.kind == "collision"
    assert abs(height(rig) - before) < 0.06
    assert np.abs(rig.plant.velocity).max() < 0.02


def test_a_new_payload_stops_a_trajectory_from_follow_that_no_longer_fits():
    rig = arms.rig("ur10", SLOW, loaded=False)
    rig.move_to(HOME + np.array([0, 1.1, -1.1, 0, 0, 0]), 3.0)
    rig.run(0.1)
    rig.controller.set_payload(Payload(22.0))
    assert "The payload changed" in rig.controller.interruption.message


def test_a_new_payload_is_checked_against_every_curve_in_the_queue():
    rig = arms.rig("ur10", SLOW, loaded=False)
    dispatcher, joints = Dispatcher(rig.robot, rig.controller), rig.robot.joints
    stretched = HOME + np.array([0, 1.1, -1.1, 0, 0, 0])
    dispatcher.submit(Trajectory(joints, [3.0, 6.0], [stretched, HOME]))
    rig.run(0.01)
    for index in range(20):
        dispatcher.submit(Trajectory(joints, [0.5], [HOME + 1e-3 * index]), rig.time + 7 + index)
    rig.controller.set_payload(Payload(22.0))
    assert "The payload changed" in dispatcher.poll().interruption.message


def test_a_position_that_is_not_finite_is_dropped_counted_and_then_a_fault():
    robot = own_robot("demo_arm", start_enabled=True)
    controller, plant, nan = Controller(robot), Plant(robot), np.full(6, np.nan)
    plant.reset(DEMO_HOME)
    assert controller.step(1.0, nan) is None

    def run(steps, *, spoiled=False):
        for _ in range(steps):
            position, velocity, _ = plant.measure()
            command = controller.step(1.001 + plant.time, nan if spoiled else position, velocity)
            plant.step(command.effort)
        return command

    run(10)
    controller.follow(Trajectory(robot.joints, [1.0], [DEMO_HOME + 0.5]))
    run(100)
    run(1, spoiled=True)
    moving = run(100)
    assert (controller.filter.rejected, controller.supervisor.fault) == (2, None)
    assert_allclose(plant.position, moving.reference.position, atol=2e-3)
    last = run(200, spoiled=True)
    assert controller.supervisor.fault.kind == "stale_state"
    assert_allclose(last.effort, robot.gravity_effort(moving.state.position), atol=0.5)


@pytest.mark.parametrize("seed", [1, 8, 88, 232, 286, 334, 2070])
def test_random_faults_end_in_no_fall_throw_or_runaway(seed):
    assert run_with_faults(seed).failures == []
