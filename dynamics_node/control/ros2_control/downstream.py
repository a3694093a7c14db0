"""The ros2_control controller that takes our output: its parameters, generated and checked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.gains import GainDesign
from dynamics_node.errors import ParameterError
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters
from dynamics_node.parameters.file import dump_sections
from dynamics_node.parameters.root import per_joint

WAYS = ("direct", "guarded", "relay")
INTERFACES = ("effort", "position")
DEFAULT_RATE = 500  # [Hz] of the manager; gains for it also suit a faster one
BROADCASTER = "joint_state_broadcaster"

# Two settings of joint_trajectory_controller that are true by default, and must not be. With the
# first it runs a message from its arrival instead of its stamp, so the reference jumps back. With
# the second it starts from whatever old position is left on the command interface.
BLENDING = "allow_trajectory_replacement"
OLD_COMMAND = "set_last_command_interface_value_as_state_on_activation"

PARTIAL_GOALS = "allow_partial_joints_goal"

_GAINS = ("p", "d", "i", "ff_velocity_scale")
_CLAMPS = {"u_clamp_min": -np.inf, "u_clamp_max": np.inf}
SCALINGS = ("speed_scaling.state_interface", "speed_scaling_interface_name")  # stock, and UR's
# The second came with 4.22, as did efforts in trajectories. No parameter tells the version itself.
_BEFORE_EFFORTS, _WITH_EFFORTS = "open_loop_control", "interpolate_from_desired_state"
_CURE = "`dynamics controllers` writes parameters that fit."


class DownstreamFeedback(NamedTuple):
    """What is added to our efforts: a PD term, cut at ``least`` and ``most``. Joint side, (n,)."""

    stiffness: Array
    damping: Array
    least: Array
    most: Array


def node_for(way: str) -> str:
    """Return the name of our node that drives the robot in this way."""
    return "feedforward_relay" if way == "relay" else "torque_controller"


def controller_for(way: str, parameters: Parameters) -> str:
    """Return the name that the manager knows the downstream controller by."""
    return parameters.downstream.controller.rpartition("/")[2] or f"{way}_controller"


def controllers_file(
    robot: Robot, way: str, rate: int = DEFAULT_RATE, interface: str = "effort"
) -> str:
    """Return a parameter file for a controller_manager that runs at ``rate`` [Hz].

    It suits any namespace. A joint_trajectory_controller's gains are the PD modes' ``stiffness``
    and ``damping``, in the units of the command. The relay alone can do with the position
    ``interface``.
    """
    if not 0 < rate <= 100_000:
        raise ParameterError(f"The rate is {rate}. Give the manager's update_rate, in Hz.")
    if interface != "effort" and way != "relay":
        raise ParameterError(
            f"The {way} way sends efforts, which a {interface} interface does not take. Use the "
            "relay way."
        )
    own: dict[str, Any] = {"joints": list(robot.joints)}
    if way == "direct":
        _refuse_position_loop(robot)
        kind = "forward_command_controller/ForwardCommandController"
        own["interface_name"] = "effort"
    else:
        kind = "joint_trajectory_controller/JointTrajectoryController"
        own |= {
            "command_interfaces": [interface],
            "state_interfaces": ["position", "velocity"],
            "cmd_timeout": 0.0,  # a timeout would drop the effort that carries the arm
            BLENDING: False,
        }
        if interface == "position":
            own[OLD_COMMAND] = False
        elif robot.parameters.downstream.drive_stiffness is None:
            own["gains"] = _gains(robot, 1 / rate)
        else:
            own |= {"command_interfaces": ["position", "effort"], OLD_COMMAND: False}
    name = controller_for(way, robot.parameters)
    manager = robot.parameters.downstream.controller_manager.rpartition("/")[2]
    sections = {
        f"/**/{manager}": {
            "update_rate": rate,
            BROADCASTER: {"type": f"{BROADCASTER}/JointStateBroadcaster"},
            name: {"type": kind},
        },
        # A spawner looks for the type here, when it adds the controller to a running manager.
        f"/**/{name}": {"type": kind, **own},
    }
    option = f" --interface {interface}" * (interface != "effort")
    heading = f"# From `dynamics controllers --way {way}{option} --rate {rate}`.\n"
    return heading + dump_sections(sections)


def parameter_names(robot: Robot, *, trajectories: bool) -> list[str]:
    """Return the downstream parameters that the checks below read."""
    if not trajectories:
        return ["joints", "interface_name", "command_interfaces"]
    gains = [f"gains.{joint}.{gain}" for joint in robot.joints for gain in (*_GAINS, *_CLAMPS)]
    general = ["joints", "command_joints", "command_interfaces", "interpolation_method"]
    general.append(PARTIAL_GOALS)
    return [*general, _BEFORE_EFFORTS, _WITH_EFFORTS, *SCALINGS, *_give_ups(robot), *gains]


def check_forward_controller(robot: Robot, values: Mapping[str, Any]) -> None:
    """Raise :class:`ParameterError` unless it puts our commands on the right effort interfaces."""
    name = _check_joints(robot, values)
    _refuse_position_loop(robot)
    if values["command_interfaces"]:
        raise ParameterError(f"'{name}' takes trajectories. Set downstream.guarded to true.")
    if values["interface_name"] not in (None, "", "effort", "current", "torque"):
        raise ParameterError(
            f"'{name}' commands the {values['interface_name']} interface, so efforts would be "
            "taken for something else. Set its interface_name to effort."
        )


def check_trajectory_controller(
    robot: Robot, values: Mapping[str, Any], *, guarded: bool
) -> DownstreamFeedback:
    """Return the feedback that acts beside ours.

    Raises:
        ParameterError: If it would not pass our efforts on, or could not hold the arm alone.
    """
    name = _check_joints(robot, values)
    if values[_BEFORE_EFFORTS] is not None and values[_WITH_EFFORTS] is None:
        raise ParameterError(
            f"'{name}' is a joint_trajectory_controller older than 4.22, which rejects every "
            "trajectory with efforts. Upgrade ros2_controllers, or use the direct way."
        )
    interfaces = sorted(values["command_interfaces"] or ())
    problem = _interface_problem(robot, interfaces, guarded=guarded)
    if problem := problem or _routing_problem(robot, values) or _timing_problem(robot, values):
        raise ParameterError(f"'{name}' {problem}. {_CURE}")
    if "position" in interfaces:  # it passes both on, and its gains are idle
        given = robot.parameters.downstream.drive_stiffness or (0.0,)
        stiffness = per_joint("downstream.drive_stiffness", given, robot.joints)
        unbounded = np.full(len(stiffness), np.inf)
        return DownstreamFeedback(stiffness, 0 * stiffness, -unbounded, unbounded)
    p, d, i, velocity_scale = (_gain(robot, values, gain, 0.0) for gain in _GAINS)
    least, most = _clamps(robot, values)
    if (weak := (p <= 0) | (d <= 0)).any():
        joint = robot.joints[weak.argmax()]
        problem = f"has a p or d gain of zero, or of the wrong sign, for {joint}, so it cannot hold"
    elif velocity_scale.any() or (guarded and i.any()):
        problem = "has an i or ff_velocity_scale gain, which would add effort that we cannot count"
    elif (one_sided := ~((least < 0) & (most > 0))).any():
        joint = robot.joints[one_sided.argmax()]
        problem = f"has a u_clamp that lets it push {joint} one way at most, so it cannot hold"
    else:
        return DownstreamFeedback(p, d, least, most)
    raise ParameterError(f"'{name}' {problem}. {_CURE}")


def trajectory_controller_warnings(robot: Robot, values: Mapping[str, Any]) -> list[str]:
    """Return what a controller that passed the check may yet do to our efforts."""
    name, warnings = robot.parameters.downstream.controller, []
    least, most = _clamps(robot, values)
    clamp = np.minimum(-least, most)
    if list(values["command_interfaces"]) == ["effort"]:
        weak = (clamp < robot.limits.peak_effort).nonzero()[0]
        if cuts := ", ".join(f"{robot.joints[index]} at {clamp[index]:.3g}" for index in weak):
            warnings.append(
                f"'{name}' cuts its feedback by u_clamp: {cuts} N m or N. Left to itself, it "
                "cannot hold a greater load that the model lacks."
            )
    if tuple(values["command_joints"] or robot.joints) != robot.joints:
        warnings.append(
            f"'{name}' writes to {', '.join(values['command_joints'])} by its command_joints. "
            "What becomes of our efforts from there on is not checked."
        )
    return warnings


def _interface_problem(robot: Robot, interfaces: list[str], *, guarded: bool) -> str:
    position_loop = robot.parameters.downstream.drive_stiffness is not None
    if not interfaces:
        return "is no joint_trajectory_controller, as it has no command_interfaces"
    if interfaces == ["effort", "position"]:
        lacks = "has position among its command_interfaces, so downstream.drive_stiffness is needed"
        return lacks if guarded and not position_loop else ""
    if guarded and "effort" not in interfaces:
        return f"has the command_interfaces {interfaces}, which only the relay way can serve"
    if position_loop:
        return f"has the command_interfaces {interfaces}, but downstream.drive_stiffness is set"
    if interfaces != ["effort"]:
        return f"has the command_interfaces {interfaces}, not [effort]"
    return ""


def _routing_problem(robot: Robot, values: Mapping[str, Any]) -> str:
    """Tell if ``command_joints`` drops or swaps joints. In a chain, they have a prefix."""
    targets = [name.rpartition("/")[2] for name in values["command_joints"] or robot.joints]
    pairs = zip(targets, robot.joints, strict=False)
    swapped = any(target != joint and target in robot.joints for target, joint in pairs)
    if swapped or len(targets) != len(robot.joints):
        return f"has the command_joints {', '.join(targets)}, so efforts would miss their joints"
    return ""


def _timing_problem(robot: Robot, values: Mapping[str, Any]) -> str:
    if key := next(filter(values.get, _give_ups(robot)), None):
        return f"sets {key}, past which it would drop the effort that carries the arm"
    if key := next(filter(values.get, SCALINGS), None):
        return f"sets {key}, which would slow a motion and keep the efforts of its full speed"
    if values["interpolation_method"] == "none":
        return "does not interpolate, so it would jump from point to point"
    return ""


def _refuse_position_loop(robot: Robot) -> None:
    if robot.parameters.downstream.drive_stiffness is not None:
        raise ParameterError(
            "downstream.drive_stiffness says that the driver takes a position too, but the direct "
            "way sends none. Use the guarded way or the relay."
        )


def _gain(robot: Robot, values: Mapping[str, Any], gain: str, default: float) -> Array:
    """Return one of its gains at the joints, shape (n,)."""
    given = (values[f"gains.{joint}.{gain}"] for joint in robot.joints)
    at_joints: Array = robot.effort_per_command() * [default if x is None else x for x in given]
    return at_joints


def _clamps(robot: Robot, values: Mapping[str, Any]) -> Array:
    """Return the least and the most that its PID gives at the joints, shape (2, n)."""
    return np.sort([_gain(robot, values, *clamp) for clamp in _CLAMPS.items()], axis=0)


def _gains(robot: Robot, period: float) -> dict[str, dict[str, float]]:
    gains, unit = GainDesign(robot).gains(robot.parameters, period), robot.effort_per_command()
    table = {}
    for name, p, d in zip(robot.joints, gains.stiffness / unit, gains.damping / unit, strict=True):
        if not (p and d):
            raise ParameterError(
                f"'stiffness' or 'damping' is zero for {name}, so joint_trajectory_controller "
                "could not hold it. Raise it, or leave both unset."
            )
        table[name] = {"p": float(f"{p:.4g}"), "d": float(f"{d:.4g}")}
    return table


def _give_ups(robot: Robot) -> list[str]:
    """Return the limits at which that controller swaps our trajectory for a hold without effort."""
    tolerances = [f"constraints.{joint}.trajectory" for joint in robot.joints]
    return ["cmd_timeout", "constraints.goal_time", *tolerances]


def _check_joints(robot: Robot, values: Mapping[str, Any]) -> str:
    name, theirs = robot.parameters.downstream.controller, tuple(values["joints"])
    if theirs != robot.joints:
        raise ParameterError(
            f"'{name}' has the joints {', '.join(theirs)}, but 'joints' is "
            f"{', '.join(robot.joints)}. Efforts would reach the wrong joints. Make the two lists "
            "equal, or leave 'joints' unset."
        )
    return name
