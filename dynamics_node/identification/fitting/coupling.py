"""Motors that turn with a neighbouring joint too, found from the efforts.

Such a motor's friction and rotor follow the sum of two joints' motions, and show in both joints'
efforts. Each candidate is one linear fit of simple drives, with the links' errors projected out.
"""

import math
from collections.abc import Iterator

import numpy as np

from dynamics_node.arrays import Array, Mask, rms
from dynamics_node.identification.fitting.bodies import Regressor, link_bodies, typical_mass
from dynamics_node.identification.fitting.inference import EXPECTED_CHANGE, nonnegative_fit
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import link_effort
from dynamics_node.model.description.base import Transmission
from dynamics_node.model.drives.presliding import memory_along
from dynamics_node.model.robot import Robot

_MOST_SAMPLES = 500
_RATIOS = (1 / 3, 1 / 2, 2 / 3, 1.0, 3 / 2, 2.0)
_LEFT = 0.6  # the share of its two joints' squared error that a coupling may leave
_WORTH = 0.01  # of their efforts: an error that needs no explanation
_NEAR_ONE = 0.12  # a ratio this close to 1 is 1
_WIDTHS, _DISTANCES = (0.02, 0.3), (1e-3, 2e-2)  # shapes of dry friction that stand for all

_Rows = dict[int, Array]  # new rows of the matrix, by drive


def find_couplings(robot: Robot, samples: Samples) -> list[Transmission]:
    """Return the transmissions that the efforts show and the robot lacks."""
    free = samples.reversed & samples.usable & ~robot.drives.coupled & ~robot.prismatic
    if robot.parameters.effort_source == "joint_sensor" or free.sum() < 2:
        return []
    search, neighbours = _Search(robot, samples), _neighbours(robot) & np.outer(free, free)
    for _ in range(free.sum()):
        if not search.improve(neighbours):
            break
    return _transmissions(robot, search.matrix)


def _neighbours(robot: Robot) -> Mask:
    """Return which commanded joints follow each other in the chain, shape (n, n)."""
    model, count = robot.body.model, len(robot.joints)
    places = {model.getJointId(name): index for index, name in enumerate(robot.joints)}
    found = np.zeros((count, count), dtype=np.bool_)
    for joint, index in places.items():
        while (joint := model.parents[joint]) and joint not in places:
            pass
        if joint:
            found[index, places[joint]] = found[places[joint], index] = True
    return found


def _transmissions(robot: Robot, matrix: Array) -> list[Transmission]:
    from scipy.sparse.csgraph import connected_components

    found, labels = [], connected_components(matrix != robot.drives.matrix)[1]
    for label in np.flatnonzero(np.bincount(labels) > 1):
        own = np.flatnonzero(labels == label)
        joints = tuple(robot.joints[index] for index in own)
        entries = tuple(matrix[np.ix_(own, own)].ravel().tolist())
        found.append(Transmission(f"coupled_{joints[0]}".replace(".", "_"), joints, entries))
    return found


