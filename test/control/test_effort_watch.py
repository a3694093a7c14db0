"""What the position relay makes of measured efforts: collisions, payloads, and useless readings."""

import numpy as np
import pytest

from dynamics_node import Payload
from dynamics_node.control.ros2_control.position_relay import PositionRelay
from dynamics_node.control.safety.faults import Cause
from dynamics_node.errors import NotReadyError, ParameterError
from support import effort_watch as trials
from support import vendor_arms
from support.effort_watch import STOP
from support.position_arm import PositionRig
from support.robots import own_robot

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"payload.mass": 1.0})
REFUSE = {"safety.when_payload_differs": "refuse"}
AMPERES = {"effort_source": "current", "actuators.all.torque_constant": 0.1}


def rig_with(changes, true=None):
    return PositionRig(
        ROBOT.with_parameters(changes), START, ROBOT.with_parameters(true or changes)
    )


def test_a_bare_urdf_moves_freely_stops_at_a_wall_and_can_back_off():
    rig = trials.arm_rig("xarm7", "bare", STOP | REFUSE)
    first, second = vendor_arms.targets("xarm7", 2)
    rig.move_to(first, 0.6)
    rig.run(0.95)
    assert not rig.relay.abort
    assert not rig.warning()
    hit = trials.hit_wall(rig, first + (second - first) / 10, 0.8)
    interruption = rig.relay.progress().interruption
    assert interruption.cause is Cause.COLLISION
    assert " joint" in interruption.message
    assert hit.delay < 0.04
    assert hit.travel < 0.15 * hit.speed
    rig.run(0.5)
    assert np.linalg.norm(rig.plant.wrenches[0].force) > 50
    rig.move_to(first, 0.3)
    rig.run(0.4)
    assert not rig.relay.abort
    assert rig.largest_jump() < 2e-4


def test_by_default_a_collision_is_only_a_warning():
    rig = rig_with({})
    rig.move_to(START + 0.3, 0.5)
    rig.run(0.3)
    rig.plant.disturbance = np.array([0.0, -15.0])
    rig.run(0.3)
    assert not rig.relay.interruption
    assert "collision: elbow" in rig.warning()
    assert "collision_reaction to stop" in rig.warning()


@pytest.mark.parametrize(("mass", "words"), [(0.0, "lost"), (6.0, "gained")])
def test_a_part_lost_or_gained_in_motion_is_no_collision(mass, words):
    robot = vendor_arms.bare("xarm7", **STOP, effort_source="joint_sensor", **{"payload.mass": 3.0})
    rig = PositionRig(robot, home := np.array(vendor_arms.ARMS["xarm7"].home))
    rig.move_to(home + np.eye(7)[0] * 0.5, 0.8)
    rig.run(0.3)
    rig.plant.set_payload(Payload(mass))
    rig.run(0.1)
    assert rig.relay.progress().interruption.cause is Cause.WRONG_PAYLOAD
    assert words in rig.relay.abort.message


@pytest.mark.parametrize(
    ("mass", "words"), [(0.0, "about 0 kg.* missing"), (2.5, r"about 2\.5 kg.* extra")]
)
def test_a_wrong_payload_is_weighed_before_a_move(mass, words):
    settings = REFUSE | AMPERES | {"actuators.elbow.measurement_sign": -1}
    rig = rig_with(settings, settings | {"payload.mass": mass})
    with pytest.raises(NotReadyError, match=words):
        rig.move_to(START + 0.1, 0.5)
    rig.set(**{"safety.when_payload_differs": "ignore"})
    assert not rig.warning()
    rig.set(**REFUSE)
    rig.relay.set_payload(Payload(mass))
    rig.run(0.25)
    rig.move_to(START + 0.1, 0.5)
    assert not rig.warning()


def test_a_part_that_is_declared_before_it_is_lifted_stops_nothing():
    rig = rig_with(STOP)
    rig.relay.set_payload(Payload(2.5))
    rig.move_to(START + 0.1, 0.5)
    rig.run(0.2)
    rig.plant.set_payload(Payload(2.5))
    rig.run(0.3)
    assert not rig.relay.abort


@pytest.mark.parametrize("true", [AMPERES, {"actuators.shoulder.measurement_sign": -1}])
def test_efforts_in_another_convention_are_named_and_stop_nothing(true):
    rig = rig_with({}, true)
    assert "check effort_source" in rig.warning()
    rig.move_to(START + 0.5, 0.5)
    rig.run(0.6)
    assert not rig.relay.interruption
    assert not rig.relay.alarm


@pytest.mark.parametrize(
    ("efforts", "words"),
    [
        ([], "no efforts"),
        ([np.nan, np.nan], "no efforts"),
        ([5.0, np.nan], "no effort of elbow"),
        ([0.0, 0.0], "only zeros"),
    ],
)
def test_without_efforts_it_says_so_and_moves_only_if_no_stop_was_asked_for(efforts, words):
    rig = rig_with(STOP)
    rig.report = lambda _: np.array(efforts)
    rig.run(0.12)
    with pytest.raises(NotReadyError, match=f"{words}.* no collision or payload is watched"):
        rig.move_to(START + 0.1, 0.5)
    rig.set(**{"observer.collision_reaction": "none"})
    rig.move_to(START + 0.1, 0.5)
    assert words in rig.warning()


def test_a_gap_in_the_states_is_no_collision():
    rig = rig_with(STOP)
    rig.move_to(START + 0.8, 0.7)
    rig.run(0.1)
    add, rig.relay.add_state = rig.relay.add_state, lambda *_: None
    rig.run(0.3)
    rig.relay.add_state = add
    rig.run(0.4)
    assert not rig.relay.interruption


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"observer.collision_reaction": "compliant"}, "cannot give way"),
        ({"observer.collision_effort": [1.0, 2.0, 3.0]}, "has 3 values"),
        ({"effort_source": "current", "actuators.all.torque_constant": None}, "torque_constant"),
    ],
)
def test_what_cannot_be_had_is_refused(changes, words):
    robot = vendor_arms.bare("z1", **changes)
    with pytest.raises(ParameterError, match=words):
        PositionRelay(robot, print, lambda: 0.0)


def test_a_real_arm_raises_no_alarm_with_its_bare_urdf_until_it_is_pushed():
    robot, recording = trials.recorded_arm("staubli_tx40", "bare")
    faults, mismatches = trials.replay(robot, recording, lambda time, _: (time > 3.5) * 40.0)
    assert faults[0] == pytest.approx(3.52, abs=0.02)
    assert (mismatches > 3.5).all()
