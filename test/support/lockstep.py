"""A plant in the test's own process, in lockstep with a torque_controller over DDS."""

from collections import deque

import numpy as np

from support.ros import LATCHED, trajectory_message

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from dynamics_node_interfaces.msg import ControllerState
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

# A paused test must not look like a robot that fell silent.
PATIENT = {"state_timeout": 600.0}


class Lockstep:
    """Publishes a plant's state, waits for its answer, and steps the plant by a millisecond.

    The plant needs ``position``, ``velocity`` and ``step(effort)``. It stands until commanded.
    """

    def __init__(self, ros, plant, joints, *, delay=0):
        self.ros, self.plant, self.joints = ros, plant, list(joints)
        self.steps = 0
        self.edit = lambda message: None  # changes each state before it goes out
        self.commands = ros.listen("torque_controller/commands", Float64MultiArray)
        self.answers = ros.listen("torque_controller/effort", JointState)
        self.states = ros.listen("torque_controller/state", ControllerState)
        self.diagnostics = ros.listen("/diagnostics", DiagnosticArray)
        self.configurations = ros.listen("torque_controller/configuration", String, LATCHED)
        self.publisher = ros.publisher("joint_states", JointState)
        self.trajectories = ros.publisher("torque_controller/joint_trajectory", JointTrajectory)
        self._in_flight = deque(maxlen=delay + 1)
        ros.spin_until(lambda: self.states and self.diagnostics)
        for _ in range(300):  # until discovery is complete in both directions
            self.steps += 1
            self.publisher.publish(self.message())
            if ros.spin_until(self._answered, 0.2, required=False):
                break

    @property
    def time(self):
        return 1 + self.steps / 1000

    def message(self):
        message = JointState(
            name=self.joints,
            position=self.plant.position.tolist(),
            velocity=self.plant.velocity.tolist(),
        )
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(
            10**9 + self.steps * 10**6, 10**9
        )
        self.edit(message)
        return message

    def step(self, *, commanded=True):
        """Return the reference minus the position that was answered."""
        self.steps += 1
        before = len(self.commands)
        self.publisher.publish(self.message())
        self.ros.spin_until(lambda: self._answered() and len(self.commands) >= before + commanded)
        error = self.answers[-1].position - self.plant.position
        if commanded:
            self._in_flight.append(np.array(self.commands[-1].data))
            self.plant.step(self._in_flight[0])
        return error

    def run(self, count, **options):
        return np.array([self.step(**options) for _ in range(count)])

    def run_until(self, condition, limit=20000, **options):
        errors = []
        while not condition():
            errors.append(self.step(**options))
            assert len(errors) < limit, self.states[-1]
        return np.array(errors)

    def run_until_state(self, state):
        return self.run_until(lambda: self.states[-1].state == state)

    def move_to(self, target, duration):
        """Send a one-point trajectory, and step until it runs."""
        self.trajectories.publish(trajectory_message(self.joints, [duration], [target]))
        self.run_until_state("tracking")

    def trigger(self, name):
        return self.ros.call(f"torque_controller/{name}", Trigger)

    def await_diagnostic(self, words):
        def found():
            return next(
                (d.status[0] for d in self.diagnostics if words in d.status[0].message), None
            )

        return self.ros.spin_until(found)

    def _answered(self):
        stamp = self.answers and self.answers[-1].header.stamp
        return stamp and round(stamp.sec * 1000 + stamp.nanosec / 1e6) == 1000 + self.steps
