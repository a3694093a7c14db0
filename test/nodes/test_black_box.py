"""The nodes' black box: saving after a fault and on request, whatever the folder and the timing."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

from dynamics_node import Plant, read_recording
from support.downstream import add_downstream
from support.lockstep import PATIENT, Lockstep
from support.robots import own_robot
from support.ros import Ros, params_file, trajectory_message

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

pytestmark = pytest.mark.ros

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"simulation.initial_positions": START})


def start(ros, **parameters):
    settings = {"start_enabled": True, **PATIENT, **parameters}
    process = ros.start("torque_controller", *params_file("two_link"), **settings)
    return process, Lockstep(ros, Plant(ROBOT), ROBOT.joints)


def kinds(file):
    return [text.partition(":")[0] for _, text in read_recording(file).faults]


def test_a_request_a_fault_and_a_fault_right_before_the_end_each_leave_a_file(tmp_path):
    folder = tmp_path / "dynamics_node" / "black_box"
    with Ros() as ros:
        ros.environment["ROS_HOME"] = str(tmp_path)
        process, loop = start(ros)
        loop.run(100)
        reply = loop.trigger("snapshot")
        requested = Path(reply.message)
        assert (reply.success, requested.parent) == (True, folder)
        loop.run_until(requested.exists, limit=10**6)
        recording = read_recording(requested)
        assert len(recording.times) > 100
        assert np.all(recording.compute_times.values > 0)

        assert ros.set_parameters("torque_controller", state_timeout=0.05).successful
        (stale,) = ros.spin_until(lambda: list(folder.glob("black_box*stale_state.mcap")))
        assert kinds(stale) == ["stale_state"]
        ros.spin_until(lambda: str(stale) in process.output)

        changes = {**PATIENT, "safety.max_tracking_error": 0.005}
        assert ros.set_parameters("torque_controller", **changes).successful
        loop.run_until(lambda: loop.trigger("reset").success)
        loop.run_until_state("holding")
        loop.plant.disturbance = np.array([0.0, 3.0])
        loop.run_until_state("fault")
        process.end()
        (last,) = ros.spin_until(lambda: list(folder.glob("black_box*tracking_error.mcap")))
    assert process.returncode == 0
    assert kinds(last) == ["stale_state", "tracking_error"]
    assert sorted(folder.glob("black_box*")) == [requested, stale, last]


def test_a_snapshot_outlasts_an_unwritable_folder_and_a_dead_writer(tmp_path):
    (obstacle := tmp_path / "file").touch()
    with Ros() as ros:
        process, loop = start(ros, **{"black_box.directory": obstacle / "box"})
        warning = loop.await_diagnostic(f"cannot write to {obstacle / 'box'}")
        assert "set black_box.directory" in warning.message
        reply = loop.trigger("snapshot")
        assert not reply.success
        loop.await_diagnostic("1 snapshot(s) wait in memory")
        pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        (writer,) = [
            x for x in pids if "black_box.writer" in Path(f"/proc/{x}/cmdline").read_text()
        ]
        os.kill(int(writer), signal.SIGKILL)
        loop.run(20)
        assert loop.states[-1].state == "holding"
        obstacle.unlink()
        process.end()
        ros.spin_until((file := Path(reply.message.split()[-1])).exists)
    assert read_recording(file).joint_names == ROBOT.joints


def test_the_relay_saves_an_aborted_motion(tmp_path):
    with Ros() as ros:
        add_downstream(ros, "relay", None)
        states = ros.node.create_publisher(JointState, "joint_states", 1)
        state = JointState(name=ROBOT.joints, position=START.tolist(), velocity=[0.0, 0.0])
        ros.node.create_timer(0.01, lambda: states.publish(state))
        ros.listen("arm/joint_trajectory", JointTrajectory)
        diagnostics = ros.listen("/diagnostics", DiagnosticArray)
        settings = {"downstream.controller": "arm", "black_box.directory": tmp_path, **PATIENT}
        process = ros.start("feedforward_relay", *params_file("two_link"), **settings)
        publisher = ros.publisher("feedforward_relay/joint_trajectory", JointTrajectory)
        ros.spin_until(lambda: diagnostics and diagnostics[-1].status[0].message == "Holding.")
        publisher.publish(trajectory_message(ROBOT.joints, [1.0], [START + 0.8]))  # it stays put
        ros.spin_until(lambda: "tracking_error" in diagnostics[-1].status[0].message)
        process.end()
        (file,) = ros.spin_until(lambda: list(tmp_path.glob("black_box*")))
    recording = read_recording(file)
    assert kinds(file) == ["tracking_error"]
    assert np.abs(recording.references.values - START).max() > 0.3
    np.testing.assert_allclose(recording.commands.values[0], ROBOT.gravity_effort(START), atol=0.5)
