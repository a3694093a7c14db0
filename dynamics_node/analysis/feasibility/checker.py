"""Whether the drives can carry a motion. docs/feasibility.md defines each kind of limit."""

import math
from collections.abc import Iterable

import numpy as np

from dynamics_node.analysis.energy import Totals
from dynamics_node.analysis.feasibility.peaks import Gauge, Reading, Watch
from dynamics_node.analysis.feasibility.verdict import LIMITS, JointSummary, Verdict
from dynamics_node.analysis.findings import Findings
from dynamics_node.analysis.gauges import known_limits, motor_stop_probes, probes
from dynamics_node.analysis.heat import Heat, pause_effort
from dynamics_node.analysis.peaks import observe
from dynamics_node.analysis.sampling import at_rest, sweep
from dynamics_node.analysis.steps import Steps
from dynamics_node.arrays import Array, checked
from dynamics_node.errors import InputError, TrajectoryError, suggestion
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.trajectory import Trajectory

# For a motion that runs once, heat counts by temperature and not by a repeated cycle.
SINGLE_PASS = tuple(kind for kind in LIMITS if kind != "continuous_effort")

_INTEGRAL_ROUNDING = 1e-6  # relative; what quadrature leaves on a smooth move


def check(
    robot: Robot,
    motion: Trajectory | Curve,
    *,
    limits: Iterable[str] = LIMITS,
    temperature: Array | None = None,
    pause: float | None = None,
) -> Verdict:
    """Check the whole curve of a motion against the robot's limits.

    Efforts are the total at the drives, whatever part of it the hardware adds by itself.

    Args:
        robot: The model, with its payload.
        motion: A trajectory, or a curve of the robot's joints in the robot's order.
        limits: The kinds of limit to check.
        temperature: Shape (n,), [deg C]: follow the windings through one pass from these. By
            default the motion repeats until they have settled. NaN where a drive has no model.
        pause: The rest between repeats [s]; by default ``check.pause``.

    Raises:
        InputError: If an argument is malformed. An infeasible motion is a result.
    """
    curve, kinds = curve_of(robot, motion), _kinds(limits)
    pause = _pause(robot, pause)
    start = None if temperature is None else _start_temperature(robot, temperature)
    known = known_limits(robot)

    readers = probes(robot, kinds)
    watch, totals = Watch([gauge for gauge, _ in readers]), Totals(robot)
    steps = Steps(robot) if "effort_rate" in kinds and known["effort_rate"].any() else None
    heated = "temperature" in kinds and robot.drives.has_thermal_model.any()
    heat = Heat(robot, curve) if heated else None
    for chunk in sweep(robot, curve, kinds):
        observe(robot, watch, readers, chunk)
        totals.add(chunk)
        if steps:
            steps.add(chunk.samples)
        if heat:
            heat.add(chunk)

    resting = pause * pause_effort(robot, curve) ** 2 if pause else 0.0
    rms = np.sqrt((totals.effort_squared + resting) / (curve.duration + pause))
    watches = [watch, _watch_rms(robot, curve, rms)]
    if steps:
        watches.append(steps.watch)
    windings = np.full((2, curve.width), np.nan)  # at their hottest, and at the start
    if heat:
        start = heat.settled_start(pause) if start is None else start
        watches.append(_watch_heat(robot, heat, start, kinds))
        found = [watches[-1].peaks("temperature"), start]
        windings = np.where(robot.drives.has_thermal_model, found, np.nan)
    if "braking" in kinds and not _runs_out(curve, watch):
        watches += _watch_motor_stop(robot, curve, kinds)

    findings = Findings(robot, curve)
    excesses = _worst_first((item for each in watches for item in each.excesses()), kinds)
    tightest: dict[tuple[str, int], Reading] = {}
    for item in _worst_first((item for each in watches for item in each.worst()), kinds):
        kind, joint = item.gauge.limit, item.row % curve.width
        if known[kind][joint] or item.usage > 1:  # half a check can fail, but never pass
            tightest.setdefault((kind, joint), item)
    return Verdict(
        feasible=not excesses,
        duration=curve.duration,
        violations=tuple(map(findings.violation, excesses)),
        unchecked=tuple(
            f"{name}: {kind}"
            for joint, name in enumerate(robot.joints)
            for kind in LIMITS
            if kind in kinds and not known[kind][joint]
        ),
        margins=tuple(map(findings.margin, tightest.values())),
        joints=_summaries(robot, watch, rms, windings),
        energy=totals.energy(*watch.peaks("supply").tolist()),
    )


