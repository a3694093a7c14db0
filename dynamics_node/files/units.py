"""Guessing that a file is in degrees, millimetres or milliseconds. Nothing is converted."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot

_SLOW = 0.02  # [rad/s]; the fastest arm would seem slower than this if its times were in ms


def unit_warnings(
    robot: Robot, times: Array, positions: Array, velocities: Array | None
) -> list[str]:
    """Return a warning for each likely wrong unit; the columns are the robot's joints."""
    stride = max(1, len(times) // 20_000)
    times, positions = times[::stride], positions[::stride]
    velocities = None if velocities is None else velocities[::stride]
    warnings = _position_warnings(robot, positions)
    if _in_milliseconds(times, positions, velocities, stride):
        warnings.append(
            f"The motion lasts {times[-1]:,.0f} s: are its times in milliseconds? Give seconds, "
            "or head a CSV column 'time [ms]'."
        )
    return warnings


def _position_warnings(robot: Robot, positions: Array) -> list[str]:
    peaks = np.abs(positions).max(axis=0)
    steps = np.abs(np.diff(positions, axis=0)).max(axis=0, initial=0.0)
    bounds = np.maximum(np.abs(robot.limits.lower), np.abs(robot.limits.upper))
    warnings: dict[str, str] = {}
    for name, peak, step, bound in zip(robot.joints, peaks, steps, bounds, strict=True):
        if robot.description.joints[name].kind == "prismatic":
            si, unit, short, likely = "m", "millimetres", "mm", peak > 10 * bound
        else:
            # A wheel may turn far, but not by half a turn from one sample to the next.
            endless = 2 * np.pi < peak <= 720 and step > np.pi and np.isinf(bound)
            likely = endless or peak > 1.25 * max(bound, np.pi)
            si, unit, short = "rad", "degrees", "deg"
        if likely and unit not in warnings:
            warnings[unit] = (
                f"Joint '{name}' reaches {peak:.4g} {si}: are the positions in {unit}? Give "
                f"{si}, or head a CSV column '{name}.position [{short}]'."
            )
    return list(warnings.values())


def _in_milliseconds(times: Array, positions: Array, velocities: Array | None, stride: int) -> bool:
    steps = np.diff(times)
    timed = steps > 1e-9
    if not timed.any() or times[-1] < 50:
        return False
    speeds = np.abs(np.diff(positions, axis=0))[timed] / steps[timed, None]
    given = 0.0 if velocities is None else np.abs(np.nan_to_num(velocities)).max()
    if given > 0:
        return bool(0 < 200 * speeds.max() < given and np.median(steps) >= 0.1 * stride)
    return bool(np.median(steps) >= 0.9 * stride and times[-1] >= 200 and speeds.max() < _SLOW)
