"""One drive's measured effort, as a function of the terms that a fit may vary.

The law is that of :mod:`dynamics_node.model.drives`:

    gain (load + k |load| dry) + armature a + viscous v + saturating tanh(v / v_g)
        + coulomb dry + stribeck tanh(v / v_f) exp(-(v / v_s)^2) + offset

where load is the links' effort, and dry = (1 - share) tanh(v / v_f) + share z, with the memory z of
presliding. The gain is 1 unless torque constants are fitted. Friction is filtered as the efforts
were.
"""

from collections.abc import Collection

import numpy as np

from dynamics_node.arrays import Array, rms
from dynamics_node.identification.samples import Samples
from dynamics_node.model.drives.base import dry_shape
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.declaration import flatten
from dynamics_node.parameters.model import (
    ALL_JOINTS,
    FRICTION_SHAPES,
    FRICTION_VELOCITY,
    SENSED_TERMS,
)

FRICTION = (
    "viscous_friction", "saturating_friction", "coulomb_friction", "stribeck_friction",
    "load_friction",
)  # fmt: skip
SIZES = (*FRICTION, "effort_offset", "armature", "gain")  # the effort is linear in each
TERMS = (*SIZES, *FRICTION_SHAPES)
VISCOUS, SATURATING, COULOMB, STRIBECK, LOAD, OFFSET, ARMATURE, GAIN = range(len(SIZES))
WIDTH, KNEE, FADE, DISTANCE, SHARE = range(len(SIZES), len(TERMS))

Form = dict[int, float]  # the shapes of friction to fit, of WIDTH, KNEE, FADE and DISTANCE

NO_DISTANCE = 1e-6  # [rad or m]: the presliding of a gear that turns its friction round at once

_PROBE = 0.02  # of its scale: how far a shape is changed to find the slope
_LEEWAY = 2.0  # the factor by which the fit may move a shape from the one that was chosen
_SHARP = 0.8  # of the usual friction_velocity, which is the least that is tried at first
_ANY_DISTANCE = 1e-3  # [rad or m]; it stands for none while the share is zero


def stated_terms(robot: Robot, drive: int) -> set[str]:
    """Return the ``actuators`` parameters that the user states of a drive."""
    actuators = robot.parameters.actuators
    own = {*flatten(actuators.get(ALL_JOINTS)), *flatten(actuators.get(robot.joints[drive]))}
    # An earlier fit wrote both values alike.
    seen = (x for x in own & {*SENSED_TERMS} if f"sensed_{x}" in own)
    of = robot.drives
    return own - {x for x in seen if getattr(of, x)[drive] == getattr(of, f"sensed_{x}")[drive]}


