"""Motors that turn with several joints, as a cause."""

from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.fitting.coupling import find_couplings
from dynamics_node.identification.fitting.fitted_model import as_parameters
from dynamics_node.identification.samples import Samples
from dynamics_node.model.robot import Robot
from dynamics_node.model.transmissions import as_parameter


def coupling_causes(robot: Robot, samples: Samples) -> list[Cause]:
    """Return a cause for each transmission that the efforts show and the robot lacks."""
    return [
        Cause(
            "coupling",
            item.joints,
            f"{', '.join(item.joints)} share motors: friction and rotor inertia follow their "
            f"combined motion. If the arm is built so, {as_parameter(item)}",
            as_parameters([item]),
        )
        for item in find_couplings(robot, samples)
    ]
