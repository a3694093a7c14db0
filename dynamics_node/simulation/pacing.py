"""When the simulator steps: by the wall clock, or once for each answered state."""

import math

_LONGEST_CATCH_UP = 0.25  # [s]
_PROBE_PERIOD = 0.02  # [s] between states while no controller has answered
_LONGEST_SILENCE = 0.25  # [s] before a state counts as lost


class RealTime:
    """Steps are due at whole periods, so that lateness does not add up.

    Attributes:
        deadline: When the next step is due.
        skipped: The time [s] that was given up in long stalls.
    """

    def __init__(self, period: float, now: float) -> None:
        self._period = period
        self.deadline = now + period
        self.skipped = 0.0

    def steps_due(self, now: float) -> int:
        """Return how many steps to take now: after a stall several, as a real arm moves on."""
        due = max(math.floor((now - self.deadline) / self._period) + 1, 0)
        taken = min(due, math.ceil(_LONGEST_CATCH_UP / self._period))
        self.deadline += due * self._period
        self.skipped += (due - taken) * self._period
        return taken


class Lockstep:
    """Keeps one command in flight, although commands carry no stamp and states may be lost.

    A state must be sent again while nobody answers: the controller may not be discovered or
    enabled yet. A controller that was only slow then answers every copy, and stepping for each
    answer would delay all later commands. So states and answers are counted, and a step waits
    until all are answered or the answers have stopped.

    Attributes:
        deadline: When to stop waiting, and step or send again.
        answered: Whether the present state has an answer.
    """

    def __init__(self, state_timeout: float) -> None:
        self._patience = min(state_timeout / 3, _LONGEST_SILENCE)
        self._unanswered = 0
        self.deadline = -math.inf
        self.answered = False

    def sent(self, now: float, *, probing: bool) -> None:
        """Note that a state went out; ``probing`` while no controller has driven the robot."""
        self._unanswered = 1 if self.answered else self._unanswered + 1
        self.answered = False
        self.deadline = now + (min(self._patience, _PROBE_PERIOD) if probing else self._patience)

    def received(self, now: float) -> None:
        """Note that a command came in."""
        self._unanswered -= 1
        self.answered = True
        self.deadline = now + self._patience if self._unanswered > 0 else now