class DriveModel:
    """The terms of one drive during a fit. Arrays have an entry for each of :data:`TERMS`.

    Attributes:
        values: As fitted so far.
        prior: What they are drawn towards.
        scale: A large change of each.
        free: Those that the fit varies.
        lower: The least of each.
        upper: The most.
        stated: As the robot has them.
        shows_form: Whether the samples can tell the form of its friction.
    """

    def __init__(
        self,
        robot: Robot,
        samples: Samples,
        index: int,
        terms: Collection[str] = (),
        size: float = 1.0,
    ) -> None:
        """Start from the robot's drive ``index``, whose effort is of about this ``size``."""
        drives, seen = robot.drives, robot.measurable_drives
        self.samples, self.index = samples, index
        self.v, self.a = (drives.drive_velocity(x)[:, index] for x in (samples.v, samples.a))
        self.prior = np.zeros(len(TERMS))
        self._gear_losses = 0.0, 0.0  # those of `efficiency`, which is not fitted
        if seen:
            self.prior[:GAIN] = [getattr(seen, name)[index] for name in TERMS[:GAIN]]
            losses = seen.driving_loss[index], seen.backdriven_loss[index]
            self._gear_losses = losses[0] - self.prior[LOAD], losses[1] - self.prior[LOAD]
        self.prior[GAIN:] = 1.0, *(getattr(drives, name)[index] for name in FRICTION_SHAPES)
        self.prior[DISTANCE] = np.nan_to_num(self.prior[DISTANCE], nan=_ANY_DISTANCE)
        self.prior[SHARE] = drives.remembered_share[index]
        self.stated, self.values = self.prior.copy(), self.prior.copy()
        self.free = np.isin(TERMS, list(terms)) & (samples.moved & samples.measured_drives)[index]
        self.free[[SATURATING, STRIBECK]] &= self.prior[[SATURATING, STRIBECK]] > 0
        # The form is also that of stated friction, of which a sensor may see little.
        hidden = seen is not drives and "coulomb_friction" in stated_terms(robot, index)
        self.shows_form = bool(self.free[COULOMB] and samples.reversed[index] and not hidden)
        self.scale = np.full(len(TERMS), size)
        self.scale[VISCOUS] /= max(float(rms(self.v)), 0.5)
        self.scale[ARMATURE] /= max(float(rms(self.a)), 1.0)
        # Offsets are small. While a drive moves one way, one would look just like dry friction.
        self.scale[OFFSET] /= 3 if samples.reversed[index] else 30
        self.scale[[LOAD, GAIN, SHARE]] = 0.3, 3.0, 1.0
        self.lower, self.upper = np.zeros(len(TERMS)), np.full(len(TERMS), np.inf)
        self.lower[[OFFSET, GAIN]] = -np.inf, 0.02
        # Well short of a gear that locks itself.
        self.upper[LOAD] = max(drives.backdrive_efficiency[index] / 2, self.prior[LOAD])
        self.upper[SHARE] = 1.0

    @property
    def unknowns(self) -> Array:
        """The free terms' distances from their priors, in units of their scales."""
        return np.asarray(((self.values - self.prior) / self.scale)[self.free])

    @unknowns.setter
    def unknowns(self, x: Array) -> None:
        self.values[self.free] = self.prior[self.free] + x * self.scale[self.free]
        self.values = self.values.clip(self.lower, self.upper)  # against rounding

    @property
    def sticks(self) -> bool:
        """Whether its friction so far remembers the way, or turns round at the least speed."""
        return bool(self.values[SHARE] or self.values[WIDTH] < _SHARP * FRICTION_VELOCITY)

    def bounds(self, step: float) -> Array:
        """Return the least and the most :attr:`unknowns`, with shapes within a factor ``step``."""
        ends, shapes = np.array([self.lower, self.upper]), slice(WIDTH, SHARE)
        ends[:, shapes] = np.outer([1 / step, step], self.values[shapes]).clip(*ends[:, shapes])
        return np.asarray(((ends - self.prior) / self.scale)[:, self.free])

    def reshape(self, form: Form, share: float) -> None:
        """Give friction this form and share of presliding, for the fit to refine."""
        shapes = slice(WIDTH, SHARE)
        self.free[shapes] = [shape in form for shape in range(WIDTH, SHARE)]
        self.free[[SATURATING, STRIBECK]] = self.free[[KNEE, FADE]]
        self.free[SHARE] = self.free[[WIDTH, DISTANCE]].all()
        self.free[DISTANCE] &= form.get(DISTANCE) != NO_DISTANCE
        self.prior[WIDTH:] = self.stated[WIDTH:]
        self.prior[[*form, SHARE]] = *form.values(), share
        self.values[WIDTH:] = self.prior[WIDTH:]
        self.values[[SATURATING, STRIBECK]] *= self.free[[KNEE, FADE]]
        self.scale[shapes] = self.prior[shapes]
        self.lower[shapes] = self.prior[shapes] / _LEEWAY
        self.upper[shapes] = self.prior[shapes] * _LEEWAY

    def sliding(self, width: float, fade: float = np.inf) -> Array:
        """Return how dry friction follows this drive's velocity."""
        return self.samples.dry_shape(self.index, width, fade)

    def memory(self, distance: float) -> Array:
        """Return how it follows the way."""
        return self.samples.memory(self.index, distance)

    def moving(self, v: Array, a: Array) -> "DriveModel":
        """Return this drive in steady sliding at other speeds and accelerations, unfiltered."""
        other = object.__new__(_Sliding)
        vars(other).update(vars(self), v=v, a=a)
        return other

    def effort(self, load: Array, values: Array | None = None) -> Array:
        """Return the effort where the links take ``load``, by default at the present values."""
        values = self.values if values is None else values
        return self._columns(values, load)[0] @ _weights(values)

    def equations(self, by_bodies: Array, load: Array) -> tuple[Array, Array]:
        """Return the effort's slopes by the bodies' and its own :attr:`unknowns`, and the effort.

        Args:
            by_bodies: Shape (samples, k): the slopes of the load.
            load: Shape (samples,).
        """
        columns, by_load = self._columns(self.values, load)
        effort = columns @ _weights(self.values)
        slopes = [
            by_bodies * by_load[:, None],
            (columns * self.scale[:WIDTH])[:, self.free[:WIDTH]],
        ]
        for shape in WIDTH + np.flatnonzero(self.free[WIDTH:]):
            probe = self.values.copy()
            probe[shape] += _PROBE * self.scale[shape]
            slopes.append((self.effort(load, probe) - effort) / _PROBE)
        return np.column_stack(slopes), effort

    def _columns(self, values: Array, load: Array) -> tuple[Array, Array]:
        """Return the effort's slopes by each of :data:`SIZES`, and by the load."""
        width, knee, fade, distance, share = values[WIDTH:].tolist()
        has, dry = self.free | (values != 0), self.sliding(width)
        if share:
            dry = dry + share * (self.memory(distance) - dry)
        ratio = values[LOAD] + np.where(load * dry > 0, *self._gear_losses)
        through = 1 + ratio * np.sign(load) * dry
        columns = [
            self.v,
            self.sliding(knee) if has[SATURATING] else 0 * dry,
            dry,
            self.sliding(width, fade) if has[STRIBECK] else 0 * dry,
            values[GAIN] * np.abs(load) * dry,
            np.ones_like(dry),
            self.a,
            through * load,
        ]
        return np.array(columns).T, values[GAIN] * through


class _Sliding(DriveModel):
    def sliding(self, width: float, fade: float = np.inf) -> Array:
        return dry_shape(self.v, width, fade)

    def memory(self, distance: float) -> Array:
        return np.sign(self.v)


def _weights(values: Array) -> Array:
    """Return what each column counts for in the effort; the gain's holds the load's friction."""
    return np.where(np.arange(WIDTH) == LOAD, 0.0, values[:WIDTH])
