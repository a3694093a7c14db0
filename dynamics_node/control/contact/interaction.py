"""The controller's dealings with the world around the tool: what it is asked, and what it feels.

Laws are made anew at each change of parameters. What must outlast them is here.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array
from dynamics_node.control.contact.force_sensor import ForceSensor, in_root_axes
from dynamics_node.control.contact.observer import MomentumObserver
from dynamics_node.control.laws.joint_space import Effort
from dynamics_node.control.references.pose_target import PoseReferenceGenerator
from dynamics_node.control.state.filter import State
from dynamics_node.errors import InputError, NotReadyError, ParameterError
from dynamics_node.model.loads import Wrench
from dynamics_node.model.poses import checked_pose
from dynamics_node.model.robot import Robot
from dynamics_node.model.task_space import SINGULAR_BELOW, damped_inverse, require_movable
from dynamics_node.parameters.declaration import Numbers
from dynamics_node.parameters.root import Parameters, per_joint

POSE_MODES = ("operational_space", "cartesian_impedance")

# The modes that mean to hold their course whatever pushes on them.
_STIFF_MODES = ("computed_torque", "feedforward_pd", "operational_space")
_SHORTEST_LEVER = 0.15  # [m]; over a shorter one, a small model error would read as a large force
_LARGEST_READING = 1e5  # [N or N m]


class Interaction:
    """Pose targets, the wrench to exert, the observer and the force sensor.

    Attributes:
        sensing: Whether :meth:`sense` and :meth:`corrected` have anything to do.
        delay: [s] from a state to the middle of its command's effect.
        approach: The way to the pose target.
        observer: The momentum observer.
    """

    def __init__(self, robot: Robot, state_in_charge: Callable[[], State]) -> None:
        """``state_in_charge`` returns the last state, or raises if no request may be taken."""
        self._robot, self._state_in_charge = robot, state_in_charge
        self._state: State | None = None  # the last that was sensed
        self.sensing = self._observing = False
        self.delay = 0.0
        self.approach = PoseReferenceGenerator(robot)
        self.observer = MomentumObserver(robot)
        self._sensor = ForceSensor(robot) if robot.parameters.force_sensor.topic else None
        self._nothing = np.zeros(len(robot.joints))
        self._cancelled = self._nothing
        self.forget()

    def configure(self, parameters: Parameters, delay: float, most_cancelled: Array) -> None:
        """Take other parameters, or raise :class:`ParameterError` and change nothing."""
        robot, observer, assist = self._robot, parameters.observer, parameters.assist
        posture = parameters.task.posture
        if posture is not None:
            per_joint("task.posture", posture, robot.joints)
        if parameters.mode in POSE_MODES:
            try:
                require_movable(robot, robot.tool_frame, self.approach.rows)
            except InputError as error:
                raise ParameterError(f"Parameters 'tool_frame' and 'task.axes': {error}") from error
        self._thresholds, self._deadband, self._most_added = (
            self._effort("observer.collision_effort", observer.collision_effort, 0.1, 5.0),
            self._effort("assist.deadband", assist.deadband, 0.01, 0.5),
            self._effort("assist.max_effort", assist.max_effort, 0.2, 10.0),
        )
        self.delay, self._most_cancelled = delay, most_cancelled
        self._observing = (
            observer.enabled
            or observer.cancel_disturbances
            or observer.collision_reaction != "none"
            or (parameters.mode == "assist" and assist.gain > 0 and self._sensor is None)
        )
        self.sensing = self._observing or self._sensor is not None
        if not self._observing:
            self.observer.reset()
        if not observer.cancel_disturbances:
            self._cancelled = self._nothing

    def forget(self) -> None:
        """Drop the target and the wrench to exert: nothing may resume by itself after a stop."""
        self.approach.forget()
        self._wanted, self._exerted = Wrench(), np.zeros(6)

    def aim(self, pose: ArrayLike, frame: str = "") -> None:
        """Head for a (4, 4) pose of the tool, given in a link (default: the root) as it is now.

        Raises:
            InputError: For a bad pose or an unknown link. The target before it stands.
            NotReadyError: In another mode, or while the controller is not in charge.
        """
        self._require_mode(POSE_MODES, "pose target")
        state, target = self._state_in_charge(), checked_pose("The target pose", pose)
        if frame:
            target = self._robot.frame_pose(state.position, frame) @ target
        self.approach.aim(target)

    def exert(self, wrench: Wrench) -> None:
        """Let the tool apply a wrench to the environment, until the next. Raises as aim does."""
        self._require_mode(("cartesian_impedance",), "wrench to exert")
        self._state_in_charge()
        robot, task = self._robot, self._robot.parameters.task
        self._require_links(wrench)
        if wrench.frame not in ("", robot.tool_frame):
            raise InputError(f"Only the tool, '{robot.tool_frame}', can exert a wrench.")
        force, torque = math.hypot(*wrench.force), math.hypot(*wrench.torque)
        if force > task.max_force or torque > task.max_torque:
            raise InputError(
                f"The wrench has {force:.4g} N and {torque:.4g} N m. Ask for less, or raise "
                f"task.max_force ({task.max_force:g}) and task.max_torque ({task.max_torque:g})."
            )
        self._wanted = wrench

    def read_sensor(self, wrench: Wrench) -> None:
        """Take a reading of the force sensor: what the environment applies."""
        if self._sensor is None:
            raise NotReadyError("There is no force sensor. Set force_sensor.topic.")
        self._require_links(wrench)
        if (largest := max(map(abs, wrench.force + wrench.torque))) > _LARGEST_READING:
            raise InputError(f"The force sensor reads {largest:g}. It must give N and N m.")
        if self._state is not None:
            self._sensor.read(wrench, self._state.time)

    def exerted(self, state: State) -> Array:
        """Return the wrench to exert now, in root axes: a new one is ramped to."""
        wanted = in_root_axes(self._robot, state.position, self._wanted)
        share = min(4 * state.dt / self._robot.parameters.task.ramp_time, 1.0)
        self._exerted = self._exerted + share * (wanted - self._exerted)
        return self._exerted

    def assistance(self) -> Array:
        """Return what ``assist.gain`` adds to the wearer's effort, shape (n,)."""
        felt = self.observer.estimate if self._sensor is None else self._sensor.effort
        if felt is None:
            return self._nothing
        meant = np.maximum(np.abs(felt) - self._deadband, 0.0)
        added = np.minimum(self._robot.parameters.assist.gain * meant, self._most_added)
        effort: Array = np.copysign(added, felt)
        return effort

    def sense(self, state: State, sent: tuple[float, Array] | None) -> str:
        """Take a state, and describe the collision if there is one to react to.

        Args:
            state: The new state.
            sent: The time and the total effort of the last command; None if it was not sent.
        """
        self._state = state
        if self._sensor is not None:
            self._sensor.update(state)
        if not self._observing:
            return ""
        if state.restarted:
            self.observer.reset()
        elif sent is None:
            self.observer.drop_commands()
        else:
            self.observer.note_command(*sent)
        self.observer.update(state)
        reacts = self._robot.parameters.observer.collision_reaction != "none"
        return self._collision(state) if reacts else ""

    def corrected(self, effort: Effort, state: State, *, in_charge: bool) -> Effort:
        """Return a law's effort, less what the environment supplies, if the mode is a stiff one."""
        parameters, estimate = self._robot.parameters, self.observer.estimate
        if not in_charge or parameters.mode not in _STIFF_MODES:
            self._cancelled = self._nothing
            return effort
        known = self._nothing if self._sensor is None else self._sensor.effort
        if parameters.observer.cancel_disturbances and estimate is not None:
            share = min(parameters.observer.cancel_bandwidth * state.dt, 1.0)
            moved = self._cancelled + share * (estimate - known - self._cancelled)
            most = self._most_cancelled
            self._cancelled = np.minimum(np.maximum(moved, -most), most)
        return Effort(effort.model, effort.feedback - known - self._cancelled, effort.integrand)

    def external_wrench(self) -> Array | None:
        """Return the wrench at the tool that explains the estimate, in root axes; or None."""
        if self.observer.estimate is None or self._state is None:
            return None
        return self._explaining(self.observer.estimate, self._state)

    def warnings(self) -> list[str]:
        """Return what is amiss, a sentence each."""
        found = [self.approach.warning()]
        if self._sensor is not None and not self._sensor.fresh:
            topic = self._robot.parameters.force_sensor.topic
            found.append(f"The force sensor on {topic} has no recent reading; it counts as zero.")
        return [sentence for sentence in found if sentence]

    def _collision(self, state: State) -> str:
        robot, estimate = self._robot, self.observer.estimate
        if estimate is None:
            return ""
        size = np.maximum(np.abs(estimate) - self.observer.doubt, 0.0)
        usage, estimate = size / self._thresholds, np.copysign(size, estimate)
        worst, most = int(usage.argmax()), robot.parameters.observer.collision_force
        if usage[worst] > 1:
            found = (
                f"{robot.joints[worst]} feels an external effort of {estimate[worst]:.3g}; "
                f"observer.collision_effort allows {self._thresholds[worst]:.3g}"
            )
        elif size.dot(size) < (most * _SHORTEST_LEVER) ** 2:
            return ""  # too little for that force in any pose, which saves looking at this one
        elif (force := math.hypot(*self._explaining(estimate, state, _SHORTEST_LEVER)[:3])) > most:
            found = f"The tool feels {force:.3g} N; observer.collision_force allows {most:g}"
        else:
            return ""
        return f"{found}. If nothing was touched, check the payload, friction and command_delay."

    def _explaining(self, effort: Array, state: State, damping: float = SINGULAR_BELOW) -> Array:
        robot, rows, wrench = self._robot, self.approach.rows, np.zeros(6)
        jacobian = robot.body.frame_jacobian(state.position, robot.tool_frame)
        wrench[rows] = effort.dot(damped_inverse(jacobian[rows], damping)[0])
        return wrench

    def _effort(self, name: str, given: Numbers | None, share: float, unknown: float) -> Array:
        if given is not None:
            return per_joint(name, given, self._robot.joints)
        peak = self._robot.limits.peak_effort
        return np.where(np.isfinite(peak), share * peak, unknown)

    def _require_mode(self, modes: tuple[str, ...], what: str) -> None:
        if (mode := self._robot.parameters.mode) not in modes:
            raise NotReadyError(
                f"The mode {mode} takes no {what}. Set 'mode' to {' or '.join(modes)}."
            )

    def _require_links(self, wrench: Wrench) -> None:
        for link in filter(None, (wrench.frame, wrench.expressed_in)):
            self._robot.body.frame_id(link)
