"""When the controller learns, and how what it learns comes into force."""

from enum import Enum

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.estimator import Estimator
from dynamics_node.control.adaptation.sampling import Sample
from dynamics_node.control.adaptation.scales import Scales
from dynamics_node.model.learned import WEIGHT, Learned
from dynamics_node.model.robot import Robot

_BANDWIDTH = 50.0  # [rad/s] of each of the two poles through which the model follows the estimate
_ARRIVAL = 15 / _BANDWIDTH  # [s] after which no step is left
# Shares of the first deviation by which a value must move for a running check to be outdated.
_OUTDATING_WEIGHT, _OUTDATING = 0.03, 0.3
_CHECK_INTERVAL = 0.25  # [s]


class Status(str, Enum):
    """What adaptation is doing, as ``~/adaptation`` reports it."""

    OFF = "off"
    FROZEN = "frozen"
    WAITING = "waiting"  # for a commanded motion
    LEARNING = "learning"
    DISTURBED = "disturbed"  # the efforts fit no model, as when something touches the robot


class Adaptation:
    """Keeps ``robot.learned`` up to date, and moves it without a step.

    It learns only from commanded motion. At rest, nothing tells a part from a person who leans on
    the robot.

    Attributes:
        status: What it is doing.
        revision: Changes when the model has moved so far that a motion should be checked again.
    """

    _target: Learned
    _halfway: Array  # the state of the first pole
    _values: Array  # those in force
    _checked: Array  # those of the present revision
    _to_go: float  # [s] until the model has reached the target
    _unchecked: float  # [s] since ``_checked`` was compared

    def __init__(self, robot: Robot, scales: Scales) -> None:
        self._robot, self._estimator = robot, Estimator(robot, scales)
        self._outdating = _OUTDATING * scales.deviation
        self._outdating[WEIGHT] = _OUTDATING_WEIGHT * scales.deviation[WEIGHT]
        self.status, self.revision = Status.OFF, 0
        self._stay()
        self.configure()

    @property
    def mass_deviation(self) -> float:
        """One standard deviation of the payload's mass [kg], given that the links are right."""
        return self._estimator.mass_deviation

    def reset(self) -> None:
        """Forget all that was learned, and put the stated model in force."""
        self._robot.set_learned(None)
        self._estimator.reset()
        self.status = Status.OFF
        self._stay()
        self.configure()

    def configure(self) -> None:
        """Take the robot's present parameters."""
        settings = self._robot.parameters.adaptation
        if settings.enabled:
            self.status = Status.FROZEN if settings.frozen else Status.WAITING
        elif self.status is not Status.OFF:
            self.reset()

    def restate_payload(self) -> None:
        """Learn the payload anew, from the one that the robot has just been given."""
        self._estimator.restate_payload()
        self._stay()

    def wait(self) -> None:
        """Note that no commanded motion is under way."""
        if self.status in (Status.LEARNING, Status.DISTURBED):
            self.status = Status.WAITING

    def learn(self, sample: Sample) -> None:
        """Take a sample."""
        estimator = self._estimator
        if self.status in (Status.OFF, Status.FROZEN):
            return
        if not sample.commanded:
            self.wait()
            return
        if self.status is Status.WAITING:
            estimator.interrupt()
        estimator.update(sample)
        self.status = Status.DISTURBED if estimator.surprised else Status.LEARNING
        if not estimator.surprised:
            self._target, self._to_go = estimator.estimate(), _ARRIVAL

    def advance(self, dt: float) -> None:
        """Move the model towards the estimate. Between two real bodies lie only real bodies."""
        if self._to_go <= 0:
            return
        self._to_go, self._unchecked = self._to_go - dt, self._unchecked + dt
        share = min(_BANDWIDTH * dt, 1.0)
        self._halfway = self._halfway + share * (self._target.values - self._halfway)
        self._values = values = self._values + share * (self._halfway - self._values)
        self._robot.set_learned(Learned(self._target.frame, values))
        if self._unchecked > _CHECK_INTERVAL or self._to_go <= 0:
            self._unchecked = 0.0
            if (np.abs(values - self._checked) > self._outdating).any():
                self._checked, self.revision = values, self.revision + 1

    def _stay(self) -> None:
        """Go on from the values that are in force."""
        self._target = self._robot.learned or self._robot.stated_values
        self._values = self._halfway = self._checked = self._target.values
        self._to_go = self._unchecked = 0.0
        self.revision += 1
