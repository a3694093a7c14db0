"""An arm that takes only positions, behind a joint_trajectory_controller and a position relay.

The controller is written from its documented behaviour, with SciPy's splines.
"""

from collections import deque

import numpy as np
from scipy.interpolate import BPoly

from dynamics_node import Plant, Trajectory
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.ros2_control.position_relay import PositionRelay
from dynamics_node.control.state.assembly import JointStateData

PERIOD = 0.002  # [s]
EPOCH = 100.0  # [s]


class PositionController:
    """Its time runs at ``scale``, and each message puts that back on the clock."""

    def __init__(self, position):
        self.scale = 1.0
        self.hold(position)

    def hold(self, position):
        self.setpoint, self._points, self._new = np.array(position), None, None

    def take(self, trajectory, stamp):
        assert trajectory.efforts is None  # or it is rejected
        assert not trajectory.velocities[-1].any()
        self._new = trajectory, stamp

    def update(self, now):
        if self._new:
            (trajectory, stamp), self._new = self._new, None
            assert stamp <= now  # or it would start from the measured state
            fields = trajectory.positions, trajectory.velocities, trajectory.accelerations
            self._times, self._points = trajectory.times, np.stack(fields, axis=1)
            self._time, self._piece = now - (stamp or now), None
        elif self._points is None:
            return
        else:
            self._time += self.scale * PERIOD
        time = min(self._time, self._times[-1] - 1e-9)
        if (piece := self._times.searchsorted(time, side="right") - 1) != self._piece:
            self._piece, span = piece, self._times[piece + 1] - self._times[piece]
            (q0, v0, a0), (q1, v1, a1) = self._points[piece : piece + 2]
            v0, v1, a0, a1 = v0 * span / 5, v1 * span / 5, a0 * span**2 / 20, a1 * span**2 / 20
            controls = np.array([q0, q0 + v0, q0 + 2 * v0 + a0, q1 - 2 * v1 + a1, q1 - v1, q1])
            self._spline = BPoly(controls[:, None], [0, span])
        self.setpoint = self._spline(time - self._times[piece])


class Servo:
    """The robot's own position loop: it smooths the setpoint, which makes it ``lag`` [s] late."""

    _BANDWIDTH = 60.0  # [rad/s]

    def __init__(self, true, position, lag):
        self.plant = Plant(true.with_parameters({"simulation.rate": 1 / PERIOD}))
        self.plant.reset(position)
        self._model, self._pole = self.plant.robot.copy(), 2 / lag
        self._position, self._velocity, self._integral = np.array(position), 0.0, 0.0

    def step(self, setpoint):
        plant, pole, w = self.plant, self._pole, self._BANDWIDTH
        acceleration = pole**2 * (setpoint - self._position) - 2 * pole * self._velocity
        self._velocity = self._velocity + acceleration * PERIOD
        self._position = self._position + self._velocity * PERIOD
        q, v = plant.position, plant.velocity
        error = self._position - q
        self._integral = np.clip(self._integral + error * PERIOD, -1e-3, 1e-3)
        acceleration += 2 * w * (self._velocity - v) + w**2 * error + w**3 / 4 * self._integral
        plant.step(self._model.effort(q, self._velocity, acceleration) / self._model.drives.sign)


class PositionRig:
    """The relay reads states and setpoints every fifth cycle, as its node does.

    Attributes:
        setpoints: The controller's, one for each cycle.
        report: Turns the measured efforts into those of the joint state.
        each_cycle: Called before the plant moves on.
        transit: [s] that a message takes; None loses it.
    """

    def __init__(self, model, start, true=None, *, lag=0.04, reads_setpoints=True, **options):
        self.servo, self.theirs = Servo(true or model, start, lag), PositionController(start)
        self.plant, self.time, self.transit = self.servo.plant, EPOCH, 0.001
        self.relay = PositionRelay(model, self._send, lambda: self.time, **options)
        self.dispatcher = Dispatcher(model, self.relay)
        self.reads_setpoints, self.report = reads_setpoints, lambda effort: effort
        self.sent, self.setpoints, self._in_transit, self._cycles = [], [], deque(), 0
        self.each_cycle = lambda: None
        self.run(0.25)

    def step(self):
        self.time += PERIOD
        while self._in_transit and self._in_transit[0][0] <= self.time:
            self.theirs.take(*self._in_transit.popleft()[1:])
        self.theirs.update(self.time)
        self.setpoints.append(self.theirs.setpoint)
        (position, velocity, effort), relay = self.plant.measure(), self.relay
        state = JointStateData(
            self.time, relay.robot.joints, position, velocity, self.report(effort)
        )
        relay.add_state(state, self.time)
        self._cycles += 1
        if self._cycles % 5 == 0:
            if self.reads_setpoints:
                relay.add_setpoint(self.time, self.theirs.setpoint)
            relay.watch()
        self.each_cycle()
        self.servo.step(self.theirs.setpoint)

    def run(self, duration, until=lambda: False):
        for _ in range(round(duration / PERIOD)):
            self.step()
            if until():
                break

    def move_to(self, target, duration):
        return self.dispatcher.submit(Trajectory(self.relay.robot.joints, [duration], [target]))

    def set(self, **changes):
        self.relay.set_parameters(self.relay.robot.parameters.updated(changes))

    def largest_jump(self):
        """Return the most [rad] by which a setpoint has left the line through the two before."""
        return np.abs(np.diff(self.setpoints, 2, axis=0)).max()

    def warning(self):
        return " ".join(filter(None, self.relay.warnings()))

    def _send(self, trajectory, stamp):
        self.sent.append(trajectory)
        if self.transit is not None:
            self._in_transit.append((self.time + self.transit, trajectory, stamp))
