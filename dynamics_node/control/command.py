"""What the controller answers a state with."""

from dataclasses import dataclass

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.state.filter import State
from dynamics_node.motion.curve import Point


@dataclass(slots=True)
class Command:
    """The answer to one state. Arrays have shape (n,) and are never changed.

    Attributes:
        effort: Joint effort to send: without what the hardware adds, before ``sign`` and amperes.
        model: The model's part of the total.
        compensated: What the hardware adds; None if nothing.
        reference: Where the joints should be.
        state: What was measured.
        saturated: Which joints were cut at the effort limit.
        rate_limited: Which were cut at the effort rate limit.
        presliding: The part of ``model`` that friction's memory of the way adds; None if none.
    """

    effort: Array
    model: Array
    compensated: Array | None
    reference: Point
    state: State
    saturated: Mask
    rate_limited: Mask
    presliding: Array | None = None

    @property
    def total(self) -> Array:
        """What the drives give: ``effort``, and what the hardware adds."""
        return self.effort if self.compensated is None else self.effort + self.compensated
