"""Estimating the payload while running."""

from dataclasses import dataclass

from dynamics_node.parameters.declaration import parameter


@dataclass(frozen=True)
class EstimationParameters:
    """Estimating the payload while running."""

    duration: float = parameter(
        5.0, "How far `~/estimate_payload` looks back by default.", "s", minimum=2, live=True
    )
    mass_tolerance: float = parameter(
        0.05,
        "An estimate is applied only if its mass has a standard deviation below this, or "
        "below 2 % of the mass.",
        "kg",
        above=0,
        live=True,
    )
    center_tolerance: float = parameter(
        0.02, "Likewise for each coordinate of its centre of mass.", "m", above=0, live=True
    )
