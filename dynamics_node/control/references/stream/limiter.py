"""Following a signal within bounds on position, velocity, acceleration and jerk.

While the signal keeps the bounds, the limiter passes it on without lag. Otherwise it falls behind,
and catches up along a straight line. Each cycle chooses the next acceleration:

    wanted velocity      the signal's, plus the approach speed for the error
    wanted acceleration  the signal's, plus k (wanted velocity - v)
    barriers             a <= k (V - v), and a <= k (B(x) - v) + dB/dt, for each direction

V is the bound on velocity, and B(x) the speed from which a joint can come to rest within the
distance x to its limit, or the approach speed if that is less. The gain k is low enough for the
jerk bound to follow both barriers. The loops use floats, which at this size beat arrays.
"""

from math import inf, sqrt

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.references.stream.bounds import Bounds
from dynamics_node.control.references.stream.playout import Playout
from dynamics_node.control.references.stream.timeline import Row
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.joint_stops import quickest_stop

_GAIN = 40.0  # [1/s], the most for k
_GAIN_TIMES_STEP = 0.2  # the most for k dt
_BRAKING = 0.5  # of the bound on acceleration; the rest is for a bound that falls meanwhile


class Limiter:
    """A reference that moves with continuous acceleration.

    Attributes:
        point: Its state.
        bounds: Those in force.
    """

    def __init__(self, rest: Array, ends: Array, approach: Array) -> None:
        """``ends`` and ``approach`` have shape (2, n), as in ``StreamBounds``."""
        self._ends, self._approach = ends, approach
        self._states = [(q, 0.0, 0.0) for q in rest.tolist()]
        self.point = Point.at_rest(rest)

    def set_bounds(self, bounds: Bounds, period: float) -> None:
        """Take new bounds, for steps of about this ``period`` [s]."""
        self.bounds, (velocity, acceleration, jerk, _) = bounds, bounds
        self._gain = gain = np.minimum(
            jerk / (2 * acceleration), min(_GAIN, _GAIN_TIMES_STEP / period)
        )
        # B(x) = sqrt(knee^2 + 2 braking x) - knee. Its slope at zero, k / 4, damps critically.
        braking = _BRAKING * acceleration
        slope, at_ends = np.minimum(self._approach, (gain / 4, braking))
        columns = [braking, 4 * braking / gain, at_ends, at_ends / slope, gain]
        self._joints = np.array([*columns, velocity, acceleration, jerk, *self._ends]).T.tolist()

    def advance(self, signal: Playout, dt: float, approach: Row, heed: float) -> Point:
        """Move on by ``dt`` [s]; an error is made up at no more than the speeds ``approach``.

        ``heed`` is the share of the signal's own motion that is added to that.
        """
        errors, pull = [], inf  # [1/s]: the same for all joints, which makes the line straight
        for target, (q, v, a), joint, most in zip(
            signal.position, self._states, self._joints, approach, strict=True
        ):
            errors.append(error := target - q - dt * (v + dt * a / 2))
            braking, knee, size = joint[0], joint[1], abs(error)
            pull = min(pull, 2 * braking / (sqrt(knee * knee + 2 * braking * size) + knee))
            if pull * size > most:
                pull = most / size
        states = []
        for error, lead, push, (q, v, a), joint in zip(
            errors, signal.velocity, signal.acceleration, self._states, self._joints, strict=True
        ):
            _, _, braking, knee, gain, fastest, hardest, jerk, lower, upper = joint
            speed = v + a * dt
            push = hardest if push > hardest else -hardest if push < -hardest else push
            wanted = heed * push + gain * (heed * lead + pull * error - speed)
            above = sqrt(knee * knee + 2 * braking * (upper - q)) if q < upper else knee
            below = sqrt(knee * knee + 2 * braking * (q - lower)) if q > lower else knee
            most = gain * (above - knee - speed) - braking * speed / above
            least = gain * (knee - below - speed) - braking * speed / below
            wanted = min(wanted, most, gain * (fastest - speed))
            wanted = min(max(wanted, least, -gain * (fastest + speed), -hardest), hardest)
            wanted = min(max(wanted, a - jerk * dt), a + jerk * dt)
            states.append(
                (q + dt * (v + dt * (2 * a + wanted) / 6), v + dt * (a + wanted) / 2, wanted)
            )
        self._states = states
        q, v, a = np.array(states).T.copy()
        self.point = Point(q, v, a)
        return self.point

    def coasted(self, duration: float) -> Point:
        """Return the state after ``duration`` [s] in which the acceleration fades.

        It fades at the rate k, so by the barriers this keeps the bounds too.
        """
        (q, v, a), gain = self.point, self._gain
        left = a * np.exp(-duration * gain)
        gained = (a - left) / gain
        return Point(q + v * duration + (a * duration - gained) / gain, v + gained, left)

    def stop(self, start: Point) -> Curve:
        """Return each joint's quickest stop within the bounds; it starts at zero."""
        return quickest_stop(start, self.bounds.acceleration, self.bounds.jerk)
