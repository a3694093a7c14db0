"""Readings of gauges as margins and violations, each with its cause and a sentence."""

from functools import cached_property

import numpy as np

from dynamics_node.analysis.feasibility.peaks import Reading
from dynamics_node.analysis.feasibility.verdict import Margin, Violation
from dynamics_node.analysis.gauges import TICK
from dynamics_node.arrays import Array
from dynamics_node.model.dynamics import Terms
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve

TERMS = ("inertial", "coriolis", "gravity", "friction")

_UNITS = {  # by gauge; "{x}" is that of position and "{f}" that of effort
    "position": "{x}",
    "velocity": "{x}/s",
    "acceleration": "{x}/s²",
    "effort_rate": "{f}/s",
    "step": "{f}/s",
    "temperature": "°C",
    "brake_stop": "{x}",
    "motor_stop": "{x}",
}
_SENTENCES = {
    "position": "reaches {value} at {time}, past its position limit of {bound}",
    "velocity": "moves at {value} at {time}, over its velocity limit of {bound}",
    "acceleration": "accelerates by {value} at {time}, over its acceleration limit of {bound}",
    "peak_effort": "needs {value} at {time}, over its peak_effort of {bound}",
    "continuous_effort": "needs {value} RMS over a cycle, over its continuous_effort of {bound}",
    "effort_rate": "changes its effort by {value} at {time}, over its effort_rate of {bound}",
    "step": "steps its effort by {value} at {time}, over its effort_rate of {bound}",
    "torque_speed": "needs {value} at {time}, where its torque_speed limit leaves {bound}",
    "temperature": "heats up to {value} at {time}, over its temperature limit of {bound}",
    "hold": "bears {value} at {time}, and braking holds only {bound}",
    "brake_stop": "would run on to {value} if its brake closed at {time}, so braking overshoots "
    "its position limit of {bound}",
    "motor_stop": "would run on to {value} if its motor stopped it at {time}, so braking "
    "overshoots its position limit of {bound}",
}
_CREEP = 5.0  # of friction_velocity: very slow, and yet against the whole of dry friction
_ALONG_STRETCH = 33  # samples on which slowing down is tried
_ALONG_CYCLE = 1024


