"""The parameters of torque_controller and feedforward_relay.

A per-joint list takes one value for each commanded joint, or a single value for all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dynamics_node.parameters.black_box import BlackBoxParameters
from dynamics_node.parameters.declaration import Names, Numbers, Option, parameter
from dynamics_node.parameters.joint_units import for_turning
from dynamics_node.parameters.laws import MODES
from dynamics_node.parameters.stream import StreamParameters


@dataclass(frozen=True)
class SafetyParameters:
    """When the supervisor refuses or faults."""

    check_trajectories: bool = parameter(
        True, "Refuse a trajectory that breaks a limit.", live=True
    )
    when_infeasible: str = parameter(
        "refuse",
        "Refuse such a trajectory, or run its path at the fastest timing that fits.",
        choices=("refuse", "slow_down"),
        live=True,
    )
    when_payload_differs: str = parameter(
        "warn",
        "For the relay on an arm that takes no efforts: what to do if it holds, at rest, with "
        "other efforts than the model and its payload need.",
        choices=("warn", "refuse", "ignore"),
        live=True,
    )
    check_holding_effort: bool = parameter(
        True, "Refuse `~/enable` if measured and modelled holding effort differ.", live=True
    )
    check_first_torque: bool = parameter(
        True,
        "After `~/enable`, fault if the drives show another sign, unit or gravity convention.",
        live=True,
    )
    check_first_move: bool = parameter(
        False,
        "Keep that check strict until each joint has moved. Nothing may push the robot meanwhile.",
        live=True,
    )
    start_tolerance: float = parameter(
        for_turning(0.05),
        "How far from the robot a trajectory may start at once.",
        "rad",
        above=0,
        live=True,
    )
    max_tracking_error: Numbers = parameter(
        for_turning((0.3,)), "Per joint; more is a fault.", "rad", above=0, live=True
    )
    overspeed_factor: float = parameter(
        1.2, "A speed of this times `max_velocity` is a fault.", minimum=1, live=True
    )
    position_margin: float = parameter(
        for_turning(0.02),
        "Being this far past a position limit is a fault.",
        "rad",
        minimum=0,
        live=True,
    )
    saturation_time: float = parameter(
        0.5, "This long at an effort or rate limit is a fault.", "s", above=0, live=True
    )


@dataclass(frozen=True)
class AdaptationParameters:
    """Learning the payload, friction and rotor inertia from ordinary motion."""

    enabled: bool = parameter(
        False, "Learn, and use what is learned. Turning it off forgets that.", live=True
    )
    frozen: bool = parameter(False, "Keep using what is learned, and learn no more.", live=True)
    directory: str = parameter(
        "",
        "Where `~/save_adaptation` writes. Default: `dynamics_node` in `$ROS_HOME`, or in "
        "`~/.ros`.",
        path=True,
    )


@dataclass(frozen=True)
class GoalParameters:
    """The tolerances of a FollowJointTrajectory goal that brings none of its own."""

    position_tolerance: Numbers = parameter(
        for_turning((0.02,)), "Per joint, at the end.", "rad", above=0, live=True
    )
    velocity_tolerance: Numbers = parameter(
        for_turning((0.05,)), "Per joint, at the end.", "rad/s", above=0, live=True
    )
    time_tolerance: float = parameter(
        1.0, "How long after the end the robot may take.", "s", above=0, live=True
    )


@dataclass(frozen=True)
class DownstreamParameters:
    """The ros2_control controller that takes our output."""

    controller: str = parameter(
        "", "Its node name. Its `joints` and gains are checked before any effort is sent."
    )
    guarded: bool = parameter(
        False, "It is a joint_trajectory_controller: stream commands with a braking tail to it."
    )
    horizon: float = parameter(
        0.05, "How far a guarded message runs on before its tail brakes.", "s", minimum=0.005
    )
    drive_stiffness: Numbers | None = parameter(
        None,
        "Per joint, of the robot's own position loop, if its driver takes position and effort "
        "together.",
        "N m/rad",
        above=0,
    )
    controller_manager: str = parameter("controller_manager", "The manager's node name.")
    fallback_controller: str = parameter(
        "", "A loaded controller to hand over to on a fault, SIGINT or SIGTERM."
    )


@dataclass(frozen=True)
class RealtimeParameters:
    """Scheduling of the torque loop's thread."""

    priority: int | None = parameter(
        None, "SCHED_FIFO priority; unset means ordinary.", minimum=1, maximum=99
    )
    cpus: Numbers = parameter((), "The CPUs that it may run on; empty means all.", minimum=0)
    fast_path: bool = parameter(
        True,
        "Use the low-level path of Jazzy's and Kilted's rclpy. Any other warns and falls back.",
    )


