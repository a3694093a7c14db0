"""The bookkeeping of accepted trajectories, for the torque loop and the relay alike."""

from dynamics_node.control.execution.rendezvous import Conditions, Progress, Rendezvous
from dynamics_node.control.references.trajectory import Leg, Reference
from dynamics_node.control.state.filter import State
from dynamics_node.motion.curve import Curve


class Motions:
    """Schedules curves on a reference, and remembers how the latest fared.

    Attributes:
        latest: Its number; 0 before the first.
        start: When it started or starts, on the controller's clock [s].
        interruption: Why it was cut short; empty if it was not.
        waiting: A curve that starts with the next state.
    """

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self.latest = 0
        self.start = 0.0
        self.interruption = ""
        self.waiting: Curve | None = None

    def rendezvous(
        self, now: float, wanted: float | None, lead: float | None, conditions: Conditions
    ) -> Rendezvous:
        """Offer a start.

        Args:
            now: The present time [s].
            wanted: The time of the trajectory's stamp; None if that is zero.
            lead: How far ahead the start must lie [s]; None if it can wait for the next state.
            conditions: For the check.
        """
        generation = self._reference.generation
        if lead is None:
            return Rendezvous(generation, None, self._reference.at(now), 0.0, 0.0, conditions)
        time = max(now + lead, now if wanted is None else wanted)
        present = self._reference.at(time)
        age = 0.0 if wanted is None else time - wanted
        return Rendezvous(generation, time, present, age, time - now, conditions)

    def accept(self, now: float, curve: Curve, rendezvous: Rendezvous) -> int | None:
        """Schedule the curve and return its number, or None if the rendezvous has lapsed."""
        reference, time = self._reference, rendezvous.time
        if rendezvous.generation != reference.generation or (time is not None and time < now):
            return None
        if time is None:
            self.waiting = curve
            reference.generation += 1
        else:
            if self.waiting:  # it has yet to start, so the plan does not know of it
                return None
            reference.schedule(Leg(curve, time))
        self.latest, self.start, self.interruption = self.latest + 1, time or now, ""
        return self.latest

    def start_waiting(self, now: float) -> None:
        """Start the curve that waited for this state."""
        if self.waiting is not None:
            self._reference.schedule(Leg(self.waiting, now))
            self.waiting, self.start = None, now

    def interrupt(self, reason: str) -> None:
        """Note that the latest motion ends early, or can no longer reach its goal."""
        self.waiting = None
        self.interruption = self.interruption or reason

    def progress(self, state: State, epoch: float, conditions: Conditions) -> Progress:
        """Tell how the latest motion is getting on at ``state``."""
        return Progress(
            motion=self.latest,
            interruption=self.interruption,
            resting=self._reference.resting and self.waiting is None,
            stamp=state.time + epoch,
            elapsed=state.time - self.start,
            desired=self._reference.advance(state.time),
            position=state.position,
            velocity=state.velocity,
            conditions=conditions,
        )
