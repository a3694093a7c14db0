"""An encoder whose zero is not the URDF's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dynamics_node.arrays import wrapped
from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.causes.fault import Fault, Fit, most_promising
from dynamics_node.identification.causes.setup import Observations, Setup

_LEAST, _SMALL = 0.03, 0.15  # [rad or m]


@dataclass(frozen=True, eq=False)
class Offset(Fault):
    """One joint's recorded position is ``values[0]`` above the true one."""

    kind = "encoder_offset"
    like_mount: bool = False  # whether it only turns gravity, which is stated as other than down

    @property
    def price(self) -> float:
        """More for a small one, which a real arm's flaws can mimic, or if a mount is likelier."""
        if self.like_mount:
            return 23.0
        return 17.0 if abs(self.values[0]) < _SMALL else 12.0

    def applied(self, setup: Setup) -> Setup:
        """Shift the joint."""
        offset = setup.offset.copy()
        offset[list(self.joints)] = self.values
        return replace(setup, offset=offset)

    @classmethod
    def guesses(cls, seen: Observations, fit: Fit) -> Iterator[Fault]:
        """Yield for each joint the best of a coarse grid, if the efforts depend on it at all."""
        for joint, slides in enumerate(seen.robot.prismatic):
            grid = (0.15 if slides else math.pi / 4) * np.array([0, 1, -1, 2, -2, 3, -3, 4])
            like_mount = joint == 0 and bool(fit.stated.gravity[:2].any())
            faults = [cls((joint,), np.array([offset]), like_mount) for offset in grid]
            one, other = (seen.load(fit.setup_with(fault)) for fault in faults[:2])
            if np.abs(one - other).max() > 1e-9 * np.abs(one).max():
                yield from most_promising(seen, fit, faults, 1)

    def cause(self, seen: Observations, fit: Fit) -> Cause | None:
        """State the offset to set."""
        (joint,), (name,) = self.joints, self.names(seen)
        both = self.values[0] + np.array([0.0, seen.robot.drives.encoder_offset[joint]])
        slides = seen.robot.prismatic[joint]
        offset, total = (both if slides else wrapped(both)).tolist()
        if abs(offset) < _LEAST:
            return None
        key = f"actuators.{name}.encoder_offset"
        message = (
            f"{name} has an encoder offset of about {abs(offset):.2g} "
            f"{'m' if slides else 'rad'}. Calibrate it, or set {key}: {total:.3f}."
        )
        if joint == len(seen.names) - 1:
            message += " At the last joint, a load whose centre is elsewhere looks the same."
        return Cause(self.kind, (name,), message, {key: round(total, 3)})
