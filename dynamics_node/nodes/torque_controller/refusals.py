"""Telling why a message was ignored, as a topic has no way to reply."""

import time
from collections.abc import Callable
from typing import Any

from dynamics_node.errors import DynamicsError

_WARNING_TIME = 5.0  # [s] for which a refusal stays in the diagnostics


class Refusals:
    """Keeps the latest refusal of each topic for a while."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[str, float]] = {}  # by topic: a sentence, and its expiry

    def caught(self, topic: str, take: Callable[[Any], None]) -> Callable[[Any], None]:
        """Return a subscription's callback that notes what ``take`` refuses."""

        def callback(message: Any) -> None:
            try:
                take(message)
            except DynamicsError as error:
                sentence = f"Ignored a message on {topic}: {error}"
                self._latest[topic] = (sentence, time.monotonic() + _WARNING_TIME)

        return callback

    def recent(self) -> list[str]:
        """Return a sentence for each topic that had one lately."""
        now = time.monotonic()
        return [sentence for sentence, expiry in self._latest.values() if expiry > now]
