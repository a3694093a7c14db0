"""Random motions at their limits, judged by a dense evaluation that shares no code with the check.

The curve comes from SciPy, the rigid-body effort from MuJoCo, and the drives from the formulas of
docs/limits.md, written out again here.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BPoly, PPoly, make_interp_spline
from scipy.signal import lfilter

from dynamics_node import Robot, Trajectory
from dynamics_node.analysis.feasibility import LIMITS, Verdict, check
from dynamics_node.analysis.sampling import sweep
from dynamics_node.motion.limits import LimitSet
from support.mujoco_robot import MujocoRobot

KINDS = LIMITS[: LIMITS.index("braking") + 1]  # support.motion_limits measures the rest
WINDOW, AMBIENT = 0.01, 25.0
CURVE_SPEEDS, CURVE_EFFORTS = np.array([0, 0.3, 0.7, 1.5]), np.array([1, 1, 0.6, 0.3])


@dataclass
class Trial:
    """A verdict, and the usage that the dense evaluation gives each (joint, kind)."""

    verdict: Verdict
    usage: dict
    energy_error: float  # relative, of the energy drawn without regeneration
    density: float  # dense samples for each on the check's grid
    has_curve: bool

    def errors(self):
        """Return the check's usage less the dense one, by (joint, kind)."""
        found = {}
        for item in self.verdict.margins:
            on_curve = self.has_curve and item.limit == "torque_speed"
            usage = item.value / item.bound if on_curve else item.usage
            found[item.joint, item.limit] = usage - self.usage[item.joint, item.limit]
        return found


def trial(xml, joints, seed, *, density=100, braking=False, surplus=1.1):
    """Put every limit just above what a random motion needs, and one within 0.3 % either way."""
    rng = np.random.default_rng(seed)
    trajectory, drives = _motion(rng, joints), _drives(rng, len(joints))
    pause = rng.choice([0.0, 1.5])
    loose = _robot(xml, joints, drives | {"max_effort_rate": np.ones(len(joints))}, pause)
    grid = _grid_size(loose, trajectory, {"effort_rate", "temperature"})
    plant = MujocoRobot(xml, joints, armature=drives["armature"])
    dense = _Dense(plant, trajectory, drives, int(surplus * density * grid))
    kinds = [kind for kind in KINDS if kind != "braking" or braking]
    usage = {kind: 1 / rng.uniform(1.0003, 1.003, len(joints)) for kind in kinds}
    if braking:  # one range serves both, and a stop always ends further out
        del usage["position"]
    usage[rng.choice(list(usage))][rng.integers(len(joints))] = rng.uniform(0.997, 1.003)
    robot = _robot(xml, joints, drives | _limits(rng, dense, drives, usage, pause), pause)
    verdict = check(robot, trajectory, limits=usage)
    grid = _grid_size(robot, trajectory, usage)
    if len(dense.time) < density * grid:  # the limits made the check's grid finer
        return trial(xml, joints, seed, density=density, braking=braking, surplus=1.5 * surplus)
    current = dense.effort / drives["torque_constant"]
    power = dense.effort * dense.v + drives["resistance"] * current**2
    drawn = dense.integral(np.maximum(power, 0)).sum()
    return Trial(
        verdict,
        {(name, kind): x[j] for kind, x in usage.items() for j, name in enumerate(joints)},
        verdict.energy.without_regeneration / drawn - 1,
        len(dense.time) / grid,
        bool(robot.drives.curves),
    )


def _grid_size(robot, trajectory, kinds):
    return sum(len(x.weights) for x in sweep(LimitSet.of(robot).only(kinds), trajectory.curve()))


def _motion(rng, joints):
    """Return a spline, cubic or quintic motion: a few uneven points, or many with small errors."""
    count, n = rng.integers(2, 6), len(joints)
    times = np.append(0, np.cumsum(rng.uniform(0.15, 1.0, count - 1))) * rng.choice([0.5, 1, 1, 8])
    q = np.cumsum(rng.normal(0, 0.4, (count, n)), axis=0)
    v, a = (rng.normal(0, 1, (count, n)) / np.diff(times).max() ** k for k in (1, 2))
    v[[0, -1]] = 0
    if rng.random() < 0.15:
        spline = BPoly.from_derivatives(times, np.stack([q, v, a], axis=1))
        times = np.linspace(0, times[-1], rng.integers(30, 300))
        q, v, a = (spline(times, order) for order in range(3))
        q += rng.normal(0, 0.003 * (times[1] / times[-1]) ** 2, q.shape)
        v[[0, -1]] = 0
    return Trajectory(joints, times, *(q, v, a)[: rng.integers(1, 4)])


