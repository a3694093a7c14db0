"""Running the installed nodes on loopback, and talking to them over real DDS.

Import this module before any ROS module. Without ROS it skips the importing tests, unless
DYNAMICS_NODE_REQUIRE_ROS is set: then they fail.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import yaml

if not os.environ.get("DYNAMICS_NODE_REQUIRE_ROS"):
    pytest.importorskip("rclpy")
    pytest.importorskip("dynamics_node_interfaces")

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.robots import CONFIG

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PATIENCE = 60.0  # [s]; only a failing test waits this long


def executable(name):
    """Return an installed executable: beside this Python, on PATH, or where colcon puts it."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    folders = [f"{prefix}/lib/dynamics_node" for prefix in prefixes if prefix]
    folders += [str(Path(sys.executable).parent), os.environ["PATH"]]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"{name} is not installed"
    return found


def params_file(name):
    """Return the arguments that give a node config/<name>.yaml."""
    return ["--params-file", str(CONFIG / f"{name}.yaml")]


def trajectory_message(names, times, positions, velocities=None, accelerations=None):
    message = JointTrajectory(joint_names=list(names))
    fields = {"positions": positions, "velocities": velocities, "accelerations": accelerations}
    for index, moment in enumerate(times):
        given = {k: list(map(float, rows[index])) for k, rows in fields.items() if rows is not None}
        point = JointTrajectoryPoint(**given)
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(
            round(moment * 1e9), 10**9
        )
        message.points.append(point)
    return message


def _reserve_domain():
    """Return a domain that no other test run on this machine uses, and the lock that holds it."""
    for domain in range(40, 100):
        lock = (Path(tempfile.gettempdir()) / f"dynamics_node_{os.getuid()}_{domain}.lock").open(
            "w"
        )
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
        else:
            return domain, lock
    raise RuntimeError("every ROS domain for tests is taken")


class Process(subprocess.Popen):
    """A process whose output is kept."""

    def __init__(self, command, environment):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - lives as long as the process
        super().__init__(
            command,
            env=environment,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def end(self):
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGCONT)
            self.send_signal(signal.SIGINT)
            try:
                self.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(self.pid, signal.SIGKILL)
                self.wait()


class Ros:
    """A domain of its own on loopback, with a node to probe it. Use it as a context manager."""

    def __init__(self, *, quiet=False):
        self._quiet = quiet
        domain, self._lock = _reserve_domain()
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        os.environ.pop("ROS_STATIC_PEERS", None)
        self.environment = {**os.environ, "ROS_DOMAIN_ID": str(domain)}
        self.processes = []
        self._context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self._context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node(
            "probe", context=self._context, start_parameter_services=False
        )
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)
        self._clients = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.end()
        self.executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context, uninstall_handlers=False)
        self._lock.close()
        for process in self.processes:
            if not self._quiet:
                print(process.output)  # pytest shows it for a failed test
            assert "Traceback" not in process.output, process.output

    def run(self, command):
        self.processes.append(Process([str(word) for word in command], self.environment))
        return self.processes[-1]

    def start(self, name, *ros_arguments, **parameters):
        """Start one of our nodes, with parameters by dotted name."""
        command = [executable(name), "--ros-args", *ros_arguments]
        for key, value in parameters.items():
            plain = str(value) if isinstance(value, Path) else value
            text = yaml.safe_dump([plain], default_flow_style=True, width=10**6).strip()[1:-1]
            command += ["-p", f"{key}:={text}"]
        return self.run(command)

    def spin_until(self, condition, timeout=PATIENCE, *, required=True):
        """Spin until ``condition()`` gives something, and return that."""
        deadline = time.monotonic() + timeout
        while not (result := condition()) and time.monotonic() < deadline:
            self.executor.spin_once(0.02)
        logs = "" if result else "\n".join(process.output for process in self.processes)
        assert result or not required, f"timed out\n{logs}"
        return result

    def call(self, name, kind, request=None, timeout=PATIENCE):
        """Call a service and return its response."""
        request = request or kind.Request()
        if is_new := name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        client = self._clients[name]
        self.spin_until(client.service_is_ready)
        dropped = self._dropped_responses() if is_new else None
        future = client.call_async(request)
        # Fast DDS drops the response to a client that it has not matched yet (rmw_fastrtps#842).
        self.spin_until(
            lambda: future.done() or (is_new and self._dropped_responses() > dropped), timeout
        )
        return future.result() if future.done() else self.call(name, kind, request, timeout)

    def _dropped_responses(self):
        return sum(process.output.count("failed to send response") for process in self.processes)

    def forget_clients(self):
        """Drop the service clients, whose servers have been replaced."""
        for client in self._clients.values():
            self.node.destroy_client(client)
        self._clients.clear()

    def set_parameters(self, node, **values):
        """Set a node's parameters at once, and return the result."""
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        request = SetParametersAtomically.Request(parameters=parameters)
        return self.call(
            f"{node}/set_parameters_atomically", SetParametersAtomically, request
        ).result

    def listen(self, topic, kind, qos=1000):
        """Return a list that a topic's messages are added to while spinning."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, topic, kind, qos=10, *, subscribers=1):
        """Return a publisher, once that many subscribers are matched."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.spin_until(lambda: publisher.get_subscription_count() >= subscribers)
        return publisher
