"""Faults in which channel holds what, and which way it counts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.causes.fault import Fault, Fit, most_promising
from dynamics_node.identification.causes.setup import Observations, Setup


def _flipped(signs: Array, joints: tuple[int, ...]) -> Array:
    flipped = signs.copy()
    flipped[list(joints)] *= -1
    return flipped


@dataclass(frozen=True, eq=False)
class Sign(Fault):
    """Some joints' efforts count against their positions; with ``every``, all that are heard."""

    kind = "sign"
    every: bool = False

    @property
    def price(self) -> float:
        """More than the others: the cure turns commands round too, so a tie must go to them."""
        return 20.0 if self.every else 10.0 + 10.0 * len(self.joints)

    def replaces(self, other: Fault) -> bool:
        """Tell whether the other is a set of flipped efforts too."""
        return other.kind == self.kind

    def applied(self, setup: Setup) -> Setup:
        """Flip the efforts."""
        return replace(setup, sign=_flipped(setup.sign, self.joints))

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield changes of the flipped set: by each joint that fits better so, by those, by all."""
        setup, heard = fit.setup, set(np.flatnonzero(seen.heard).tolist())
        now = {joint for x in fit.faults if x.kind == cls.kind for joint in x.joints}
        before = np.log(seen.misfit(setup)).sum()
        better = {
            joint
            for joint in heard
            if np.log(seen.misfit(cls((joint,)).applied(setup))).sum() < before
        }
        changes = [*({joint} for joint in better | now), *([better, heard ^ now] if better else [])]
        for joints in sorted({tuple(sorted(now ^ x)) for x in changes if x} - {()}):
            yield cls(joints, every=set(joints) == heard)

    def credible(self, seen: Observations, fit: Fit) -> bool:
        """Tell whether it explains an effort. Friction shows a sign, however wrong the links."""
        return any(fit.explains(seen, joint) for joint in self.joints)

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """Name the signs to set, of the joints whose efforts the model then explains."""
        joints = [joint for joint in self.joints if fit.explains(seen, joint)]
        if not joints:
            return None
        if self.every and 2 * len(joints) > len(self.joints):
            joints = list(self.joints)
        names = tuple(seen.robot.joints[joint] for joint in joints)
        signs = seen.robot.drives.measurement_sign[joints]
        cure = {f"actuators.{x}.sign": -int(sign) for x, sign in zip(names, signs, strict=True)}
        settings = ", ".join(f"{key}: {value}" for key, value in cure.items())
        message = (
            f"The effort of {', '.join(names)} has a flipped sign. Set {settings}; or "
            "measurement_sign, if the driver does not flip commands too."
        )
        return Cause(self.kind, names, message, dict(cure))


@dataclass(frozen=True, eq=False)
class Direction(Fault):
    """A joint's position counts against its axis; ``with_effort``, its effort does too."""

    kind = "direction"
    with_effort: bool = True

    @property
    def price(self) -> float:
        """A position alone must beat a flipped effort, which looks much like it."""
        return 19.0 if self.with_effort else 25.0

    def applied(self, setup: Setup) -> Setup:
        """Mirror the joint."""
        sign = setup.sign if self.with_effort else _flipped(setup.sign, self.joints)
        return replace(setup, mirror=_flipped(setup.mirror, self.joints), sign=sign)

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield the best few joints."""
        joints = range(len(seen.names))
        every = (cls((joint,), with_effort=both) for joint in joints for both in (True, False))
        yield from most_promising(seen, fit, every, (len(joints) + 1) // 2)

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """Name the axis to reverse."""
        (name,) = self.names(seen)
        cure = "Reverse that <axis>, or the driver's direction."
        if not self.with_effort:
            cure = "Its effort does not, so reverse the position alone in the driver."
        message = f"The position of {name} has a flipped sign: it counts against the URDF's axis."
        return Cause(self.kind, (name,), f"{message} {cure}")


@dataclass(frozen=True, eq=False)
class Swap(Fault):
    """Two joints have each other's effort; ``with_motion``, their position too."""

    kind = "swapped"
    with_motion: bool = True

    def replaces(self, other: Fault) -> bool:
        """Tell whether the other swaps one of these joints."""
        return other.kind == self.kind and not set(self.joints).isdisjoint(other.joints)

    def applied(self, setup: Setup) -> Setup:
        """Exchange the channels."""
        order = np.arange(len(setup.sign))
        order[list(self.joints)] = self.joints[::-1]
        motion = setup.motion_from[order] if self.with_motion else setup.motion_from
        return replace(setup, motion_from=motion, effort_from=setup.effort_from[order])

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield the best pair of each sort."""
        alone = np.flatnonzero(seen.heard & ~seen.robot.drives.coupled).tolist()
        for whole in (True, False):
            pairs = (cls(pair, with_motion=whole) for pair in itertools.combinations(alone, 2))
            yield from most_promising(seen, fit, pairs, 1)

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """Name the pair."""
        names = self.names(seen)
        message = (
            f"{' and '.join(names)} have each other's {'positions and ' * self.with_motion}"
            "efforts. Check the order of the names in the driver, or of the file's columns."
        )
        return Cause(self.kind, names, message)