@dataclass(frozen=True)
class ControlParameters:
    """The control law and its supervision."""

    mode: str = parameter(
        "computed_torque", f"The control law: {', '.join(MODES)}, or one of `laws`.", live=True
    )
    laws: Names = parameter(
        (), "Your own laws, each as `mode=module:Class` or `mode=file.py:Class`."
    )
    law: Mapping[Option, Any] = parameter({}, "An option of your own law.", live=True)
    bandwidth: float = parameter(
        20.0, "Gives critically damped gains wherever none are set.", "rad/s", above=0, live=True
    )
    kp: Numbers | None = parameter(
        None, "Per joint, for computed torque.", "1/s²", minimum=0, live=True
    )
    kd: Numbers | None = parameter(
        None, "Per joint, for computed torque.", "1/s", minimum=0, live=True
    )
    stiffness: Numbers | None = parameter(
        None, "Per joint, for the PD modes.", "N m/rad", minimum=0, live=True
    )
    damping: Numbers | None = parameter(
        None, "Per joint, for the PD modes.", "N m s/rad", minimum=0, live=True
    )
    minimum_stiffness: Numbers = parameter(
        for_turning((30.0,)),
        "Per joint: default gains stiffen a light joint up to this, if the delay allows.",
        "N m/rad",
        minimum=0,
        live=True,
    )
    integral: bool = parameter(
        False, "Add an integral term, with a gain that suits the others.", live=True
    )
    ki: Numbers | None = parameter(
        None, "Per joint; setting it turns the integral on.", "1/s³", minimum=0, live=True
    )
    integral_limit: Numbers | None = parameter(
        None,
        "Per joint, the most that the integral adds. Default: a quarter of `peak_effort`, or "
        "what 0.05 rad of error gives where that is unknown.",
        "N m",
        minimum=0,
        live=True,
    )
    command_delay: float = parameter(
        0.002,
        "From a joint state to its command acting, on top of one period. Default gains and "
        "the gain warning count on it.",
        "s",
        minimum=0,
        live=True,
    )
    transition_time: float = parameter(
        0.25, "Over which a change of mode, gains or payload fades in.", "s", above=0, live=True
    )
    speed_scale: float = parameter(
        1.0,
        "How fast a trajectory's time runs. It also scales the top speed of a stream.",
        minimum=0,
        maximum=1,
        live=True,
    )
    command_type: str = parameter(
        "effort",
        "What commands hold: joint effort, or motor current in A.",
        choices=("effort", "current"),
    )
    start_enabled: bool = parameter(False, "Send commands without waiting for `~/enable`.")
    state_timeout: float = parameter(
        0.1,
        "Time on a steady clock without a usable state of every commanded joint before a fault. "
        "With `use_sim_time`, `/clock` must have run that long too.",
        "s",
        above=0,
        live=True,
    )
    state_publish_rate: float = parameter(
        50.0, "Of `~/state`; at most about 100.", "Hz", above=0, live=True
    )
    controller_node: str = parameter(
        "",
        "For dynamics_server: the node that `~/set_payload` must reach. Default: "
        "torque_controller or feedforward_relay, whichever runs.",
    )
    safety: SafetyParameters = field(default_factory=SafetyParameters)
    adaptation: AdaptationParameters = field(default_factory=AdaptationParameters)
    goal: GoalParameters = field(default_factory=GoalParameters)
    stream: StreamParameters = field(default_factory=StreamParameters)
    downstream: DownstreamParameters = field(default_factory=DownstreamParameters)
    black_box: BlackBoxParameters = field(default_factory=BlackBoxParameters)
    realtime: RealtimeParameters = field(default_factory=RealtimeParameters)
