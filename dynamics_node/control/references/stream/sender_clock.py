"""How often a stream's messages come, and when one without a stamp was meant for."""

import math
from collections import deque
from statistics import median_low

_GAPS = 15  # that give the usual one
_BURST = 0.25  # of the mean gap, within which messages count as having come together
_MEMORY = 40  # messages over which the beat is fitted
_FORGETTING = 0.1  # of the roughness, with each message


class _Roughness:
    """How unevenly the targets move, if they are taken to be for some series of times."""

    def __init__(self) -> None:
        self.value = self._speed = 0.0

    def add(self, distance: float, gap: float) -> None:
        speed = distance / max(gap, 1e-6)
        self.value += _FORGETTING * (abs(speed - self._speed) - self.value)
        self._speed = speed


class SenderClock:
    """Fits a steady beat to the arrivals, and allows for messages that were lost.

    If the jitter arose in transit, a target is for its beat. If the sender itself was late and
    read its input then, the target is for its arrival. Whichever gives the smoother motion counts.

    Attributes:
        period: [s] between messages; zero until two have come.
    """

    def __init__(self) -> None:
        self.period, self._count = 0.0, 0
        self._arrival = self._beat = self._time = -math.inf
        self._gaps: deque[float] = deque(maxlen=_GAPS)
        self._arrivals: deque[float] = deque(maxlen=_GAPS)  # also those within bursts
        self._position: list[float] = []
        self._by_arrival, self._by_beat = _Roughness(), _Roughness()

    def time_of(self, arrival: float, position: list[float]) -> float:
        """Take a message with this first ``position``, and return the time that it is for [s]."""
        gap, before, came = arrival - self._arrival, self._beat, arrival
        if gap == math.inf:
            self._beat = self._time = arrival
        elif self._in_burst(arrival):  # its last message stands for all
            arrival = self._arrival
        else:
            self._fit(arrival, gap)
            distance = math.dist(position, self._position)
            self._by_arrival.add(distance, gap)
            self._by_beat.add(distance, self._beat - before)
            self._time = self._beat if self._by_beat.value < self._by_arrival.value else arrival
        self._arrival, self._position = arrival, position
        self._arrivals.append(came)
        return self._time

    def _in_burst(self, arrival: float) -> bool:
        arrivals = self._arrivals
        return arrival - arrivals[-1] <= _BURST * (arrival - arrivals[0]) / len(arrivals)

    def _fit(self, arrival: float, gap: float) -> None:
        """Move a least-squares line on by one arrival, or start anew if the rate has changed."""
        self._gaps.append(gap)
        usual = median_low(self._gaps)
        if not 0.7 * usual < self.period < 1.4 * usual:
            self.period, self._beat, self._count = usual, arrival, 2
            return
        self._count = count = min(self._count + 1, _MEMORY)
        beats = max(round((arrival - self._beat) / self.period), 1)
        miss = arrival - self._beat - beats * self.period
        share = miss / (count * (count + 1))
        self._beat += beats * self.period + 2 * (2 * count - 1) * share
        self.period += 6 * share / beats
