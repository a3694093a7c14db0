"""What a speed along the path asks of the drives, at a set of places.

With x = (ds/dt)^2, the rigid-body effort is ``inertia x'/2 + bending x + gravity``, and those three
depend on the place alone. Drive losses come from the drive layer as they are.
"""

import numpy as np

from dynamics_node.analysis.braking import stopping_distance
from dynamics_node.analysis.gauges import stall_effort
from dynamics_node.arrays import Array, Indices, Mask
from dynamics_node.model.robot import Robot

_NUDGE = 1e-6  # [rad or m] along the path, for slopes
_PLAY = 1e-10  # [rad or m] past a position limit, for rounding
_ABSURD_SPEED = 1e3  # [rad/s or m/s]; the search for a braking speed starts below it
_SIGN_CHANGE = 0.005  # [s] at the most effort rate: a load within this is about to change sign
_INSTANT = 1e-7  # [s], for the rate of the losses


class Demands:
    """The dynamics at places on a path. Arrays have shape (places, n).

    A ``state`` has shape (3, places): x, x' and x''.

    Attributes:
        robot: The robot, with the limits to meet.
        q: Positions.
        tangent: dq/ds.
        curvature: Its derivative by s.
        inertia: Effort for a unit of path acceleration.
        bending: Effort for a unit of x.
        gravity: Effort at rest.
        top_speed: Shape (places,): the most ds/dt that the limits on velocity and braking allow.
    """

    def __init__(self, robot: Robot, path: Array) -> None:
        """``path`` has q and its derivatives by s; the effort rate needs the third."""
        self.robot = robot
        self.q, self.tangent, self.curvature = path[:3]
        terms = self._terms(path[:3])
        self.inertia, self.bending, self.gravity = terms
        # A step that is near the limit by itself gives no slope to follow, so there the true rate
        # of dry friction counts.
        window = robot.parameters.check.step_window
        large = robot.drives.reversal_step(self.gravity) > 0.6 * window * robot.limits.effort_rate
        self._step_window = np.where(large, 1e-12, window)
        self._slopes = None
        if len(path) > 3 and np.isfinite(robot.limits.effort_rate).any():
            self._twist = path[3]
            self._slopes = (self._terms(path[:3] + _NUDGE * path[1:]) - terms) / _NUDGE
        fastest = robot.limits.velocity.copy()
        for index, (speeds, _) in robot.drives.curves.items():
            fastest[index] = min(fastest[index], speeds[-1])
        self.top_speed: Array = 1 / np.maximum((np.abs(self.tangent) / fastest).max(axis=1), 1e-30)
        if np.isfinite(robot.drives.brake_torque).any():
            self.top_speed = self._within_braking(np.minimum(self.top_speed, _ABSURD_SPEED))
        self._stall = stall_effort(robot)

    def _within_braking(self, speed: Array) -> Array:
        """Lower ``speed`` to where the brakes stop every joint inside its range."""
        robot = self.robot
        brakes = np.nan_to_num(robot.drives.brake_torque, nan=np.inf, posinf=np.inf)

        def overruns(places: Indices, speed: Array) -> Mask:
            q, v = self.q[places], self.tangent[places] * speed[:, None]
            end = q + stopping_distance(robot, q, v, brakes)
            beyond = np.maximum(end - robot.limits.upper, robot.limits.lower - end)
            return np.asarray((beyond > _PLAY).any(axis=1))

        places = np.flatnonzero(overruns(np.arange(len(speed)), speed))
        if places.size:
            safe, ratio = 1e-5 * speed[places], 1e5
            for _ in range(17):  # bisects the logarithm to 1e-4
                ratio = np.sqrt(ratio)
                safe = np.where(overruns(places, safe * ratio), safe, safe * ratio)
            speed[places] = safe
        return speed

    def _terms(self, path: Array) -> Array:
        q, tangent, curvature = path
        body = self.robot.body
        gravity = body.gravity(q)
        inertia = body.effort(q, np.zeros_like(q), tangent) - gravity
        return np.array([inertia, body.effort(q, tangent, curvature) - gravity, gravity])

    def evaluate(self, state: Array) -> tuple[Array, Array, Array]:
        """Return usage, effort and the power lost to friction [W].

        Usage has shape (places, limits), and is 1 on a limit. The last ``rate_columns`` columns are
        those of the effort rate. Friction has shape (places,).
        """
        limits, drives = self.robot.limits, self.robot.drives
        x, slope, bend = state[:, :, None]
        speed = np.sqrt(x)
        v, a = self.tangent * speed, self.tangent * (slope / 2) + self.curvature * x
        rigid = self.inertia * (slope / 2) + self.bending * x + self.gravity
        load = drives.load(rigid, a)
        losses = drives.losses(v, load)
        effort = rigid + losses
        usage = [x / self.top_speed[:, None] ** 2]
        usage += _both_ways(a, limits.acceleration) + _both_ways(effort, limits.peak_effort)
        if (known := np.isfinite(self._stall)).any():
            least, most = drives.effort_range_at(v)
            stall = np.maximum(self._stall[known], 1e-9)
            usage += [1 + (effort - most)[:, known] / stall, 1 + (least - effort)[:, known] / stall]
        if self._slopes is not None:
            inertia, bending, gravity = self._slopes
            by_s = (inertia / 2 + self.bending) * slope + self.inertia * (bend / 2) + bending * x
            rate = speed * (by_s + gravity)
            jerk = self.tangent * (bend / 2) + self.curvature * (1.5 * slope) + self._twist * x
            load_rate = drives.load(rate, speed * jerk)
            # As in the check, dry friction counts for no more than a step of its size would.
            viscous = drives.viscous_friction * a
            dry = (drives.losses(v + _INSTANT * a, load) - losses) / _INSTANT - viscous
            as_step = drives.reversal_step(load) / self._step_window
            rate += viscous + dry.clip(-as_step, as_step)
            if drives.depends_on_load:
                # The gears' share jumps where the load changes sign. Near there take the larger.
                own, driving = drives.load_loss_ratio(v, load), drives.load_loss_ratio(v, v)
                near = (2 - np.abs(load) / (_SIGN_CHANGE * limits.effort_rate)).clip(0, 1)
                rate += (own + near * (driving - own)) * load_rate
            usage += _both_ways(rate, limits.effort_rate)
        # An offset does the same work in every timing, and could make the cost negative.
        friction = ((losses - drives.effort_offset) * v).sum(axis=1)
        return np.concatenate(usage, axis=1), effort, friction

    @property
    def rate_columns(self) -> int:
        """How many columns of the usage belong to the effort rate."""
        return 2 * int(np.isfinite(self.robot.limits.effort_rate).sum())


def _both_ways(values: Array, limit: Array) -> list[Array]:
    known = np.isfinite(limit)
    share = values[:, known] / limit[known]
    return [share, -share]


def rms_limit(robot: Robot) -> Array:
    """Return the RMS effort that each drive bears for ever, by its rating and by temperature."""
    drives = robot.drives
    rise_per_square = drives.steady_temperature(np.ones(len(robot.joints)))
    rise_per_square -= drives.ambient_temperature
    allowed = np.maximum(drives.max_temperature - drives.ambient_temperature, 1e-12)
    limit: Array = np.fmin(robot.limits.continuous_effort, np.sqrt(allowed / rise_per_square))
    return limit
