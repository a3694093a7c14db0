"""One way to read a recording, and the efforts that the model then expects."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array, Indices, Mask, rms
from dynamics_node.identification.fitting.bodies import Body, Regressor
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import link_effort
from dynamics_node.model.robot import Robot

FLOOR = 0.01  # of a drive's effort: an error that needs no explanation
FEWEST_SAMPLES = 20
_MOST_SAMPLES = 240
_DISTANCES = (0.002, 0.015)  # [rad or m] of presliding, which stand for all
_LEAST_SIZE = 0.02  # of the largest drive's effort


@dataclass(frozen=True, eq=False)
class Setup:
    """How the robot stands and how its driver reports. Arrays have shape (n,), but for gravity.

    Attributes:
        gravity: In the root link [m/s^2], shape (3,).
        motion_from: The recorded channel that holds each joint's position.
        effort_from: And its effort.
        offset: Recorded minus true position, on top of ``encoder_offset``.
        mirror: -1 where position and effort count against the joint's axis, else 1.
        sign: -1 where the effort counts against the position, else 1.
        gain: Each drive's recorded over its true effort; positive.
        compensated: Whether the weight of the stated links is subtracted from the efforts.
    """

    gravity: Array
    motion_from: Indices
    effort_from: Indices
    offset: Array
    mirror: Array
    sign: Array
    gain: Array
    compensated: bool = False

    @classmethod
    def stated(cls, robot: Robot) -> "Setup":
        """Return the set-up that the robot's parameters state."""
        order, ones = np.arange(len(robot.joints)), np.ones(len(robot.joints))
        return cls(np.array(robot.parameters.gravity), order, order, 0 * ones, ones, ones, ones)

    @property
    def mechanics(self) -> bytes:
        """A key for all that the links' efforts depend on."""
        return np.concatenate([self.gravity, self.motion_from, self.offset, self.mirror]).tobytes()


