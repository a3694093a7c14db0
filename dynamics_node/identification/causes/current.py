"""Efforts in another unit: amperes, milliamperes or a share of the rated effort."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.causes.fault import Fault, Fit
from dynamics_node.identification.causes.setup import Observations, Setup

LIKE_TORQUE = (0.6, 1.7)  # measured over modelled effort that wrong masses can account for
_KNOWN = 0.3  # the standard deviation of a factor's log, up to which it is worth stating


@dataclass(frozen=True, eq=False)
class Current(Fault):
    """Each drive's effort has a factor of its own. ``values`` are their logs."""

    kind = "current"

    @property
    def price(self) -> float:
        """Low, as each of its many values costs odds too."""
        return 5.0

    @property
    def expected(self) -> Array:
        """The drives' factors are much alike."""
        return np.full(len(self.values), np.median(self.values))

    def applied(self, setup: Setup) -> Setup:
        """Scale the efforts."""
        return replace(setup, gain=np.exp(self.values))

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield the ratios of the efforts' sizes, which a further fault changes little."""
        setup = fit.setup
        table = seen.without_drives(setup, seen.load(setup), seen.measured(setup))
        modelled, measured = np.linalg.norm(table, axis=1).T
        shared = np.abs(table.prod(axis=2).sum(axis=1))
        loaded = (modelled > 1e-3 * modelled.max()) & (measured > 0)
        clear = loaded & (shared > 0.7 * modelled * measured)
        clear |= loaded & (modelled > 0.3 * modelled.max())
        # Where drive terms alone explain the efforts, a factor of next to nothing would fit.
        whole = np.linalg.norm(seen.centred(setup, seen.measured(setup)), axis=(1, 2))
        if (clear & (measured > 0.1 * whole)).any():
            logs = np.log(measured[clear] / modelled[clear])
            values = np.full(len(clear), np.median(logs))
            values[clear] = logs
            # A payload spoils the ratios of the wrist, but hardly that of the strongest drive.
            alike = np.full(len(values), values[modelled.argmax()])
            for start in (values, alike) if np.ptp(values) > 0.5 else (values,):
                if np.abs(start - np.log(setup.gain)).max() > 0.3:
                    yield cls(values=start)

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """State the factors that the motion shows, if masses cannot account for them."""
        deviation = fit.covariance_of(self).diagonal() ** 0.5
        known, (least, most) = deviation < max(_KNOWN, 1.2 * deviation.min()), np.log(LIKE_TORQUE)
        known &= fit.explained
        beyond = known & (np.maximum(least - self.values, self.values - most) > 1.5 * deviation)
        if not beyond.any():
            return None
        lighter = (self.values[beyond] < 0).all() and 2 * beyond.sum() <= known.sum()
        if lighter or beyond.sum() == 1 < known.sum():
            names = tuple(seen.names[beyond].tolist())
            shares = ", ".join(f"{factor:.2g}" for factor in np.exp(self.values[beyond]))
            message = (
                f"The effort of {', '.join(names)} is {shares} times the modelled one, unlike the "
                "others'. A spring or counterweight would do that, or a wrong gear_ratio or "
                "torque_constant."
            )
            return Cause("masses", names, message)
        pairs = zip(seen.names[known], np.exp(-self.values[known]), strict=True)
        factors = ", ".join(f"{name} {factor:.3g}" for name, factor in pairs)
        cure = "Set effort_source: current, with each torque_constant and gear_ratio"
        if seen.robot.parameters.effort_source == "current":
            cure = "Check each torque_constant and gear_ratio, and whether effort_source is current"
        message = (
            "The efforts follow the model only up to a factor, as motor current in amperes would, "
            f"or a share of the rated effort (model over measured: {factors}). {cure}; "
            "`dynamics identify --fit torque-constants` finds the constants."
        )
        return Cause(self.kind, (), message)
