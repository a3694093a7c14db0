"""The torque loop and a service call, beside nodes that do nothing, over DDS at 1 kHz."""

import argparse
import gc
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.downstream import add_node
from support.limbs import limbs_urdf, swaying
from support.ros import Process, Ros, trajectory_message

# isort: split
from dynamics_node_interfaces.msg import ControllerState
from dynamics_node_interfaces.srv import ForwardDynamics
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from dynamics_node import Robot
from dynamics_node.arrays import Array
from dynamics_node.control.ros2_control.downstream import controllers_file
from dynamics_node.nodes.common.messages import time_message
from dynamics_node.nodes.transport import cdr
from dynamics_node.parameters.declaration import flatten
from dynamics_node.simulation.plant import Plant

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
DRIVES = {"actuators.all.armature": 0.1, "actuators.all.max_effort_rate": 1000.0}
DISTURBANCES = ("10,000 points", "a feasibility call", "a recorder attaching")
SETTINGS = ("speed_scale", "bandwidth", "mode")

BASELINES = ("wait_set", "empty", "textbook")
_GUARDED = {"downstream.controller": "arm", "downstream.guarded": True}
# Our node's parameters in each role. The last two follow a peer's stream, and the others a plan.
OURS: dict[str, dict[str, object]] = {
    "plain": {"realtime.fast_path": False},
    "direct": {},
    "guarded": _GUARDED,
    "stream": _GUARDED,
    "chunks": _GUARDED,
}


class Driver:
    """Plays the robot for one node: a state in each period, and the wait for its command.

    In the guarded way it also plays the downstream controller, "arm".
    """

    def __init__(
        self, ros: Ros, role: str, joints: int = 7, points: int = 1000, rate: int = 1000
    ) -> None:
        self._ros, self._ours, self._guarded = ros, role in OURS, OURS.get(role) is _GUARDED
        xml = limbs_urdf(joints)
        self._plant = Plant(robot := Robot.from_urdf(xml, DRIVES | {"simulation.rate": rate}))
        self._names = robot.joints
        written = yaml.safe_load(controllers_file(robot, "guarded", rate))
        theirs = written["/**/guarded_controller"]["ros__parameters"]
        self._p, self._d = np.array([[x["p"], x["d"]] for x in theirs["gains"].values()]).T
        self._idle = cdr.encode_trajectory(0, self._names, np.arange(8), np.zeros((8, 4, joints)))
        add_node(ros, "arm", flatten(theirs))
        streams = role in ("stream", "chunks")
        sender = ros.run([*PEERS, role, joints]) if streams else None
        if self._ours:
            settings = {"start_enabled": True, "state_timeout": 600.0} | OURS[role]
            self.process = ros.start(
                "torque_controller", robot_description=xml, **DRIVES, **settings
            )
            ros.spin_until(lambda: "Ready" in self.process.output)
        else:
            self.process = ros.run([*PEERS, role, joints])
        self._states = ros.publisher("joint_states", JointState)
        kind, topic = Float64MultiArray, "torque_controller/commands"
        if self._guarded:
            kind, topic = JointTrajectory, "arm/joint_trajectory"
        self._commands = ros.node.create_subscription(kind, topic, lambda _: None, 1)
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, ros.node.context.handle)
        self._steps = 0
        self.run(1000)
        if sender:
            ros.spin_until(lambda: "ready" in sender.output)
            sender.send_signal(signal.SIGUSR1)
        elif self._ours:
            trajectories = ros.publisher("torque_controller/joint_trajectory", JointTrajectory)
            trajectories.publish(trajectory_message(self._names, *swaying(joints, 100.0, points)))
        while self._ours and self.status().state != "tracking":
            self.run(100)

    def status(self) -> ControllerState:
        """Return the controller's state; it is subscribed to only meanwhile."""
        node, found = self._ros.node, []
        listener = node.create_subscription(
            ControllerState, "torque_controller/state", found.append, 1
        )
        self._ros.spin_until(lambda: found)
        node.destroy_subscription(listener)
        assert not found[0].fault, found[0].message
        assert "Refused" not in found[0].message, found[0].message
        return found[0]

    def run(self, cycles: int) -> Array:
        """Return the time from each state to its command [s]."""
        trips, due = np.empty(cycles), time.perf_counter()
        plant, handle = self._plant, self._commands.handle
        gc.disable()
        for cycle in range(cycles):
            self._steps += 1
            measured = plant.measure()
            q, v, effort = (values.tolist() for values in measured)
            state = JointState(name=self._names, position=q, velocity=v, effort=effort)
            state.header.stamp = time_message(self._steps * plant.period)
            data = serialize_message(state)
            due = max(due + plant.period, time.perf_counter())
            time.sleep(max(due - time.perf_counter(), 0))
            self._wait_set.clear_entities()
            self._wait_set.add_subscription(handle)
            sent = time.perf_counter()
            self._states.publish(data)
            self._wait_set.wait(10**9)
            trips[cycle] = time.perf_counter() - sent
            taken = handle.take_message(self._commands.msg_type, True)
            plant.step(self._effort(taken and taken[0], measured.position, measured.velocity))
        gc.enable()
        return trips

    def _effort(self, data: bytes | None, q: Array, v: Array) -> Array:
        """Do the same work for every node, though only ours is trusted with the plant."""
        holding = self._plant.robot.gravity_effort(q)
        message = cdr.decode_trajectory(data if data and self._guarded else self._idle)[0]
        theirs = self._p * (message.positions[0] - q) + self._d * (message.velocities[0] - v)
        if not (data and self._ours):
            return holding
        return message.efforts[0] + theirs if self._guarded else np.frombuffer(data[-q.nbytes :])


