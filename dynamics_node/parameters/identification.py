"""Estimating the payload while running."""

from dataclasses import dataclass
from typing import Annotated

from dynamics_node.parameters.declaration import Spec


@dataclass(frozen=True)
class EstimationParameters:
    """Estimating the payload while running."""

    duration: Annotated[
        float,
        Spec("How far `~/estimate_payload` looks back by default.", "s", minimum=2, live=True),
    ] = 5.0
    mass_tolerance: Annotated[
        float,
        Spec(
            "An estimate is applied only if its mass has a standard deviation below this, or "
            "below 2 % of the mass.",
            "kg",
            above=0,
            live=True,
        ),
    ] = 0.05
    center_tolerance: Annotated[
        float, Spec("Likewise for each coordinate of its centre of mass.", "m", above=0, live=True)
    ] = 0.02
