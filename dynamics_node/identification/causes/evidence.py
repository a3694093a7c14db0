"""How probable a recording is under some faults, whatever the links and drives are.

At each drive, measured = gain (load + Y x) + drive terms + error. The links' changes x have a
Gaussian prior and are integrated out, and drive terms are fitted. So a fault counts only for what
no plausible links, payload, friction or rotors could mimic.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.identification.causes.fault import Fault, Fit, with_faults
from dynamics_node.identification.causes.marginal import (
    System,
    Variances,
    marginalise,
)
from dynamics_node.identification.causes.setup import FLOOR, Observations, Setup
from dynamics_node.identification.fitting.bodies import carried_body, link_bodies, reach

# What a model leaves out is smooth and recurs, so more samples than these would prove no more.
_MOST_INDEPENDENT = 60
_INDEPENDENT_RATE = 10.0  # [1/s]
_LINK_WIDTH = 0.1  # the relative error of a link, to start from
_LINK_WEIGHT, _PAYLOAD_WEIGHT = 10.0, 1.0  # see System.weights
_SCALE_WIDTH = 0.15  # of all masses together
_GAIN_WIDTH = 0.05  # of each drive's torque constant
# A wide Gaussian lets links vanish altogether at little cost. These are the log odds against that.
_FAR_OFF = 30.0
_PROBE = 1e-4  # the step of a fault's values for their derivatives
_LONGEST_STEP, _SETTLED = 0.5, 0.02
_SAME_COST, _MOST_WAVERING = 0.3, 10.0  # in log odds


class Evidence:
    """Fits faults to observations."""

    def __init__(self, seen: Observations) -> None:
        self._seen, self._stated, robot = seen, Setup.stated(seen.robot), seen.robot
        # For links without an <inertial>: the mass that would cause efforts of this size.
        bodies = link_bodies(robot, float(seen.size(self._stated).max()) / (10 * reach(robot)))
        links = len(bodies)
        weights = [_LINK_WEIGHT] * len(bodies)
        with suppress(InputError):  # no joint carries the tool
            bodies.append(carried_body(robot, robot.payload.frame or robot.tool_frame))
            weights.append(_PAYLOAD_WEIGHT)
        self._payload = slice(10 * links, 10 * len(bodies))  # its part of x
        self._bodies, self._weights = bodies, np.array(weights)
        independent = min(_MOST_INDEPENDENT, _INDEPENDENT_RATE * seen.duration, len(seen.samples))
        self._worth = independent / len(seen.samples)
        # Each drive leaves something unmodelled that a fault may happen to fit.
        self._caution = min(1.0, (seen.heard.sum() + 1) / 7)
        self._last: tuple[bytes, Array] = b"", np.zeros(0)

    def fit(
        self, faults: tuple[Fault, ...], bound: float = math.inf, start: Variances | None = None
    ) -> Fit:
        """Fit the faults' values by Gauss-Newton steps, from those that they have.

        Args:
            faults: What to assume.
            bound: Give up once the cost promises to stay above this.
            start: Another fit's variances. An error can be put down to the links or to noise, and
                each can be a local optimum.
        """
        links, before = None, math.inf
        for _ in range(8):
            fit, step = self._step(faults, links, start)
            # A long first step knows nothing of a payload yet, and promises too little.
            hopeless = fit.cost > bound and (links is not None or step < _LONGEST_STEP)
            if step < _SETTLED or abs(before - fit.cost) < _SAME_COST or hopeless:
                return fit
            wavering = abs(before - fit.cost)
            faults, links, start, before = fit.faults, fit.links, fit.variances, fit.cost
        return fit if wavering < _MOST_WAVERING else replace(fit, cost=math.inf)

    def _step(
        self, faults: tuple[Fault, ...], links: Array | None, start: Variances | None
    ) -> tuple[Fit, float]:
        """Return the fit that is linear in the faults' values, and how far those have yet to go."""
        seen, setup = self._seen, with_faults(self._stated, faults)
        load, heard, size = seen.load(setup), seen.heard, seen.size(setup)
        each = np.eye(len(load))[:, None]
        uncertain = np.dstack([self._regressor(setup), load, each * load[:, :, None]])
        slopes = self._slopes(faults, links)
        apart = np.concatenate([[], *(fault.values - fault.expected for fault in faults)])
        table = seen.centred(
            setup,
            setup.gain[:, None, None] * uncertain,
            slopes,
            (seen.drive_terms(setup)[:, :, None] * each[..., None]).reshape(*load.shape, -1),
            seen.measured(setup) - setup.gain[:, None] * load + slopes @ apart,
        )[heard]
        counts = seen.counted(setup)[heard].sum(axis=1)
        system = System(
            self._worth * (table.swapaxes(1, 2) @ table),
            self._worth * counts,
            (FLOOR * size[heard]) ** 2,
            self._weights,
            np.array([_SCALE_WIDTH, *[_GAIN_WIDTH] * len(load), *[1.0] * len(apart)]),
            self._anchor(setup, uncertain, table.shape[-1]),
        )
        if start is None:
            bodies = np.full(len(self._bodies), _LINK_WIDTH**2)
            start = Variances((seen.misfit(setup) * size**2)[heard], bodies, _LINK_WIDTH**2)
        found, first = marginalise(system, start), uncertain.shape[-1]
        steps, covariance = found.x[first:] - apart, found.covariance[first:, first:]
        bending = self._bending(setup, uncertain, found.x[:first])
        spread = np.square(seen.centred(setup, seen.measured(setup))[heard]).sum(axis=(1, 2))
        left, unexplained = found.variances.error - system.floor, np.full(len(load), math.inf)
        unexplained[heard] = np.sqrt((left * counts + 1e-12) / (spread + 1e-12))
        price = self._caution * sum(fault.price for fault in faults)
        fit = Fit(
            _moved(faults, np.clip(steps, -_LONGEST_STEP, _LONGEST_STEP)),
            self._stated,
            found.cost + _FAR_OFF * min(bending, 1) ** 2 + price,
            unexplained,
            found.x[: 10 * len(self._bodies)],
            bending,
            covariance,
            found.variances,
        )
        # A value that the recording hardly shows need not settle.
        return fit, float((np.abs(steps) - 0.3 * covariance.diagonal() ** 0.5).max(initial=0))

    def _regressor(self, setup: Setup) -> Array:
        if self._last[0] != setup.mechanics:
            self._last = setup.mechanics, self._seen.regressor(setup, self._bodies)
        return self._last[1]

    def _slopes(self, faults: tuple[Fault, ...], links: Array | None) -> Array:
        """Return the expected efforts' derivatives by the faults' values; (n, samples, values)."""

        def load(setup: Setup) -> Array:
            stated = self._seen.load(setup)
            return stated if links is None else stated + self._regressor(setup) @ links

        setup, own = with_faults(self._stated, faults), self._payload
        here, stated = load(setup), self._seen.load(setup)
        carried = 0.0 if links is None else self._regressor(setup)[:, :, own] @ links[own]
        slopes = np.empty((*here.shape, sum(len(fault.values) for fault in faults)))
        for index, probe in enumerate(_PROBE * np.eye(slopes.shape[-1])):
            other = with_faults(self._stated, _moved(faults, probe))
            # If the gains together scaled x too, they would grow so as to make it seem small.
            more = (other.gain / setup.gain - 1)[:, None]
            change = load(other) - here + more * stated + (more - more.mean()) * carried
            slopes[:, :, index] = setup.gain[:, None] * change / _PROBE
        return slopes

    def _anchor(self, setup: Setup, columns: Array, length: int) -> Array:
        """Return a row that keeps the links' overall scale, where fitted gains could take it."""
        row = np.zeros(length)
        if (setup.gain != 1).any():
            load, *changes = np.concatenate(
                self._seen.centred(setup, self._seen.load(setup), columns)
            ).T
            row[: len(changes)] = changes @ load / (_GAIN_WIDTH * load @ load + 1e-12)
            row[self._payload] = 0
        return row

    def _bending(self, setup: Setup, columns: Array, x: Array) -> float:
        """Return by what share x changes the stated links' efforts, a real payload apart."""
        x, own = x.copy(), self._payload
        if x[own].size and self._bodies[-1].changed(x[own])[3, 3] > 0:
            x[own] = 0
        whole = self._seen.load(replace(setup, compensated=False))
        table = self._seen.centred(setup, whole, columns @ x)
        stated, change = np.linalg.norm(table, axis=(0, 1))
        return float(change / max(stated, 1e-12))


def _moved(faults: Sequence[Fault], steps: Array) -> tuple[Fault, ...]:
    """Return the faults with a step in each of their values."""
    parts = np.split(steps, np.cumsum([len(fault.values) for fault in faults], dtype=int))
    return tuple(replace(x, values=x.values + part) for x, part in zip(faults, parts, strict=False))
