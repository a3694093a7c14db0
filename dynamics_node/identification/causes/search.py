"""The search for the faults that a recording supports.

The fault that makes the recording most probable is assumed, and the search goes on beside it. One
that a later one makes needless is dropped again, and so is one that explains too little.
"""

from dataclasses import replace
from operator import attrgetter

from dynamics_node.identification.causes.cause import MISREADINGS, Cause
from dynamics_node.identification.causes.channels import Direction, Sign, Swap
from dynamics_node.identification.causes.current import Current
from dynamics_node.identification.causes.evidence import Evidence
from dynamics_node.identification.causes.fault import Fault, Fit
from dynamics_node.identification.causes.gravity import Mount, NoGravity
from dynamics_node.identification.causes.offset import Offset
from dynamics_node.identification.causes.remainder import remaining_causes
from dynamics_node.identification.causes.setup import FEWEST_SAMPLES, FLOOR, Observations, Setup
from dynamics_node.identification.samples import Samples
from dynamics_node.model.robot import Robot

KINDS: tuple[type[Fault], ...] = (Current, NoGravity, Mount, Swap, Direction, Sign, Offset)

_COST = attrgetter("cost")
_ROUNDS = 5
# In log odds:
_TIE = 8.0
_CLEAR = 5.0  # a fault that is no further ahead of having none is doubtful
_PROMISING = 20.0  # less is no reason to search on, with the recording still unexplained
_DECISIVE = 120.0  # more names a fault even beside noise that nothing explains


def likely_causes(robot: Robot, samples: Samples) -> list[Cause]:
    """Return the likely causes of the model's error, the plainest first; none without motion."""
    if (~samples.standing.all(axis=1)).sum() < FEWEST_SAMPLES:
        return []
    seen = Observations(robot, samples)
    if not seen.heard.any():
        return []
    setup, causes, far_off = Setup.stated(robot), [], False
    if seen.misfit(setup).max() > 2 * FLOOR**2:
        search = _Search(seen)
        causes = search.run()
        setup, far_off = search.fit.setup, search.fit.far_off
    if any(cause.kind in MISREADINGS for cause in causes):
        return causes
    return causes + remaining_causes(seen, setup, far_off=far_off)


class _Search:
    def __init__(self, seen: Observations) -> None:
        self._seen, self._evidence = seen, Evidence(seen)
        self.fit = self._evidence.fit(())
        self._lacking: dict[Fault, Fit] = {}  # the fit without each of the faults
        self._rivals: dict[tuple[str, tuple[int, ...]], list[Fault]] = {}

    def run(self) -> list[Cause]:
        """Return the faults as causes, and leave ``fit`` with just those."""
        for _ in range(_ROUNDS):
            before = self.fit.cost
            if not self._add_best():
                break
            if before - self.fit.cost < (_TIE if self.fit.plausible else _PROMISING):
                break
        causes: list[Cause] = []
        while len(causes) < len(self.fit.faults):
            fault = self.fit.faults[-1 - len(causes)]  # the last to be found is the most doubtful
            if cause := self._cause(fault):
                causes.append(cause)
            else:
                causes.clear()
                self._assume(self._lacking[fault])
        order = {kind.kind: index for index, kind in enumerate(KINDS)}
        return sorted(causes, key=lambda cause: order.get(cause.kind, len(order)))

    def _add_best(self) -> bool:
        seen, fit, tried = self._seen, self.fit, []
        least = fit.cost
        for kind in KINDS:
            for fault in kind.guesses(seen, fit):
                if fit.faults and fault.values.size and fault.replaces(fit.faults[-1]):
                    continue  # it has just been fitted
                bound = (fit.cost + least) / 2 + _TIE
                tried.append(self._evidence.fit(fit.faults_with(fault), bound))
                least = min(least, tried[-1].cost)
        tried.sort(key=_COST)
        if least > fit.cost - 1:
            return False
        best, *rivals = (item.faults[-1] for item in tried if item.cost < least + _TIE)
        self._rivals[best.kind, best.joints] = [
            x for x in rivals if (x.kind, x.joints) != (best.kind, best.joints)
        ]
        self._assume(tried[0])
        return True

    def _without(self, fault: Fault) -> Fit:
        """Fit the other faults from two starts, lest this one gets credit for a better optimum."""
        others = tuple(x for x in self.fit.faults if x is not fault)
        starts = None, self.fit.variances.loosened()
        return min((self._evidence.fit(others, start=start) for start in starts), key=_COST)

    def _assume(self, fit: Fit) -> None:
        """Take a fit, less the faults that it does not need."""
        self.fit = fit
        self._lacking = {fault: self._without(fault) for fault in fit.faults}
        best = min(self._lacking.values(), key=_COST, default=fit)
        if best.cost < fit.cost:
            self._assume(best)

    def _cause(self, fault: Fault) -> Cause | None:
        """Return an assumed fault as a cause, with what doubt remains; None if too much does."""
        seen, fit = self._seen, self.fit
        support = self._lacking[fault].cost - fit.cost
        if not fault.credible(seen, fit) and (fit.far_off or support < _DECISIVE):
            return None
        if not (cause := fault.cause(seen, fit)):
            return None
        message = cause.message
        rivals = {
            " of ".join(filter(None, (rival.kind, ", ".join(rival.names(seen)))))
            for rival in self._rivals[fault.kind, fault.joints]
        }
        if rivals:
            message += f" This motion cannot tell it from: {'; '.join(sorted(rivals))}."
        if weak := support < _CLEAR:
            message += " The evidence is weak: check it on the robot before you change anything."
        return replace(cause, message=message, doubtful=cause.doubtful or weak)
