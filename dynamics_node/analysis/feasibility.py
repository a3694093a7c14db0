"""Whether the drives can carry a motion."""

from collections.abc import Iterable

import numpy as np

from dynamics_node.analysis.verdict import LIMITS, Energy, Margin, Verdict, Violation
from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.trajectory import Trajectory

__all__ = ["LIMITS", "Verdict", "check"]


def check(
    robot: Robot,
    motion: Trajectory | Curve,
    *,
    limits: Iterable[str] = LIMITS,
    temperature: Array | None = None,  # noqa: ARG001
) -> Verdict:
    """Check a motion on a fixed grid. Kinds that are not covered yet are listed as unchecked."""
    curve = motion if isinstance(motion, Curve) else motion.for_robot(robot).curve()
    steps = np.linspace(0, len(curve.breaks) - 1, max(1000, 8 * len(curve.breaks)))
    times = np.interp(steps, np.arange(len(curve.breaks)), curve.breaks)
    q, v, a = curve.sample(times)
    effort, known = robot.inverse_dynamics(q, v, a), robot.limits
    rms = np.sqrt(np.average(effort**2, axis=0, weights=np.gradient(times)))
    table = {
        "position": (q, known.lower, known.upper),
        "velocity": (v, -known.velocity, known.velocity),
        "acceleration": (a, -known.acceleration, known.acceleration),
        "peak_effort": (effort, -known.peak_effort, known.peak_effort),
        "continuous_effort": (rms[None], -known.continuous_effort, known.continuous_effort),
        "torque_speed": (effort, *robot.drives.effort_range_at(v)),
    }
    margins, violations, unchecked = [], [], []
    for kind in limits:
        for j, joint in enumerate(robot.joints):
            if kind not in table or not np.isfinite(table[kind][2][..., j]).all():
                unchecked.append(f"{joint}: {kind}")
                continue
            x, low, high = np.broadcast_arrays(*(item[..., j] for item in table[kind]))
            usage = np.abs(2 * x - low - high) / np.maximum(high - low, 1e-12)
            i = usage.argmax()
            bound = high[i] if 2 * x[i] > low[i] + high[i] else low[i]
            left = min(high[i] - x[i], x[i] - low[i])
            found = (joint, kind, times[i], x[i], bound, "", left, usage[i])
            margins.append(Margin(*found))
            if (past := times[: len(x)][usage > 1 + 1e-9]).size:
                message = f"{joint} exceeds {kind} at {times[i]:.3f} s: {x[i]:.4g} of {bound:.4g}."
                violations.append(Violation(*found, past[0], past[-1], "", True, message))
    return Verdict(
        not violations,
        curve.duration,
        tuple(sorted(violations, key=lambda item: -item.usage)),
        tuple(unchecked),
        tuple(sorted(margins, key=lambda item: -item.usage)),
        (),
        Energy(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, False),
    )
