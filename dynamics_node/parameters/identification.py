"""Estimating the payload while running."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EstimationParameters:
    """Estimating the payload while running."""
