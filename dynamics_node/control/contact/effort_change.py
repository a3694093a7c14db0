"""Sudden changes in the external effort, which show through a model that is only roughly right."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.contact.effort_bounds import EffortBounds
from dynamics_node.control.contact.observer import MomentumObserver
from dynamics_node.control.contact.sticking import may_stick
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot

_MEMORY = 0.5  # [s]; an external effort that builds up more slowly passes for model error
_GAP, _GAP_PERIODS = 0.03, 2.5  # [s], and periods: over a longer gap the motion is unknown


class EffortChange:
    """The observer's estimate from measured efforts, less its recent mean.

    The mean takes out what is steadily wrong, such as a link's mass. What is left of a model error
    is at most its bound times the same change in whatever it multiplies: acceleration, velocity,
    direction or modelled effort. A change towards the model is none, so backing off is free.

    Attributes:
        estimate: The change, shape (n,) [N m or N]; None until there are two states in a row.
        uncertainty: Shape (n,): how much of it the model's errors may explain.
    """

    def __init__(self, robot: Robot, bounds: EffortBounds) -> None:
        self._robot, self._bounds = robot, bounds
        self._observer = MomentumObserver(robot, measured=True)
        self.uncertainty: Array = bounds.noise
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self.estimate: Array | None = None
        self._last: State | None = None
        self._observer.reset()

    def update(self, state: State, period: float) -> None:
        """Take a state with finite efforts; they usually come every ``period`` [s]."""
        last = self._last
        if last and (state.restarted or state.time - last.time > max(_GAP, _GAP_PERIODS * period)):
            self.reset()
        last, self._last = self._last, state
        self._observer.update(state, None)
        if last is None or (dt := state.time - last.time) <= 0:
            return
        robot, bounds, observer = self._robot, self._bounds, self._observer
        external = observer.unbiased()
        assert external is not None
        velocity, before = map(robot.drives.drive_velocity, (state.velocity, last.velocity))
        stuck, direction = may_stick(robot.drives, state.velocity), np.sign(velocity)
        if state.way:
            direction += robot.drives.remembered_share * (state.way.memory - direction)
        acceleration, direction = (velocity - before) / dt, direction * (1 - stuck)
        signals = np.array([acceleration, velocity, direction, stuck, observer.modelled])
        if self.estimate is None:
            self._halfway = self._filtered = signals
            self._age = 0.0
        # The same two poles as the observer's, so that these are in step with its estimate.
        bandwidth = robot.parameters.observer.bandwidth
        share = 1 - 1 / (1 + 2 * bandwidth * dt)
        self._halfway = self._halfway + share * (signals - self._halfway)
        self._filtered = self._filtered + share * (self._halfway - self._filtered)
        present = np.vstack([self._filtered, external])
        self._age += dt
        if self.estimate is None or self._age < 5 / bandwidth:  # the filters are still rising
            self._mean = present
        self._mean = self._mean + min(dt / _MEMORY, 1.0) * (present - self._mean)
        acceleration, velocity, direction, _, modelled, _ = np.abs(present - self._mean)
        stuck, usual = present[3] + self._mean[3], self._mean[5]
        of_drives = (
            bounds.inertia * acceleration
            + bounds.viscous * velocity
            + bounds.dry * (direction + stuck)
            + bounds.sticking * stuck
        )
        self.uncertainty = (
            robot.drives.at_joints(of_drives) + bounds.share * modelled + bounds.noise
        )
        self.estimate = present[5] - present[5].clip(np.minimum(usual, 0), np.maximum(usual, 0))

    def tare(self) -> None:
        """Take whatever acts on the robot now as usual."""
        if self.estimate is not None:
            self._mean[5] = self._observer.unbiased()
