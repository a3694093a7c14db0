"""Which form of friction a drive has, by cross-validation with the links held as they are.

For given shapes the law is linear, so every candidate is a few columns of one table, and costs
one small non-negative least-squares problem on that table's Gram matrix.
"""

import math
from collections.abc import Collection
from itertools import combinations

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.fitting.drive_model import (
    DISTANCE,
    FADE,
    GAIN,
    KNEE,
    NO_DISTANCE,
    SATURATING,
    SHARE,
    STRIBECK,
    WIDTH,
    DriveModel,
    Form,
)
from dynamics_node.identification.fitting.inference import nonnegative_fit

# Each optional term: its shape, its size, and the drop in left-out chi-squared that earns it.
_OPTIONS = {
    "presliding": (DISTANCE, SHARE, 6.0),
    "saturation": (KNEE, SATURATING, 3.0),
    "stribeck": (FADE, STRIBECK, 5.0),
}
FORMS = tuple(_OPTIONS)

# The values to try [rad/s, rad; or m/s, m]. The fit then refines the best.
_GRIDS = {
    WIDTH: 0.01 * 2.0 ** np.arange(0, 5),
    DISTANCE: np.append(NO_DISTANCE, 1e-4 * 2.5 ** np.arange(9)),
    KNEE: 0.1 * 2.0 ** np.arange(6),
    FADE: 0.025 * 2.0 ** np.arange(6),
}
_FOLDS = 4
_LEAST_SHARE = 0.2  # of presliding
_MIXED = 1.0  # the further price of presliding beside friction that follows the speed
_ALIKE = 10.0  # what presliding is let off where other drives have it
_TIE = 2.0  # chi-squared for a squared log of the width, so that a tie keeps the stated one


def choose_form(
    drive: DriveModel,
    load: Array,
    measured: Array,
    weights: Array,
    optional: Collection[str],
    *,
    others_stick: bool,
) -> None:
    """Give ``drive`` the form that best predicts parts of its effort that it was not fitted to.

    A term that the robot has already stays, and of the others only the ``optional`` are tried.
    Quick reversals look alike with and without presliding. Then a drive goes with the others.
    """
    table, stated = _Table(drive, load, measured, weights), drive.stated
    kept = {shape: stated[shape] for shape, size, _ in _OPTIONS.values() if stated[size]}
    prices = {x: price for key, (x, _, price) in _OPTIONS.items() if key in optional}
    further = [shape for shape in prices if shape not in kept]
    forms: dict[tuple[int, ...], Form] = {(): table.tuned({WIDTH: stated[WIDTH], **kept})}
    for count in range(1, len(further) + 1):
        for added in combinations(further, count):
            forms[added] = table.tuned({added[-1]: math.nan, **forms[added[:-1]]})
    ranked = []
    for added, form in forms.items():
        price = sum(prices[shape] for shape in added) - _ALIKE * others_stick * (DISTANCE in added)
        variants = [(form, price + _MIXED * (DISTANCE in form))]
        if DISTANCE in form:  # a gear that sticks has no friction that fades at rest
            variants.append((table.tuned({x: form[x] for x in form if x != WIDTH}), price))
        ranked += [
            (table.left_out_error(variant) + cost, variant)
            for variant, cost in variants
            if _is_sound(table.heights(variant), added)
        ]
    if others_stick and drive.sticks:  # at rest, efforts are the controller's choice and mislead
        ranked = [item for item in ranked if DISTANCE in item[1]] or ranked
    form = min(ranked, key=lambda item: item[0])[1]
    drive.reshape(form, _share(table.heights(form)))


def _share(heights: dict[int, float]) -> float:
    """Return how much of the dry friction follows the way."""
    if WIDTH not in heights:
        return 1.0
    remembered = heights.get(DISTANCE, 0.0)
    return remembered / (remembered + heights[WIDTH]) if remembered else 0.0