def curve_of(robot: Robot, motion: Trajectory | Curve) -> Curve:
    """Return the curve that the robot's joints follow in a motion."""
    if isinstance(motion, Trajectory):
        return (motion if motion.joint_names == robot.joints else motion.for_robot(robot)).curve()
    if motion.width != len(robot.joints):
        raise TrajectoryError(
            f"The curve has {motion.width} joints and the robot {len(robot.joints)}. Give a "
            "Trajectory, which names its joints."
        )
    if not (np.isfinite(motion.coefficients).all() and (np.diff(motion.breaks) > 0).all()):
        raise TrajectoryError("The curve is malformed. Give finite coefficients and rising breaks.")
    return motion


def _kinds(limits: Iterable[str]) -> frozenset[str]:
    kinds = frozenset([limits] if isinstance(limits, str) else limits)
    if unknown := sorted(kinds.difference(LIMITS)):
        raise InputError(f"'{unknown[0]}' is no kind of limit. {suggestion(unknown[0], LIMITS)}")
    return kinds


def _pause(robot: Robot, pause: float | None) -> float:
    if pause is None:
        return robot.parameters.check.pause
    if not (math.isfinite(pause) and 0 <= pause <= 1e9):
        raise InputError(f"The pause is {pause:g} s. Give one from 0 to 1e9 s.")
    return pause


def _start_temperature(robot: Robot, temperature: Array) -> Array:
    modelled = robot.drives.has_thermal_model
    if np.shape(temperature) == modelled.shape:
        temperature = np.where(modelled, temperature, 0.0)
    return checked("temperature", temperature, len(modelled))


def _watch_rms(robot: Robot, curve: Curve, rms: Array) -> Watch:
    kind = "continuous_effort"
    watch = Watch(
        [Gauge.of_magnitude(kind, kind, robot.limits.continuous_effort, _INTEGRAL_ROUNDING)]
    )
    watch.add(np.array([curve.start, curve.end]), watch.usage([np.column_stack([rms, rms])]))
    return watch


def _watch_heat(robot: Robot, heat: Heat, start: Array, kinds: frozenset[str]) -> Watch:
    drives, known = robot.drives, known_limits(robot)["temperature"]
    room = np.where(
        known, np.maximum(drives.max_temperature - drives.ambient_temperature, 1.0), 1.0
    )
    bound = np.where(known, drives.max_temperature, np.inf)
    watch = Watch([Gauge("temperature", "temperature", bound, room, _INTEGRAL_ROUNDING)])
    for time, values in heat.temperatures(start, kinds):
        watch.add(time, watch.usage([values]))
    return watch


def _runs_out(curve: Curve, watch: Watch) -> bool:
    """Tell whether the rest of the motion is, from every point, a stop that the motors can make."""
    overloaded = (item.gauge.name in ("acceleration", "peak_effort") for item in watch.excesses())
    return at_rest(curve, curve.end) and not any(overloaded)


def _watch_motor_stop(robot: Robot, curve: Curve, kinds: frozenset[str]) -> list[Watch]:
    if not (readers := motor_stop_probes(robot)):
        return []
    watch = Watch([gauge for gauge, _ in readers])
    for chunk in sweep(robot, curve, kinds - {"effort_rate", "temperature"}):
        observe(robot, watch, readers, chunk)
    return [watch]


def _worst_first(readings: Iterable[Reading], kinds: frozenset[str]) -> list[Reading]:
    wanted = (item for item in readings if item.gauge.limit in kinds)
    return sorted(wanted, key=lambda item: -item.usage)


def _summaries(robot: Robot, watch: Watch, rms: Array, windings: Array) -> tuple[JointSummary, ...]:
    highest, negated_lowest = watch.peaks("position").reshape(2, -1)
    effort = watch.peaks("peak_effort")
    columns = [0.0 - negated_lowest, highest, watch.peaks("velocity"), watch.peaks("acceleration")]
    columns += [effort, rms, robot.drives.current(effort), watch.peaks("power"), *windings]
    rows = np.transpose(columns).tolist()
    return tuple(JointSummary(name, *row) for name, row in zip(robot.joints, rows, strict=True))
