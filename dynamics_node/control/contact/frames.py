"""Targets that wait to learn where their frame is, because it is no link of the robot."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from dynamics_node.arrays import Array
from dynamics_node.errors import DynamicsError, InputError

_LONGEST_NAME = 255
_PATIENCE = 10.0  # [s]; a target that has waited longer would come as a surprise
_WARNING_TIME = 5.0  # [s]


@dataclass(frozen=True, eq=False)
class Lookup:
    """A question for the (4, 4) pose of ``frame`` in the root link, which ``then`` takes.

    Attributes:
        stamp: The ROS time that is meant [s]; zero means the latest.
        asked: When it was asked, on the controller's clock [s].
    """

    frame: str
    stamp: float
    asked: float
    then: Callable[[Array], None]


class FrameLookups:
    """The questions for whoever knows frames, such as TF: one at a time, and each sender's newest.

    Attributes:
        obstacle: Why nobody will answer; whoever does sets it to the empty string.
        waiting: By sender, the questions that :meth:`take` has yet to hand out.
    """

    def __init__(self) -> None:
        self.obstacle = "Only the node looks frames up in TF."
        self.waiting: dict[Hashable, Lookup] = {}
        self._open: tuple[Hashable, Lookup] | None = None
        self._failure, self._failed = "", -math.inf

    def ask(self, sender: Hashable, lookup: Lookup) -> None:
        """Queue a question, or raise :class:`InputError` if it can have no answer."""
        if self.obstacle:
            raise InputError(self.obstacle)
        if len(lookup.frame) > _LONGEST_NAME:
            raise InputError(f"Give a frame's name of at most {_LONGEST_NAME} characters.")
        self.waiting[sender] = lookup

    def drop(self, sender: Hashable) -> None:
        """Forget a sender's questions, also one that is being answered."""
        self.waiting.pop(sender, None)
        if self._open and self._open[0] is sender:
            self._open = None

    def take(self) -> Lookup:
        """Hand out a question that is ``waiting``. Call :meth:`answer` before the next."""
        sender = next(iter(self.waiting))
        self._open = sender, self.waiting.pop(sender)
        return self._open[1]

    def answer(self, result: Array | DynamicsError, now: float) -> None:
        """Take the pose or the failure at ``now`` [s], unless the question has been dropped."""
        if self._open is None:
            return
        (_, lookup), self._open = self._open, None
        try:
            if isinstance(result, DynamicsError):
                raise result
            if now - lookup.asked > _PATIENCE:
                raise InputError("TF answered too late. Send it again.")
            lookup.then(result)
        except DynamicsError as error:
            self._failure, self._failed = f"Ignored a target in '{lookup.frame}': {error}", now

    def warning(self, now: float) -> str:
        """Return why a target was dropped shortly before ``now`` [s], or an empty string."""
        return self._failure if now - self._failed < _WARNING_TIME else ""
