"""The parameters that make a robot out of a URDF."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from dynamics_node.parameters.declaration import Names, Numbers, Spec

ALL_JOINTS = "all"  # actuators.all.* stands for every commanded joint


@dataclass(frozen=True)
class BodyParameters:
    """A rigid body that is fixed to a link."""

    mass: Annotated[float, Spec("Its mass.", "kg", minimum=0)] = 0.0
    center_of_mass: Annotated[Numbers, Spec("In `frame`.", "m", lengths=(3,))] = (0.0, 0.0, 0.0)
    inertia: Annotated[
        Numbers,
        Spec(
            "About the centre of mass, in the axes of `frame`: ixx, ixy, ixz, iyy, iyz, izz; or "
            "the diagonal alone; or the whole matrix.",
            "kg m²",
            lengths=(3, 6, 9),
        ),
    ] = (0.0,) * 6
    frame: Annotated[str, Spec("The link that it is fixed to; empty means `tool_frame`.")] = ""


@dataclass(frozen=True)
class CompensationParameters:
    """What the robot's own controller adds to our command."""

    gravity: Annotated[bool, Spec("The robot carries its own weight and its tool's.")] = False
    friction: Annotated[bool, Spec("The robot makes up for its drive losses.")] = False
    payload: Annotated[bool, Spec("The robot knows the payload and carries its weight.")] = False


@dataclass(frozen=True)
class ActuatorParameters:
    """One drive. Joint side, except rotor and motor data; m and N on a prismatic joint."""

    viscous_friction: Annotated[
        float | None, Spec("Default: the URDF's `damping`.", "N m s/rad", minimum=0)
    ] = None
    coulomb_friction: Annotated[
        float | None, Spec("Default: the URDF's `friction`.", "N m", minimum=0)
    ] = None
    friction_velocity: Annotated[
        float | None,
        Spec("Dry friction fades to zero as tanh(v / this). Default: 0.01.", "rad/s", above=0),
    ] = None
    stribeck_friction: Annotated[
        float | None, Spec("What breakaway takes on top of Coulomb friction.", "N m", minimum=0)
    ] = None
    stribeck_velocity: Annotated[
        float | None,
        Spec("That surplus fades as exp(-(v / this)²). Default: 0.1.", "rad/s", above=0),
    ] = None
    load_friction: Annotated[
        float | None,
        Spec("Dry friction per unit of transmitted effort.", minimum=0, maximum=0.9),
    ] = None
    effort_offset: Annotated[
        float | None, Spec("A constant effort that the drive must add.", "N m")
    ] = None
    armature: Annotated[
        float | None,
        Spec("Rotor inertia as the joint feels it; or give `rotor_inertia`.", "kg m²", minimum=0),
    ] = None
    rotor_inertia: Annotated[
        float | None, Spec("Motor side; counts with `gear_ratio` squared.", "kg m²", minimum=0)
    ] = None
    gear_ratio: Annotated[
        float | None, Spec("Motor speed over joint speed. Default: 1.", above=0)
    ] = None
    efficiency: Annotated[
        float | None,
        Spec("Of the gear while the motor drives the load. Default: 1.", above=0, maximum=1),
    ] = None
    backdrive_efficiency: Annotated[
        float | None,
        Spec("While the load drives the motor. Default: `efficiency`.", above=0, maximum=1),
    ] = None
    encoder_offset: Annotated[
        float | None, Spec("What `joint_states` reads at the URDF's zero.", "rad")
    ] = None
    sign: Annotated[
        float | None,
        Spec(
            "-1 where the driver's effort, commanded and measured, counts against the direction "
            "of its position. Default: 1.",
            choices=(1, -1),
        ),
    ] = None
    measurement_sign: Annotated[
        float | None,
        Spec("The same for measured effort alone. Default: `sign`.", choices=(1, -1)),
    ] = None
    min_position: Annotated[float | None, Spec("Default: the URDF's `lower`.", "rad")] = None
    max_position: Annotated[float | None, Spec("Default: the URDF's `upper`.", "rad")] = None
    max_velocity: Annotated[
        float | None, Spec("Default: the URDF's `velocity`.", "rad/s", above=0)
    ] = None
    max_acceleration: Annotated[float | None, Spec("Acceleration limit.", "rad/s²", above=0)] = None
    peak_effort: Annotated[
        float | None,
        Spec("Default: the URDF's `effort`, or `<ros2_control>`'s if less.", "N m", above=0),
    ] = None
    continuous_effort: Annotated[
        float | None, Spec("The RMS effort that the drive bears for ever.", "N m", above=0)
    ] = None
    max_effort_rate: Annotated[
        float | None, Spec("How fast the effort may change.", "N m/s", above=0)
    ] = None
    torque_constant: Annotated[
        float | None, Spec("Motor side; also the back-EMF constant in V s/rad.", "N m/A", above=0)
    ] = None
    resistance: Annotated[
        float | None, Spec("Of the winding, such that copper loss is R i².", "ohm", above=0)
    ] = None
    supply_voltage: Annotated[
        float | None, Spec("Limits R i plus back-EMF, and so effort at speed.", "V", above=0)
    ] = None
    curve_velocities: Annotated[
        Numbers | None,
        Spec("Rising speeds of a torque-speed curve; no effort past the last.", "rad/s", minimum=0),
    ] = None
    curve_efforts: Annotated[
        Numbers | None, Spec("The most effort at each of those speeds.", "N m", minimum=0)
    ] = None
    thermal_resistance: Annotated[
        float | None, Spec("From the winding to the surroundings.", "K/W", above=0)
    ] = None
    thermal_time_constant: Annotated[float | None, Spec("Of the winding.", "s", above=0)] = None
    max_temperature: Annotated[float | None, Spec("Of the winding.", "°C", above=-273.15)] = None
    brake_torque: Annotated[float | None, Spec("What the brake holds.", "N m", minimum=0)] = None


