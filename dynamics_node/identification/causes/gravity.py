"""Faults of gravity: it points another way, or the efforts lack it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.causes.fault import Fault, Fit, most_promising
from dynamics_node.identification.causes.setup import Observations, Setup

_EARTH = 9.81  # [m/s^2]
_SQUARE = math.radians(0.5)  # nearer to an axis, the rest is the links' doing
_LEAST_TILT = math.radians(2.5)
_SLIGHT_TILT = math.radians(10)
_VAGUE = math.radians(5)  # a standard deviation at which a direction is not worth pasting


@dataclass(frozen=True, eq=False)
class NoGravity(Fault):
    """The driver subtracts gravity from the efforts: ``exactly``, or that of the stated links."""

    kind = "gravity"
    exactly: bool = True

    @property
    def price(self) -> float:
        """More if some weight is left, as it is by springs and counterweights too."""
        return 15.0 if self.exactly else 30.0

    def replaces(self, other: Fault) -> bool:
        """Tell whether the other is an account of gravity too."""
        return isinstance(other, NoGravity | Mount)

    def applied(self, setup: Setup) -> Setup:
        """Take gravity away."""
        if self.exactly:
            return replace(setup, gravity=np.zeros(3))
        return replace(setup, compensated=True)

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield both, if there is gravity to take away."""
        if fit.setup.gravity.any():
            yield from (cls(), cls(exactly=False))

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """Ask for the total effort."""
        message = (
            "Gravity is already removed from the recorded efforts. Record the total effort at the "
            "drives, and set hardware_compensation.gravity if the robot adds gravity to commands."
        )
        _, strengths, axes = np.linalg.svd(_linear_in_gravity(seen, fit.setup)[0], False)
        if strengths[-1] < 1e-3 * strengths[0]:
            gravity = _rounded(axes[-1] * np.sign(axes[-1].sum()))
            message += (
                f" Or the robot is mounted so that these joints carry none: gravity: {gravity}."
            )
        return Cause(self.kind, (), message)


@dataclass(frozen=True, eq=False)
class Mount(Fault):
    """Gravity is the Earth's, and not ``stated``. ``values`` tilt the unit vector ``start``."""

    kind = "mount"
    values: Array = field(default_factory=lambda: np.zeros(2))
    start: Array = field(kw_only=True)
    stated: Array = field(kw_only=True)

    replaces = NoGravity.replaces

    @property
    def price(self) -> float:
        """Least for a mount that is square to the world, as most are."""
        direction = self.direction
        square = np.abs(direction).max() > math.cos(_VAGUE)
        return 5.0 if square and _angle(self.stated, direction) > _SLIGHT_TILT else 15.0

    @property
    def direction(self) -> Array:
        """Of gravity in the root link: a unit vector."""
        tilted: Array = self.start + self.values @ self._across
        return tilted / np.linalg.norm(tilted)

    @property
    def _across(self) -> Array:
        """The two directions in which ``values`` tilt, shape (2, 3)."""
        return np.asarray(np.linalg.svd(self.start[None])[2][1:], dtype=np.float64)

    def applied(self, setup: Setup) -> Setup:
        """Turn gravity."""
        return replace(setup, gravity=_EARTH * self.direction)

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield the best of the axes, and of the gravity that fits the stated links."""
        setup = fit.setup
        fitted = np.linalg.lstsq(*_linear_in_gravity(seen, setup), rcond=1e-3)[0]
        starts = [*-np.eye(3)[::-1], *np.eye(3)]
        starts += [x / np.linalg.norm(x) for x in (fitted, setup.gravity) if x.any()]
        mounts = (cls(start=start, stated=fit.stated.gravity) for start in starts)
        yield from most_promising(seen, fit, mounts, 1)

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """State the gravity that fits, and how well the motion fixes it."""
        stated, direction = self.stated, self.direction
        covariance = fit.covariance_of(self)
        deviation = float(np.linalg.eigvalsh(covariance)[-1]) ** 0.5
        square = np.sign(direction) * (np.arange(3) == np.abs(direction).argmax())
        apart = self._across @ (square - direction)
        as_good = apart @ np.linalg.solve(covariance, apart) < 3**2
        if as_good or _angle(square, direction) < _SQUARE:
            direction = square
        tilt, strength = _angle(stated, direction), float(np.linalg.norm(stated))
        earthly = math.isclose(strength, _EARTH, rel_tol=0.25)
        if earthly and tilt < _LEAST_TILT:
            return None
        gravity = _rounded(direction)
        finding = f"Gravity is {math.degrees(tilt):.0f}° from where the parameters have it"
        finding += ": the robot is mounted another way."
        if not earthly:
            finding = f"The efforts show the Earth's gravity, not {strength:.3g} m/s²."
        message = f"{finding} Set gravity: {gravity}."
        if deviation > _VAGUE:
            message += (
                " This motion does not fix its direction, so check that against the mount, or "
                "record more joints over a wider range."
            )
        doubtful = earthly and tilt < _SLIGHT_TILT
        return Cause(self.kind, (), message, {"gravity": gravity}, doubtful)


def _linear_in_gravity(seen: Observations, setup: Setup) -> tuple[Array, Array]:
    """Return A and b, for which A u = b at the direction u of gravity if the links are right."""
    setup = replace(setup, compensated=False)
    inertial, *axes = (
        setup.gain[:, None] * seen.load(replace(setup, gravity=gravity))
        for gravity in _EARTH * np.eye(4, 3, -1)
    )
    columns = (*(load - inertial for load in axes), seen.measured(setup) - inertial)
    table = np.concatenate(seen.without_drives(setup, *columns) / seen.size(setup)[:, None, None])
    return table[:, :3], table[:, 3]


def _rounded(direction: Array) -> list[float]:
    """Return the Earth's gravity along a unit vector, as a parameter."""
    return [round(_EARTH * float(x), 2) + 0.0 for x in direction]


def _angle(one: Array, other: Array) -> float:
    return math.atan2(np.linalg.norm(np.cross(one, other)), one @ other)
