"""A real controller_manager, whose robot is a plant in this process. It needs ros2_control."""

import time

import numpy as np
import yaml
from lxml import etree

from dynamics_node import Plant
from dynamics_node.control.ros2_control.downstream import BROADCASTER, controllers_file, node_for
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.parameters import dump_parameters
from dynamics_node.simulation.hardware import with_topic_hardware
from support.ros import LATCHED, trajectory_message

# isort: split
from ament_index_python import get_package_prefix
from builtin_interfaces.msg import Duration
from controller_manager_msgs import srv
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.nodes.common.messages import seconds, time_message
from dynamics_node.nodes.transport import cdr

OURS = "ours"  # the downstream controller
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)

_LOST, _STALLED = 0.1, 1.0  # [s] of waiting for the manager, and for a node that has been answering
_PATIENCE = Duration(sec=20)


def trajectory_controller(robot, interfaces, **more):
    """Return the parameters of a stock joint_trajectory_controller."""
    return {
        "type": "joint_trajectory_controller/JointTrajectoryController",
        "joints": list(robot.joints),
        "command_interfaces": interfaces,
        "state_interfaces": ["position", "velocity"],
        **more,
    }


class Cell:
    """Each command of the manager is answered with the state one period on, as a driver would.

    The plant runs while the test spins. In ``lockstep`` the manager follows our /clock, which waits
    for it and for our node, so a busy machine changes nothing but the duration.

    Attributes:
        times: Of each cycle, on the ROS clock.
        positions: The true ones then.
        efforts: What the manager commanded then; NaN before any controller has.
        targets: Likewise its position commands, if it has that interface.
        drive: Turns the manager's message into the plant's command, or None for the brakes.
        paused: Set it to stop the clock.
    """

    def __init__(self, ros, folder, true, rate, *, lockstep=True, interfaces=()):
        self.ros, self.folder, self._rate, self._lockstep = ros, folder, rate, lockstep
        self.plant = Plant(true.with_parameters({"simulation.rate": rate}))
        self.times, self.positions, self.efforts, self.targets = [], [], [], []
        self.drive = lambda message: message.effort if np.isfinite(message.effort).all() else None
        self.paused, self.status, self.time = False, None, 1.0
        self._answered = self._ticked = 0.0
        self._commanded = self._streaming = False
        self.description = etree.fromstring(
            with_topic_hardware(true, "commands", "states").encode()
        )
        for joint in self.description.findall("ros2_control/joint"):
            for name in interfaces:
                etree.SubElement(joint, "command_interface", name=name)
        node = ros.node
        self._states = node.create_publisher(JointState, "states", 1)
        self._decoder = cdr.JointStateDecoder()
        self._commands = node.create_subscription(
            JointState, "commands", self._on_command, NEWEST, raw=True
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)
        if lockstep:
            self._clock = node.create_publisher(Clock, "/clock", 1)
            self._barriers, self._pending = [], []
            self._await_node("simulated_hardware")
            node.create_timer(0.02, self._nudge)

    def start_manager(self, controllers, **settings):
        """Start it with ``controllers``, parameters by name, all configured and inactive."""
        every = {BROADCASTER: {"type": f"{BROADCASTER}/JointStateBroadcaster"}} | controllers
        types = {name: {"type": values["type"]} for name, values in every.items()}
        own = {"update_rate": self._rate, "use_sim_time": self._lockstep, **types, **settings}
        sections = {"controller_manager": own} | every
        path = self.folder / "manager.yaml"
        document = {name: {"ros__parameters": values} for name, values in sections.items()}
        path.write_text(yaml.safe_dump(yaml.safe_load(repr(document))))  # ROS takes no aliases
        xml = etree.tostring(self.description, encoding="unicode")
        self.ros.node.create_publisher(String, "robot_description", LATCHED).publish(
            String(data=xml)
        )
        folder = f"{get_package_prefix('controller_manager')}/lib/controller_manager"
        self.manager = self.ros.run(
            [f"{folder}/ros2_control_node", "--ros-args", "--params-file", path]
        )
        self.ros.spin_until(lambda: self.times)
        for name in every:
            assert self._ask("load_controller", srv.LoadController, name=name).ok
            assert self._ask("configure_controller", srv.ConfigureController, name=name).ok
        self.switch([BROADCASTER])

    def downstream(self, robot, way):
        """Return what `dynamics controllers` writes for our downstream controller."""
        named = robot.with_parameters({"downstream.controller": OURS})
        document = yaml.safe_load(controllers_file(named, way, self._rate))
        return document[f"/**/{OURS}"]["ros__parameters"]

    def start_node(self, robot, way, **changes):
        """Start our node for this way, on the model ``robot``."""
        self.node, path = node_for(way), self.folder / "node.yaml"
        urdf = self.folder / "robot.urdf"
        urdf.write_text(robot.description.xml)
        changes |= {"downstream.controller": OURS, "downstream.guarded": way == "guarded"}
        path.write_text(dump_parameters(robot.parameters.updated(changes | {"urdf": str(urdf)})))
        self.process = self.ros.start(self.node, "--params-file", path, use_sim_time=self._lockstep)
        if self._lockstep and way != "relay":
            self._await_node(OURS)
            topic = f"{self.node}/effort"
            self.ros.node.create_subscription(JointState, topic, self._on_answer, NEWEST)

    def enable(self):
        """Enable our node once it has seen the arm stand; return its reply."""
        self.await_status("Waiting for")
        self.ros.spin_until(lambda: "Ready" in self.process.output)
        self.run(0.5)
        reply = self.ros.call(f"{self.node}/enable", Trigger)
        assert reply.success, reply.message
        return reply.message

    def switch(self, activate=(), deactivate=(), *, asap=True):
        request = {"activate_controllers": activate, "deactivate_controllers": deactivate}
        strict = srv.SwitchController.Request.STRICT
        more = {"strictness": strict, "activate_asap": asap, "timeout": _PATIENCE}
        assert self._ask("switch_controller", srv.SwitchController, **request, **more).ok

    def active(self):
        listed = self._ask("list_controllers", srv.ListControllers).controller
        return {item.name for item in listed if item.state == "active"} - {BROADCASTER}

    def run(self, duration):
        """Run for so many of the plant's seconds; return the slice of their cycles."""
        first, end = len(self.times), self.time + duration
        self.ros.spin_until(lambda: self.time >= end, 60 + 20 * duration)
        return slice(first, len(self.times))

    def race(self, duration, counted):
        """Run in real time, and do nothing else: the executor would not keep up at 1 kHz.

        Return the slice of the cycles, and for each how many messages the raw subscription
        ``counted`` has got since the one before.
        """
        first, end, counts = len(self.times), self.time + duration, []
        commands = self._commands.handle
        wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, self.ros.node.context.handle)
        while self.time < end:
            wait_set.clear_entities()
            wait_set.add_subscription(commands)
            wait_set.wait(10**10)
            taken = commands.take_message(JointState, True)
            assert taken, f"the manager has fallen silent\n{self.manager.output}"
            # Before the next state goes out, as that leads to the next of them.
            counts.append(0)
            while counted.handle.take_message(counted.msg_type, True):
                counts[-1] += 1
            self._on_command(taken[0])
        return slice(first, len(self.times)), np.array(counts)

    def send(self, taker, here, there, duration, lead=0.3):
        """Send a quintic to a controller or our node; return the time at which it starts."""
        publisher = self.ros.publisher(f"{taker}/joint_trajectory", JointTrajectory)
        self.run(0.05)  # for the other side to match too
        rest, joints = np.zeros((2, len(here))), self.plant.robot.joints
        message = trajectory_message(joints, [0, duration], [here, there], rest, rest)
        message.header.stamp = time_message(start := self.time + lead)
        publisher.publish(message)
        return start

    def await_status(self, words):
        self.status = None
        self.ros.spin_until(lambda: self.status and words in self.status.message)

    def _await_node(self, name):
        self._barriers.append(self.ros.node.create_client(GetParameters, f"{name}/get_parameters"))

    def _ask(self, service, kind, **fields):
        return self.ros.call(f"controller_manager/{service}", kind, kind.Request(**fields))

    def _on_diagnostics(self, message):
        if message.status and message.status[0].name == f"/{getattr(self, 'node', '')}":
            self.status = message.status[0]

    def _on_command(self, data):
        message = self._decoder.decode(data)
        plant, stamp = self.plant, message.stamp
        if self._lockstep and self._commanded:
            return
        if not (self._lockstep or self.times):
            self.time = stamp
        self.times.append(self.time)
        self.positions.append(plant.position)
        self.efforts.append(np.array(message.effort))
        self.targets.append(np.array(message.position))
        steps = 1 if self._lockstep else round((stamp - self.time) / plant.period) + 1
        for left in reversed(range(steps)):  # after a stall, the last command stays meanwhile
            plant.step(None if left else self.drive(message))
            self.time += plant.period
        state = JointStateData(0.0, plant.robot.joints, *plant.measure())
        self._states.publish(cdr.encode_joint_state(state))
        self._commanded = True
        self._tick_if_due()

    def _on_answer(self, message):
        self._answered, self._streaming = seconds(message.header.stamp), True
        self._tick_if_due()

    def _tick_if_due(self):
        awaited = self._streaming and self._answered < self.time - 1.5 * self.plant.period
        if self._lockstep and self._commanded and not (awaited or self.paused or self._pending):
            # A node serves its topics before its services, so a reply shows that it has taken ours.
            ready = (client for client in self._barriers if client.service_is_ready())
            self._pending = [client.call_async(GetParameters.Request()) for client in ready]
            for future in self._pending:
                future.add_done_callback(self._on_barrier)

    def _on_barrier(self, future):
        if future in self._pending and all(item.done() for item in self._pending):
            self._tick()

    def _tick(self):
        self._commanded, self._pending, self._ticked = False, [], time.monotonic()
        self._clock.publish(Clock(clock=time_message(self.time)))

    def _nudge(self):
        """Go on without an answer that is not coming, as while a process starts or has ended."""
        if self.paused:
            self._ticked = time.monotonic()
        elif time.monotonic() - self._ticked > (_STALLED if self._streaming else _LOST):
            self.time += 0.0 if self._commanded else self.plant.period
            self._streaming = False
            self._tick()
