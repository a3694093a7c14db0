"""Joint states as drivers really send them, and the right result for each."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot
from dynamics_node.arrays import wrapped
from dynamics_node.control.controller import Controller
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.errors import NotReadyError
from support.campaign import run_with_faults
from support.rig import EPOCH, Rig
from support.robots import CONFIG, DEMO_HOME, own_robot

ARM = own_robot("demo_arm")
TARGET = DEMO_HOME + 0.3
NONE = np.zeros(0)


def part(message, columns):
    names = tuple(message.names[column] for column in columns)
    return JointStateData(message.stamp, names, *(values[list(columns)] for values in message[2:]))


def tracked(deliver):
    rig = Rig(ARM, DEMO_HOME)
    rig.deliver = deliver
    rig.run(0.01)
    rig.commands.clear()
    rig.move_to(TARGET, 0.5)
    rig.run(0.7)
    assert rig.fault is None
    assert_allclose(rig.plant.position, TARGET, atol=2e-3)
    return rig


@pytest.fixture(scope="module")
def clean():
    return tracked(lambda message: [message]).efforts


def with_extra_joint(message):
    values = (np.append(values, np.nan) for values in message[2:])
    return [JointStateData(message.stamp, (*message.names, "wheel"), *values)]


@pytest.mark.parametrize(
    "deliver",
    [
        lambda m, rng=np.random.default_rng(0): [part(m, rng.permutation(6))],  # noqa: B008
        with_extra_joint,
        lambda m: [part(m, range(5)), part(m, [5])],
        lambda m: [part(m, [5]), part(m, range(5))],
        lambda m: [m, JointStateData(5.0, ("finger",), np.ones(1), NONE, NONE)],
        lambda m: [m._replace(effort=NONE)],
        lambda m: [m._replace(effort=np.full(6, np.nan))],
    ],
    ids=["shuffled", "extra", "split", "gripper first", "other joints", "no effort", "nan effort"],
)
def test_the_same_commands_however_the_joints_come(deliver, clean):
    assert_allclose(tracked(deliver).efforts, clean, atol=1e-6)


def test_a_slow_gripper_does_not_slow_the_arm():
    rig = Rig(ARM, DEMO_HOME)
    rig.deliver = lambda m: [part(m, range(5)), *[part(m, [5])] * (round(m.stamp * 1e3) % 20 == 0)]
    rig.run(0.2)
    assert len(rig.commands) >= 208
    assert rig.fault is None


@pytest.mark.parametrize("velocity", [NONE, np.full(6, np.nan), np.full(6, np.inf)])
def test_missing_velocities_are_estimated(velocity):
    rig = tracked(lambda message: [message._replace(velocity=velocity)])
    assert rig.controller.filter.estimating
    assert_allclose(rig.commands[250].state.velocity, 0.3 / 0.5 * 1.875, rtol=0.02)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"position": np.array([0, np.nan, 0, 0, 0, 0])}, "position of shoulder is not finite"),
        ({"position": np.zeros(5)}, "6 names but 5 positions"),
        ({"velocity": np.zeros(2)}, "2 velocities"),
    ],
)
def test_a_malformed_message_is_dropped_and_counted(change, words, clean):
    rig = tracked(lambda message: [message._replace(**change), message])
    assert rig.input.dropped == 710
    assert words in rig.input.states.problem
    assert_allclose(rig.efforts, clean)


@pytest.mark.parametrize("going_on", [range(5), [5], []], ids=["arm", "gripper", "neither"])
def test_any_joint_that_falls_silent_is_a_stale_state(going_on):
    rig = tracked(lambda message: [part(message, range(5)), part(message, [5])])
    rig.deliver = lambda message: [part(message, going_on)]
    rig.run(0.09)
    assert rig.fault is None
    rig.run(0.02)
    assert rig.fault.kind == "stale_state"


@pytest.mark.parametrize("stamp", [lambda t: t, lambda t: 0.0, lambda t: t + 0.5, lambda t: 1.8e9])
def test_a_second_publisher_is_an_impossible_jump_without_a_spike(stamp):
    rig = Rig(ARM, DEMO_HOME)
    zeros = np.zeros(6)
    rig.deliver = lambda m: [m, JointStateData(stamp(m.stamp), m.names, zeros, zeros, zeros)]
    rig.run(0.5)
    assert rig.fault.kind == "impossible_jump"
    assert "second publisher" in rig.fault.message
    assert np.ptp(rig.efforts, axis=0).max() < 1e-3


def test_it_is_not_enabled_beside_a_second_publisher():
    rig = Rig(ARM, DEMO_HOME, enabled=False)
    rig.deliver = lambda message: [message, message._replace(position=np.zeros(6))]
    rig.run(0.1)
    with pytest.raises(NotReadyError, match="second publisher"):
        rig.controller.enable()


@pytest.mark.parametrize("field", ["position", "velocity"])
def test_one_wild_value_is_no_fault(field):
    rig = Rig(ARM, DEMO_HOME)
    rig.deliver = lambda message: [message._replace(**{field: getattr(message, field) + 50})]
    rig.step()
    rig.deliver = lambda message: [message]
    rig.run(0.1)
    assert (rig.fault, rig.input.dropped) == (None, 1)
    assert np.ptp(rig.efforts, axis=0).max() < 1e-3


def test_an_encoder_that_jumps_for_good_is_held_where_it_reads():
    rig = Rig(ARM, DEMO_HOME)
    rig.deliver = lambda message: [message._replace(position=message.position + np.eye(6)[0] * 0.2)]
    rig.run(0.5)
    assert rig.fault.kind == "impossible_jump"
    assert_allclose(rig.plant.position, DEMO_HOME, atol=1e-3)


@pytest.mark.parametrize(
    "stamp",
    [lambda t: 0.0, lambda t: EPOCH + 0.01, lambda t: round(t * 1e3) // 2 * 0.002],
    ids=["zero", "standing still", "each twice"],
)
def test_control_goes_on_whatever_the_stamps(stamp):
    tracked(lambda message: [message._replace(stamp=stamp(message.stamp))])


@pytest.mark.parametrize(
    "wrong",
    [
        lambda elapsed: 0.3 * (0.2 < elapsed < 0.201),
        lambda elapsed: -0.3 * (0.2 < elapsed < 0.201),
        lambda elapsed: 60.0 * (elapsed > 0.2),
        lambda elapsed: -0.005 * (elapsed > 0.2),
    ],
    ids=["one ahead", "one behind", "stepped ahead", "stepped back"],
)
def test_a_wrong_stamp_or_a_stepped_clock_does_not_move_the_reference(wrong, clean):
    rig = tracked(lambda m: [m._replace(stamp=m.stamp + wrong(m.stamp - EPOCH + 1e-4))])
    assert np.abs(rig.efforts - clean).max() < 1.0


def test_repeated_stamps_are_no_lasting_saturation():
    rig = Rig(ARM.with_parameters({"integral": True}), DEMO_HOME)
    rig.deliver = lambda message: [message, message]
    rig.move_to(TARGET, 1.5)
    rig.run(1.6)
    assert rig.fault is None


def test_a_joint_that_falls_silent_gets_no_feedback_and_blocks_a_reset():
    rig = Rig(ARM, DEMO_HOME)
    rig.move_to(DEMO_HOME + 1.0, 2.0)
    rig.run(0.7)
    rig.deliver = lambda message: [part(message, range(5))]
    rig.run(1.5)
    assert "wrist_roll" in rig.fault.message
    assert np.abs(rig.plant.velocity).max() < 0.02
    with pytest.raises(NotReadyError, match="wrist_roll"):
        rig.controller.reset()


def test_a_first_state_that_is_sent_again_tells_no_rate():
    controller = Controller(ARM)
    for repeat in range(15):
        controller.step(1.0, DEMO_HOME, np.zeros(6), clock=repeat / 20)
    assert controller.filter.period == 0


def test_after_a_simulator_reset_it_holds_the_measured_pose():
    rig = Rig(ARM, DEMO_HOME)
    rig.move_to(TARGET, 1.0)
    rig.run(0.3)
    elsewhere, reset_at = DEMO_HOME - 0.4, rig.time
    rig.plant.reset(elsewhere)
    rig.deliver = lambda message: [message._replace(stamp=message.stamp - reset_at)]
    rig.run(1.0)
    assert (rig.phase, rig.fault) == ("holding", None)
    assert_allclose(rig.plant.position, elsewhere, atol=5e-3)


@pytest.mark.parametrize("why", ["not enabled", "downstream inactive"])
def test_no_jump_back_after_another_controller_moved_the_arm(why):
    rig = Rig(ARM.with_parameters({"integral": True}), DEMO_HOME, enabled=why != "not enabled")
    rig.controller.downstream_active = why != "downstream inactive"
    for pose in np.linspace(DEMO_HOME, TARGET + 0.5, 400):
        rig.plant.reset(pose)
        rig.step()
    rig.run(0.1)
    assert rig.phase == "standby"
    rig.controller.downstream_active = True
    rig.controller.enable()
    since = len(rig.commands) - 1
    rig.run(0.5)
    assert rig.phase == "holding"
    assert_allclose(rig.plant.position, TARGET + 0.5, atol=1e-5)
    assert rig.largest_step(since) < 1e-3


def test_a_continuous_joint_crosses_the_wrap_the_short_way():
    xml = (CONFIG / "one_link.urdf").read_text().replace('"revolute"', '"continuous"')
    rig = Rig(Robot.from_urdf(xml), [-3.1])
    rig.deliver = lambda message: [message._replace(position=wrapped(message.position))]
    rig.move_to([3.1], 0.3)
    rig.run(0.5)
    assert (rig.fault, rig.input.dropped) == (None, 0)
    assert_allclose(rig.plant.position, -3.1 - 0.083, atol=1e-3)


def test_a_measured_joint_moves_the_model():
    robot = own_robot("two_link", joints=["shoulder"], measured_joints=["elbow"])
    rig = Rig(robot, [0.3], enabled=False)
    rig.deliver = lambda m: [JointStateData(m.stamp, ("elbow",), np.array([1.2]), NONE, NONE), m]
    rig.step()
    assert_allclose(rig.efforts[-1], own_robot("two_link").gravity_effort([0.3, 1.2])[:1])


@pytest.mark.parametrize("seed", range(12))
def test_random_faults_end_at_rest_within_every_limit(seed):
    outcome = run_with_faults(seed)
    assert outcome.finite
    assert max(outcome.effort, outcome.rate) <= 1
    assert outcome.distance < 0.05
    assert outcome.speed < 0.02
