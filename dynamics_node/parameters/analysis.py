"""What a feasibility check assumes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckParameters:
    """What a feasibility check assumes."""
