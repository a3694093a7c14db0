"""Independent drives during one implicit time step, in plain floats.

For a handful of joints, a loop over floats takes a third of the time of NumPy's calls.
"""

from math import exp, expm1, tanh
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives.base import Drives
from dynamics_node.model.drives.presliding import remembered_distance, without_presliding

_JUST_MOVING = 1e-12  # [rad/s]; lest rounding choose the side of a lossy gear's kink at rest


class ImplicitDrives:
    """:meth:`Drives.drive_losses` and :meth:`Drives.loss_slope` at the speeds ``v + ahead a``.

    Attributes:
        memory: Each drive's memory of the way at the start of the step.
    """

    def __init__(self, drives: Drives, ahead: Array, at_rest: Array) -> None:
        """Look ``ahead`` [s] into each step; speeds up to ``at_rest`` count as zero. Each (n,)."""
        share, distance = drives.remembered_share, remembered_distance(drives)
        sizes = share * np.array(
            [drives.coulomb_friction, drives.driving_loss, drives.backdriven_loss]
        )
        presliding = np.transpose([*sizes, ahead / distance, at_rest]).tolist()
        self._remembering = [
            (j, float(ahead[j]), float(distance[j])) for j in np.flatnonzero(share).tolist()
        ]
        self.memory = [0.0] * len(share)
        drives = without_presliding(drives)
        usual = [
            ahead, drives.armature, drives.viscous_friction, drives.effort_offset,
            drives.coulomb_friction, drives.friction_velocity,
        ]  # fmt: skip
        rare = [
            drives.stribeck_friction, drives.saturating_friction, drives.driving_loss,
            drives.backdriven_loss, drives.stribeck_velocity**-2, drives.saturation_velocity,
        ]  # fmt: skip
        rows = np.transpose([*usual, *rare]).tolist()
        self._drives: list[tuple[Any, ...]] = [
            (*row[:6], (*row[6:], own if part else None) if part or any(row[6:10]) else None)
            for row, own, part in zip(rows, presliding, share, strict=True)
        ]

    def remember(self, v: list[float], a: list[float], step: float) -> None:
        """Replace ``memory`` by that after a ``step`` [s] which starts at the velocities ``v``."""
        self.memory = memory = self.memory.copy()
        for j, ahead, distance in self._remembering:
            memory[j] = _moved(memory[j], (v[j] + ahead * a[j]) * step / distance)

    def linearised(
        self, effort: list[float], v: list[float], a: list[float], load: list[float]
    ) -> tuple[list[float], list[float]]:
        """Return ``push`` and ``inertia``: near ``a``, each gear passes on ``push - inertia a``.

        Friction that falls with speed counts as rising, so that ``inertia`` is never negative.

        Args:
            effort: What the motors give.
            v: At the start of the step.
            a: The acceleration to linearise at.
            load: What the links take at ``a``.
        """
        pushes, inertias = [], []
        for j, (ahead, rotor, slope, offset, dry, band, rare) in enumerate(self._drives):
            rate = a[j]
            speed = v[j] + ahead * rate
            side = tanh(speed / band)
            push = effort[j] - slope * speed - offset - dry * side
            if rare is None:
                slope = ahead * (slope + dry * (1.0 - side * side) / band)
                pushes.append(push + slope * rate)
                inertias.append(rotor + slope)
                continue
            stribeck, saturating, driving, backdriven, fade, knee, presliding = rare
            if saturating:
                level = tanh(speed / knee)
                push -= saturating * level
                slope += saturating * (1.0 - level * level) / knee
            peak = stribeck * exp(-fade * speed * speed)
            ratio = driving if load[j] * (speed + _JUST_MOVING) > 0 else -backdriven
            slope += (dry + peak + abs(ratio * load[j])) * (1.0 - side * side) / band
            slope = ahead * abs(slope - 2.0 * fade * speed * peak * side)
            per_load = 1.0 + ratio * abs(side)
            if presliding:
                dry, driving, backdriven, reach, at_rest = presliding
                z = _moved(self.memory[j], reach * speed)
                ratio = driving if load[j] * z > 0 else -backdriven
                left = 1.0 - z if speed > at_rest else 1.0 + (z if speed < -at_rest else abs(z))
                slope += ahead * (dry + abs(ratio * load[j])) * left * reach
                push -= dry * z
                per_load += ratio * abs(z)
            pushes.append((push - peak * side + slope * rate) / per_load)
            inertias.append((rotor + slope) / per_load)
        return pushes, inertias


def _moved(memory: float, distances: float) -> float:
    """Return ``memory_after`` a travel of so many presliding distances."""
    return memory - ((1.0 if distances > 0 else -1.0) - memory) * expm1(-abs(distances))
