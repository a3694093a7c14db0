"""The observer, collisions, the force sensor and assist, with MuJoCo as the plant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Trajectory, Wrench
from dynamics_node.control.controller import Controller
from dynamics_node.errors import InputError
from dynamics_node.simulation.plant import Plant
from support.contact import FRICTIONLESS, Rig, demo_rig
from support.robots import DEMO_HOME, own_robot

NOISY = {"noise": 0.002, "mass_scale": 1.02, "friction_scale": 1.1}


def swing(rig, duration=0.8):
    goal = DEMO_HOME + np.array([0.6, -0.3, 0.3, 0.5, -0.4, 0.6])
    rig.controller.follow(Trajectory(rig.robot.joints, np.array([duration]), goal[None]))


def drift(rig, log):
    return np.linalg.norm(log.place[-1] - rig.home[:3, 3])


@pytest.mark.parametrize(
    "changes", [{}, {"observer.effort": "measured"}, {"hardware_compensation.gravity": True}]
)
def test_the_observer_reads_a_push_during_a_motion(changes):
    rig = demo_rig({"observer.enabled": True, **FRICTIONLESS, **changes})
    swing(rig)
    rig.run(0.2)
    assert_allclose(rig.interaction.observer.estimate, 0, atol=0.03)
    rig.force[:] = 0, 6, -8
    rig.run(0.1)
    assert_allclose(rig.interaction.external_wrench(), [0, 6, -8, 0, 0, 0], atol=0.2)


def test_joint_sensors_see_a_push_that_friction_hides_from_the_motors():
    sensing = {"observer": {"enabled": True, "effort": "measured"}, "effort_source": "joint_sensor"}
    robot = own_robot("demo_arm", **sensing, **{"simulation.initial_positions": DEMO_HOME})
    controller, plant = Controller(robot), Plant(robot)  # MuJoCo has no sensor behind its friction
    plant.wrenches = [Wrench((0, 2, 0))]
    for _ in range(100):
        plant.step(controller.step(1 + plant.time, *plant.measure()).effort)
    assert_allclose(controller.interaction.external_wrench(), [0, 2, 0, 0, 0, 0], atol=0.05)
    assert not controller.interaction.observer.uncertainty.any()


def test_it_is_off_unless_asked_and_blind_while_commands_go_nowhere():
    rig = demo_rig()
    assert not rig.interaction.sensing
    rig.set({"observer.enabled": True})
    rig.run(0.01)
    assert rig.interaction.external_wrench() is not None
    rig.controller.downstream_active = False
    rig.run(0.01)
    assert rig.interaction.external_wrench() is None


def test_a_noisy_free_motion_is_no_collision():
    rig = demo_rig({"observer.collision_reaction": "stop"}, **NOISY)
    swing(rig)
    rig.run(1.0)
    assert not rig.fault


@pytest.mark.parametrize("reaction", ["stop", "compliant"])
def test_a_collision_is_flagged_and_reacted_to(reaction):
    rig = demo_rig({"observer.collision_reaction": reaction}, **NOISY)
    swing(rig, 2.0)
    rig.run(0.4)
    rig.force[:] = 0, -20, 0
    assert len(rig.run(0.1, until=lambda: rig.fault).time) <= 20
    assert rig.fault == "collision"
    log = rig.run(0.6)
    gave_way = log.place[200, 1] - log.place[-1, 1]
    assert gave_way > 0.04 if reaction == "compliant" else gave_way < 0.005
    rig.force[:] = 0
    rig.run(0.4)
    rig.controller.reset()
    assert np.abs(rig.run(0.2).v[-1]).max() < 0.02
    assert not rig.fault


def test_a_steady_disturbance_is_cancelled():
    sags = []
    for cancel in (False, True):
        rig = demo_rig({"observer.cancel_disturbances": cancel, **FRICTIONLESS})
        rig.force[2] = -20
        sags.append(drift(rig, rig.run(0.7)))
    assert sags[0] > 0.003
    assert sags[1] < sags[0] / 50


def test_a_force_sensor_feeds_the_model_until_it_falls_silent():
    sensor = {"topic": "wrench", "subtract_weight": True}
    rig = demo_rig({"force_sensor": sensor, **FRICTIONLESS})
    rig.force[2] = -20
    weight, axes = np.array([0, 0, -0.9 * 9.81]), rig.home[:3, :3]
    torque = np.cross([0, 0, 0.06], weight @ axes)
    reading = Wrench((rig.force + weight) @ axes, torque, "tool0", "tool0")
    assert drift(rig, rig.run(0.5, until=lambda: rig.interaction.read_sensor(reading))) < 1e-4
    assert not rig.interaction.warnings()
    assert drift(rig, rig.run(0.4)) > 0.003
    assert "no recent reading" in rig.interaction.warnings()[0]
    with pytest.raises(InputError, match="no link 'sensor'"):
        rig.interaction.read_sensor(Wrench(frame="sensor"))


def limb(**assist):
    """One link of 0.24 kg m^2 and 5.886 N m of weight, level."""
    changes = {"mode": "assist", "assist": assist, "actuators.all.viscous_friction": 0.0}
    return Rig(own_robot("one_link", **changes), [0.0])


@pytest.mark.parametrize(("most", "total"), [(10.0, 3 * 0.5), (0.2, 0.7)])
def test_assist_amplifies_the_wearer_up_to_its_bound(most, total):
    rig = limb(gain=2.0, deadband=0.0, max_effort=most)
    rig.joint_push = 0.5
    v = rig.run(0.2).v[:, 0]
    assert (v[-1] - v[-51]) / 0.05 == pytest.approx(total / 0.24, rel=0.03)


def test_assist_amplifies_a_force_sensor_instead_if_there_is_one():
    changes = {"mode": "assist", "assist.gain": 1.0, "force_sensor.topic": "handle"}
    rig = demo_rig({**changes, "assist.deadband": 0.0, "assist.friction": 0.0})
    log = rig.run(0.15, until=lambda: rig.interaction.read_sensor(Wrench((0, 4, 0))))
    assert log.effort[-1, 0] == pytest.approx(4 * rig.home[0, 3], rel=0.01)
    assert rig.interaction.observer.estimate is None


def test_assist_carries_its_share_of_the_weight():
    rig = limb(gravity=0.7)
    assert rig.run(0.3).effort[-1, 0] == pytest.approx(
        0.7 * 5.886 * np.cos(rig.plant.position[0]), rel=0.02
    )


def test_assist_makes_up_its_share_of_friction():
    reached = []
    for share in (0.0, 0.8):
        rig = demo_rig({"mode": "assist", "assist.friction": share}, noise=0.002)
        assert np.abs(rig.run(0.1).q[-1] - DEMO_HOME).max() < 1e-3
        rig.joint_push = np.array([5.0, 0, 0, 0, 0, 0])
        reached.append(rig.run(0.4).v[-1, 0])
    assert reached[1] > 2 * reached[0] > 0


def test_a_guided_joint_is_fenced_in():
    limits = {"actuators.all.max_position": 0.7, "actuators.all.max_velocity": 2.0}
    rig = Rig(own_robot("one_link", mode="assist", **limits), [0.0])
    rig.joint_push = 3.0
    log = rig.run(1.0)
    assert 1.4 < log.v.max() < 2.0
    assert 0.6 < log.q.max() < 0.7
    assert not rig.fault
