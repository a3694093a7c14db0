"""The quantities that a check follows at every sample."""

from collections.abc import Callable, Collection

import numpy as np

from dynamics_node.analysis.braking import stopping_distance
from dynamics_node.analysis.energy import drawn_power
from dynamics_node.analysis.feasibility.peaks import Gauge
from dynamics_node.analysis.sampling import Samples, rigid_effort
from dynamics_node.arrays import Array, Mask
from dynamics_node.model.robot import Robot

# A gauge, and the function that reads it: one array of shape (n, samples) for each set of rows.
Probe = tuple[Gauge, Callable[[Samples], list[Array]]]

TICK = 1e-7  # [s]; the step for derivatives of effort

_POSITION_ROUNDING = 1e-9  # [rad or m]
_STILL = 1e-12  # [rad/s or m/s]; below this, rounding decides the sign
_RATE_ROUNDING = 1e-6  # relative; the rate is a difference quotient


def known_limits(robot: Robot) -> dict[str, Mask]:
    """Return for each kind of limit which joints have the data to check it in full."""
    limits, drives = robot.limits, robot.drives
    return {
        "position": np.isfinite(limits.lower) & np.isfinite(limits.upper),
        "velocity": np.isfinite(limits.velocity),
        "acceleration": np.isfinite(limits.acceleration),
        "peak_effort": np.isfinite(limits.peak_effort),
        "continuous_effort": np.isfinite(limits.continuous_effort),
        "effort_rate": np.isfinite(limits.effort_rate),
        "torque_speed": np.isfinite(stall_effort(robot)),
        "temperature": drives.has_thermal_model & np.isfinite(drives.max_temperature),
        "braking": np.isfinite(drives.brake_torque),
    }


def stall_effort(robot: Robot) -> Array:
    """Return what voltage and torque-speed curve allow at standstill; shape (n,)."""
    return robot.drives.effort_range_at(np.zeros(len(robot.joints)))[1]


def probes(robot: Robot, kinds: Collection[str]) -> list[Probe]:
    """Return the probes for the summary, and for those kinds of limit that any joint has."""
    limits = robot.limits
    unbounded = np.full(len(robot.joints), np.inf)
    found: list[Probe] = [
        (_range_gauge(robot, "position", "position"), lambda x: [x.state[0], -x.state[0]]),
        (_magnitude("velocity", limits.velocity), lambda x: [np.abs(x.state[1])]),
        (_magnitude("acceleration", limits.acceleration), lambda x: [np.abs(x.state[2])]),
        (_magnitude("peak_effort", limits.peak_effort), lambda x: [np.abs(x.effort)]),
        (Gauge.of_magnitude("power", "", unbounded), lambda x: [np.abs(x.effort * x.state[1])]),
        (Gauge.of_magnitude("supply", "", np.full(2, np.inf)), lambda x: _supply(robot, x)),
    ]
    wanted = {kind for kind, known in known_limits(robot).items() if kind in kinds and known.any()}
    if "effort_rate" in wanted:
        gauge = Gauge.of_magnitude("effort_rate", "effort_rate", limits.effort_rate, _RATE_ROUNDING)
        found.append((gauge, lambda x: [np.abs(effort_rate(robot, x))]))
        if robot.drives.depends_on_load:
            found.append(_load_reversal_probe(robot))
    if "torque_speed" in wanted:
        stall = stall_effort(robot)
        found.append((_magnitude("torque_speed", np.tile(stall, 2)), lambda x: _at_speed(robot, x)))
    if "braking" in wanted:
        brakes = np.where(np.isnan(robot.drives.brake_torque), np.inf, robot.drives.brake_torque)
        found.append((Gauge.of_magnitude("hold", "braking", brakes), lambda x: _weight(robot, x)))
        found += _stop_probes(robot, "brake_stop", brakes, unbounded)
    return found


def motor_stop_probes(robot: Robot) -> list[Probe]:
    """Return the probe for a stop by the motors, if any joint has the limits for it."""
    return _stop_probes(robot, "motor_stop", robot.limits.peak_effort, robot.limits.acceleration)


