"""Friction's memory and what joint sensors see, in the laws, the observer and the checks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Controller, Effort, Law
from dynamics_node.control.state.filter import StateFilter
from dynamics_node.errors import NotReadyError
from support import vendor_arms
from support.coupled import T, coupled
from support.position_arm import PositionRig
from support.rig import Rig
from support.robots import own_robot
from support.sticking import IMPEDANCE, hunting, presliding, to_and_fro

START, REST = np.array([0.3, -0.6]), np.zeros(2)
DRY = 3.0  # [N m]
STEADY = own_robot("two_link", **{"simulation.rate": 500}).with_parameters(
    {f"actuators.{joint}.coulomb_friction": DRY for joint in ("shoulder", "elbow")}
)
SENSED = {
    "effort_source": "joint_sensor",
    "observer.effort": "measured",
    "actuators.all.sensed_effort_offset": 2.0,
    "actuators.all.sensed_coulomb_friction": 2.5,
    "actuators.all.sensed_viscous_friction": 0.5,
}


def memories(positions, distance, robot=STEADY):
    states = StateFilter(robot.with_parameters(presliding(distance)))
    accepted = (
        states.accept(1 + k / 1e3, 1 + k / 1e3, q, REST, None) for k, q in enumerate(positions)
    )
    return np.array([state.way.memory for state in accepted])


def test_the_memory_follows_dahl_from_a_reversal():
    way = 0.02 * np.sin(np.linspace(0, np.pi, 400)) ** 2
    memory = memories(START + way[:, None] * [1, -1], 0.002)
    expected = 2 * np.exp((way[200:] - 0.02) / 0.002) - 1
    assert_allclose(memory[200:], expected[:, None] * [1, -1], atol=0.01)


@pytest.mark.parametrize(("noise", "count"), [(1e-5, 1e-9), (2e-5, 1e-4)])
def test_an_encoder_s_noise_neither_shakes_nor_wipes_the_memory(noise, count):
    way = np.interp(np.arange(1500), [100, 300], [0, 0.00505])
    read = way[:, None] * [1, -1] + np.random.default_rng(0).normal(0, noise, (1500, 2))
    memory = memories(np.round(read / count) * count, 1e-5)
    assert np.abs(memory[:100]).max() < 0.5
    assert (memory[150:] * [1, -1]).min() > 0.99


def test_a_restart_forgets_the_way():
    states = StateFilter(STEADY.with_parameters(presliding(1e-3)))
    for step in range(100):
        states.accept(5 + step / 1e3, 5 + step / 1e3, START + step**2 * 1e-6, REST, None)
    assert states.state.way.memory.min() > 0.99
    for step in range(50):  # a simulator is reset
        states.accept(1 + step / 1e3, 1 + step / 1e3, START - 0.2, REST, None, 5.1 + step / 1e3)
    assert_allclose(states.state.position, START - 0.2)
    assert not states.state.way.memory.any()


def test_a_vendor_s_arm_tracks_and_feels_better_through_reversals():
    known = vendor_arms.identified("xarm7", loaded=False) | {"simulation.rate": 500}
    before, after = (
        to_and_fro(vendor_arms.rig("xarm7", x, presliding(3e-3), loaded=False), "xarm7", 2, 0.5)
        for x in (known, known | presliding(3e-3))
    )
    assert after.tracking < before.tracking / 4
    assert after.observer < before.observer / 2
    assert after.command_step < 1.25 * before.command_step


def moved(changes, plant=None):
    rig = Rig(STEADY.with_parameters(presliding(2e-3) | changes), START, plant=plant)
    rig.move_to(START + 0.1, 0.3)
    rig.run(0.4)
    return rig


@pytest.mark.parametrize(
    ("mode", "share"),
    [("computed_torque", 1), ("feedforward_pd", 1), ("feedforward", 1), ("joint_impedance", 0)],
)
def test_a_law_that_counts_friction_keeps_it_at_rest(mode, share):
    command = moved({"mode": mode, "actuators.all.presliding_share": 0.5}).commands[-1]
    pose = command.reference.position if mode.startswith("feedf") else command.state.position
    assert_allclose(command.model - STEADY.gravity_effort(pose), share * DRY / 2, atol=1e-6)


def test_coupled_motors_remember_their_own_way():
    motors = {"coulomb_friction": 1.0, "load_friction": 0.05, "presliding_distance": 2e-3}
    robot = coupled({"observer.enabled": True, "simulation.rate": 500}, all=motors)
    rig = Rig(robot, START)
    rig.move_to(START + np.array([0.1, 0.2]), 0.4)  # the second motor turns backwards
    rig.run(0.5)
    gravity = robot.gravity_effort(rig.plant.position)
    held = (1.0 + 0.05 * np.abs(np.linalg.solve(T.T, gravity))) * [1, -1]
    assert_allclose(rig.commands[-1].model - gravity, held @ T, atol=0.01)
    assert_allclose(rig.controller.interaction.observer.estimate, 0, atol=0.05)


class OwnFeedforward(Law):
    counts_friction = True

    def effort(self, state, reference):
        state.way.memory[:] = np.nan  # its own copy
        return Effort(self.robot.inverse_dynamics(*reference), np.zeros(2))


def test_a_user_s_law_gets_it_by_one_line():
    own = moved({"laws": [f"own={__file__}:OwnFeedforward"], "mode": "own"})
    assert_allclose(own.efforts, moved({"mode": "feedforward"}).efforts)
    assert own.commands[-1].state.way.memory.min() > 0.9


def test_the_command_that_is_left_when_states_stop_does_not_push():
    rig = moved({}, {f"actuators.{joint}.coulomb_friction": 0.7 * DRY for joint in STEADY.joints})
    rig.deliver = lambda _: []
    rig.run(0.6)
    assert rig.fault.kind == "stale_state"
    assert_allclose(rig.commands[-1].effort, STEADY.gravity_effort(rig.plant.position), atol=0.6)


def test_a_spring_does_not_hunt_though_friction_is_lower_and_slower_than_modelled():
    model = STEADY.with_parameters(IMPEDANCE | presliding(0.01) | {"task.axes": ["x", "z"]})
    true = {f"actuators.{joint}.coulomb_friction": 0.7 * DRY for joint in STEADY.joints}
    rig = Rig(
        model.with_parameters({"task.stiffness": [200.0] * 6}), START, plant=true | presliding(0.03)
    )
    rig.plant.disturbance = np.array([8.0, 4.0])
    rig.run(0.3)
    rig.plant.disturbance = None
    rig.run(1.5)
    assert hunting(np.array([(rig.step(), rig.plant.position)[1] for _ in range(500)])) < 1e-4


def test_adaptation_does_not_take_presliding_for_less_friction():
    model = STEADY.with_parameters(presliding(0.03) | {"adaptation.enabled": True})
    rig = Rig(model, START, plant={f"actuators.{x}.coulomb_friction": 4.0 for x in STEADY.joints})
    for side, duration in ((0.3, 0.5), (0, 0.8), (0.2, 0.6), (-0.2, 0.5)):
        rig.move_to(START + side * np.array([1, -1.5]), duration)
        rig.run(duration)
    assert_allclose(rig.controller.robot.drives.coulomb_friction, 4.0, rtol=0.05)


def test_what_a_joint_sensor_sees_of_its_drive_is_no_contact():
    rig = moved(SENSED | {"observer.collision_reaction": "stop", "observer.collision_effort": 0.5})
    assert rig.fault is None
    assert_allclose(rig.controller.interaction.observer.estimate, 0, atol=0.1)
    rig.plant.disturbance = np.array([0.0, 4.0])
    rig.run(0.1)
    assert rig.fault.kind == "collision"


def test_the_holding_check_allows_for_friction_that_a_sensor_sees():
    def enable(sensed):
        robot = STEADY.with_parameters(SENSED | {"actuators.all.sensed_coulomb_friction": sensed})
        controller = Controller(robot.with_limits(peak_effort=40.0))
        controller.step(1.0, START, REST, robot.gravity_effort(START) + np.array([2.0, 2.0 - 2.4]))
        return controller.enable()

    assert "matches" in enable(2.5)
    with pytest.raises(NotReadyError, match="elbow holds"):
        enable(0.0)


def test_the_effort_watch_raises_no_alarm_at_reversals():
    watching = {"observer.collision_reaction": "stop", "observer.collision_effort": 0.3}
    robot = STEADY.with_parameters(presliding(0.02) | SENSED | watching)
    rig = PositionRig(robot, START, robot)
    for side in (0.15, 0):
        rig.move_to(START + side, 0.35)
        rig.run(0.5)
        assert not rig.relay.abort
