"""A finding, as users get it."""

from dataclasses import dataclass, field

# With any of these, a fit would bend the model to suit a misread recording.
MISREADINGS = ("sign", "direction", "swapped", "current", "gravity", "mount")


@dataclass(frozen=True)
class Cause:
    """A likely reason for the error.

    Attributes:
        kind: One of ``MISREADINGS``, or encoder_offset, coupling, payload, masses or friction.
        joints: Those at fault; empty if it is the robot as a whole.
        message: The finding and the cure.
        parameters: The cure by dotted name, where parameters alone are one.
        doubtful: Whether something harmless could look the same, as a stiff cable does a tilt.
        alternatives: The kinds of other causes that fit the recording nearly as well.
    """

    kind: str
    joints: tuple[str, ...]
    message: str
    parameters: dict[str, object] = field(default_factory=dict, hash=False)
    doubtful: bool = False
    alternatives: tuple[str, ...] = ()

    @property
    def misreading(self) -> bool:
        """Whether no fit should be made until this is cured."""
        return self.kind in MISREADINGS and not self.doubtful