@dataclass(frozen=True)
class ModelParameters:
    """The robot."""

    urdf: Annotated[
        str, Spec("A URDF or xacro file, or a `package://` address of one.", path=True)
    ] = ""
    robot_description: Annotated[
        str, Spec("The URDF as XML. With neither, nodes wait for the `robot_description` topic.")
    ] = ""
    xacro_arguments: Annotated[Names, Spec("`name:=value` for each argument of a xacro file.")] = ()
    joints: Annotated[
        Names,
        Spec(
            "The commanded joints, in command order. Default: the downstream controller's; else "
            "those with an effort command interface in `<ros2_control>`; else every movable joint "
            "that mimics no other, in file order."
        ),
    ] = ()
    measured_joints: Annotated[
        Names, Spec("Joints that are not commanded, but whose position follows `joint_states`.")
    ] = ()
    locked_positions: Mapping[
        str, Annotated[float, Spec("Where an uncommanded joint stands. Default: 0.", "rad")]
    ] = field(default_factory=dict)
    joint_limits_file: Annotated[
        str, Spec("MoveIt's `joint_limits.yaml`; its limits replace the URDF's.", path=True)
    ] = ""
    gravity: Annotated[Numbers, Spec("In the URDF's root link.", "m/s²", lengths=(3,))] = (
        0.0,
        0.0,
        -9.81,
    )
    tool_frame: Annotated[
        str,
        Spec(
            "The link for loads and task space. Default: a link named like `tool0` or `*_tcp`, "
            "else the end of the last commanded joint's chain; `dynamics inspect` shows it."
        ),
    ] = ""
    tool: BodyParameters = field(default_factory=BodyParameters)
    payload: BodyParameters = field(default_factory=BodyParameters)
    hardware_compensation: CompensationParameters = field(default_factory=CompensationParameters)
    effort_source: Annotated[
        str,
        Spec(
            "What measured `effort` holds: motor torque referred to the joint; a sensor after the "
            "gearbox, which misses drive losses and rotor inertia; or motor current in A.",
            choices=("motor_torque", "joint_sensor", "current"),
        ),
    ] = "motor_torque"
    ambient_temperature: Annotated[float, Spec("Around the drives.", "°C", above=-273.15)] = 25.0
    actuators: Mapping[str, ActuatorParameters] = field(default_factory=dict)
