"""What a feasibility check assumes."""

from dataclasses import dataclass
from typing import Annotated

from dynamics_node.parameters.declaration import Spec


@dataclass(frozen=True)
class CheckParameters:
    """What a feasibility check assumes."""

    pause: Annotated[
        float,
        Spec(
            "Rest between repeats of a motion, for continuous effort and temperature.",
            "s",
            minimum=0,
            maximum=1e9,
        ),
    ] = 0.0
    pause_on_brakes: Annotated[
        bool, Spec("The motors are off in that pause. Otherwise they hold the last pose.")
    ] = False
    step_window: Annotated[
        float,
        Spec(
            "For the effort rate, a step in effort counts as spread over this time.",
            "s",
            minimum=1e-6,
        ),
    ] = 0.01
    feedforward_tolerance: Annotated[
        float,
        Spec(
            "How far feedforward efforts may be off when interpolated linearly, as a share of "
            "each joint's largest effort in the motion.",
            minimum=1e-5,
            maximum=1,
        ),
    ] = 0.005
