"""What a feasibility check assumes."""

from dataclasses import dataclass

from dynamics_node.parameters.declaration import parameter


@dataclass(frozen=True)
class CheckParameters:
    """What a feasibility check assumes."""

    pause: float = parameter(
        0.0,
        "Rest between repeats of a motion, for continuous effort and temperature.",
        "s",
        minimum=0,
        maximum=1e9,
    )
    pause_on_brakes: bool = parameter(
        False, "The motors are off in that pause. Otherwise they hold the last pose."
    )
    step_window: float = parameter(
        0.01,
        "For jerk and effort rate, a step counts as spread over this time.",
        "s",
        minimum=1e-6,
    )
    feedforward_tolerance: float = parameter(
        0.005,
        "How far feedforward efforts may be off when interpolated linearly, as a share of "
        "each joint's largest effort in the motion.",
        minimum=1e-5,
        maximum=1,
    )
