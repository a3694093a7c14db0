"""The parameters of streamed targets."""

from dataclasses import dataclass

from dynamics_node.parameters.declaration import parameter
from dynamics_node.parameters.joint_units import for_turning


@dataclass(frozen=True)
class StreamParameters:
    """Targets that come one after another, from Servo, a leader arm or a policy."""

    timeout: float = parameter(
        0.35,
        "Silence after which a stream brakes and holds. The default suits 10 Hz.",
        "s",
        above=0,
        maximum=10,
        live=True,
    )
    smoothing: float = parameter(
        0.03,
        "Lag that is spent on smoothing. Raise it for a noisy sender.",
        "s",
        minimum=0.005,
        maximum=1,
        live=True,
    )
    acceleration: float = parameter(
        for_turning(10.0),
        "The most for a joint without a `max_acceleration`. A change counts from the next stream.",
        "rad/s²",
        above=0,
        live=True,
    )
    max_jerk: float = parameter(
        for_turning(1000.0), "The most for any joint; likewise.", "rad/s³", above=0, live=True
    )
    approach_speed: float = parameter(
        for_turning(0.5),
        "At which a stream's first target is reached, and one that has jumped.",
        "rad/s",
        above=0,
        live=True,
    )