def effort_rate(robot: Robot, samples: Samples) -> Array:
    """Return how fast the effort changes inside pieces; shape (n, samples).

    Dry friction turns round as fast as ``friction_velocity`` says, which is a choice of the model
    more than a fact about the drive. So it counts for no more than a step of its size would.
    """
    drives, (_, v, a, _) = robot.drives, samples.state
    q_next, v_next, a_next = samples.state[:3] + TICK * samples.state[1:]
    rigid_next = rigid_effort(robot, q_next, v_next, a_next)
    load = drives.load(samples.rigid.T, a.T)
    load_next = drives.load(rigid_next.T, a_next.T)
    viscous = drives.viscous_friction * a.T
    smooth = (rigid_next.T + drives.losses(v.T, load_next) - samples.effort.T) / TICK + viscous
    # Gear losses differ on the two sides of a reversal, so stay on the side that the joint is on.
    slowing = np.where(np.abs(v) > _STILL, v * a < 0, samples.time == samples.time.max())
    tick = np.where(slowing, -TICK, TICK).T
    losses = (samples.effort - samples.rigid).T
    dry = (drives.losses(v.T + tick * a.T, load) - losses) / tick - viscous
    as_step = drives.reversal_step(load) / robot.parameters.check.step_window
    rate: Array = smooth + np.clip(dry, -as_step, as_step)
    return rate.T


def _magnitude(kind: str, bound: Array) -> Gauge:
    return Gauge.of_magnitude(kind, kind, bound)


def _range_gauge(robot: Robot, name: str, kind: str, joints: Mask | bool = True) -> Gauge:
    """Return a gauge for a position, whose usage is zero in the middle of the joint's range."""
    lower, upper = robot.limits.lower, robot.limits.upper
    half = np.where(np.isfinite(upper - lower), np.maximum((upper - lower) / 2, 1e-6), 1.0)
    bound, scale = np.where(joints, [upper, -lower], np.inf).ravel(), np.tile(half, 2)
    return Gauge(name, kind, bound, scale, _POSITION_ROUNDING / scale)


def _stop_probes(robot: Robot, name: str, effort: Array, deceleration: Array) -> list[Probe]:
    gauge = _range_gauge(robot, name, "braking", np.isfinite(effort) | np.isfinite(deceleration))

    def read(samples: Samples) -> list[Array]:
        q, v = (np.ascontiguousarray(values.T) for values in samples.state[:2])
        end = (q + stopping_distance(robot, q, v, effort, deceleration)).T
        return [end, -end]

    return [(gauge, read)] if np.isfinite(gauge.bound).any() else []


def _load_reversal_probe(robot: Robot) -> Probe:
    """Return a probe that draws samples to where a gear's load changes sign.

    The rate of load-dependent losses jumps there, which the samples around it need not betray.
    Minus the load's magnitude has a corner on its bound at that moment, and is never past it.
    """
    zero = np.zeros(len(robot.joints))
    gauge = Gauge("load_reversal", "", zero, zero + 1e-4)
    return gauge, lambda x: [-np.abs(robot.drives.load(x.rigid.T, x.state[2].T)).T]


def _supply(robot: Robot, samples: Samples) -> list[Array]:
    total = drawn_power(robot, samples).sum(axis=0, keepdims=True)
    return [total, -total]


def _weight(robot: Robot, samples: Samples) -> list[Array]:
    return [np.abs(robot.body.gravity(np.ascontiguousarray(samples.state[0].T))).T]


def _at_speed(robot: Robot, samples: Samples) -> list[Array]:
    """Return the effort in each direction plus what speed has taken off the bound on it.

    That leaves a constant bound, the stall effort, where the true one may reach zero.
    """
    least, most = robot.drives.effort_range_at(samples.state[1].T)
    stall = stall_effort(robot)
    spare = (most - samples.effort.T, samples.effort.T - least)
    return [np.where(np.isfinite(stall), np.nan_to_num(stall) - side, 0.0).T for side in spare]
