"""A law of one's own: sliding-mode control with a boundary layer. See sliding_mode.yaml."""

import numpy as np

from dynamics_node import Effort, Law


class SlidingMode(Law):
    """The reference's inverse dynamics, and a bounded push to the surface e' + slope e = 0."""

    def effort(self, state, reference):
        """Return the model's part and the feedback, each with one entry for each joint."""
        slope, push, layer = self.options["slope"], self.options["push"], self.options["layer"]
        error = reference.position - state.position
        error_rate = reference.velocity - state.velocity
        surface = error_rate + slope * error
        acceleration = slope * error_rate + push * np.tanh(surface / layer)
        feedback = self.robot.mass_matrix(state.position) @ acceleration
        return Effort(self.robot.inverse_dynamics(*reference), feedback)
