"""The logic of feedforward_relay: whole trajectories with efforts, for another controller to run.

Each trajectory that goes out is stamped with the present and starts with what that controller is
already doing. It therefore joins on without a jump however late it arrives, and may be sent twice.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dynamics_node.analysis.feedforward import with_efforts
from dynamics_node.control.execution.follower import Motions
from dynamics_node.control.execution.rendezvous import Conditions, Progress, Rendezvous
from dynamics_node.control.references.trajectory import Leg, Reference
from dynamics_node.control.safety.monitor import Monitor
from dynamics_node.control.state.assembly import JointStateAssembler, JointStateData
from dynamics_node.control.state.filter import State, StateFilter
from dynamics_node.errors import NotReadyError
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_along
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.parameters.root import Parameters, check_lengths

_LEAST_TIMEOUT = 0.5  # [s]; no feedback hangs on these states, and checks keep this process busy
_TRANSIT = 0.02  # [s] for a message to reach the controller
_TRANSIT_PER_POINT = 1e-4  # [s]
_REACTION = (
    0.04  # [s] to work out a stop and deliver it; one that came late would start with a jolt
)
_LINGER = 60.0  # [s]


class Relay:
    """A :class:`Follower` that leaves the feedback to others.

    Attributes:
        robot: Its own model, with the parameters and payload in force.
        downstream_active: Whether that controller runs, as far as the caller knows.
        faulted: Whether the latest motion was braked because the robot did not follow it.
        closing: Whether :meth:`close` was called.
    """

    def __init__(
        self,
        robot: Robot,
        send: Callable[[Trajectory, float], None],
        steady_clock: Callable[[], float],
        fetch_states: Callable[[], None] = lambda: None,
    ) -> None:
        """``send`` takes a trajectory with joint efforts and its stamp.

        ``fetch_states`` adds the states that came in while this process was busy.
        """
        self.robot = robot = robot.with_payload(robot.payload)
        check_lengths(robot.parameters, robot.joints)
        self.downstream_active = True
        self.faulted = self.closing = False
        self.reference = Reference(robot)
        self.motions = Motions(self.reference)
        self.states = JointStateAssembler(robot)
        self.filter = StateFilter(robot)
        self._send, self._steady_clock = send, steady_clock
        self._fetch_states = fetch_states
        self._seen = -math.inf
        self._hold_due = False
        self._monitor: Monitor | None = None  # set while the controller runs what we sent

    @property
    def settled(self) -> bool:
        """Whether the reference has come to rest, by the states or else by the clock."""
        return self.reference.resting or self.reference.end < self._now()

    def add_state(self, message: JointStateData, clock: float) -> None:
        """Take a joint state at ``clock`` on the node's clock; brake if the motion goes wrong."""
        states, now = self.states, self._steady_clock()
        if not states.add(message, now):
            return
        state = self.filter.accept(states.stamp, clock, states.position, states.velocity, None, now)
        if state is None:
            return
        self._seen = states.seen
        if state.restarted or not self.downstream_active:
            if not self.reference.resting:
                self.motions.interrupt("The downstream controller or the states started over.")
            self._hold_due |= self._monitor is not None or not self.downstream_active
            self._monitor = None
            braking = self.downstream_active and self._hold_due
            self.reference.stop_from(state.time, state.position, state.velocity * braking)
        if self._hold_due and self.downstream_active:
            # Once activated, that controller holds by feedback alone, and the arm would sag.
            self._hold_due = False
            self._watch()
            self._send_future(self.robot)
        desired = self.reference.advance(state.time)
        if self._monitor and not self.reference.resting and not self.motions.interruption:
            fault = self._monitor.check_motion(state, desired.position)
            if fault:
                self.faulted = True
                self.motions.interrupt(f"{fault.kind}: {fault.message}")
                self.reference.stop_from(state.time, state.position, state.velocity)
                self._send_future(self.robot)

    def stand_by(self) -> None:
        """Send an inactive controller the present pose, so that it has one as soon as it runs."""
        if self._hold_due and self._steady_clock() - self._seen < _TRANSIT:
            self._send_future(self.robot)

    def obstacle(self) -> str:
        """Return what keeps it from taking a trajectory, or an empty string."""
        if self.closing:
            return "feedforward_relay is shutting down."
        timeout = max(self.robot.parameters.state_timeout, _LEAST_TIMEOUT)
        if self._steady_clock() - self._seen > timeout:
            return "Waiting for joint_states with every commanded joint."
        if not self.downstream_active:
            return "Waiting for ros2_control to activate the downstream controller."
        return ""

    def rendezvous(self, stamp: float, lead: float) -> Rendezvous:
        """Offer a start for a trajectory."""
        self._fetch_states()
        if obstacle := self.obstacle():
            raise NotReadyError(obstacle)
        state, now = self._state(), self._now()
        if self.reference.resting and not self._holds_ours():
            # That controller holds by feedback alone, or was sent elsewhere: start from the robot.
            self.reference.hold(state.position)
        wanted = stamp - self.filter.epoch if stamp else None
        return self.motions.rendezvous(now, wanted, lead, self._conditions())

    def accept(self, curve: Curve, rendezvous: Rendezvous) -> int | None:
        """Send a checked curve on, unless it would arrive too late for its rendezvous."""
        assert rendezvous.time is not None
        now = self._now()
        if now >= rendezvous.time:
            return None
        trajectory = with_efforts(
            self.robot, self.reference.future(now, Leg(curve, rendezvous.time))
        )
        arrival = self._now() + _TRANSIT + _TRANSIT_PER_POINT * len(trajectory.times)
        motion = self.motions.accept(arrival, curve, rendezvous)
        if motion is not None:
            self.faulted = False
            self._watch()
            self._pass_on(trajectory, now)
        return motion

    def progress(self) -> Progress:
        """Tell how the latest motion is getting on."""
        self._fetch_states()
        if not self.motions.interruption and (obstacle := self.obstacle()):
            self.stop(f"The last motion was stopped. {obstacle}")
        return self.motions.progress(self._state(), self.filter.epoch, self._conditions())

    def cancel(self, motion: int, reason: str) -> None:
        """Brake, if that motion is still the latest."""
        if motion == self.motions.latest:
            self.stop(reason)

    def stop(self, reason: str = "Stopped on request.") -> None:
        """Send a braking trajectory that stays on the path and carries efforts."""
        braking = bool(self.motions.interruption)
        self.motions.interrupt(reason)
        if braking or self.reference.resting:
            return
        lead = _REACTION
        for last_try in (False, False, True):
            now = self._now()
            self.reference.advance(now)
            leg, time = self.reference.leg_at(now + lead), now + lead
            if leg is None or leg.end <= time:
                self.reference.stop(now)
                self._send_future(self.robot)
                return
            stop = Leg(stop_along(self.robot, leg.curve, time - leg.start), time)
            trajectory = with_efforts(self.robot, self.reference.future(now, stop))
            taken = self._now() - now + _TRANSIT
            if taken <= lead or last_try:
                self.reference.schedule(stop)
                self._pass_on(trajectory, now)
                return
            lead = 1.5 * taken

    def close(self) -> None:
        """Brake, and take no further trajectory: the process is about to end."""
        self.closing = True
        self.stop(self.obstacle())

    def set_parameters(self, parameters: Parameters) -> None:
        """Take other ``live`` parameters."""
        check_lengths(parameters, self.robot.joints)
        self.robot.retune(parameters)
        if self._monitor:
            self._watch()

    def set_payload(self, payload: Payload) -> None:
        """Replace the payload, and send what is left again with its effort fading in."""
        before = self.robot.with_payload(self.robot.payload)
        self.robot.set_payload(payload)
        self.reference.generation += 1
        ours = self._monitor and (not self.reference.resting or self._holds_ours())
        if ours and payload != before.payload:
            self._send_future(before)

    def _send_future(self, before: Robot) -> None:
        """Send the reference from now on, with efforts that fade over from ``before``."""
        now, fade = self._now(), self.robot.parameters.transition_time
        curve = self.reference.future(now)
        if before is self.robot and self.reference.resting:  # the same as below, but much quicker
            q, v, a = Point.at_rest(self.reference.at(now).position[None])
            efforts = before.effort(q, v, a) - before.compensated_effort(q, v)
            trajectory = Trajectory(before.joints, np.zeros(1), q, v, a, efforts)
        elif before is self.robot:
            trajectory = with_efforts(self.robot, curve)
        else:
            curve = curve.until(max(curve.end, fade))
            times = with_efforts(self.robot, curve).times
            times = np.union1d(times, [] if np.abs(times - fade).min() < 1e-3 else [fade])
            trajectory = Trajectory.from_curve(self.robot.joints, curve, times)
            q, v, a = curve.sample(times)
            v[-1] = a[-1] = 0.0
            old, new = (
                r.effort(q, v, a) - r.compensated_effort(q, v) for r in (before, self.robot)
            )
            efforts = old + (new - old) * np.minimum(times / fade, 1.0)[:, None]
            trajectory = replace(trajectory, velocities=v, accelerations=a, efforts=efforts)
        self._pass_on(trajectory, now)

    def _pass_on(self, trajectory: Trajectory, now: float) -> None:
        """Send it with its last point held for long, or a late stop would be rejected as over."""
        tables: dict[str, Any] = {
            name: np.vstack([table, table[-1]])
            for name in ("positions", "velocities", "accelerations", "efforts")
            if (table := getattr(trajectory, name)) is not None
        }
        times = np.append(trajectory.times, trajectory.times[-1] + _LINGER)
        self._send(replace(trajectory, times=times, **tables), now + self.filter.epoch)

    def _watch(self) -> None:
        self._monitor = Monitor(self.robot, self.robot.parameters.safety, self._state().position)

    def _holds_ours(self) -> bool:
        state = self._state()
        distance = np.abs(self.reference.at(state.time).position - state.position).max()
        return (
            self._monitor is not None and distance <= self.robot.parameters.safety.start_tolerance
        )

    def _state(self) -> State:
        assert self.filter.state is not None
        return self.filter.state

    def _now(self) -> float:
        """Return the time on the states' clock, which runs on while this process is busy."""
        return self._state().time + self._steady_clock() - self._seen

    def _conditions(self) -> Conditions:
        self.robot.set_measured_positions(self.states.measured_position)
        return Conditions.of(self.robot)
