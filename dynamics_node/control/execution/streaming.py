"""Who moves the robot while several send: whoever started last.

A stream that loses the robot, to another sender, a trajectory, a stop or a fault, is shut out until
it has been silent for ``stream.timeout``. Otherwise its very next message would undo that.
"""

import math
from collections.abc import Callable
from typing import TypeVar, cast

from dynamics_node.control.execution.follower import TrajectoryFollower
from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.references.stream.chunk import MAX_AHEAD
from dynamics_node.errors import NotReadyError
from dynamics_node.model.robot import Robot

Source = TypeVar("Source", bound=ReferenceSource)


class Streams:
    """Gives each sender that may move the robot its live reference source."""

    def __init__(self, follower: TrajectoryFollower) -> None:
        self._follower = follower
        self._heard: dict[str, float] = {}  # [s]: how far those have sent that run or are shut out
        self._until = -math.inf  # likewise for the message in hand
        self._sender: str | None = None
        self._source, self._motion = follower.reference.source, 0

    @property
    def warning(self) -> str:
        """What is amiss with the latest motion, if that is a stream; else empty."""
        return self._source.warning if self._has_robot() else ""

    def require_open(self, sender: str, span: float = 0.0) -> None:
        """Note a message, and raise :class:`NotReadyError` unless its sender may move the robot.

        ``span`` is for how long the message says what to do [s]; silence counts from its end.
        """
        follower = self._follower
        now = follower.filter.state.time if follower.filter.state else -math.inf
        timeout = follower.robot.parameters.stream.timeout
        ongoing = now - self._heard.get(sender, -math.inf) <= timeout
        self._until = now + min(span, MAX_AHEAD)
        if ongoing or follower.supervisor.fault:  # a reset must not set the robot moving
            self._heard[sender] = self._until
        follower.supervisor.require_unpaused()
        if ongoing and not (sender == self._sender and self._has_robot()):
            raise NotReadyError(
                "This stream was stopped, or another motion took over. To start it again, call "
                f"~/resume, or send nothing for {timeout:g} s after its last point."
            )

    def source_for(self, sender: str, make: Callable[[Robot], Source]) -> Source | None:
        """Return the source for an open sender's message; None while a trajectory is checked.

        A new one, from ``make``, takes over once whatever runs has come to rest.
        """
        follower = self._follower
        assert follower.filter.state is not None
        self._heard[sender] = self._until
        if sender == self._sender and self._has_robot():
            if follower.reference.live:
                return cast(Source, self._source)
            if follower.filter.state.time < follower.reserved_until:
                return None
        self._sender, self._source = sender, (source := make(follower.robot))
        self._motion = follower.follow_from_rest(source)
        return source

    def reopen(self) -> None:
        """Let the senders that are shut out start again."""
        running = self._sender if self._has_robot() else None
        self._heard = {sender: time for sender, time in self._heard.items() if sender == running}

    def _has_robot(self) -> bool:
        return self._follower.motion == self._motion and self._follower.interruption is None
