"""One step of the optimiser, written out as a linear programme for HiGHS."""

from typing import Any

import numpy as np

from dynamics_node.arrays import Array, Indices

_PENALTY = 30.0  # for a unit of excess over a limit, against a cost near 1
# The parabola y^2 / 2 is replaced by its chords between these points and their mirror images.
_CHORDS = np.concatenate([[0.0], 0.003 * 3.5 ** np.arange(9)])


class Programme:
    """A convex cost and linear limits in the relative changes of the coefficients.

    Terms are given place by place, as rows of three numbers for the coefficients of ``stencil``.
    A limit that is exceeded may stay so at a price, so there is always a solution.
    """

    def __init__(self, stencil: Indices, size: int) -> None:
        self._stencil, self._size = stencil, size
        self._gradient = np.zeros(size)
        self._bands: Array | None = None
        self._global_rows: list[Array] = []
        self._global_room: list[float] = []

    def set_cost(self, rows: Array, hessian: Array | None) -> None:
        """Set the gradient, shape (places, 3), and any Hessian, shape (places, 3, 3)."""
        # Scaled by the size, each coefficient's share is near 1, as HiGHS's tolerances assume.
        self._gradient = self._size * self._summed(rows)
        if hessian is not None:
            diagonals = [np.pad(hessian.diagonal(k, 1, 2), ((0, 0), (k, 0))) for k in (2, 1, 0)]
            self._bands = self._size * np.array([self._summed(rows) for rows in diagonals])

    def add_global(self, rows: Array, room: float) -> None:
        """Limit a sum over all places."""
        self._global_rows.append(self._summed(rows))
        self._global_room.append(room)

    def solve(
        self, place: Indices, rows: Array, room: Array, least: Array, most: Array
    ) -> tuple[Array, Array] | None:
        """Return the step and the price of each global limit, or None if HiGHS finds none.

        Args:
            place: Shape (limits,): where each local limit holds.
            rows: Shape (limits, 3), with ``rows @ step <= room``.
            room: Shape (limits,).
            least: The bounds of the step, shape (size,).
            most: Likewise.
        """
        from scipy import sparse
        from scipy.optimize import linprog

        size, wholes = self._size, len(self._global_room)
        columns = self._stencil[place]
        reachable = np.maximum(rows * least[columns], rows * most[columns]).sum(axis=1) > room
        rows, room, columns = rows[reachable], room[reachable], columns[reachable]
        count = len(room)
        local = sparse.csr_matrix(
            (rows.ravel(), columns.ravel(), 3 * np.arange(count + 1)), (count, size)
        )
        whole = size * np.reshape(self._global_rows, (wholes, size))
        # One slack for each global limit, and one for each interval with an exceeded limit.
        exceeded = np.flatnonzero(room < 0)
        intervals, owner = np.unique(columns[exceeded, 1], return_inverse=True)
        slacks = wholes + len(intervals)
        slack_rows = np.concatenate([np.arange(wholes), wholes + exceeded])
        slack_columns = np.concatenate([np.arange(wholes), wholes + owner])
        slack = sparse.csr_matrix(
            (-np.ones(len(slack_rows)), (slack_rows, slack_columns)), (wholes + count, slacks)
        )
        matrix = sparse.hstack([sparse.vstack([sparse.csr_matrix(whole), local]), slack])
        penalty = _PENALTY * np.where(np.arange(slacks) < wholes, 1.0, size)
        cost = np.concatenate([self._gradient, penalty])
        bounds = np.vstack([np.column_stack([least, most]), np.tile([0.0, np.inf], (slacks, 1))])
        equalities = {}
        if self._bands is not None:
            links, slopes, widths = self._chords(self._bands, slacks)
            matrix = sparse.hstack([matrix, sparse.csr_matrix((wholes + count, len(slopes)))])
            cost = np.concatenate([cost, slopes])
            bounds = np.vstack([bounds, np.column_stack([0 * widths, widths])])
            equalities = {"A_eq": links, "b_eq": np.zeros(size)}
        limits = np.concatenate([size * np.array(self._global_room), room])
        for method, presolve in (("highs-ds", False), ("highs-ipm", True)):
            options = {"presolve": presolve}
            result = linprog(
                cost, matrix, limits, bounds=bounds, method=method, options=options, **equalities
            )
            if result.success:
                prices = np.maximum(-result.ineqlin.marginals[:wholes], 0.0)
                return result.x[:size].clip(least, most), prices
        return None

    def _chords(self, bands: Array, slacks: int) -> tuple[Any, Array, Array]:
        """Return the equations, costs and bounds of variables that stand for the Hessian.

        With H = U^T U the quadratic term is a sum of parabolas in y = U step. Each y is a sum of
        bounded variables of rising cost. SciPy has no solver for large quadratic programmes.
        """
        from scipy import sparse
        from scipy.linalg import cholesky_banded

        size = self._size
        bands[2] = bands[2] * (1 + 1e-10) + 1e-9
        upper = sparse.dia_matrix((cholesky_banded(bands), [2, 1, 0]), (size, size))
        signs = np.repeat([[-1.0, 1.0]], len(_CHORDS) - 1, axis=1)
        parts = sparse.kron(sparse.eye(size), signs, format="csr")
        links = sparse.hstack([upper, sparse.csr_matrix((size, slacks)), parts])
        slopes = (_CHORDS[:-1] + _CHORDS[1:]) / 2
        return links, np.tile(slopes, 2 * size), np.tile(np.diff(_CHORDS), 2 * size)

    def _summed(self, rows: Array) -> Array:
        return np.asarray(np.bincount(self._stencil.ravel(), rows.ravel(), self._size), np.float64)