class Observations:
    """A few hundred samples in motion, as any set-up reads them.

    Tables are those of the drives, shape (n, samples, ...), and zero where a sample does not count.

    Attributes:
        robot: The model.
        samples: The samples that were picked.
        names: Of the joints, shape (n,).
        heard: Shape (n,): the drives that move, and whose efforts are measured.
        duration: Of all the motion that the samples stand for [s].
    """

    def __init__(self, robot: Robot, samples: Samples) -> None:
        busy = np.flatnonzero(~samples.standing.all(axis=1))
        self.duration = len(busy) * samples.period
        self.samples = samples = samples[busy[:: math.ceil(len(busy) / _MOST_SAMPLES)]]
        self.robot, self.names = robot, np.array(robot.joints)
        drives, known = robot.drives, samples.measured_drives
        varies = np.ptp(self.measured(Setup.stated(robot)), axis=1) > 0
        counted = (~samples.standing & samples.moved & known & varies).T
        self.heard: Mask = counted.sum(axis=1) >= FEWEST_SAMPLES
        self._counted = counted & self.heard[:, None]
        v, a = map(drives.drive_velocity, (samples.v, samples.a))
        dry = [samples.dry_shape(j, width) for j, width in enumerate(drives.friction_velocity)]
        late = [[samples.memory(j, distance) for j in range(len(dry))] for distance in _DISTANCES]
        self._terms = np.stack([v.T, a.T, *late, dry], axis=-1)
        self._loads: dict[bytes, Array] = {}
        self._robots: dict[tuple[bytes, int], Robot] = {}

    def counted(self, setup: Setup) -> Mask:
        """Return which samples count, shape (n, samples): at rest, friction has any value."""
        counted: Mask = self._counted[setup.motion_from]
        return counted

    def measured(self, setup: Setup) -> Array:
        """Return the recorded efforts, shape (n, samples)."""
        reported = self.samples.reported[:, setup.effort_from] * setup.sign
        return self.robot.drives.drive_effort(self.robot.effort_from_measurement(reported)).T

    def size(self, setup: Setup) -> Array:
        """Return the scale of each drive's recorded effort, shape (n,)."""
        size = rms(self.measured(setup).T)
        return size.clip(min=_LEAST_SIZE * size.max() + 1e-12)

    def load(self, setup: Setup) -> Array:
        """Return what the efforts hold of the stated links, shape (n, samples)."""
        if setup.compensated:
            return self.load(replace(setup, gravity=np.zeros(3), compensated=False))
        if setup.mechanics not in self._loads:
            q, v, a = self._motion(setup)
            load = np.empty(q.shape)
            for index in np.unique(self.samples.carried):
                rows = self.samples.carried == index
                load[rows] = link_effort(self._robot(setup, index), q[rows], v[rows], a[rows])
            self._loads[setup.mechanics] = self.robot.drives.drive_effort(load * setup.mirror).T
        return self._loads[setup.mechanics]

    def regressor(self, setup: Setup, bodies: list[Body]) -> Array:
        """Return what each unknown of ``bodies`` adds to the load, shape (n, samples, unknowns)."""
        columns = Regressor(self._robot(setup, 0), bodies)(*self._motion(setup))
        per_joint = self.robot.drives.drive_effort(np.diag(setup.mirror))
        return np.tensordot(per_joint, columns, (0, 0))

    def drive_terms(self, setup: Setup) -> Array:
        """Return the columns of rotor and friction, whose weights no real drive makes negative.

        The shape is (n, samples, terms).
        """
        terms = self._terms[setup.motion_from]
        return np.dstack([terms, terms[:, :, -1] * np.abs(self.load(setup))])

    def centred(self, setup: Setup, *columns: Array) -> Array:
        """Stack columns without their means, which an effort offset explains; (n, samples, k)."""
        table, counted = np.dstack(columns), self.counted(setup)
        share = counted / np.maximum(counted.sum(axis=1, keepdims=True), 1)
        table -= share[:, None] @ table
        table[~counted] = 0
        return table

    def without_drives(self, setup: Setup, *columns: Array) -> Array:
        """Stack what no drive terms of any sign can mimic of columns; shape (n, samples, k)."""
        terms, table = self.centred(setup, self.drive_terms(setup)), self.centred(setup, *columns)
        left: Array = table - terms @ (np.linalg.pinv(terms, 1e-8) @ table)
        return left

    def misfit(self, setup: Setup, extra: Array | float = 0.0) -> Array:
        """Return each drive's mean squared error over its squared size, shape (n,).

        Drive terms are fitted. The links are as stated, with ``extra`` load.
        """
        from scipy.optimize import nnls

        error = self.measured(setup) - setup.gain[:, None] * (self.load(setup) + extra)
        table, left = self.centred(setup, self.drive_terms(setup), error), np.zeros(len(error))
        for drive in np.flatnonzero(self.heard):
            left[drive] = nnls(table[drive, :, :-1], table[drive, :, -1], maxiter=1000)[1]
        misfit: Array = (left / self.size(setup)) ** 2 / len(self.samples) + FLOOR**2
        return misfit

    def _robot(self, setup: Setup, payload: int) -> Robot:
        """Return the robot under the set-up's gravity, with one of the samples' payloads."""
        key = setup.gravity.tobytes(), payload
        if key not in self._robots:
            # A fresh copy is ours to change, and far quicker to make than by with_parameters.
            self._robots[key] = self.robot.with_payload(self.samples.payloads[payload])
            self._robots[key].body.model.gravity = pin.Motion(setup.gravity, np.zeros(3))
        return self._robots[key]

    def _motion(self, setup: Setup) -> tuple[Array, Array, Array]:
        q, v, a = (
            x[:, setup.motion_from] for x in (self.samples.q, self.samples.v, self.samples.a)
        )
        return (q - setup.offset) * setup.mirror, v * setup.mirror, a * setup.mirror
