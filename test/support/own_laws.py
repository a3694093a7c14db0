"""Laws as users write them, mistakes included."""

import sys

import numpy as np

from dynamics_node import Effort, Law


class Spring(Law):
    def effort(self, state, reference):
        pull = self.options["k"] * (reference.position - state.position)
        return Effort(self.robot.gravity_effort(state.position), pull)


class Damped(Law):
    defaults = {"k": 300.0, "d": [20.0, 5.0]}  # noqa: RUF012

    def setup(self):
        if self.options["k"] > 1e4:
            raise ValueError("k is too stiff")

    def effort(self, state, reference):
        pull = self.options["k"] * (reference.position - state.position)
        pull += self.options["d"] * (reference.velocity - state.velocity)
        return Effort(self.robot.inverse_dynamics(*reference), pull)


MISTAKES = {
    "raises": lambda model, feedback: 1 / 0,
    "exits": lambda model, feedback: sys.exit(),
    "nan": lambda model, feedback: Effort(model, feedback * np.nan),
    "infinite": lambda model, feedback: Effort(model + np.inf, 0 * feedback),
    "nan_integrand": lambda model, feedback: Effort(model, feedback, feedback * np.nan),
    "short": lambda model, feedback: Effort(model[:1], feedback),
    "column": lambda model, feedback: Effort(model, feedback[:, None]),
    "scalar": lambda model, feedback: Effort(model, 1.0),
    "complex": lambda model, feedback: Effort(model, feedback * 1j),
    "text": lambda model, feedback: Effort(model, "none"),
    "bare": lambda model, feedback: model + feedback,
    "nothing": lambda model, feedback: None,
}


class Faulty(Law):
    """Tracks well until the reference is faster than ``after``, and then makes its ``mistake``."""

    holds = True  # and yet it must not be the one to stop the arm
    failed = False

    def setup(self):
        self.gains.kd[:] = 0.0

    def effort(self, state, reference):
        acceleration = 400 * (reference.position - state.position)
        acceleration += 40 * (reference.velocity - state.velocity)
        model = self.robot.inverse_dynamics(*reference)
        feedback = self.robot.mass_matrix(state.position) @ acceleration
        self.failed |= np.abs(reference.velocity).max() >= self.options["after"]
        return (MISTAKES[self.options["mistake"]] if self.failed else Effort)(model, feedback)


class Careless(Damped):
    """Changes what it is given, and returns the same array every time."""

    def effort(self, state, reference):
        self.buffer = getattr(self, "buffer", np.zeros(2))
        self.buffer[:], feedback, _ = super().effort(state, reference)
        for array in (state.position, state.velocity, *reference):
            array += 1.0
        return Effort(self.buffer, feedback)


class Greedy(Law):
    def effort(self, state, reference):
        return Effort([1e6, 1e6], [0, 0])


class Floating(Law):
    follows_trajectories = False
    holds = True  # a false claim

    def effort(self, state, reference):
        return Effort(self.robot.gravity_effort(state.position), 0 * state.position)
