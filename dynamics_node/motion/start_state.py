"""What a saved plan says of the robot beside its motion, as ``moveit_msgs/RobotState`` does."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dynamics_node.arrays import Array
from dynamics_node.model.loads import Payload

START_TOLERANCE = 0.01  # [rad or m]; MoveIt's default allowed_start_tolerance


@dataclass(frozen=True)
class AttachedObject:
    """Something that the robot carries throughout a plan.

    Attributes:
        name: Its id.
        link: The link that it moves with.
        body: Its mass, which is zero if unknown; and where that lies at the start, in a
            ``frame`` that need not be ``link``.
    """

    name: str
    link: str
    body: Payload


@dataclass(frozen=True, eq=False)
class StartState:
    """The robot as a plan finds it.

    Attributes:
        positions: [rad or m] by joint, also of those that the plan does not move.
        attached: What it carries.
        poses: The (4, 4) transform across each floating or planar joint. One that the robot's
            description lacks is MoveIt's virtual joint, from ``world`` to the root link.
        world: The name of the frame in which the plan was made. Its z axis points up.
    """

    positions: Mapping[str, float] = field(default_factory=dict)
    attached: tuple[AttachedObject, ...] = ()
    poses: Mapping[str, Array] = field(default_factory=dict)
    world: str = ""