def cpu_time(process: Process) -> float:
    """Return the CPU seconds of a process and its children, all threads counted."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    stats = [
        Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        for pid in [process.pid, *children]
    ]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def measure(role: str, cycles: int, **size: int) -> Array:
    """Return the median and p99 of the round trip, and CPU per cycle [us]."""
    with Ros(quiet=True) as ros:
        driver = Driver(ros, role, **size)
        driver.run(500)
        before = cpu_time(driver.process)
        trips = driver.run(cycles)
        cpu = (cpu_time(driver.process) - before) / cycles
        assert role not in OURS or driver.status().state == "tracking"
    return 1e6 * np.array([*np.percentile(trips, [50, 99]), cpu])


def longest_gaps(role: str) -> list[float]:
    """Return the longest round trip [ms] while undisturbed, and during each disturbance."""
    with Ros(quiet=True) as ros:
        ros.start("dynamics_server", robot_description=limbs_urdf(7))
        disturber = ros.run([*PEERS, "disturb", 7])
        driver = Driver(ros, role)
        ros.spin_until(lambda: "ready" in disturber.output)
        driver.run(500)
        gaps = [1e3 * driver.run(4000).max()]
        began = driver.status().trajectory_start if role in OURS else None
        for _ in DISTURBANCES:
            disturber.send_signal(signal.SIGUSR1)
            gaps.append(1e3 * driver.run(4000).max())
        assert "feasible" in disturber.output
        assert began is None or driver.status().trajectory_start != began, "the points did not run"
    return gaps


def missed_cycles(role: str, rate: int) -> dict[str, tuple[int, float]]:
    """Return the cycles missed in 4 s and the longest round trip [ms], by what is set meanwhile.

    A cycle is missed for each whole period that a command takes.
    """

    def figures(duration: int = 4) -> tuple[int, float]:
        trips = driver.run(duration * rate)
        return int((trips * rate // 1).sum()), round(1e3 * float(trips.max()), 1)

    with Ros(quiet=True) as ros:
        tuner = ros.run([*PEERS, "tune", 7])
        driver = Driver(ros, role, rate=rate)
        ros.spin_until(lambda: "ready" in tuner.output)
        driver.run(500)
        found = {"nothing": figures()}
        for name in SETTINGS:
            tuner.send_signal(signal.SIGUSR1)
            found[f"{name} at 50 Hz"] = figures()
            while not (done := re.search(f"set {name} at (.*) Hz", tuner.output)):
                assert tuner.poll() is None, tuner.output
                driver.run(100)
            if int(done[1]) < 48:
                print(f"({role} took {name} at only {done[1]} Hz)")
        if ros2 := shutil.which("ros2"):
            # Starting it takes a core for a second, which shows in the empty node's figure too.
            words = ["param", "set", "--no-daemon", "/torque_controller", "bandwidth", "25.0"]
            command = ros.run([ros2, *words, "--timeout", "20"])
            found["ros2 param set, 8 s"] = figures(8)
            if command.poll() is None:
                print(f"(ros2 param set had not ended within those cycles for {role})")
            while command.poll() is None:
                driver.run(100)
            assert "successful" in command.output, command.output
        assert role not in OURS or driver.status().state == "tracking"
    return found


def print_missed_cycles(rate: int, rounds: int) -> None:
    """Print each round's figures for the guarded way, beside the empty node's."""
    runs = [[missed_cycles(role, rate) for role in ("guarded", "empty")] for _ in range(rounds)]
    print(f"cycles missed in 4 s at {rate} Hz (and the longest round trip [ms]), setting")
    for name in runs[0][0]:
        ours, empty = (
            ", ".join("{} ({})".format(*run[name]) for run in own)
            for own in zip(*runs, strict=True)
        )
        print(f"  {name:22} guarded {ours:32} empty {empty}")


def service_trip(role: str, calls: int) -> float:
    """Return the median round trip of a forward dynamics call [us]."""
    with Ros(quiet=True) as ros:
        if role == "ours":
            ros.start("dynamics_server", robot_description=limbs_urdf(7))
        else:
            ros.run([*PEERS, "empty_service", 7])
        values = np.linspace(0.1, 0.7, 7).tolist()
        names = [f"joint_{index}" for index in range(7)]
        state = JointState(name=names, position=values, velocity=values, effort=values)
        request, name = ForwardDynamics.Request(state=state), "dynamics_server/forward_dynamics"
        ros.spin_until(lambda: ros.call(name, ForwardDynamics, request).success or role != "ours")
        trips = []
        for _ in range(calls):
            sent = time.perf_counter()
            ros.call(name, ForwardDynamics, request)
            trips.append(time.perf_counter() - sent)
    return 1e6 * float(np.median(trips))


def main(argv: Sequence[str] | None = None) -> None:
    """Print each figure beside its baseline. Rounds are interleaved, and their median counts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short round instead of five")
    parser.add_argument("--only", choices=("latency", "growth", "gaps", "parameters", "service"))
    parser.add_argument("--roles", nargs="+", choices=[*BASELINES, *OURS], help="for latency")
    arguments = parser.parse_args(argv)
    rounds, cycles = (1, 2000) if arguments.quick else (5, 3000)
    if arguments.only in (None, "latency"):
        roles = list(dict.fromkeys(["empty", *(arguments.roles or [*BASELINES, *OURS])]))
        figures = np.median(
            [[measure(role, cycles) for role in roles] for _ in range(rounds)], axis=0
        )
        print("node        median    p99   CPU [us]   over the empty node's")
        for role, row in zip(roles, figures, strict=True):
            own = "{:7.0f}{:7.0f}{:6.0f}".format(*row)
            print(f"{role:11}{own}       " + "{:6.2f}{:6.2f}{:6.2f}".format(*row / figures[0]))
    if arguments.only in (None, "growth"):
        sizes = [{"joints": 7}, {"joints": 19}, {"joints": 43}, {"points": 10_000}]
        rows = [measure("direct", cycles, **size) for size in sizes]
        for size, row in zip(sizes, rows, strict=True):
            ratios = (row / rows[0]).round(2)
            print(f"{size}: median, p99, CPU {row.round()} us, {ratios} of the first")
    if arguments.only in (None, "gaps"):
        roles = ["direct", "empty"]
        gaps = np.array([[longest_gaps(role) for role in roles] for _ in range(rounds)])
        for index, name in enumerate(("nothing", *DISTURBANCES)):
            ours, empty = gaps[:, :, index].T.round(1)
            print(f"longest gap in each round with {name}: ours {ours} ms, empty {empty} ms")
    if arguments.only in (None, "parameters"):
        for rate in (500, 1000):
            print_missed_cycles(rate, rounds)
    if arguments.only in (None, "service"):
        trips = [
            [service_trip(role, cycles // 2) for role in ("ours", "empty")] for _ in range(rounds)
        ]
        ours, empty = np.median(trips, axis=0)
        print(f"forward dynamics: {ours:.0f} us, empty service {empty:.0f} us: {ours / empty:.2f}")


if __name__ == "__main__":
    main()
