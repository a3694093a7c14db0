"""The torque loop: one state in, one command out, under the supervisor.

It takes time as an argument and knows nothing of ROS, so the node, the offline rehearsal and the
tests all run this code.
"""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.contact.interaction import Interaction
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.follower import Motions
from dynamics_node.control.execution.rendezvous import Conditions, Progress, Rendezvous
from dynamics_node.control.laws.joint_space import Effort
from dynamics_node.control.laws.selection import LawSelector
from dynamics_node.control.references.trajectory import Reference, at_rest
from dynamics_node.control.safety.holding_check import HoldingCheck
from dynamics_node.control.safety.monitor import Monitor
from dynamics_node.control.safety.open_loop import OpenLoopHold
from dynamics_node.control.safety.shaping import Shaper
from dynamics_node.control.safety.supervisor import Event, Fault, Phase, Supervisor
from dynamics_node.control.safety.temperature import WindingTemperatureModel
from dynamics_node.control.state.filter import State, StateFilter
from dynamics_node.errors import NotReadyError
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.parameters import Parameters

_FAULT_FADE = 0.05  # [s]; on a fault, the feedback of the moment may be what pushes the wrong way
_LOST = 0.1  # [rad or m] off the stop of a fault, at which that stop is planned anew
_SUSPICIOUS = 4.5  # recent jumps that make a fault
_SETTLED = 5  # states before silence counts: discovery makes the first few come haltingly