def _is_sound(heights: dict[int, float], added: Collection[int]) -> bool:
    """Tell whether the added terms are what they claim, and no stand-ins for others."""
    dry = heights.get(WIDTH, 0.0) + heights.get(DISTANCE, 0.0)
    too_high = FADE in added and heights[FADE] > dry
    return not too_high and (DISTANCE not in added or _share(heights) >= _LEAST_SHARE)


class _Table:
    """The weighted columns of all candidates, as a Gram matrix for each part of the samples."""

    def __init__(self, drive: DriveModel, load: Array, measured: Array, weights: Array) -> None:
        self._stated, ones, size = drive.stated, np.ones_like(load), np.abs(load)
        self._grids = {shape: sorted({*x, drive.stated[shape]}) for shape, x in _GRIDS.items()}
        # Both signs of what may have either. The load stands for the errors of the links.
        columns = [ones, -ones, drive.a, -drive.a, load, -load, drive.v]
        self._steady, self._places = list(range(len(columns))), {}
        for shape, grid in self._grids.items():
            for x in grid:
                if shape == FADE:
                    own = [drive.sliding(min(drive.values[WIDTH], x / 2), x)]
                else:
                    own = [drive.memory(x) if shape == DISTANCE else drive.sliding(x)]
                own += [own[0] * size] if shape in (WIDTH, DISTANCE) else []
                self._places[shape, x] = list(range(len(columns), len(columns) + len(own)))
                columns += own
        rows = np.array([*columns, measured - load * drive.values[GAIN]]) * weights
        weight = np.cumsum(weights**2)
        cuts = weight.searchsorted(weight[-1] * np.arange(1, _FOLDS) / _FOLDS)
        self._parts = np.array([part @ part.T for part in np.split(rows, cuts, axis=1)])
        self._whole = self._parts.sum(axis=0)
        self._mean_load = float(size.mean())

    def tuned(self, form: Form) -> Form:
        """Return ``form`` with each shape in turn at the value that fits all samples best."""
        for shape in form:
            form = min(({**form, shape: x} for x in self._grids[shape]), key=self._misfit)
        return form

    def left_out_error(self, form: Form) -> float:
        """Return the squared error of each part, as a fit to the others predicts it."""
        columns = self._columns(form)
        fits = (nonnegative_fit(self._whole - part, columns) for part in self._parts)
        if self._is_blurred(form):
            return math.inf
        return sum(_error(part, columns, x) for part, x in zip(self._parts, fits, strict=True))

    def heights(self, form: Form) -> dict[int, float]:
        """Return the friction that goes with each shape, at the mean load."""
        columns, weights = self._columns(form), np.zeros(len(self._whole))
        weights[columns] = nonnegative_fit(self._whole, columns)
        own = {shape: weights[self._places[shape, x]] for shape, x in form.items()}
        return {shape: float(x[0] + x[1:].sum() * self._mean_load) for shape, x in own.items()}

    def _misfit(self, form: Form) -> float:
        if self._is_blurred(form):
            return math.inf
        columns, width = self._columns(form), form.get(WIDTH, self._stated[WIDTH])
        error = _error(self._whole, columns, nonnegative_fit(self._whole, columns))
        return error + _TIE * math.log(width / self._stated[WIDTH]) ** 2

    def _is_blurred(self, form: Form) -> bool:
        """Near the width, a knee is the same column again, and a peak is some filter's ringing."""
        stated, width = self._stated, form.get(WIDTH, self._stated[WIDTH])
        return any(
            form[shape] <= factor * width and not (stated[size] and form[shape] == stated[shape])
            for shape, size, factor in ((FADE, STRIBECK, 8), (KNEE, SATURATING, 2))
            if shape in form
        )

    def _columns(self, form: Form) -> list[int]:
        return self._steady + [place for item in form.items() for place in self._places[item]]


def _error(gram: Array, columns: list[int], weights: Array) -> float:
    own, x = [*columns, -1], np.append(weights, -1.0)
    return float(x @ gram[own][:, own] @ x)
