"""The plant: how it runs, and how it differs from the model.

A per-joint list takes one value for each commanded joint, or a single value for all. A wrong
payload, friction or limit needs nothing from here: it is the ordinary parameter, in the
``dynamics_simulator`` section of the file.
"""

from dataclasses import dataclass, field
from typing import Annotated

from dynamics_node.parameters.declaration import Numbers, Spec

_ZERO = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class PushParameters:
    """A push from outside, for a while."""

    force: Annotated[Numbers, Spec("In the root link's axes.", "N", lengths=(3,))] = _ZERO
    torque: Annotated[Numbers, Spec("In the root link's axes.", "N m", lengths=(3,))] = _ZERO
    frame: Annotated[str, Spec("The link whose origin is pushed; empty means `tool_frame`.")] = ""
    start: Annotated[float, Spec("Counted from the first command.", "s", minimum=0)] = 0.0
    duration: Annotated[float | None, Spec("Default: for ever.", "s", above=0)] = None


@dataclass(frozen=True)
class ContactParameters:
    """A flat, frictionless wall that one point of the robot can touch."""

    point: Annotated[
        Numbers | None,
        Spec("A point of the wall, in the root link; unset means no wall.", "m", lengths=(3,)),
    ] = None
    normal: Annotated[Numbers, Spec("From the wall into free space.", lengths=(3,))] = (
        0.0,
        0.0,
        1.0,
    )
    stiffness: Annotated[float, Spec("Of the wall.", "N/m", above=0, maximum=1e9)] = 1e4
    damping: Annotated[float, Spec("Of the wall.", "N s/m", minimum=0, maximum=1e9)] = 50.0
    frame: Annotated[str, Spec("The link whose origin touches; empty means `tool_frame`.")] = ""


@dataclass(frozen=True)
class SimulationParameters:
    """The plant: how it runs, and how it differs from the model."""

    rate: Annotated[float, Spec("Of joint states.", "Hz", minimum=1, maximum=1e5)] = 1000.0
    lockstep: Annotated[
        bool, Spec("Take one step for each command, instead of following the wall clock.")
    ] = False
    publish_clock: Annotated[
        bool, Spec("Publish simulated time on `/clock`, for nodes with `use_sim_time`.")
    ] = False
    initial_positions: Annotated[
        Numbers | None,
        Spec("Per joint. Default: 0, or mid-range where 0 is not well inside the limits.", "rad"),
    ] = None
    mass_scale: Annotated[
        float,
        Spec("Factor on the mass and inertia of links and tool.", minimum=0.01, maximum=100),
    ] = 1.0
    delay: Annotated[
        float, Spec("From a command's arrival until it acts.", "s", minimum=0, maximum=10)
    ] = 0.0
    saturation: Annotated[
        bool, Spec("The drives give no more than `peak_effort`, voltage and curve allow.")
    ] = True
    backlash: Annotated[
        Numbers, Spec("Per joint, the whole play between motor and link.", "rad", minimum=0)
    ] = (0.0,)
    joint_stiffness: Annotated[
        Numbers,
        Spec("Per joint, of the gear; 0 means rigid.", "N m/rad", minimum=0, maximum=1e9),
    ] = (0.0,)
    joint_damping_ratio: Annotated[
        Numbers,
        Spec("Per joint, of the gear's vibration at the initial pose.", minimum=0, maximum=10),
    ] = (0.1,)
    position_noise: Annotated[Numbers, Spec("Per joint, standard deviation.", "rad", minimum=0)] = (
        0.0,
    )
    velocity_noise: Annotated[
        Numbers, Spec("Per joint, standard deviation.", "rad/s", minimum=0)
    ] = (0.0,)
    effort_noise: Annotated[
        Numbers, Spec("Per joint, standard deviation, as `effort` reads.", "N m or A", minimum=0)
    ] = (0.0,)
    position_resolution: Annotated[
        Numbers, Spec("Per joint, one encoder count; 0 means exact.", "rad", minimum=0)
    ] = (0.0,)
    velocity_resolution: Annotated[
        Numbers, Spec("Per joint, one count; 0 means exact.", "rad/s", minimum=0)
    ] = (0.0,)
    effort_resolution: Annotated[
        Numbers, Spec("Per joint, one count; 0 means exact.", "N m or A", minimum=0)
    ] = (0.0,)
    seed: Annotated[int, Spec("Of the sensor noise.", minimum=0)] = 0
    push: PushParameters = field(default_factory=PushParameters)
    contact: ContactParameters = field(default_factory=ContactParameters)
