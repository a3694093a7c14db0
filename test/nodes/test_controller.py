"""torque_controller as a process: enabling, parameters, payloads, bad input, and its end."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.parameters.file import parse_parameters
from dynamics_node.simulation.plant import Plant
from support.lockstep import PATIENT, Lockstep
from support.robots import own_robot
from support.ros import Ros, params_file, trajectory_message

# isort: split
from dynamics_node_interfaces.msg import Payload
from dynamics_node_interfaces.srv import InverseDynamics, SetPayload
from sensor_msgs.msg import JointState

pytestmark = pytest.mark.ros

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"simulation.initial_positions": START})
HOLDING = ROBOT.gravity_effort(START)


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def start(ros, **parameters):
    settings = {"start_enabled": True, **PATIENT, **parameters}
    process = ros.start("torque_controller", *params_file("two_link"), **settings)
    return process, Lockstep(ros, Plant(ROBOT), ROBOT.joints)


def largest_step(loop, since):
    return np.abs(np.diff([message.data for message in loop.commands[since:]], axis=0)).max()


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    pids = [int(pid) for task in tasks for pid in (task / "children").read_text().split()]
    return [pid for pid in pids if ".worker import" in Path(f"/proc/{pid}/cmdline").read_text()]


def test_nothing_is_sent_until_enabled_and_then_the_full_holding_effort(ros):
    _, loop = start(ros, start_enabled=False)
    loop.edit = lambda message: setattr(message, "effort", (-HOLDING).tolist())
    loop.run(60, commanded=False)
    assert_allclose(loop.answers[-1].effort, HOLDING)
    loop.await_diagnostic("Waiting for ~/enable")
    loop.trajectories.publish(trajectory_message(ROBOT.joints, [1.0], [START + 0.1]))
    loop.await_diagnostic("Refused a trajectory: Waiting for ~/enable")
    refusal = loop.trigger("enable")
    assert not refusal.success
    assert "sign" in refusal.message
    loop.edit = lambda message: setattr(message, "effort", HOLDING.tolist())
    loop.run(60, commanded=False)
    assert not loop.commands
    assert loop.trigger("enable").success
    loop.step()
    assert_allclose(loop.commands[0].data, HOLDING)


def test_gains_and_mode_change_in_mid_motion_without_a_step(ros):
    _, loop = start(ros)
    loop.move_to(START + 0.8, 1.0)
    since = len(loop.commands)
    for change in (
        {"mode": "joint_impedance"},
        {"bandwidth": 35},
        {"mode": "computed_torque", "kp": 900},
    ):
        loop.run(200)
        assert ros.set_parameters("torque_controller", **change).successful
    loop.run_until_state("holding")
    assert largest_step(loop, since + 100) < 0.5
    assert parse_parameters(loop.configurations[-1].data, "topic").kp == (900.0,)
    for change, words in (
        ({"mode": "computed"}, "Did you mean 'computed_torque'"),
        ({"kp": [1.0, 2.0, 3.0]}, "3 values"),
        ({"gravity": [0.0, 0.0, 0.0]}, "read-only"),
    ):
        result = ros.set_parameters("torque_controller", **change)
        assert not result.successful
        assert words in result.reason
    assert ros.set_parameters("torque_controller", kp=40000).successful
    loop.await_diagnostic("largest safe bandwidth is 133 rad/s")


def test_bad_messages_are_named_and_survived(ros):
    _, loop = start(ros)
    for names, times, positions, words in (
        (["sholder"], [1.0], [[0.0]], "Did you mean 'shoulder'"),
        (["elbow"], [1.0], [[np.nan]], "must be finite"),
        (["elbow"], [], [], "no points"),
        (["elbow"], [0.05], [[1.0]], "elbow"),
    ):
        loop.diagnostics.clear()
        loop.trajectories.publish(trajectory_message(names, times, positions))
        assert "Refused" in loop.await_diagnostic(words).message
    loop.publisher.publish(JointState(name=ROBOT.joints, position=[np.nan, 0.0]))
    loop.await_diagnostic("position of shoulder is not finite")
    loop.move_to(START + 0.2, 0.3)
    loop.run_until_state("holding")
    assert loop.states[-1].dropped_states == 1
    assert_allclose(loop.plant.position, START + 0.2, atol=2e-3)
    state = loop.states[-1]
    parts = (state.inertial, state.coriolis, state.gravity, state.friction, state.feedback)
    assert_allclose(np.sum(parts, axis=0), state.effort)


def test_silence_is_a_latched_fault_that_leaves_the_holding_effort(ros):
    _, loop = start(ros)
    loop.move_to(START + 1.0, 1.0)
    loop.run(200)
    assert ros.set_parameters("torque_controller", state_timeout=0.01).successful
    assert loop.await_diagnostic("stale_state").level == b"\x02"
    holding = ROBOT.gravity_effort(loop.plant.position)
    ros.spin_until(lambda: np.allclose(loop.commands[-1].data, holding, atol=0.15))
    assert not loop.trigger("reset").success
    assert ros.set_parameters("torque_controller", **PATIENT).successful
    loop.run(600)
    assert (loop.states[-1].state, loop.states[-1].fault) == ("fault", "stale_state")
    assert np.abs(loop.plant.velocity).max() < 0.01
    assert loop.trigger("reset").success
    loop.run_until_state("holding")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_brakes_first_and_leaves_the_holding_effort(ros, number):
    process, loop = start(ros)
    (worker,) = children(process)
    loop.move_to(START + 1.0, 1.0)
    loop.run(400)
    process.send_signal(number)
    while process.poll() is None:
        loop.steps += 1
        before = len(loop.commands)
        loop.publisher.publish(loop.message())
        if ros.spin_until(lambda n=before: len(loop.commands) > n, 0.2, required=False):
            loop.plant.step(np.array(loop.commands[-1].data))
    assert process.returncode == 0
    assert np.abs(loop.plant.velocity).max() < 0.1
    assert np.all(loop.plant.position < START + 0.9)
    assert_allclose(loop.commands[-1].data, ROBOT.gravity_effort(loop.plant.position), atol=0.15)
    assert not Path(f"/proc/{worker}").exists()


def test_a_dead_worker_stops_the_motion_and_is_replaced(ros):
    process, loop = start(ros)
    loop.move_to(START + 1.0, 3.0)
    loop.run(300)
    (worker,) = children(process)
    os.kill(worker, signal.SIGKILL)
    ros.spin_until(lambda: "worker died" in loop.states[-1].message)
    loop.run_until_state("holding")

    def runs_again():
        loop.trajectories.publish(trajectory_message(ROBOT.joints, [5.0], [START]))
        loop.run(20)
        return loop.states[-1].state == "tracking"

    ros.spin_until(runs_again)


def test_a_payload_reaches_the_controller_and_outlives_either_node(ros):
    def holding_effort():
        request = InverseDynamics.Request(acceleration=[0.0, 0.0])
        request.state = JointState(name=ROBOT.joints, position=START.tolist(), velocity=[0.0, 0.0])
        return ros.call("dynamics_server/inverse_dynamics", InverseDynamics, request).effort

    def set_payload():
        request = SetPayload.Request(payload=Payload(mass=1.0))
        return ros.call("dynamics_server/set_payload", SetPayload, request).applied_by_controller

    loaded = ROBOT.with_parameters({"payload.mass": 1.0}).gravity_effort(START)
    server = ros.start("dynamics_server", *params_file("two_link"))
    controller, loop = start(ros)
    loop.plant.step = lambda _: None  # on its brakes
    loop.run(10)
    since = len(loop.commands) - 1
    ros.spin_until(set_payload)
    loop.run(300)
    assert_allclose(loop.commands[-1].data, loaded)
    assert largest_step(loop, since) < 0.06
    assert parse_parameters(loop.configurations[-1].data, "topic").payload.mass == 1.0

    server.end()
    ros.forget_clients()
    ros.start("dynamics_server", *params_file("two_link"))
    ros.spin_until(lambda: len(effort := holding_effort()) and np.allclose(effort, loaded))
    controller.kill()
    loop.configurations.clear()
    ros.start("torque_controller", *params_file("two_link"))
    ros.spin_until(lambda: any("mass: 1.0" in message.data for message in loop.configurations))


def test_a_payload_that_the_running_trajectory_cannot_carry_stops_it(ros):
    _, loop = start(ros, **{"actuators.shoulder.peak_effort": 25.0})
    loop.plant.reset(START)
    loop.move_to([-1.2, 0.0], 1.5)
    loop.run_until_state("holding")
    loop.move_to([0.0, 0.0], 20.0)
    ros.call(
        "torque_controller/set_payload", SetPayload, SetPayload.Request(payload=Payload(mass=1.0))
    )
    ros.spin_until(lambda: "The payload changed" in loop.states[-1].message)
    assert loop.states[-1].state == "braking"


def test_the_fast_and_the_plain_path_give_the_same_commands():
    commands = []
    for fast in (True, False):
        with Ros() as ros:
            _, loop = start(ros, **{"realtime.fast_path": fast})
            rng = np.random.default_rng(0)

            def shuffle(message, rng=rng):
                order = rng.permutation(3)
                message.header.frame_id = "x" * rng.integers(5)
                message.name = np.array([*message.name, "finger"])[order].tolist()
                message.position = np.array([*message.position, 0.0])[order].tolist()
                message.velocity = np.array([*message.velocity, 0.0])[order].tolist()
                message.effort = [np.nan] * 3 * rng.integers(2)

            loop.run(10)
            loop.edit, loop.plant.disturbance = shuffle, np.array([3.0, -1.0])
            loop.run(200)
            commands.append([message.data for message in loop.commands[-200:]])
    assert np.ptp(commands[0]) > 1
    assert_allclose(commands[0], commands[1], atol=1e-9)


def test_scheduling_that_is_not_allowed_gets_a_message(ros):
    _, loop = start(ros, **{"realtime.cpus": [1000]})
    loop.await_diagnostic("realtime.cpus has no effect")
