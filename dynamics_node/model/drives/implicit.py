"""Independent drives during one implicit time step, in plain floats.

For a handful of joints, a loop over floats takes a third of the time of NumPy's calls.
"""

from math import exp, tanh
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives.base import Drives

_JUST_MOVING = 1e-12  # [rad/s]; lest rounding choose the side of a lossy gear's kink at rest


class ImplicitDrives:
    """:meth:`Drives.drive_losses` and :meth:`Drives.loss_slope` at the speeds ``v + ahead a``."""

    def __init__(self, drives: Drives, ahead: Array) -> None:
        """Look ``ahead`` [s], shape (n,), into each step."""
        usual = [
            ahead, drives.armature, drives.viscous_friction, drives.effort_offset,
            drives.coulomb_friction, drives.friction_velocity,
        ]  # fmt: skip
        rare = [drives.stribeck_friction, drives.driving_loss, drives.backdriven_loss]
        rows = np.transpose([*usual, *rare, drives.stribeck_velocity**-2]).tolist()
        self._drives: list[tuple[Any, ...]] = [
            (*row[:6], row[6:] if any(row[6:9]) else None) for row in rows
        ]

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
            stribeck, driving, backdriven, fade = rare
            peak = stribeck * exp(-fade * speed * speed)
            ratio = driving if load[j] * (speed + _JUST_MOVING) > 0 else -backdriven
            slope += (dry + peak + abs(ratio * load[j])) * (1.0 - side * side) / band
            slope = ahead * abs(slope - 2.0 * fade * speed * peak * side)
            per_load = 1.0 + ratio * abs(side)
            pushes.append((push - peak * side + slope * rate) / per_load)
            inertias.append((rotor + slope) / per_load)
        return pushes, inertias
