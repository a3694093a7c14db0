"""Enabling, each fault and its reaction, and that no transition steps the command."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Wrench
from dynamics_node.errors import NotReadyError
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot

ARM = own_robot("demo_arm")
LINK = own_robot("one_link")
REACHING = np.array([0.2, 0.9, 0.8, 0.7, -0.6, 0.0])


def standing(report, plant=None, **changes):
    rig = Rig(ARM.with_parameters(changes), REACHING, plant=plant, enabled=False)
    rig.deliver = lambda message: [message._replace(effort=report(message.effort))]
    rig.run(0.1)
    return rig


@pytest.mark.parametrize(
    ("report", "plant", "cause"),
    [
        (lambda effort: -effort, None, "sign of shoulder, elbow"),
        (lambda effort: effort * [1, 1, -1, 1, 1, 1], None, "sign of elbow is"),
        (ARM.drives.current, None, "amperes"),
        (lambda effort: effort, {"payload.mass": 3.0}, "payload is about 3 kg more"),
    ],
)
def test_enabling_is_refused_with_the_likely_cause_unless_overridden(report, plant, cause):
    rig = standing(report, plant)
    with pytest.raises(NotReadyError, match=cause):
        rig.controller.enable()
    assert not rig.controller.enabled
    rig.retune(**{"safety.check_holding_effort": False})
    assert "without comparing" in rig.controller.enable()


def test_a_payload_that_is_not_there_is_named():
    rig = standing(lambda effort: effort, {"payload.mass": 0}, **{"payload.mass": 3.0})
    with pytest.raises(NotReadyError, match="payload is about 3 kg less"):
        rig.controller.enable()


def test_sign_and_amperes_pass_once_they_are_configured():
    settings = {"effort_source": "current", "command_type": "current", "actuators.elbow.sign": -1}
    rig = standing(lambda effort: effort, **settings, **{"actuators.shoulder.measurement_sign": -1})
    assert rig.plant.measure().effort[1] * ARM.gravity_effort(REACHING)[1] < 0
    assert "matches" in rig.controller.enable()
    rig.run(0.3)
    assert_allclose(rig.plant.position, REACHING, atol=1e-5)


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_without_measured_effort_it_says_so_and_starts_from_the_model(value):
    rig = standing(lambda effort: np.full(6, value))
    assert "reports none" in rig.controller.enable()
    rig.step()
    assert_allclose(rig.efforts[-1], ARM.gravity_effort(REACHING))


def test_the_first_command_is_the_effort_that_held_the_arm():
    rig = standing(lambda effort: effort, {"payload.mass": 0.4})
    held, since = rig.plant.measure().effort, len(rig.commands)
    rig.controller.enable()
    rig.run(0.5)
    assert_allclose(rig.efforts[since], held)
    assert np.abs(held - ARM.gravity_effort(REACHING)).max() > 2
    assert rig.largest_step(since) < 0.05


@pytest.mark.parametrize(
    "change",
    [
        lambda rig: rig.controller.set_payload(Payload(2.0)),
        lambda rig: rig.retune(bandwidth=60),
        lambda rig: rig.retune(integral=False),
        lambda rig: rig.retune(mode="joint_impedance", stiffness=300),
        lambda rig: rig.retune(mode="gravity_compensation"),
        lambda rig: rig.controller.stop(),
        lambda rig: rig.controller.fault("test", "A fault."),
    ],
    ids=["payload", "gains", "integral", "mode", "floating", "stop", "fault"],
)
def test_no_change_steps_the_command_of_a_loaded_joint(change):
    robot = LINK.with_parameters({"integral": True, "integral_limit": 1.0})
    rig = Rig(robot, [0.0], plant={"payload.mass": 1.0})  # 5.9 N m that the model lacks
    rig.run(1.0)
    since = len(rig.commands) - 1
    change(rig)
    rig.run(0.1)
    assert rig.largest_step(since) < (0.2 if rig.fault else 0.1)
    if rig.fault:
        rig.run(0.5)
        since = len(rig.commands) - 1
        rig.controller.reset()
        rig.run(0.3)
        assert rig.phase == "holding"
        assert rig.largest_step(since) < 0.1


def pushed(effort, duration, start=0.0, **changes):
    rig = Rig(LINK.with_parameters({"gravity": [0, 0, 0], **changes}), [start])
    rig.plant.disturbance = np.array([effort])
    for _ in range(round(duration * 1000)):
        if not rig.fault:
            rig.step()
    rig.plant.disturbance = None
    return rig


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("tracking_error", {"effort": 15, "duration": 1, "bandwidth": 8}),
        ("overspeed", {"effort": 3, "duration": 2, "start": -3, "mode": "gravity_compensation"}),
        ("position_limit", {"effort": 8, "duration": 1, "start": 3.09}),
        ("saturation", {"effort": 20.02, "duration": 2, "safety.max_tracking_error": 2.0}),
    ],
)
def test_a_fault_brakes_within_the_limit_holds_and_latches(kind, arguments):
    rig = pushed(**arguments)
    assert rig.fault.kind == kind
    assert "shoulder" in rig.fault.message
    rig.run(2.0)
    assert rig.fault.kind == kind
    assert np.abs(rig.efforts).max() <= 20
    assert abs(rig.plant.velocity) < 1e-3
    assert_allclose(rig.plant.position, rig.commands[-1].reference.position, atol=1e-3)
    with pytest.raises(NotReadyError, match=f"{kind}.*reset"):
        rig.move_to([0.0], 5.0)
    rig.controller.reset()
    rig.run(0.1)
    assert rig.phase == "holding"


def test_a_blow_that_overwhelms_the_drives_ends_at_rest_and_not_in_a_limit_cycle():
    rig = Rig(ARM.with_parameters({"bandwidth": 48, "simulation.delay": 0.003}), DEMO_HOME)
    rig.plant.wrenches = [Wrench((500, 500, 0))]
    rig.run(0.25)
    rig.plant.wrenches = []
    assert np.abs(rig.plant.velocity).max() > 3
    rig.run(1.5)
    assert np.abs(rig.plant.velocity).max() < 0.02


def test_a_reset_waits_for_the_braking():
    rig = pushed(3, 2, -3, mode="gravity_compensation")
    with pytest.raises(NotReadyError, match="still braking"):
        rig.controller.reset()


def test_without_states_the_command_ramps_to_the_holding_effort_and_resumes_from_there():
    rig = Rig(ARM, DEMO_HOME)
    rig.move_to(DEMO_HOME + 0.8, 0.8)
    rig.run(0.15)
    last = rig.commands[-1]
    rig.deliver = lambda message: []
    rig.run(0.17)
    assert np.abs(last.effort - ARM.gravity_effort(last.state.position)).max() > 10
    assert_allclose(rig.efforts[-1], ARM.gravity_effort(last.state.position), atol=0.2)
    rig.deliver = lambda message: [message]
    rig.run(1.5)
    assert rig.fault.kind == "stale_state"
    assert np.abs(rig.plant.velocity).max() < 0.01
    assert (np.abs(np.diff(rig.efforts, axis=0)) <= 2.001e-3 * ARM.limits.effort_rate).all()


def test_without_states_a_load_that_the_model_lacks_is_still_carried():
    rig = Rig(ARM, REACHING, plant={"payload.mass": 2.0})
    rig.run(2.0)
    sagged = rig.plant.position
    rig.deliver = lambda message: []
    rig.run(1.0)
    assert rig.fault.kind == "stale_state"
    assert_allclose(rig.plant.position, sagged, atol=5e-3)


def test_faults_and_resets_do_not_let_a_loaded_arm_sink():
    rig = Rig(LINK, [0.0], plant={"payload.mass": 0.5})
    rig.run(1.0)
    sagged = rig.plant.position
    for action in (lambda: rig.controller.fault("test", "A fault."), rig.controller.reset) * 2:
        action()
        rig.run(0.4)
    assert_allclose(rig.plant.position, sagged, atol=1e-4)


def test_a_stall_of_our_own_is_a_stale_state_too():
    rig = Rig(ARM, DEMO_HOME)
    rig.time += 0.5
    rig.step()
    assert rig.fault.kind == "stale_state"


def test_the_rate_limit_spreads_a_step():
    robot = LINK.with_parameters({"actuators.shoulder.max_effort_rate": 100, "gravity": [0, 0, 0]})
    rig = Rig(robot, [0.0])
    rig.deliver = lambda message: [message._replace(position=message.position + 0.03)]
    rig.run(0.05)
    assert rig.commands[10].rate_limited.all()
    assert_allclose(rig.largest_step(), 0.1)


def test_the_winding_temperature_follows_the_closed_form():
    drive = {"torque_constant": 1.0, "resistance": 1.0, "thermal_resistance": 2.0}
    drive |= {"thermal_time_constant": 1.0, "max_temperature": 60.0}
    rig = Rig(LINK.with_parameters({"actuators.shoulder": drive}), [0.0])
    assert not rig.controller.windings.warning()
    rig.run(1.0)
    earlier, now = 25 + 2 * 5.886**2 * (1 - np.exp(-np.array([0.9, 1.01])))  # updated at 10 Hz
    assert earlier < rig.controller.windings.temperature < now
    assert "shoulder" in rig.controller.windings.warning()
