"""The parameters of the task-space modes, assistance, the observer and a force sensor."""

from dataclasses import dataclass, field
from typing import Annotated

from dynamics_node.parameters.declaration import Names, Numbers, Spec

AXES = ("x", "y", "z", "rx", "ry", "rz")


@dataclass(frozen=True)
class TaskParameters:
    """The modes operational_space and cartesian_impedance, which move `tool_frame`."""

    axes: Annotated[
        Names,
        Spec(
            "The axes of the root link that the tool is controlled along and about; empty means "
            "all. Name no more than the robot has joints.",
            choices=AXES,
        ),
    ] = ()
    max_linear_speed: Annotated[
        float, Spec("At which a target is approached.", "m/s", above=0, maximum=100, live=True)
    ] = 0.25
    max_angular_speed: Annotated[
        float, Spec("At which a target is approached.", "rad/s", above=0, maximum=100, live=True)
    ] = 1.0
    ramp_time: Annotated[
        float,
        Spec("To reach those speeds, or a new wrench to exert.", "s", minimum=0.01, live=True),
    ] = 0.25
    posture: Annotated[
        Numbers | None,
        Spec(
            "Per joint: where spare joints go as far as the tool's pose lets them. Default: where "
            "they were when the mode took over.",
            "rad",
            live=True,
        ),
    ] = None
    limit_margin: Annotated[
        float,
        Spec(
            "How far from its position limits a joint is kept; in assist too. At most a tenth of "
            "its range is used.",
            "rad",
            minimum=0,
            live=True,
        ),
    ] = 0.1
    stiffness: Annotated[
        Numbers,
        Spec(
            "Of cartesian_impedance: along x, y, z, then about them.",
            "N/m, N m/rad",
            minimum=0,
            maximum=1e7,
            lengths=(6,),
            live=True,
        ),
    ] = (500.0, 500.0, 500.0, 30.0, 30.0, 30.0)
    stiffness_in: Annotated[
        str, Spec("Whose axes `task.stiffness` uses.", choices=("root", "tool"), live=True)
    ] = "root"
    damping_ratio: Annotated[
        float, Spec("Of cartesian_impedance; 1 is critical.", above=0, maximum=10, live=True)
    ] = 1.0
    max_force: Annotated[
        float,
        Spec("The most that the spring and the wrench to exert give.", "N", above=0, live=True),
    ] = 100.0
    max_torque: Annotated[float, Spec("Likewise.", "N m", above=0, live=True)] = 20.0


@dataclass(frozen=True)
class AssistParameters:
    """The mode assist, for exoskeletons and hand guiding."""

    gravity: Annotated[
        float, Spec("The share of the weight that is carried.", minimum=0, maximum=1, live=True)
    ] = 1.0
    friction: Annotated[
        float,
        Spec("The share of the drives' friction that is made up.", minimum=0, maximum=1, live=True),
    ] = 0.5
    gain: Annotated[
        float,
        Spec(
            "The drives add this times the wearer's effort, which the force sensor or else the "
            "observer gives.",
            minimum=0,
            maximum=4,
            live=True,
        ),
    ] = 0.0
    deadband: Annotated[
        Numbers | None,
        Spec(
            "Per joint: this much of that effort is taken for model error, and not amplified. "
            "Default: a hundredth of `peak_effort`, or 0.5 where that is unknown.",
            "N m",
            minimum=0,
            live=True,
        ),
    ] = None
    max_effort: Annotated[
        Numbers | None,
        Spec(
            "Per joint, the most that the gain adds. Default: a fifth of `peak_effort`, or 10 "
            "where that is unknown.",
            "N m",
            minimum=0,
            live=True,
        ),
    ] = None


@dataclass(frozen=True)
class ObserverParameters:
    """The momentum observer, which estimates external efforts without a sensor."""

    enabled: Annotated[
        bool, Spec("Run it for its topics. It also runs whenever something needs it.", live=True)
    ] = False
    bandwidth: Annotated[
        float,
        Spec("The estimate lags by the inverse of this.", "rad/s", above=0, live=True),
    ] = 100.0
    effort: Annotated[
        str,
        Spec(
            "What it takes the drives to apply: the command, `command_delay` late, or the `effort` "
            "of `joint_states`, as `effort_source` describes it.",
            choices=("commanded", "measured"),
        ),
    ] = "commanded"
    collision_reaction: Annotated[
        str,
        Spec(
            "On a collision, fault and brake, or fault and give way; none looks for no collision.",
            choices=("none", "stop", "compliant"),
            live=True,
        ),
    ] = "none"
    collision_force: Annotated[
        float, Spec("More than this at the tool is a collision.", "N", above=0, live=True)
    ] = 10.0
    collision_effort: Annotated[
        Numbers | None,
        Spec(
            "Per joint: so is more external effort than this. Default: a tenth of `peak_effort`, "
            "or 5 where that is unknown.",
            "N m",
            above=0,
            live=True,
        ),
    ] = None
    cancel_disturbances: Annotated[
        bool,
        Spec(
            "Work against the estimate, up to `integral_limit`, in computed_torque, feedforward_pd "
            "and operational_space.",
            live=True,
        ),
    ] = False
    cancel_bandwidth: Annotated[
        float, Spec("How fast a disturbance is taken over.", "rad/s", above=0, live=True)
    ] = 10.0


@dataclass(frozen=True)
class ForceSensorParameters:
    """A force and torque sensor between the arm and its tool."""

    topic: Annotated[
        str,
        Spec("A `WrenchStamped` of what the environment applies, at and in the link `frame_id`."),
    ] = ""
    subtract_weight: Annotated[
        bool, Spec("Its readings include the weight of `tool` and `payload`.")
    ] = False
    timeout: Annotated[
        float, Spec("A reading that is older than this counts as zero.", "s", above=0, live=True)
    ] = 0.1


@dataclass(frozen=True)
class TaskSpaceParameters:
    """Task space and contact."""

    task: TaskParameters = field(default_factory=TaskParameters)
    assist: AssistParameters = field(default_factory=AssistParameters)
    observer: ObserverParameters = field(default_factory=ObserverParameters)
    force_sensor: ForceSensorParameters = field(default_factory=ForceSensorParameters)
