"""The interface of a fault of the set-up, and a fit of some faults to a recording."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.causes.marginal import Variances
from dynamics_node.identification.causes.setup import Observations, Setup

_MOST_UNEXPLAINED = 0.35  # of a drive's effort, for it to count as explained
_WELL_EXPLAINED = 0.2
_MOST_BENDING = 0.4


@dataclass(frozen=True, eq=False)
class Fault(ABC):
    """Something that the parameters get wrong. A new kind is a subclass, in ``search.KINDS``.

    Attributes:
        joints: The indices of those at fault.
        values: What is fitted of it, in units for which 1 is a lot.
    """

    kind: ClassVar[str]
    joints: tuple[int, ...] = ()
    values: Array = field(default_factory=lambda: np.zeros(0))

    @property
    def price(self) -> float:
        """The log of the odds against it, on an arm of six joints or more."""
        return 15.0

    @property
    def expected(self) -> Array:
        """The mean of the values' prior, whose width is 1. By default it favours none."""
        return self.values

    def replaces(self, other: "Fault") -> bool:
        """Tell whether the two are accounts of one thing, of which only one can hold."""
        return other.kind == self.kind and other.joints == self.joints

    @abstractmethod
    def applied(self, setup: Setup) -> Setup:
        """Return the set-up with this fault."""

    @classmethod
    @abstractmethod
    def guesses(cls, seen: Observations, fit: "Fit") -> Iterator["Fault"]:
        """Yield the faults of this kind that are worth a fit beside those of ``fit``."""

    def credible(self, seen: Observations, fit: "Fit") -> bool:
        """Tell whether the recording is explained with it, and not just less badly than without."""
        return fit.plausible and all(fit.explains(seen, joint) for joint in self.joints)

    @abstractmethod
    def cause(self, seen: Observations, fit: "Fit") -> Cause | None:
        """Describe it as one of ``fit``'s faults; None if nothing of it is worth naming."""

    def names(self, seen: Observations) -> tuple[str, ...]:
        """Return the names of its joints."""
        return tuple(seen.robot.joints[joint] for joint in self.joints)


@dataclass(frozen=True, eq=False)
class Fit:
    """Some faults with their best values, and how well the recording is explained with them.

    Attributes:
        faults: What is assumed.
        stated: The set-up without them.
        cost: Minus the log of their probability, up to a constant.
        unexplained: Shape (n,): the RMS error that is left at each drive, over the spread of its
            effort; infinite where that is not heard.
        links: The most probable change of the links and the payload, ten values each.
        bending: By what share that changes the links' efforts. A payload does not count.
        covariance: Of all the faults' values, in their order.
        variances: Those that the fit ended with.
    """

    faults: tuple[Fault, ...]
    stated: Setup
    cost: float
    unexplained: Array
    links: Array
    bending: float
    covariance: Array
    variances: Variances

    @property
    def setup(self) -> Setup:
        """The set-up with the faults."""
        return with_faults(self.stated, self.faults)

    @property
    def far_off(self) -> bool:
        """Whether the links must change so much that a fault could be their doing."""
        return self.bending > _MOST_BENDING

    @property
    def plausible(self) -> bool:
        """Whether links much like the stated ones explain a third of the drives well."""
        heard = self.unexplained[np.isfinite(self.unexplained)]
        return not self.far_off and bool(np.quantile(heard, 1 / 3) < _WELL_EXPLAINED)

    @property
    def explained(self) -> Mask:
        """Shape (n,): the drives whose efforts it explains."""
        return self.unexplained < _MOST_UNEXPLAINED

    def explains(self, seen: Observations, joint: int) -> bool:
        """Tell whether it explains the effort of each heard drive that turns with a joint."""
        drives = seen.heard & (seen.robot.drives.matrix[:, joint] != 0)
        return bool(self.explained[drives].all())

    def faults_with(self, fault: Fault) -> tuple[Fault, ...]:
        """Return the faults with one more, and without any that it replaces."""
        return (*(other for other in self.faults if not fault.replaces(other)), fault)

    def setup_with(self, fault: Fault) -> Setup:
        """Return the set-up of :meth:`faults_with`."""
        return with_faults(self.stated, self.faults_with(fault))

    def covariance_of(self, fault: Fault) -> Array:
        """Return the covariance of one fault's values."""
        start = sum(len(other.values) for other in self.faults[: self.faults.index(fault)])
        own = slice(start, start + len(fault.values))
        return self.covariance[own, own]


def with_faults(setup: Setup, faults: Iterable[Fault]) -> Setup:
    """Return a set-up with all of ``faults``."""
    for fault in faults:
        setup = fault.applied(setup)
    return setup


def most_promising(
    seen: Observations, fit: Fit, faults: Iterable[Fault], count: int
) -> list[Fault]:
    """Return the ``count`` faults with which the stated links fit best: a quick first sifting."""

    def cost(fault: Fault) -> float:
        return float(np.log(seen.misfit(fit.setup_with(fault))).sum())

    return sorted(faults, key=cost)[:count]
