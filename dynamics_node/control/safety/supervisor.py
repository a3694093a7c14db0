"""The supervisor: a state machine that says what the controller may do, and latches faults."""

from dataclasses import dataclass
from enum import Enum


class Phase(str, Enum):
    """What the controller is doing."""

    WAITING = "waiting"  # for the first joint state
    STANDBY = "standby"  # not in charge of the robot; the reference follows the measurement
    HOLDING = "holding"  # the mode's law, with no trajectory
    TRACKING = "tracking"
    BRAKING = "braking"
    FAULT = "fault"  # brakes and holds until a reset


class Event(Enum):
    """What moves the supervisor on."""

    FIRST_STATE = "first state"
    ENGAGE = "enabled and downstream active"
    RELEASE = "downstream inactive"
    START = "trajectory"
    STOP = "stop or cancel"
    REST = "at rest"
    FAULT = "fault"
    RESET = "reset"


_IN_CHARGE = (Phase.HOLDING, Phase.TRACKING, Phase.BRAKING)

TRANSITIONS: dict[tuple[Phase, Event], Phase] = {
    (Phase.WAITING, Event.FIRST_STATE): Phase.STANDBY,
    (Phase.STANDBY, Event.ENGAGE): Phase.BRAKING,
    (Phase.HOLDING, Event.STOP): Phase.BRAKING,
    (Phase.TRACKING, Event.STOP): Phase.BRAKING,
    (Phase.TRACKING, Event.REST): Phase.HOLDING,
    (Phase.BRAKING, Event.REST): Phase.HOLDING,
    (Phase.FAULT, Event.RESET): Phase.STANDBY,
    **{(phase, Event.START): Phase.TRACKING for phase in _IN_CHARGE},
    **{(phase, Event.RELEASE): Phase.STANDBY for phase in _IN_CHARGE},
    **{(phase, Event.FAULT): Phase.FAULT for phase in _IN_CHARGE},
}


@dataclass(frozen=True)
class Fault:
    """Why the controller stopped: a ``kind`` for programs, and a ``message`` with the cure."""

    kind: str
    message: str


class Supervisor:
    """The present phase, and the fault that holds it in :attr:`Phase.FAULT`."""

    def __init__(self) -> None:
        self.phase = Phase.WAITING
        self.fault: Fault | None = None

    @property
    def in_charge(self) -> bool:
        """Whether the controller moves the robot and has no fault."""
        return self.phase in _IN_CHARGE

    def fire(self, event: Event, fault: Fault | None = None) -> bool:
        """Make the event's transition, and tell whether there is one from the present phase."""
        following = TRANSITIONS.get((self.phase, event))
        if following is not None:
            self.phase, self.fault = following, fault
        return following is not None
