"""What no timing can cure."""

import numpy as np

from dynamics_node.analysis.feasibility import Verdict
from dynamics_node.analysis.gauges import stall_effort
from dynamics_node.analysis.retiming.path_dynamics import Demands, rms_limit
from dynamics_node.analysis.retiming.polyline import arc_length
from dynamics_node.arrays import Array
from dynamics_node.errors import NoSolutionError
from dynamics_node.model.robot import Robot

_WALKING_PACE = 3.0  # friction velocities: dry friction has set in, and viscous friction not yet
_PLAY = 1e-9  # [rad or m] past a position limit, for rounding


def no_timing_helps(problem: str, cure: str) -> NoSolutionError:
    """Return the error for a path that cannot be run at any speed."""
    return NoSolutionError(f"The path cannot be run, and no timing helps: {problem}. {cure}")


def hopeless(verdict: Verdict) -> NoSolutionError:
    """Return that error for the verdict on the best timing that there is."""
    return no_timing_helps(
        verdict.violations[0].message.rstrip("."), "Change the path or the load."
    )


def require_in_range(robot: Robot, s: Array, q: Array, tolerance: float = 0.0) -> None:
    """Raise if positions ``q`` at the lengths ``s`` along the path leave the position limits."""
    limits = robot.limits
    beyond = np.maximum(q - limits.upper, limits.lower - q)
    beyond[1:-1] -= tolerance  # the ends are kept exactly; in between the path may give way
    if beyond.max() > _PLAY:
        place, joint = np.unravel_index(beyond.argmax(), beyond.shape)
        raise no_timing_helps(
            f"joint '{robot.joints[joint]}' reaches {q[place, joint]:.6g}, outside its position "
            f"limits of {limits.lower[joint]:.6g} to {limits.upper[joint]:.6g}, "
            f"{_where(s, q, int(place))}",
            "Change the path; between waypoints it may swing further than they do.",
        )


def require_bearable(robot: Robot, surveys: list[tuple[Array, Demands]]) -> None:
    """Raise if a drive or its brake cannot hold a pose of the path, or cannot move on from it."""
    offsets = np.cumsum([0.0, *(s[-1] for s, _ in surveys[:-1])])
    s = np.concatenate([own + offset for (own, _), offset in zip(surveys, offsets, strict=True)])
    q, tangent, gravity = (
        np.concatenate([getattr(demands, name) for _, demands in surveys])
        for name in ("q", "tangent", "gravity")
    )
    drives = robot.drives
    most = np.minimum(robot.limits.peak_effort, stall_effort(robot))
    holding = gravity + drives.losses(0 * tangent)
    walking = gravity + drives.losses(_WALKING_PACE * drives.friction_velocity * tangent, gravity)
    for effort, bound, load, limit in (
        (holding, most, "gravity alone needs", "limit is"),
        (walking, most, "gravity and friction need", "limit is"),
        (gravity, drives.brake_torque, "gravity alone needs", "brake holds"),
    ):
        usage = np.nan_to_num(np.abs(effort) / np.maximum(bound, 1e-9))
        if usage.max() >= 1:
            place, joint = np.unravel_index(usage.argmax(), usage.shape)
            raise no_timing_helps(
                f"{load} an effort of {abs(effort[place, joint]):.4g} at joint "
                f"'{robot.joints[joint]}', whose {limit} {bound[joint]:.4g}, "
                f"{_where(s, q, int(place))}",
                "Carry less, or keep the load closer to that joint.",
            )


def overheating(robot: Robot, joint: int, surveys: list[tuple[Array, Demands]]) -> NoSolutionError:
    """Return the error for a drive that the coolest timing still overheats."""
    q = np.concatenate([demands.q for _, demands in surveys])
    gravity = np.abs(np.concatenate([demands.gravity for _, demands in surveys]))
    s, own, limit = arc_length(q), gravity[:, joint], rms_limit(robot)
    problem = (
        f"joint '{robot.joints[joint]}' overheats when the motion repeats. It bears an RMS effort "
        f"of {limit[joint]:.4g}, and gravity alone needs {own.min():.4g} to {own.max():.4g}, most "
        f"{_where(s, q, int(own.argmax()))}"
    )
    cure = "Carry less, or rest on the brakes between repeats (check.pause, check.pause_on_brakes)."
    usage = (gravity / limit).max(axis=1)
    if usage.min() >= 1:
        return no_timing_helps(problem, cure)
    return NoSolutionError(
        f"No timing was found: {problem}. The drives could cool in a long wait "
        f"{_where(s, q, int(usage.argmin()))}. {cure}"
    )


def _where(s: Array, q: Array, place: int) -> str:
    pose = ", ".join(f"{round(value, 3) + 0.0:g}" for value in q[place])
    return f"at {s[place] / max(s[-1], 1e-300):.0%} of the path, in the pose [{pose}]"