def _drives(rng, n):
    def sometimes(values):
        return values * (rng.random() < 0.5)

    return {
        "armature": rng.uniform(0.01, 0.3, n),
        "viscous_friction": rng.uniform(0, 1, n),
        "coulomb_friction": rng.uniform(0, 2, n) * (rng.random() < 0.8),
        "friction_velocity": np.full(n, rng.choice([1e-3, 1e-2, 1e-2, 0.05])),
        "stribeck_friction": sometimes(rng.uniform(0, 1, n)),
        "stribeck_velocity": rng.uniform(0.03, 0.2, n),
        "load_friction": sometimes(rng.uniform(0, 0.1, n)),
        "efficiency": 1 - sometimes(rng.uniform(0, 0.3, n)),
        "effort_offset": sometimes(rng.normal(0, 0.3, n)),
        "torque_constant": rng.uniform(2, 10, n),
        "resistance": rng.uniform(0.5, 3, n),
        "thermal_resistance": rng.uniform(1, 10, n),
        "thermal_time_constant": np.full(n, rng.choice([0.5, 10.0, 300.0, 300.0])),
    }


def _robot(xml, joints, fields, pause):
    actuators = {
        name: {key: x[j].tolist() for key, x in fields.items()} for j, name in enumerate(joints)
    }
    values = {"joints": list(joints), "actuators": actuators, "check.pause": float(pause)}
    return Robot.from_urdf(xml, values)


def _limits(rng, dense, drives, usage, pause):
    """Return the limits of which the dense evaluation uses exactly ``usage``."""

    def peak(values):
        return np.abs(values).max(axis=0)

    effort, span = dense.effort, dense.time[-1] + pause
    rms = np.sqrt((dense.integral(effort**2) + pause * dense.holding**2) / span)
    limits = {
        "max_velocity": peak(dense.v) / usage["velocity"],
        "max_acceleration": peak(dense.a) / usage["acceleration"],
        "peak_effort": peak(np.vstack([effort, dense.starting, dense.holding]))
        / usage["peak_effort"],
        "continuous_effort": rms / usage["continuous_effort"],
        "max_effort_rate": dense.steepest() / usage["effort_rate"],
    }
    rise = dense.hottest(pause)
    limits["thermal_resistance"] = drives["thermal_resistance"] * 80 / rise
    limits["max_temperature"] = AMBIENT + 80 / usage["temperature"]
    v, effort = (
        np.vstack([dense.v, 0 * dense.v[:2]]),
        np.vstack([effort, dense.starting, dense.holding]),
    )
    if rng.random() < 0.5:
        constant = drives["torque_constant"]
        voltage = drives["resistance"] * effort / constant + constant * v
        limits["supply_voltage"] = peak(voltage) / usage["torque_speed"]
    else:
        shape = np.interp(np.abs(v) / peak(v), CURVE_SPEEDS, CURVE_EFFORTS)
        limits["curve_velocities"] = np.outer(peak(v), CURVE_SPEEDS)
        limits["curve_efforts"] = np.outer(
            peak(effort / shape) / usage["torque_speed"], CURVE_EFFORTS
        )
    reached = dense.q
    if "braking" in usage:
        limits["brake_torque"], reached = dense.stops()
    low, high = reached.min(axis=0), reached.max(axis=0)
    half = (high - low) / 2 / usage["braking" if "braking" in usage else "position"]
    return limits | {
        "min_position": (low + high) / 2 - half,
        "max_position": (low + high) / 2 + half,
    }


