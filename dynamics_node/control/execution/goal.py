"""Judging a FollowJointTrajectory goal: tolerances, and which result it ends with."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.rendezvous import Progress
from dynamics_node.control.safety.faults import Cause
from dynamics_node.errors import DynamicsError, InputError, suggestion
from dynamics_node.model.robot import Robot
from dynamics_node.motion.joining import StampError
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.parameters.joint_units import in_joint_units

Tolerance = tuple[str, float, float]  # a joint, then position and velocity as in JointTolerance


class Code(IntEnum):
    """The ``error_code`` of the action's result."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    INVALID_JOINTS = -2
    OLD_HEADER_TIMESTAMP = -3
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Status(Enum):
    """How the action ends; MoveIt judges by this alone."""

    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELED = "canceled"


@dataclass(frozen=True)
class Result:
    """The end of a goal."""

    status: Status
    code: Code
    message: str


class _JointsError(InputError):
    """A goal names joints that the robot does not command."""


def refusal(error: DynamicsError) -> Result:
    """Return the result of a goal that could not start."""
    codes: dict[type, Code] = {
        _JointsError: Code.INVALID_JOINTS,
        StampError: Code.OLD_HEADER_TIMESTAMP,
    }
    return Result(Status.ABORTED, codes.get(type(error), Code.INVALID_GOAL), str(error))


class Goal:
    """One goal, from its start to its result. Creating it starts the motion.

    A tolerance above zero applies, zero keeps the default, and -1 turns it off. There is no default
    path tolerance, as the supervisor watches the tracking error.

    Raises:
        DynamicsError: If it cannot start; :func:`refusal` gives the result.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        trajectory: Trajectory,
        stamp: float = 0.0,
        path_tolerance: Sequence[Tolerance] = (),
        goal_tolerance: Sequence[Tolerance] = (),
        time_tolerance: float = 0.0,
    ) -> None:
        self._dispatcher, robot = dispatcher, dispatcher.robot
        try:
            self.columns = trajectory.columns_in(robot)
        except InputError as error:
            raise _JointsError(str(error)) from error
        self._path = np.nan_to_num(_table(robot, path_tolerance), nan=math.inf)
        self._goal = _table(robot, goal_tolerance)
        self._time_tolerance = time_tolerance
        self._canceled = False
        self._motion = dispatcher.submit(trajectory, stamp)
        self._duration, self._note = dispatcher.duration, dispatcher.note

    def cancel(self) -> None:
        """Brake. The result comes once the reference is at rest."""
        if not self._canceled:
            self._canceled = True
            self._dispatcher.cancel(self._motion, "The goal was canceled.")

    def judge(self, progress: Progress) -> Result | None:
        """Return the result, or None while the goal is still running."""
        result = self._outcome(progress)
        return result and replace(result, message=f"{result.message} {self._note}".rstrip())

    def _outcome(self, progress: Progress) -> Result | None:
        if self._canceled and (progress.resting or progress.motion != self._motion):
            return Result(Status.CANCELED, Code.SUCCESSFUL, "Canceled.")
        if self._canceled:
            return None
        if progress.motion != self._motion:
            message = "Preempted by a newer trajectory or by streamed targets."
            return Result(Status.ABORTED, Code.INVALID_GOAL, message)
        if interruption := progress.interruption:
            tracking = interruption.cause is Cause.TRACKING_ERROR
            code = Code.PATH_TOLERANCE_VIOLATED if tracking else Code.INVALID_GOAL
            return Result(Status.ABORTED, code, interruption.message)
        robot, desired = self._dispatcher.robot, progress.desired
        position_error = robot.position_error(desired.position, progress.position)
        errors = np.abs([position_error, desired.velocity - progress.velocity])
        if progress.elapsed < self._duration:
            if progress.elapsed >= 0 and (problem := self._excess(errors, self._path, "path")):
                self._dispatcher.cancel(self._motion, problem)
                return Result(Status.ABORTED, Code.PATH_TOLERANCE_VIOLATED, problem)
            return None
        given = progress.conditions.goal
        defaults = np.full_like(errors, math.inf)
        for row, name in enumerate(("position_tolerance", "velocity_tolerance")):
            values = in_joint_units(getattr(given, name), robot.prismatic)
            defaults[row, self.columns] = values[self.columns]
        problem = self._excess(errors, np.where(np.isnan(self._goal), defaults, self._goal), "goal")
        if not problem:
            return Result(Status.SUCCEEDED, Code.SUCCESSFUL, "Goal reached.")
        allowed = self._time_tolerance or given.time_tolerance
        if 0 < allowed < progress.elapsed - self._duration:
            message = f"{allowed:g} s after the end, {problem}"
            return Result(Status.ABORTED, Code.GOAL_TOLERANCE_VIOLATED, message)
        return None

    def _excess(self, errors: Array, tolerances: Array, which: str) -> str:
        for row, column in np.argwhere(errors > tolerances):
            return (
                f"{self._dispatcher.robot.joints[column]} has a {('position', 'velocity')[row]} "
                f"error of {errors[row, column]:.3g}; the {which} tolerance is "
                f"{tolerances[row, column]:.3g}."
            )
        return ""


def _table(robot: Robot, tolerances: Iterable[Tolerance]) -> Array:
    """Return position and velocity tolerances, shape (2, n): NaN for default, inf for off."""
    table = np.full((2, len(robot.joints)), math.nan)
    for name, *values in tolerances:
        if name not in robot.joints:
            hint = suggestion(name, robot.joints)
            raise _JointsError(f"A tolerance names '{name}', which is no commanded joint. {hint}")
        for row, value in enumerate(values):
            if not (value >= 0 or value == -1):
                raise InputError(f"A tolerance of {name} is {value:g}. Give one above 0, 0 or -1.")
            table[row, robot.joints.index(name)] = math.inf if value == -1 else value or math.nan
    return table
