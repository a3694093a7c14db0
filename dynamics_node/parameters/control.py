"""The parameters of torque_controller and feedforward_relay.

A per-joint list takes one value for each commanded joint, or a single value for all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from dynamics_node.parameters.declaration import Names, Numbers, Option, Spec
from dynamics_node.parameters.laws import MODES


@dataclass(frozen=True)
class SafetyParameters:
    """When the supervisor refuses or faults."""

    check_trajectories: Annotated[
        bool, Spec("Refuse a trajectory that breaks a limit.", live=True)
    ] = True
    check_holding_effort: Annotated[
        bool,
        Spec("Refuse `~/enable` if measured and modelled holding effort differ.", live=True),
    ] = True
    start_tolerance: Annotated[
        float,
        Spec("How far from the robot a trajectory may start at once.", "rad", above=0, live=True),
    ] = 0.05
    max_tracking_error: Annotated[
        Numbers, Spec("Per joint; more is a fault.", "rad", above=0, live=True)
    ] = (0.3,)
    overspeed_factor: Annotated[
        float, Spec("A speed of this times `max_velocity` is a fault.", minimum=1, live=True)
    ] = 1.2
    position_margin: Annotated[
        float,
        Spec("Being this far past a position limit is a fault.", "rad", minimum=0, live=True),
    ] = 0.02
    saturation_time: Annotated[
        float, Spec("This long at an effort or rate limit is a fault.", "s", above=0, live=True)
    ] = 0.5


@dataclass(frozen=True)
class GoalParameters:
    """The tolerances of a FollowJointTrajectory goal that brings none of its own."""

    position_tolerance: Annotated[
        Numbers, Spec("Per joint, at the end.", "rad", above=0, live=True)
    ] = (0.02,)
    velocity_tolerance: Annotated[
        Numbers, Spec("Per joint, at the end.", "rad/s", above=0, live=True)
    ] = (0.05,)
    time_tolerance: Annotated[
        float, Spec("How long after the end the robot may take.", "s", above=0, live=True)
    ] = 1.0


@dataclass(frozen=True)
class DownstreamParameters:
    """The ros2_control controller that takes our output."""

    controller: Annotated[
        str,
        Spec("Its node name. Its `joints` and gains are checked before any effort is sent."),
    ] = ""
    guarded: Annotated[
        bool,
        Spec("It is a joint_trajectory_controller: stream commands with a braking tail to it."),
    ] = False
    horizon: Annotated[
        float,
        Spec("How far a guarded message runs on before its tail brakes.", "s", minimum=0.005),
    ] = 0.05
    controller_manager: Annotated[str, Spec("The manager's node name.")] = "controller_manager"
    fallback_controller: Annotated[
        str, Spec("A loaded controller to hand over to on a fault, SIGINT or SIGTERM.")
    ] = ""


@dataclass(frozen=True)
class RealtimeParameters:
    """Scheduling of the torque loop's thread."""

    priority: Annotated[
        int | None, Spec("SCHED_FIFO priority; unset means ordinary.", minimum=1, maximum=99)
    ] = None
    cpus: Annotated[Numbers, Spec("The CPUs that it may run on; empty means all.", minimum=0)] = ()
    fast_path: Annotated[
        bool, Spec("Use the low-level rclpy path where this rclpy version has it.")
    ] = True


@dataclass(frozen=True)
class ControlParameters:
    """The control law and its supervision."""

    mode: Annotated[
        str, Spec(f"The control law: {', '.join(MODES)}, or one of `laws`.", live=True)
    ] = "computed_torque"
    laws: Annotated[
        Names,
        Spec("Your own laws, each as `mode=module:Class` or `mode=file.py:Class`."),
    ] = ()
    law: Mapping[Option, Annotated[Any, Spec("An option of your own law.", live=True)]] = field(
        default_factory=dict
    )
    bandwidth: Annotated[
        float,
        Spec("Gives critically damped gains wherever none are set.", "rad/s", above=0, live=True),
    ] = 20.0
    kp: Annotated[
        Numbers | None, Spec("Per joint, for computed torque.", "1/s²", minimum=0, live=True)
    ] = None
    kd: Annotated[
        Numbers | None, Spec("Per joint, for computed torque.", "1/s", minimum=0, live=True)
    ] = None
    stiffness: Annotated[
        Numbers | None, Spec("Per joint, for the PD modes.", "N m/rad", minimum=0, live=True)
    ] = None
    damping: Annotated[
        Numbers | None, Spec("Per joint, for the PD modes.", "N m s/rad", minimum=0, live=True)
    ] = None
    minimum_stiffness: Annotated[
        Numbers,
        Spec(
            "Per joint: default gains stiffen a light joint up to this, if the delay allows.",
            "N m/rad",
            minimum=0,
            live=True,
        ),
    ] = (30.0,)
    integral: Annotated[
        bool, Spec("Add an integral term, with a gain that suits the others.", live=True)
    ] = False
    ki: Annotated[
        Numbers | None,
        Spec("Per joint; setting it turns the integral on.", "1/s³", minimum=0, live=True),
    ] = None
    integral_limit: Annotated[
        Numbers | None,
        Spec(
            "Per joint, the most that the integral adds. Default: a quarter of `peak_effort`, or "
            "what 0.05 rad of error gives where that is unknown.",
            "N m",
            minimum=0,
            live=True,
        ),
    ] = None
    command_delay: Annotated[
        float,
        Spec(
            "From a joint state to its command acting, on top of one period. Default gains and "
            "the gain warning count on it.",
            "s",
            minimum=0,
            live=True,
        ),
    ] = 0.002
    transition_time: Annotated[
        float,
        Spec("Over which a change of mode, gains or payload fades in.", "s", above=0, live=True),
    ] = 0.25
    command_type: Annotated[
        str,
        Spec(
            "What commands hold: joint effort, or motor current in A.",
            choices=("effort", "current"),
        ),
    ] = "effort"
    start_enabled: Annotated[bool, Spec("Send commands without waiting for `~/enable`.")] = False
    state_timeout: Annotated[
        float,
        Spec(
            "Time on a steady clock without a usable state of every commanded joint before a "
            "fault.",
            "s",
            above=0,
            live=True,
        ),
    ] = 0.1
    state_publish_rate: Annotated[
        float, Spec("Of `~/state`; at most about 100.", "Hz", above=0, live=True)
    ] = 50.0
    controller_node: Annotated[
        str,
        Spec(
            "For dynamics_server: the node that `~/set_payload` must reach. Default: "
            "torque_controller or feedforward_relay, whichever runs."
        ),
    ] = ""
    safety: SafetyParameters = field(default_factory=SafetyParameters)
    goal: GoalParameters = field(default_factory=GoalParameters)
    downstream: DownstreamParameters = field(default_factory=DownstreamParameters)
    realtime: RealtimeParameters = field(default_factory=RealtimeParameters)