class Findings:
    """Explains the readings of one motion."""

    def __init__(self, robot: Robot, curve: Curve) -> None:
        self._robot, self._curve = robot, curve

    def margin(self, reading: Reading) -> Margin:
        """Return a reading in the terms of its limit."""
        gauge, (joint, sign) = reading.gauge, self._side(reading)
        value, bound = reading.value, float(gauge.bound[reading.row])
        margin = bound - value
        if gauge.name == "torque_speed":
            least, most = self._robot.drives.effort_range_at(self._curve.sample(reading.time)[1])
            bound = float(most[joint] if sign > 0 else 0.0 - least[joint])
            value = bound - margin
        elif sign < 0:
            value, bound = 0.0 - value, 0.0 - bound
        name = self._robot.joints[joint]
        position, effort = units(self._robot, name)
        unit = _UNITS.get(gauge.name, "{f}").format(x=position, f=effort)
        return Margin(name, gauge.limit, reading.time, value, bound, unit, margin, reading.usage)

    def violation(self, reading: Reading) -> Violation:
        """Return a stretch past a bound, with its cause."""
        found = self.margin(reading)
        cause, helps = self._cause(reading, found)
        digits = 4
        while digits < 12 and f"{found.value:.{digits}g}" == f"{found.bound:.{digits}g}":
            digits += 1
        what = _SENTENCES[reading.gauge.name].format(
            value=f"{found.value:.{digits}g} {found.unit}",
            bound=f"{found.bound:.{digits}g} {found.unit}",
            time=f"{found.time:.3f} s",
        )
        why = f"mostly {cause}, " if cause in TERMS else ""
        message = (
            f"{found.joint} {what} ({why}slowing down {'helps' if helps else 'does not help'})."
        )
        return Violation(
            **vars(found),
            start_time=reading.start,
            end_time=reading.end,
            cause=cause,
            slowing_helps=helps,
            message=message,
        )

    def _side(self, reading: Reading) -> tuple[int, float]:
        negated, joint = divmod(reading.row, self._curve.width)
        return joint, -1.0 if negated else 1.0

    def _cause(self, reading: Reading, found: Margin) -> tuple[str, bool]:
        """Return the cause, and whether slowing down helps."""
        name, (joint, _) = reading.gauge.name, self._side(reading)
        fixed = {
            "position": ("path", False),
            "velocity": ("speed", True),
            "acceleration": ("speed", True),
            "step": ("step", True),
            "hold": ("gravity", False),
        }
        if name in fixed:
            return fixed[name]
        if name == "effort_rate":
            return self._steepest_term(reading.time, joint), True
        if name in ("continuous_effort", "temperature"):
            return self._cycle_cause(name, joint, found.bound)
        q, v, _ = self._curve.sample(np.linspace(reading.start, reading.end, _ALONG_STRETCH))
        if name in ("brake_stop", "motor_stop"):
            return self._stop_cause(reading, q)
        helps = bool(
            np.abs(self._creeping(q, v)[:, joint]).max() <= reading.gauge.bound[reading.row]
        )
        if found.bound <= 0:  # torque_speed leaves nothing at all
            return "speed", helps
        return self._largest_term(reading.time, joint, abs(found.value)), helps

    def _creeping(self, q: Array, v: Array) -> Array:
        """Return the efforts for passing the same poses very slowly."""
        slow = _CREEP * self._robot.drives.friction_velocity
        v = np.clip(v, -slow, slow)
        gravity = self._robot.body.gravity(q)
        dry = self._robot.drives.losses(v, gravity) - self._robot.drives.viscous_friction * v
        return gravity + dry

    def _largest_term(self, time: float, joint: int, effort: float) -> str:
        """Return the main term of an effort of this size, on whichever side of a step it occurs."""
        q, v, after = self._curve.sample(time)
        before = self._curve.derivatives(time, 3, before=True)[2]
        parts = _stacked(self._robot.terms(q, v, [after, before, np.zeros_like(q)]))[..., joint]
        side = parts[:, np.abs(np.abs(parts.sum(axis=0)) - effort).argmin()]
        return TERMS[int((side * side.sum()).argmax())]

    def _steepest_term(self, time: float, joint: int) -> str:
        candidates = []
        for before in (False, True):
            state = self._curve.derivatives(time, 4, before=before)
            now_and_next = np.stack([state[:3], state[:3] + TICK * state[1:]], axis=1)
            terms = self._robot.terms(*now_and_next)
            rates = np.diff(_stacked(terms)[..., joint])[:, 0] / TICK
            step = self._robot.drives.reversal_step(terms.total[0] - terms.friction[0])[joint]
            most = step / self._robot.parameters.check.step_window
            most += abs(self._robot.drives.viscous_friction[joint] * state[2, joint])
            rates[-1] = np.clip(rates[-1], -most, most)
            candidates.append(rates)
        rates = max(candidates, key=lambda item: abs(item.sum()))
        return TERMS[int((rates * rates.sum()).argmax())]

    @cached_property
    def _cycle(self) -> tuple[Array, Array]:
        """The terms, and the efforts when creeping, at times spread evenly over the motion."""
        # Multiples of the golden ratio do not fall in step with a motion that repeats itself.
        shares = np.arange(_ALONG_CYCLE) * (np.sqrt(5) - 1) / 2 % 1
        q, v, a = self._curve.sample(self._curve.start + shares * self._curve.duration)
        return _stacked(self._robot.terms(q, v, a)), self._creeping(q, v)

    def _cycle_cause(self, name: str, joint: int, bound: float) -> tuple[str, bool]:
        terms, creeping = self._cycle
        cause = TERMS[int((terms[..., joint] @ terms[..., joint].sum(axis=0)).argmax())]
        rms = np.sqrt((creeping**2).mean(axis=0))
        if name == "continuous_effort":
            return cause, bool(rms[joint] <= bound)
        drives = self._robot.drives
        follows_pose = self._curve.duration > drives.thermal_time_constant[joint]
        lasting = np.abs(creeping).max(axis=0) if follows_pose else rms
        return cause, bool(drives.steady_temperature(lasting)[joint] <= bound)

    def _stop_cause(self, reading: Reading, q: Array) -> tuple[str, bool]:
        joint, sign = self._side(reading)
        if (sign * q[:, joint]).max() > reading.gauge.bound[reading.row] + 1e-9:
            return "path", False
        by_brake = reading.gauge.name == "brake_stop"
        effort = self._robot.drives.brake_torque if by_brake else self._robot.limits.peak_effort
        if (effort[joint] + sign * self._robot.body.gravity(q)[:, joint]).min() <= 1e-9:
            return "gravity", False
        return "speed", True


def units(robot: Robot, joint: str) -> tuple[str, str]:
    """Return the units of a joint's position and effort."""
    return ("m", "N") if robot.description.joints[joint].kind == "prismatic" else ("rad", "N m")


def _stacked(terms: Terms) -> Array:
    return np.array([getattr(terms, name) for name in TERMS])
