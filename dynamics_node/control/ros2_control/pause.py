"""Telling a paused simulator from a driver that has died."""

_SAME_CLOCK = 1.0  # [s] between a state's stamp and the simulated clock


class PauseDetector:
    """Counts the wall time in which no state came because simulated time stood still.

    A gap between states counts for as long as the simulated clock ran meanwhile, and never for
    longer than it lasted. Short gaps count in full, as a clock may tick more rarely than states.

    Attributes:
        lost: The wall time [s] to leave out, in all.
        paused: Whether time stands now.
    """

    def __init__(self) -> None:
        self.lost, self.paused = 0.0, False
        self._stamp = self._wall = self._counted = self._lost_before = 0.0
        self._on_clock = False  # a clock that the states do not follow says nothing of their driver

    def update(self, wall: float, clock: float, stamp: float, allowance: float) -> None:
        """Take the present times [s].

        Args:
            wall: On a steady clock.
            clock: On the simulated one. Zero if nobody publishes it: then nothing is paused.
            stamp: Of the newest state; zero if there is none.
            allowance: How much of any gap counts.
        """
        gap, self.paused = wall - self._wall, False
        if clock and self._on_clock:
            ran = max(clock, stamp) - self._stamp
            self._counted = min(gap, max(ran, allowance, self._counted))
            self.lost = self._lost_before + gap - self._counted
            self.paused = self._counted <= allowance < gap / 2
        if stamp != self._stamp:
            self._stamp, self._wall, self._counted, self._lost_before = stamp, wall, 0.0, self.lost
            self._on_clock, self.paused = abs(stamp - clock) < _SAME_CLOCK, False