class _Search:
    """The matrix so far. Columns hold all joints' weighted efforts, and then the links' prior."""

    def __init__(self, robot: Robot, samples: Samples) -> None:
        self.matrix, self._samples = robot.drives.matrix.copy(), samples
        busy = np.flatnonzero(~samples.standing.all(axis=1))
        self._rows = busy[:: math.ceil(len(busy) / _MOST_SAMPLES)]
        # Currents are the motors' own, whatever joints they turn.
        self._in_own_channel = robot.parameters.effort_source == "current"
        part = samples[self._rows]
        measured = robot.effort_from_measurement(part.reported)
        bodies = link_bodies(robot, typical_mass(robot, measured))
        links = Regressor(robot, bodies)(part.q, part.v, part.a) * EXPECTED_CHANGE
        count = len(self.matrix)
        offsets = 10 * np.diag(rms(measured))[:, None, :].repeat(len(part), axis=1)
        nuisance, target = (
            np.dstack([links, offsets]),
            (measured - part.evaluate(robot, link_effort)).T,
        )
        counted = (~part.standing & samples.usable).T
        self._floor = np.maximum(_WORTH * rms(measured), 1e-4 * rms(measured).max())
        noise = 10 * self._floor
        for _ in range(2):
            self._weights = counted / noise[:, None]
            columns = (nuisance * self._weights[..., None]).reshape(counted.size, -1)
            self._basis = np.linalg.qr(np.vstack([columns, np.eye(columns.shape[1])]))[0]
            self._target = self._projected(target[..., None])
            self._blocks = [self._block(drive, self.matrix[drive]) for drive in range(count)]
            self._errors = self._misfit({})
            self._noise, noise = noise, np.hypot(noise * self._errors**0.5, self._floor)

    def improve(self, neighbours: Mask) -> bool:
        """Take the best further coupling, if it removes enough of its joints' error."""
        least = (self._floor / self._noise) ** 2

        def gain(rows: _Rows) -> Array:
            return np.asarray(np.log((self._misfit(rows) + least) / (self._errors + least)))

        ranked = [(gain(rows).sum(), rows) for rows in self._candidates(neighbours)]
        if not ranked:
            return False
        rows = min(ranked, key=lambda item: item[0])[1]
        (drive, row), *others = rows.items()
        partner = int(np.flatnonzero(row != self.matrix[drive])[0])
        if gain(rows)[[drive, partner]].mean() > math.log(_LEFT):
            return False
        if not others:
            rows = self._refined(drive, partner, row[partner])
        self._errors = self._misfit(rows)
        for drive, row in rows.items():
            self.matrix[drive], self._blocks[drive] = row, self._block(drive, row)
        return True

    def _candidates(self, neighbours: Mask) -> Iterator[_Rows]:
        linked = (self.matrix != 0) | (self.matrix.T != 0)
        alone = linked.sum(axis=1) == 1
        # Through a wrist that is coupled already, a motor may turn with a joint further away.
        near = (neighbours @ linked | linked @ neighbours) & (self.matrix == 0)
        for drive, partner in np.argwhere(near & (self.matrix.T == 0)).tolist():
            for ratio in (*_RATIOS, *np.negative(_RATIOS)):
                yield self._with_ratio(drive, partner, ratio)
            if drive < partner and alone[drive] and alone[partner]:
                both, opposed = self.matrix[drive] + np.outer([1, -1], self.matrix[partner])
                yield {drive: both, partner: opposed}

    def _with_ratio(self, drive: int, partner: int, ratio: float) -> _Rows:
        row = self.matrix[drive].copy()
        row[partner] = ratio
        return {drive: row}

    def _refined(self, drive: int, partner: int, ratio: float) -> _Rows:
        from scipy.optimize import minimize_scalar

        def cost(x: float) -> float:
            return float(self._misfit(self._with_ratio(drive, partner, x)).sum())

        bounds = sorted((ratio / 1.5, ratio * 1.5))
        best = float(minimize_scalar(cost, bounds=bounds, options={"xatol": 3e-3}).x)
        whole = abs(abs(best) - 1) < _NEAR_ONE
        return self._with_ratio(drive, partner, round(best, 0 if whole else 2))

    def _block(self, drive: int, row: Array) -> Array:
        """Return the columns of a drive that turns at ``row`` times the joints' velocities."""
        samples = self._samples
        v, travel = samples.v @ row, np.diff(samples.q @ row)
        shapes = [np.tanh(v / width) for width in _WIDTHS]
        shapes += [memory_along(travel, distance, shapes[0][0]) for distance in _DISTANCES]
        own = np.column_stack([v, samples.a @ row, *shapes])[self._rows]
        shares = np.arange(len(row)) == drive if self._in_own_channel else row
        return self._projected(shares[:, None, None] * own)

    def _projected(self, columns: Array) -> Array:
        """Return what the links cannot mimic of columns of shape (n, samples, k)."""
        weighted = (columns * self._weights[..., None]).reshape(self._weights.size, -1)
        left: Array = -self._basis @ (self._basis[: len(weighted)].T @ weighted)
        left[: len(weighted)] += weighted
        return left

    def _misfit(self, rows: _Rows) -> Array:
        """Return each joint's mean squared error over its noise, with these new rows."""
        blocks = [self._block(j, rows[j]) if j in rows else x for j, x in enumerate(self._blocks)]
        table = np.hstack([*blocks, self._target])
        weights = nonnegative_fit(table.T @ table, list(range(table.shape[1] - 1)))
        residual = (table @ np.append(weights, -1.0))[: self._weights.size]
        return rms(residual.reshape(self._weights.shape).T) ** 2