class _Dense:
    """A motion on an even grid in each piece, with both ends of every piece."""

    def __init__(self, plant, trajectory, drives, samples):
        self.plant, self.drives = plant, drives
        knots, spline = trajectory.times, _spline(trajectory)
        self.each = samples // (len(knots) - 1) + 2
        self.grid = np.linspace(knots[:-1], knots[1:] - 1e-13, self.each, axis=1)
        self.time = self.grid.ravel()
        self.q, self.v, self.a = (spline(self.time, order) for order in range(3))
        self.v[[0, -1]] = 1e-15 * self.a[[0, -1]] * [[1], [-1]]  # rounding must not pick the side
        self.rigid = self.inverse(self.q, self.v, self.a)
        self.load = self.rigid - drives["armature"] * self.a
        self.effort = self.rigid + drives["viscous_friction"] * self.v + drives["effort_offset"]
        self.effort += self.dry(self.v)
        rest = np.zeros_like(self.q[:2])
        self.starting, self.holding = (
            self.inverse(self.q[[0, -1]], rest, rest) + drives["effort_offset"]
        )

    def inverse(self, q, v, a):
        model, data, inverse = self.plant.model, self.plant.data, self.plant.mujoco.mj_inverse
        position, velocity, acceleration, out = data.qpos, data.qvel, data.qacc, data.qfrc_inverse
        effort, spread = np.empty(q.shape), self.plant.selection
        for index, row in enumerate(zip(q @ spread.T, v @ spread.T, a @ spread.T, strict=True)):
            position[:], velocity[:], acceleration[:] = row
            inverse(model, data)
            effort[index] = out
        return effort @ spread

    def load_factor(self):
        eta = self.drives["efficiency"]
        return self.drives["load_friction"] + np.where(self.load * self.v > 0, 1 / eta - 1, 1 - eta)

    def dry(self, v):
        d = self.drives
        level = d["coulomb_friction"] + self.load_factor() * np.abs(self.load)
        level += d["stribeck_friction"] * np.exp(-((v / d["stribeck_velocity"]) ** 2))
        return level * np.tanh(v / d["friction_velocity"])

    def by_piece(self, values):
        return values.reshape(len(self.grid), self.each, -1)

    def integral(self, values):
        return np.diff(self.time) @ (values[1:] + values[:-1]) / 2

    def steepest(self):
        d, step = self.drives, (self.grid[:, 1] - self.grid[:, 0])[:, None, None]

        def slope(values):
            change = np.gradient(self.by_piece(values), axis=1, edge_order=2)
            return (change / step).reshape(values.shape)

        turning = np.sign(self.load) * np.tanh(self.v / d["friction_velocity"])
        rate = slope(self.rigid) + d["viscous_friction"] * self.a
        rate += self.load_factor() * turning * slope(self.load)
        by_load = 2 * d["load_friction"] + 1 / d["efficiency"] - d["efficiency"]
        swing = 2 * (d["coulomb_friction"] + d["stribeck_friction"]) + by_load * np.abs(self.load)
        dry = (self.dry(self.v + 1e-8) - self.dry(self.v - 1e-8)) / 2e-8 * self.a
        rate += np.clip(dry, -swing / WINDOW, swing / WINDOW)
        pieces = self.by_piece(self.effort)
        steps = np.vstack([pieces[:, 0], self.holding]) - np.vstack([self.starting, pieces[:, -1]])
        when = np.append(self.grid[:, 0], self.time[-1])
        age = when[:, None] - when
        spread = ((age >= 0) & (age < WINDOW - 1e-9)) @ steps / WINDOW
        return np.abs(np.vstack([rate, spread])).max(axis=0)

    def hottest(self, pause):
        d = self.drives
        constant = d["thermal_time_constant"][0]
        gain = d["thermal_resistance"] * d["resistance"] / d["torque_constant"] ** 2

        def cycle(rise):
            highest = rise
            for time, steady in zip(self.grid, self.by_piece(gain * self.effort**2), strict=True):
                keep = np.exp((time[0] - time[1]) / constant)
                mean = (steady[1:] + steady[:-1]) / 2
                course = lfilter([1 - keep], [1, -keep], mean, axis=0, zi=keep * rise[None])[0]
                rise, highest = course[-1], np.maximum(highest, course.max(axis=0))
            resting = gain * self.holding**2
            return resting + (rise - resting) * np.exp(-pause / constant), highest

        from_zero, from_one = cycle(0 * gain)[0], cycle(0 * gain + 1)[0]
        return cycle(from_zero / (1 - (from_one - from_zero)))[1]

    def stops(self):
        """Return brake torques that always stop the robot, and where it then comes to stand."""
        q, v, rest, way = self.q, self.v, np.zeros_like(self.q), np.sign(self.v)
        gravity = self.inverse(q, rest, rest)
        coriolis = np.minimum(way * (self.inverse(q, v, rest) - gravity), 0)
        columns = [self.inverse(q, rest, rest + unit) - gravity for unit in np.eye(q.shape[1])]
        mass = np.stack(columns, axis=2)
        own, whole = np.einsum("sjj,sj->sj", mass, v), np.einsum("sjk,sk->sj", mass, v)
        momentum = np.maximum(way * own, way * whole)
        brake = (3 * np.abs(gravity) - coriolis + 2 * np.abs(v) * momentum).max(axis=0) + 1
        first = v * momentum / (2 * (brake + way * gravity + coriolis))
        halfway = self.inverse(q + first / 2, rest, rest)
        return brake, q + v * momentum / (2 * (brake + way * halfway + coriolis))


def _spline(trajectory):
    times, q = trajectory.times, trajectory.positions
    if trajectory.velocities is None:
        ends = [(order, np.zeros(q.shape[1])) for order in (1, 2)]
        return make_interp_spline(times, q, k=5, bc_type=(ends, ends))
    given = [x for x in (q, trajectory.velocities, trajectory.accelerations) if x is not None]
    return PPoly.from_bernstein_basis(BPoly.from_derivatives(times, np.stack(given, axis=1)))