class Controller:
    """Follows trajectories with the law that ``mode`` names, and fails safe.

    It computes a command for every state; the caller sends it only while ``enabled``.

    Attributes:
        robot: Its own model, with the parameters and payload in force.
        enabled: Whether commands may be sent.
        downstream_active: Whether they reach the robot, as far as the caller knows.
        command: The latest command.
        law: The law that gave it.
        interaction: Takes pose targets and wrenches, and estimates external efforts.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot = robot = robot.with_payload(robot.payload)
        self.enabled = robot.parameters.start_enabled
        self.downstream_active = True
        self.command: Command | None = None
        self.supervisor = Supervisor()
        self.filter = StateFilter(robot)
        self.reference = Reference(robot)
        self.motions = Motions(self.reference)
        self.shaper = Shaper(robot)
        self.thermometer = WindingTemperatureModel(robot)
        self.interaction = Interaction(robot, self._state_in_charge)
        self.tuning = LawSelector(robot, self.interaction)
        self.shaper.integral_limit = self.tuning.gains.integral_limit
        self.law = self.tuning.standby_law
        self._unknown = np.full(len(robot.joints), math.nan)
        self._monitor = Monitor(robot, robot.parameters.safety, np.zeros(len(robot.joints)))
        self._compensates = any(vars(robot.parameters.hardware_compensation).values())
        self._holding = HoldingCheck(robot)
        self._blind_hold = OpenLoopHold(robot)
        self._open_loop = False  # the last command was a blind one
        self._missing = ""  # joints whose states have stopped while the others go on
        self._states = 0
        self._seen = -math.inf
        self._closing = False
        self._blind = False  # states have stopped
        self._driving = False  # the reference is ours, not the measurement

    @property
    def settled(self) -> bool:
        """Whether there is nothing more to brake: the reference rests, or states have stopped."""
        return self._blind or (self.reference.resting and self.motions.waiting is None)

    def step(
        self,
        time: float,
        position: Array,
        velocity: Array | None = None,
        effort: Array | None = None,
        *,
        clock: float | None = None,
        now: float | None = None,
    ) -> Command | None:
        """Answer a state. One that cannot be true gets the command before it, if there is one.

        Args:
            time: Its stamp [s].
            position: Shape (n,). The arrays are kept, so they must not be changed afterwards.
            velocity: NaN or None where it is not measured.
            effort: As the driver reports it; NaN or None likewise.
            clock: The node's clock [s], for stamps that are zero or stand still. Default: ``time``.
            now: When it arrived on the steady clock of :meth:`watch` [s]. Default: ``clock``.
        """
        clock = time if clock is None else clock
        now = clock if now is None else now
        self._notice_silence(now)  # the states may be fine, and this process may have stalled
        velocity = self._unknown if velocity is None else velocity
        state = self.filter.accept(time, clock, position, velocity, effort, now)
        if self.filter.suspicion > _SUSPICIOUS:
            self.fault("impossible_jump", self._describe_jump())
        if state is None:
            return self.command
        self._seen, self._states = now, self._states + 1
        self._supervise(state)
        sensing = self.interaction.sensing
        if sensing:
            self._sense(state)
        reference = self._reference_at(state)
        asked = self.law.effort(state, reference)
        if sensing:
            asked = self.interaction.corrected(asked, state, in_charge=self.supervisor.in_charge)
        self._answer(state, reference, asked)
        return self.command

    def watch(self, now: float, dt: float) -> Command | None:
        """Notice that states have stopped, at ``now`` on a steady clock, ``dt`` since last asked.

        Without them there is no feedback. The best that is left is the effort that would hold the
        last known pose: this returns commands on the way there, for a receiver that would otherwise
        repeat the last one for ever.
        """
        self._notice_silence(now)
        if self._blind:
            return self.hold_blindly(dt)
        if self.command is not None:
            self._blind_hold.note(self.command)
        return None

    def miss(self, joints: str) -> None:
        """Name the joints whose states have stopped while the others go on; empty if none."""
        changed, self._missing = joints != self._missing, joints
        if joints and self.supervisor.in_charge:
            self.fault("stale_state", f"The states of {joints} have stopped. Check their driver.")
        elif joints and changed and self._driving:
            assert self.filter.state is not None
            self._start_over(self.filter.state, _FAULT_FADE)

    def hold_blindly(self, dt: float) -> Command | None:
        """Return the next command on the way to the holding effort, or None once it is there."""
        if (last := self.command) is None:
            return None
        rest = Point.at_rest(last.state.position)
        if not self._open_loop:
            self._open_loop = True
            self.shaper.blend(_FAULT_FADE)
        effort = self._blind_hold.effort(rest.position, self.shaper.integral_limit)
        self._answer(State(last.state.time, dt, rest.position, rest.velocity, None), rest, effort)
        assert self.command is not None
        arrived = not self.shaper.fading and np.array_equal(last.effort, self.command.effort)
        return None if arrived else self.command

    def enable(self) -> str:
        """Start sending commands, from the measured pose; return what was checked.

        Raises:
            NotReadyError: Without a recent state, or if the holding effort contradicts the model.
        """
        if self.enabled:
            return "Already enabled."
        self._require_every_joint()
        if self.filter.suspicion > _SUSPICIOUS:
            raise NotReadyError(self._describe_jump())
        remark, held = self._holding.verify()
        self.shaper.start_from(held)
        self.shaper.blend(self.robot.parameters.transition_time)
        self.enabled = True
        return f"Enabled, {remark}."

    def stop(self, reason: str = "Stopped on request.") -> None:
        """Brake within the limits, along the path if there is one, and hold."""
        self.interaction.forget()
        if self.supervisor.fire(Event.STOP):
            self.motions.interrupt(reason)
            state = self._recent_state()
            if self.law.follows_trajectories:
                self.reference.stop(state.time)
            else:
                self._start_over(state, self.robot.parameters.transition_time)

    def fault(self, kind: str, message: str) -> None:
        """Latch a fault, unless there is one: brake from the measured state, and hold."""
        if self.supervisor.fire(Event.FAULT, Fault(kind, message)):
            assert self.filter.state is not None
            self.motions.interrupt(f"{kind}: {message}")
            reaction = self.robot.parameters.observer.collision_reaction
            self.tuning.yielding = kind == "collision" and reaction == "compliant"
            self._start_over(self.filter.state, _FAULT_FADE)

    def reset(self) -> None:
        """Clear a fault, and hold where the robot is.

        Raises:
            NotReadyError: While states are missing or the robot is still braking.
        """
        if self.supervisor.fault:
            self._require_every_joint()
            if not self.reference.resting:
                raise NotReadyError("The robot is still braking. Reset once it is at rest.")
            self.supervisor.fire(Event.RESET)

    def close(self) -> None:
        """Brake, and take no further trajectory: the process is about to end."""
        self._closing = True
        self.stop("The controller is shutting down.")

    def set_parameters(self, parameters: Parameters) -> None:
        """Take other ``live`` parameters, without a step in the command."""
        state = self.filter.state
        position = np.zeros(len(self.robot.joints)) if state is None else state.position
        monitor = Monitor(self.robot, parameters.safety, position)
        before = self.tuning.law
        self.tuning.update(parameters)
        self._monitor = monitor
        self.shaper.integral_limit = self.tuning.gains.integral_limit
        law = self.tuning.law
        follows = law.follows_trajectories and before.follows_trajectories
        if type(law) is not type(before) and not follows:
            self.stop(f"The mode changed to {parameters.mode}.")

    def set_payload(self, payload: Payload) -> None:
        """Replace the payload; its effort fades in over ``transition_time``."""
        if payload != self.robot.payload:
            self.robot.set_payload(payload)
            self.shaper.blend(self.robot.parameters.transition_time)
            self.reference.generation += 1  # a plan in the making was checked for the old one

    def follow(self, trajectory: Trajectory, stamp: float = 0.0) -> int:
        """Check a trajectory in this process and run it; see :meth:`Dispatcher.submit`."""
        return Dispatcher(self.robot, self).submit(trajectory, stamp)

    def rendezvous(self, stamp: float, lead: float) -> Rendezvous:
        """Offer a start for a trajectory; see :class:`Follower`."""
        now = self._state_in_charge().time
        if not self.tuning.law.follows_trajectories:
            mode = self.robot.parameters.mode
            raise NotReadyError(
                f"The mode {mode} follows no joint trajectory. Change 'mode' first."
            )
        free = self.reference.resting and not stamp and self.motions.waiting is None
        wanted = stamp - self.filter.epoch if stamp else None
        return self.motions.rendezvous(now, wanted, None if free else lead, self._conditions())

    def accept(self, curve: Curve, rendezvous: Rendezvous) -> int | None:
        """Run a checked curve, unless its rendezvous has lapsed."""
        if self.obstacle() or not self.tuning.law.follows_trajectories:
            return None
        motion = self.motions.accept(self._recent_state().time, curve, rendezvous)
        if motion is not None:
            self.supervisor.fire(Event.START)
        return motion

    def progress(self) -> Progress:
        """Tell how the latest motion is getting on."""
        assert self.filter.state is not None
        return self.motions.progress(self.filter.state, self.filter.epoch, self._conditions())

    def cancel(self, motion: int, reason: str) -> None:
        """Brake, if that motion is still the latest."""
        if motion == self.motions.latest and self.supervisor.phase is Phase.TRACKING:
            self.stop(reason)

    def obstacle(self) -> str:
        """Return what keeps the controller from being in charge, or an empty string."""
        if fault := self.supervisor.fault:
            return f"Fault ({fault.kind}): {fault.message} Call ~/reset once that is resolved."
        if self._closing:
            return "The controller is shutting down."
        if self.supervisor.phase is Phase.WAITING or self._blind:
            return "Waiting for joint_states with every commanded joint."
        if not self.enabled:
            return "Waiting for ~/enable; no command is sent until then."
        if not self.downstream_active:
            return "Waiting for ros2_control to activate the downstream controller."
        return "" if self.supervisor.in_charge else "Taking charge with the next joint state."

    def _supervise(self, state: State) -> None:
        """Bring phase and reference in line with this state."""
        supervisor, transition = self.supervisor, self.robot.parameters.transition_time
        if not (self.enabled and self.downstream_active):
            supervisor.fire(Event.FIRST_STATE)
            if supervisor.fire(Event.RELEASE):
                self.motions.interrupt("The downstream controller was deactivated.")
            self._driving = False
            self.reference.hold(state.position)
            self._holding.states.append(state)
        elif (
            state.restarted or self._blind or not self._driving or supervisor.phase is Phase.STANDBY
        ):
            supervisor.fire(Event.FIRST_STATE)
            if not supervisor.fire(Event.ENGAGE):
                supervisor.fire(Event.STOP)
            self.motions.interrupt("The joint states started over.")
            if state.restarted:  # the old command belongs to another pose
                self.shaper.start_from(self.shaper.command)
            self._start_over(state, 0.0 if state.restarted else transition)
            self._driving = True
        self._blind = self._open_loop = False
        self.tuning.notice_loop(self.filter.period, estimating=self.filter.estimating)

    def _reference_at(self, state: State) -> Point:
        """Return the reference, with the law chosen and the motion checked against it."""
        supervisor, tuning = self.supervisor, self.tuning
        self.motions.start_waiting(state.time)
        reference = self.reference.advance(state.time)
        if supervisor.phase is not Phase.HOLDING and self.reference.resting:
            supervisor.fire(Event.REST)
        if supervisor.in_charge:
            floating = supervisor.phase is Phase.HOLDING and not self.law.follows_trajectories
            target = state.position if floating and self.law.gives_way else reference.position
            fault = self._monitor.check_motion(state, target)
            if fault := fault or self._monitor.check_saturation(self.shaper, state.dt):
                self.fault(fault.kind, fault.message)
                reference = self.reference.advance(state.time)
        elif self.shaper.limited and np.abs(reference.position - state.position).max() > _LOST:
            # Limited feedback would sling the arm back and forth: stop it where it is instead.
            self._start_over(state, 0.0)
            reference = self.reference.advance(state.time)
        law = tuning.law_for(supervisor.phase) if self._driving else tuning.standby_law
        if law is not self.law:
            if not state.restarted:
                self.shaper.blend(self.robot.parameters.transition_time)
            self.law = law
        if law.follows_trajectories:
            return reference
        reference = law.own_reference(state)
        self.reference.hold(reference.position)
        return reference

    def _sense(self, state: State) -> None:
        last, sent = self.command, None
        if last is not None and self._driving:
            added = 0.0 if last.compensated is None else last.compensated
            sent = last.state.time, last.effort + added
        if collision := self.interaction.sense(state, sent):
            self.fault("collision", collision)

    def _answer(self, state: State, reference: Point, effort: Effort) -> None:
        shaper, compensated = self.shaper, None
        if self._compensates:
            compensated = self.robot.compensated_effort(state.position, reference.velocity)
        if not math.isfinite(effort.model.dot(effort.feedback)):
            self.fault(
                "not_finite", "The control law gave a number that is not finite. Check the gains."
            )
            return
        # After a dropout, the drives still take only one period's worth of change at once.
        dt = min(state.dt, 2 * self.filter.period or state.dt)
        command = shaper.shape(effort, compensated, dt)
        if self.thermometer.active and self._driving:
            total = command if compensated is None else command + compensated
            self.thermometer.add(total, state.dt)
        self.command = Command(
            command,
            effort.model,
            compensated,
            reference,
            state,
            shaper.saturated,
            shaper.rate_limited,
        )

    def _start_over(self, state: State, fade: float) -> None:
        """Move the reference to the measured state and brake from there."""
        self.interaction.forget()
        # Moving a pose that is held well would let a loaded arm sag by its error once more.
        near = np.abs(self.reference.at(state.time).position - state.position).max() < _LOST
        held = self._driving and self.law.holds and self.reference.resting and not state.restarted
        if not (held and near and at_rest(state.velocity)) or self.shaper.limited or self._missing:
            self.reference.stop_from(state.time, state.position, state.velocity)
        self._monitor = Monitor(self.robot, self.robot.parameters.safety, state.position)
        if fade:
            self.shaper.blend(fade)

    def _notice_silence(self, now: float) -> None:
        silent = now - self._seen > self.robot.parameters.state_timeout
        if silent and self._states >= _SETTLED and not self._blind:
            self._blind, self.tuning.yielding = True, False
            self._holding.states.clear()
            self.fault(
                "stale_state",
                f"No usable state of every commanded joint came for {now - self._seen:.3g} s. "
                "Check the driver and the computer's load, or raise state_timeout.",
            )

    def _state_in_charge(self) -> State:
        if obstacle := self.obstacle():
            raise NotReadyError(obstacle)
        return self._recent_state()

    def _recent_state(self) -> State:
        if self.filter.state is None or self._blind:
            raise NotReadyError("There is no recent joint state of every commanded joint.")
        return self.filter.state

    def _require_every_joint(self) -> None:
        self._recent_state()
        if self._missing:
            raise NotReadyError(f"There is no recent joint state of {self._missing}.")

    def _describe_jump(self) -> str:
        return (
            f"In joint_states, {self.filter.problem}. Look for a second publisher on that topic "
            "(such as joint_state_publisher) or a faulty encoder."
        )

    def _conditions(self) -> Conditions:
        return Conditions.of(self.robot, self.thermometer.temperature)
