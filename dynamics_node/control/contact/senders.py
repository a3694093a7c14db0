"""Who may steer the tool: the rule between poses and twists, which share one reference source.

Between sources, :mod:`~dynamics_node.control.execution.streaming` applies the same rule.
"""

import math

from dynamics_node.errors import NotReadyError


class Sender:
    """One input. Whoever starts last wins, and a stream that lost must fall silent to start anew.

    Attributes:
        starting: Whether it has begun after a silence, and has yet to take over.
    """

    def __init__(self) -> None:
        self.starting = False
        self._heard, self._barred = -math.inf, ""

    def hear(self, now: float, timeout: float) -> None:
        """Note a message at ``now`` [s]."""
        if not 0 <= now - self._heard <= timeout:
            self.starting, self._barred = True, ""
        self._heard = now

    def bar(self, reason: str) -> None:
        """Refuse the stream that is under way, if there is one."""
        self._barred = reason

    def reopen(self) -> None:
        """Take the next message of a refused stream as a new start."""
        if self._barred:
            self._heard = -math.inf

    def require_turn(self) -> None:
        """Raise :class:`NotReadyError` if the last message belongs to a stream that is refused."""
        if self._barred:
            raise NotReadyError(f"{self._barred} Stop sending for stream.timeout, and start again.")
