"""The parameter file of a robot that has learned."""

from typing import Any

from dynamics_node.errors import NotReadyError
from dynamics_node.model.learned import DRIVE_TERMS
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters


def learned_parameters(robot: Robot) -> tuple[Parameters, str]:
    """Return the robot's parameters with the learned values stated, and what was left out.

    Raises:
        NotReadyError: If nothing has been learned.
    """
    if robot.learned is None:
        raise NotReadyError("Nothing has been learned. Set adaptation.enabled, and move the robot.")
    # A stated value would count as one that the hardware makes up for.
    hardware, changes = robot.parameters.hardware_compensation, dict[str, Any]()
    changes |= {"joints": robot.joints, "tool_frame": robot.tool_frame}
    if not hardware.payload:
        changes |= {f"payload.{name}": value for name, value in vars(robot.payload).items()}
    for term, values in zip(DRIVE_TERMS, robot.learned.drive_terms.tolist(), strict=True):
        if term == "armature" or not hardware.friction:
            for joint, value in zip(robot.joints, values, strict=True):
                changes[f"actuators.{joint}.{term}"] = float(f"{value:.5g}")
    changes |= {f"actuators.{joint}.rotor_inertia": None for joint in robot.joints}
    left_out = " and ".join(name for name in ("payload", "friction") if getattr(hardware, name))
    remark = f"It keeps the stated {left_out}, which hardware_compensation refers to."
    return robot.parameters.updated(changes), remark if left_out else ""
