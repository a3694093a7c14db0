"""Before the first command: does the measured holding effort match the model's?"""

from collections import deque

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.ros2_control.drivers import doubled_gravity
from dynamics_node.control.safety.delivery import plausible_payload
from dynamics_node.control.state.filter import State
from dynamics_node.errors import NotReadyError
from dynamics_node.model.robot import Robot

_RELATIVE = 0.15  # of the modelled effort: what a vendor's URDF may be off by
_OF_PEAK = 0.03  # of the effort limit: sensor offset, and friction that the model lacks
_WITHOUT_PEAK = 0.5  # [N m or N] for the same, where no limit is known
_AT_REST = 0.05  # [rad/s or m/s]
_SAME_POSE = 0.02  # [rad or m]


class HoldingCheck:
    """Compares the efforts of the last ``states`` before enabling with the model's.

    Attributes:
        verified: Which joints were loaded enough to show that their effort is measured rightly.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.states: deque[State] = deque(maxlen=50)
        self.verified: Mask = np.zeros(len(robot.joints), dtype=np.bool_)
        self._held_at: Array | None = None

    def verify(self) -> tuple[str, Array | None]:
        """Return what was compared, and the command that holds the robot now if that is known.

        Raises:
            NotReadyError: If measurement and model differ, or the robot moves.
        """
        robot, strict = self._robot, self._robot.parameters.safety.check_holding_effort
        self.verified, self._held_at = np.zeros_like(self.verified), None
        efforts = [state.effort for state in self.states if state.effort is not None]
        known, skipped = np.isfinite(efforts), "without comparing the holding effort"
        if not np.any(efforts, where=known):
            return skipped + ", as joint_states reports none" * strict + _caveat(robot), None
        if np.abs(np.mean([state.velocity for state in self.states], axis=0)).max() > _AT_REST:
            if not strict:
                return skipped + _caveat(robot), None
            raise NotReadyError("The robot is moving, so its holding effort is unknown. Stop it.")
        counts, position = known.sum(axis=0), self.states[-1].position
        reported = np.sum(efforts, axis=0, where=known) / np.where(counts, counts, np.nan)
        comparison = _Comparison(robot, position, reported)
        extra = None if comparison.matches else comparison.extra_payload()
        small = extra is not None and abs(extra) <= plausible_payload(robot)
        if comparison.matches or small:
            self.verified = comparison.telling
        if not strict:
            return skipped + _caveat(robot), None
        remark = "and the holding effort matches the model"
        if small and robot.parameters.adaptation.enabled:
            remark += f" but for a payload of about {extra:+.2g} kg, which it will learn"
        elif not comparison.matches:
            raise NotReadyError(comparison.problem())
        held = None
        if counts.all() and robot.parameters.effort_source != "joint_sensor":
            added = robot.compensated_effort(position, np.zeros_like(position))
            held, self._held_at = robot.effort_from_measurement(reported) - added, position
        return remark + _caveat(robot), held

    def still_holds(self, state: State) -> bool:
        """Tell whether the robot has stayed where the command of :meth:`verify` holds it."""
        if self._held_at is not None and np.abs(state.position - self._held_at).max() > _SAME_POSE:
            self._held_at = None
        return self._held_at is not None


class _Comparison:
    """The mean ``effort`` that joint states report at one pose, beside the model's.

    Attributes:
        matches: Whether they agree on every joint whose effort is not NaN.
        telling: Which joints carry so much that a wrong sign or unit could not agree.
    """

    def __init__(self, robot: Robot, position: Array, reported: Array) -> None:
        self._robot, self._position, rest = robot, position, np.zeros_like(position)
        self._modelled = modelled = robot.measurable_effort(position, rest, rest)
        measured = robot.effort_from_measurement(reported)
        self._known = np.isfinite(measured)
        self._measured = np.where(self._known, measured, modelled)
        self._tolerance = _tolerance(robot, modelled)
        self.matches = self._fits(modelled)
        self.telling: Mask = self._known & (self._measured * np.sign(modelled) > self._tolerance)
        self.telling &= np.abs(modelled) > self._tolerance

    def extra_payload(self) -> float | None:
        """Return the mass [kg] on top of the model's that explains the difference, if any does."""
        robot, known, tolerance = self._robot, self._known, self._tolerance
        frame = robot.payload.frame or robot.tool_frame
        weights = robot.body.weight_regressor(self._position, frame)
        # The last rows keep the centre of mass near the frame, where a real payload has it.
        rows = np.vstack([(weights / tolerance[:, None])[known], np.diag([0.0, 3.0, 3.0, 3.0])])
        misfit = ((self._measured - self._modelled) / tolerance)[known]
        load = np.linalg.lstsq(rows, np.concatenate([misfit, np.zeros(4)]), rcond=None)[0]
        carried = robot.payload.mass + robot.parameters.tool.mass
        fits = self._fits(self._modelled + weights @ load) and load[0] > -carried - 0.3
        return float(load[0]) if fits else None

    def problem(self) -> str:
        """Return the mismatch and its likely cause."""
        robot, measured, modelled = self._robot, self._measured, self._modelled
        wrong = np.abs(measured - modelled) > self._tolerance
        worst = int((np.abs(measured - modelled) / self._tolerance).argmax())
        names = ", ".join(np.array(robot.joints)[wrong])
        ratios = measured[wrong] / np.where(modelled[wrong] == 0, np.inf, modelled[wrong])
        if self._fits(np.where(wrong, -modelled, modelled)):
            cause = (
                f"the sign of {names} is flipped: reverse actuators.<joint>.sign if the driver "
                "reverses commands too, and measurement_sign if it does not"
            )
        elif (extra := self.extra_payload()) is not None:
            more = "more" if extra > 0 else "less"
            cause = (
                f"the payload is about {abs(extra):.2g} kg {more} than the model's: set the payload"
            )
            if abs(extra) <= plausible_payload(robot):
                cause += ", or let adaptation.enabled learn it"
        elif ((ratios > 0) & (ratios < 0.5)).all() and robot.parameters.effort_source != "current":
            cause = "effort is in amperes: set effort_source to current, and each torque_constant"
        else:
            cause = "the brakes carry the arm, or gravity, an encoder offset or the URDF is wrong"
        return (
            f"{robot.joints[worst]} holds with {measured[worst]:.3g} N m or N, but the model says "
            f"{modelled[worst]:.3g}. Most likely {cause}. To enable regardless, set "
            "safety.check_holding_effort to false."
        )

    def _fits(self, candidate: Array) -> bool:
        return bool((np.abs(self._measured - candidate) <= self._tolerance)[self._known].all())


def _caveat(robot: Robot) -> str:
    """Return what the comparison cannot vouch for: an arm holds alike whoever adds its gravity."""
    if problem := doubled_gravity(robot, robot.description):
        return f". Unless this is a simulation, do not switch over: {problem.rstrip('.')}"
    return ""


def _tolerance(robot: Robot, modelled: Array) -> Array:
    peak = robot.limits.peak_effort
    tolerance: Array = _RELATIVE * np.abs(modelled) + np.where(
        np.isfinite(peak), _OF_PEAK * peak, _WITHOUT_PEAK
    )
    if drives := robot.measurable_drives:  # at rest, dry friction takes any value
        by_load = drives.driving_loss * np.abs(drives.drive_effort(modelled))
        tolerance += drives.breakaway_effort() + drives.at_joints(by_load)
    return tolerance
