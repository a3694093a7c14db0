"""Before the first command: does the measured holding effort match the model's?"""

from collections import deque

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.state.filter import State
from dynamics_node.errors import NotReadyError
from dynamics_node.model.robot import Robot

_RELATIVE = 0.15  # of the modelled effort: what a vendor's URDF may be off by
_OF_PEAK = 0.03  # of the effort limit: sensor offset, and friction that the model lacks
_WITHOUT_PEAK = 0.5  # [N m or N] for the same, where no limit is known
_AT_REST = 0.05  # [rad/s or m/s]


class HoldingCheck:
    """Compares the efforts of the last ``states`` before enabling with the model's."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.states: deque[State] = deque(maxlen=50)

    def verify(self) -> tuple[str, Array | None]:
        """Return what was compared, and the command that holds the robot now if that is known.

        Raises:
            NotReadyError: If measurement and model differ, or the robot moves.
        """
        robot = self._robot
        efforts = [state.effort for state in self.states if state.effort is not None]
        known = np.isfinite(efforts)
        if not robot.parameters.safety.check_holding_effort:
            return "without comparing the holding effort", None
        if not np.any(efforts, where=known):
            return "without comparing the holding effort, as joint_states reports none", None
        if np.abs(np.mean([state.velocity for state in self.states], axis=0)).max() > _AT_REST:
            raise NotReadyError("The robot is moving, so its holding effort is unknown. Stop it.")
        counts, position = known.sum(axis=0), self.states[-1].position
        reported = np.sum(efforts, axis=0, where=known) / np.where(counts, counts, np.nan)
        if problem := _problem(robot, position, reported):
            raise NotReadyError(problem)
        held = None
        if counts.all() and robot.parameters.effort_source != "joint_sensor":
            added = robot.compensated_effort(position, np.zeros_like(position))
            held = robot.effort_from_measurement(reported) - added
        return "and the holding effort matches the model", held


def _problem(robot: Robot, position: Array, reported: Array) -> str:
    """Return the mismatch and its likely cause, or an empty string if there is none.

    Args:
        robot: The model.
        position: Where the robot stands still, shape (n,).
        reported: The mean ``effort`` of its joint states there; NaN where it is not measured.
    """
    rest = np.zeros_like(position)
    modelled = robot.measurable_effort(position, rest, rest)
    known = np.isfinite(reported)
    measured = np.where(known, robot.effort_from_measurement(reported), modelled)
    tolerance = _tolerance(robot, modelled)

    def fits(candidate: Array) -> bool:
        return bool((np.abs(measured - candidate) <= tolerance)[known].all())

    if fits(modelled):
        return ""
    wrong = np.abs(measured - modelled) > tolerance
    worst = int((np.abs(measured - modelled) / tolerance).argmax())
    names = ", ".join(np.array(robot.joints)[wrong])
    ratios = measured[wrong] / np.where(modelled[wrong] == 0, np.inf, modelled[wrong])
    lever = robot.frame_jacobian(position, robot.payload.frame)
    down = np.array(robot.parameters.gravity)
    # A mass m at c from the frame weighs on the joints as -J^T (m g, m c x g).
    weights = -np.column_stack([down @ lever[:3], (np.cross(np.eye(3), down) @ lever[3:]).T])
    # The last rows keep the centre of mass near the frame, where a real payload has it.
    rows = np.vstack([(weights / tolerance[:, None])[known], np.diag([0.0, 3.0, 3.0, 3.0])])
    misfit = np.concatenate([((measured - modelled) / tolerance)[known], np.zeros(4)])
    load = np.linalg.lstsq(rows, misfit, rcond=None)[0]
    carried = robot.payload.mass + robot.parameters.tool.mass
    if fits(np.where(wrong, -modelled, modelled)):
        cause = (
            f"the sign of {names} is flipped: reverse actuators.<joint>.sign if the driver "
            "reverses commands too, and measurement_sign if it does not"
        )
    elif fits(modelled + weights @ load) and load[0] > -carried - 0.3:
        more = "more" if load[0] > 0 else "less"
        cause = (
            f"the payload is about {abs(load[0]):.2g} kg {more} than the model's: set the payload"
        )
    elif (
        (ratios > 0).all() and (ratios < 0.5).all() and robot.parameters.effort_source != "current"
    ):
        cause = "effort is in amperes: set effort_source to current, and each torque_constant"
    else:
        cause = "the brakes carry the arm, or gravity, an encoder offset or the URDF is wrong"
    return (
        f"{robot.joints[worst]} holds with {measured[worst]:.3g} N m or N, but the model says "
        f"{modelled[worst]:.3g}. Most likely {cause}. To enable regardless, set "
        "safety.check_holding_effort to false."
    )


def _tolerance(robot: Robot, modelled: Array) -> Array:
    drives, peak = robot.drives, robot.limits.peak_effort
    tolerance: Array = _RELATIVE * np.abs(modelled) + np.where(
        np.isfinite(peak), _OF_PEAK * peak, _WITHOUT_PEAK
    )
    if robot.parameters.effort_source != "joint_sensor":  # at rest, dry friction takes any value
        tolerance += drives.breakaway_friction + drives.driving_loss * np.abs(modelled)
    return tolerance
