"""The plant: how it runs, and how it differs from the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SimulationParameters:
    """The plant: how it runs, and how it differs from the model."""
