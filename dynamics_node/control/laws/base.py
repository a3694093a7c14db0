"""The interface of a control law, for the eight modes and for a user's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from dynamics_node.arrays import Array
from dynamics_node.control.laws.gains import Gains
from dynamics_node.control.references.hold import MeasuredState
from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.safety.faults import Cause
from dynamics_node.control.state.filter import State
from dynamics_node.errors import ParameterError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point

if TYPE_CHECKING:
    from dynamics_node.control.contact.interaction import Interaction


class Effort(NamedTuple):
    """What a law asks for [N m or N], each of shape (n,). The total is their sum.

    Attributes:
        model: What the model says that the motion takes.
        feedback: What the error adds.
        integrand: [N m/s] for the controller to integrate, with its bound and anti-windup; or None.
    """

    model: Array
    feedback: Array
    integrand: Array | None = None


class LawError(ParameterError):
    """A law could not be built, or gave no usable effort. In the loop, ``cause`` is the fault's."""

    def __init__(self, message: str, cause: Cause = Cause.LAW_ERROR) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True, eq=False)
class LawContext:
    """What a law is built from; see the attributes of :class:`Law`."""

    robot: Robot
    gains: Gains
    options: Mapping[str, Any]
    interaction: "Interaction"


class Law:
    """A control law: the effort for a state and a reference. A subclass gives :meth:`effort`.

    A new object is built whenever a parameter or the loop's rate changes, and the controller blends
    from the old one to it.

    Attributes:
        robot: The controller's model, with the payload in force. Do not change it.
        options: The ``law.`` parameters by name. A list of numbers is an array.
        gains: The gains that ``bandwidth`` and the gain parameters give.
        warning: A sentence for the diagnostics; empty if all is well.
        defaults: Set it to the options and their defaults, to have any other option refused.
        follows_trajectories: If false, it takes none, and its reference is the measured state.
        holds: Whether its feedback can brake and hold every joint. If not, computed torque brakes.
        rejects_disturbances: Whether it means to hold its course whatever pushes on it, so that
            ``observer.cancel_disturbances`` and a force sensor add to its effort.
        moves_freely: Whether its effort alone moves the robot, which is not meant to touch
            anything. ``adaptation.enabled`` learns only under such a law.
        counts_friction: Whether its model part holds the drives' losses at the reference's
            velocity, as ``inverse_dynamics`` does. The controller then adds presliding to it.
        compliant: Whether it is a spring that is meant to be pushed. With ``counts_friction``, it
            then gets ``task.friction_compensation``.
    """

    defaults: ClassVar[Mapping[str, Any] | None] = None
    follows_trajectories: ClassVar[bool] = True
    rejects_disturbances: ClassVar[bool] = False
    moves_freely: ClassVar[bool] = True
    counts_friction: ClassVar[bool] = False
    compliant: ClassVar[bool] = False
    takes_pose_targets: ClassVar[bool] = False
    takes_wrenches: ClassVar[bool] = False
    uses_pd_gains: ClassVar[bool] = False  # `stiffness` and `damping`, rather than `kp` and `kd`
    holds = False
    needs_observer = False
    warning = ""
    reference_source: ReferenceSource | None = None  # in place of trajectories

    def __init__(self, context: LawContext) -> None:
        self.robot, self.gains, self.options = context.robot, context.gains, context.options
        self.interaction = context.interaction
        if not self.follows_trajectories:
            self.reference_source = MeasuredState()
        self.setup()

    def setup(self) -> None:
        """Prepare what :meth:`effort` needs. An exception here refuses the parameters."""

    def effort(self, state: State, reference: Point) -> Effort:
        """Return the total effort, whatever part of it the hardware adds by itself.

        Args:
            state: The measured ``position`` and ``velocity``, shape (n,), with ``time`` and ``dt``.
            reference: The ``position``, ``velocity`` and ``acceleration`` to follow, shape (n,).
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method effort(state, reference)")

    def modelled_motion(self, state: State, reference: Point) -> Point:
        """Return the motion whose inverse dynamics is the model part, to show it term by term."""
        return Point.at_rest(state.position)

    def planned_motion(self, reference: Point) -> Point | None:
        """Return the motion that the last effort aimed for; None if it left the robot free."""
        return None if isinstance(self.reference_source, MeasuredState) else reference

    def tool_compliance(self, state: State) -> Array | None:
        """Return how far each joint's effort shifts the tool at rest, (6, n); None if unknown."""
        return None


def holding_effort(robot: Robot, position: Array, velocity: Array | None = None) -> Array:
    """Return the total effort that carries the robot's weight.

    Friction that the hardware makes up for at ``velocity`` is part of it, lest it be cancelled.
    """
    if velocity is not None and robot.parameters.hardware_compensation.friction:
        return robot.body.gravity(position) + robot.drives.losses(velocity)
    return robot.holding_effort(position)
