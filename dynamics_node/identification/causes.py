"""Why a model and a recording disagree.

Each candidate is a small change of the model. Friction, rotor inertia and offsets are fitted anew
under every one, since a URDF seldom has them. The one that leaves the least error is named if
it removes most of it; it is then assumed, and the search goes on.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dynamics_node.arrays import Array, Mask, rms, wrapped
from dynamics_node.errors import InputError
from dynamics_node.identification.bodies import Regressor, carried_body, moving_mass
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import effort_error, link_effort
from dynamics_node.model.robot import Robot

# With any of these, a fit would bend the model to suit a misread recording.
MISREADINGS = ("sign", "direction", "current", "gravity")

_MOST_SAMPLES = 600
_FLOOR = 0.01  # of a joint's effort: an error that needs no explanation
_LEFT = 0.4  # the share of the squared error that a cause may leave
_PENALTY = 0.04  # of each free value, in log squared error, so that the simpler cause wins a tie
_TIE = 0.1
_LEAST_PAYLOAD = 0.015  # of the moving mass; less is within what a URDF's links are off by
_LIKE_TORQUE = (0.6, 1.7)  # measured over modelled effort that wrong masses can account for


@dataclass(frozen=True)
class Cause:
    """A likely reason for the error.

    Attributes:
        kind: sign, direction, current, gravity, encoder_offset, payload, masses or friction.
        joints: Those at fault; empty if it is the robot as a whole.
        message: The finding and the cure.
    """

    kind: str
    joints: tuple[str, ...]
    message: str


@dataclass(frozen=True, eq=False)
class _Hypothesis:
    """measured = gain (load + drive terms) at each drive, with the motion and robot to give it."""

    robot: Robot
    samples: Samples
    gain: Array  # (n,)
    extra: Array  # (samples, n): load at the joints that the robot lacks

    def load(self) -> Array:
        at_joints = self.samples.evaluate(self.robot, link_effort) + self.extra
        return self.robot.drives.drive_effort(at_joints)

    def flipping(self, joints: Mask) -> "_Hypothesis":
        reported = np.where(joints, -1, 1) * self.samples.reported
        return replace(self, samples=replace(self.samples, reported=reported))

    def measured(self) -> Array:
        at_joints = self.robot.effort_from_measurement(self.samples.reported)
        return self.robot.drives.drive_effort(at_joints)


_Candidate = tuple[Cause, _Hypothesis, int]  # with the number of values that were fitted for it


def likely_causes(robot: Robot, samples: Samples) -> list[Cause]:
    """Return the likely causes of the model's error, the plainest first; none without motion."""
    busy = np.flatnonzero(~samples.standing.all(axis=1))
    if not samples.moved.any() or len(busy) < 20:
        return []
    search = _Search(robot, samples[busy[:: math.ceil(len(busy) / _MOST_SAMPLES)]])
    causes: list[Cause] = []
    while (found := search.best_cause({cause.kind for cause in causes})) is not None:
        causes.append(found)
        if len(causes) == 4:
            break
    return causes + search.friction(causes)


class _Search:
    def __init__(self, robot: Robot, samples: Samples) -> None:
        self.robot, self.samples = robot, samples
        self.assumed = _Hypothesis(robot, samples, np.ones(len(robot.joints)), 0 * samples.q)
        self.v, self.a = map(robot.drives.drive_velocity, (samples.v, samples.a))
        self.names = np.array(robot.joints)
        self.counted: Mask = ~samples.standing & samples.moved
        self.counted &= self.counted.sum(axis=0) >= 20
        self.moving: list[int] = np.flatnonzero(self.counted.any(axis=0)).tolist()
        size = rms(self.assumed.measured())
        self.size = np.maximum(size, 0.02 * size.max() + 1e-12)
        widths = robot.drives.friction_velocity
        self.dry = np.column_stack([samples.dry_shape(j, width) for j, width in enumerate(widths)])

    def best_cause(self, named: set[str]) -> Cause | None:
        """Return the cause that explains most of what is left, if any does, and assume it."""
        before = self._misfit(self.assumed)
        searches: dict[str, Callable[[], Iterator[_Candidate]]] = {
            "sign": self._sign, "direction": self._direction, "gravity": self._gravity,
            "current": self._current, "masses": self._masses, "payload": self._payload,
            "encoder_offset": self._encoder_offset,
        }  # fmt: skip
        ranked = []
        if before.max() > 4 * _FLOOR**2:
            for kind in sorted(searches.keys() - (named - {"direction", "encoder_offset"})):
                for cause, assumed, fitted in searches[kind]():
                    after = self._misfit(assumed)
                    # A sign concerns its own joints, whatever else is wrong with the others.
                    named_joints = np.isin(self.names, cause.joints) | (kind != "sign")
                    own = np.abs(self.robot.drives.matrix) @ named_joints > 0
                    # In N m, a noisy wrist cannot hide a cause, and by share, a shoulder cannot.
                    left = min(after @ unit / (before @ unit) for unit in (own, own * self.size**2))
                    if left < _LEFT and np.log(after / before).sum() < 0:
                        ranked.append((np.log(after).sum() + _PENALTY * fitted, cause, assumed))
        if not ranked:
            return None
        ranked.sort(key=lambda item: item[0])
        best, cause, self.assumed = ranked[0]
        alike = {item.kind for cost, item, _ in ranked if cost < best + _TIE} - {cause.kind}
        if alike:
            remark = f" This motion cannot tell it from: {', '.join(sorted(alike))}."
            return replace(cause, message=cause.message + remark)
        return cause

    def friction(self, causes: list[Cause]) -> list[Cause]:
        """Name the drive terms where fitting them halves an error that matters."""
        if any(cause.kind in MISREADINGS for cause in causes):
            return []
        robot, samples, assumed = self.robot, self.samples, self.assumed
        load = samples.evaluate(robot, link_effort)
        error = robot.drives.drive_effort(effort_error(robot, samples) - load)
        error += assumed.gain * assumed.load()
        sensor = robot.parameters.effort_source == "joint_sensor"
        before = ((error * self.counted / self.size) ** 2).sum(axis=0) / len(error)
        wrong = (before > 4 * self._misfit(assumed)) & (before > (5 * _FLOOR) ** 2)
        if not wrong.any():
            return []
        listed = ", ".join(self.names[wrong])
        message = (
            f"The sensors of {listed} show a bias, friction or rotor inertia. Zero them, or check "
            "effort_source."
            if sensor
            else f"Friction, offset or rotor inertia of {listed} differ from the model's. Fit them "
            "with `dynamics identify`."
        )
        return [Cause("friction", tuple(self.names[wrong].tolist()), message)]

    def _drive_columns(self, joint: int, load: Array) -> Array:
        """Return columns whose weights no real drive makes negative."""
        dry, ones = self.dry[:, joint], np.ones(len(load))
        columns = self.v[:, joint], dry, dry * np.abs(load), self.a[:, joint]
        return np.column_stack([*columns, ones, -ones])[self.counted[:, joint]]

    def _misfit(self, assumed: _Hypothesis) -> Array:
        """Return each joint's squared error over its squared effort, with drive terms fitted."""
        from scipy.optimize import nnls

        load, misfit = assumed.load(), np.full(len(self.size), _FLOOR**2)
        measured = assumed.measured()
        for joint in self.moving:
            gain = assumed.gain[joint]
            target = np.sign(gain) * measured[:, joint] - abs(gain) * load[:, joint]
            columns = self._drive_columns(joint, load[:, joint])
            left = nnls(columns, target[self.counted[:, joint]], maxiter=1000)[1]
            misfit[joint] += (left / self.size[joint]) ** 2 / len(load)
        return misfit

    def _without_drives(self, joint: int, load: Array, values: Array) -> Array:
        """Return what drive terms cannot mimic of some columns, over the joint's effort."""
        columns, values = self._drive_columns(joint, load)[:, :-1], values[self.counted[:, joint]]
        mimicked = columns @ np.linalg.lstsq(columns, values, rcond=None)[0]
        left: Array = (values - mimicked) / self.size[joint]
        return left

    def _regress(self, columns: Array) -> Array:
        """Return the weights of further load, shape (n, samples, weights), that fit best."""
        load, gain, blocks = self.assumed.load(), self.assumed.gain, []
        measured = self.assumed.measured()
        for joint in self.moving:
            error = measured[:, joint] - gain[joint] * load[:, joint]
            table = np.column_stack([gain[joint] * columns[joint], error])
            blocks.append(self._without_drives(joint, load[:, joint], table))
        system = np.vstack(blocks)
        return np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=1e-4)[0].astype(np.float64)

    def _sign(self) -> Iterator[_Candidate]:
        assumed = self.assumed
        before, coupled = self._misfit(assumed), self.robot.drives.coupled
        flipped = self._misfit(replace(assumed, gain=-assumed.gain)) < 0.1 * before
        if not flipped[coupled].any():  # one joint's sign shows in all motors that it shares
            for alone in np.eye(len(coupled), dtype=np.bool_)[coupled]:
                after = self._misfit(assumed.flipping(alone))
                flipped |= alone & (after[coupled].sum() < 0.1 * before[coupled].sum())
        if flipped.any():
            settings = ", ".join(
                f"actuators.{name}.sign: {-sign:g}"
                for name, sign in zip(
                    self.names[flipped], self.robot.drives.measurement_sign[flipped], strict=True
                )
            )
            listed = ", ".join(self.names[flipped])
            message = (
                f"The effort of {listed} has a flipped sign. Set {settings}; or measurement_sign, "
                "if the driver does not flip commands too."
            )
            cause = Cause("sign", tuple(self.names[flipped].tolist()), message)
            yield cause, assumed.flipping(flipped), 0

    def _direction(self) -> Iterator[_Candidate]:
        for joint, name in enumerate(self.robot.joints):
            mirror = np.where(np.arange(len(self.names)) == joint, -1.0, 1.0)
            now = self.assumed.samples
            mirrored = replace(now, q=now.q * mirror, v=now.v * mirror, a=now.a * mirror)
            load = mirror * mirrored.evaluate(self.assumed.robot, link_effort)
            extra = self.assumed.extra + load - now.evaluate(self.assumed.robot, link_effort)
            message = (
                f"The position of {name} has a flipped sign: it counts against the URDF's axis. "
                "Reverse that <axis>, or the driver's direction."
            )
            yield Cause("direction", (name,), message), replace(self.assumed, extra=extra), 1

    def _gravity(self) -> Iterator[_Candidate]:
        assumed = self.assumed
        gravity = assumed.samples.evaluate(
            assumed.robot, lambda robot, q, *_: robot.body.gravity(q)
        )
        message = (
            "Gravity is already removed from the recorded efforts. Record the total effort at the "
            "drives, and set hardware_compensation.gravity if the robot adds gravity to commands."
        )
        yield Cause("gravity", (), message), replace(assumed, extra=assumed.extra - gravity), 0

    def _current(self) -> Iterator[_Candidate]:
        load, gain = self.assumed.load(), np.full(len(self.names), np.nan)
        efforts = self.assumed.measured()
        for joint in self.moving:
            table = np.column_stack([load[:, joint], efforts[:, joint]])
            modelled, measured = self._without_drives(joint, load[:, joint], table).T
            if abs(modelled @ measured) > 0.9 * np.linalg.norm(modelled) * np.linalg.norm(measured):
                gain[joint] = (modelled @ measured) / (modelled @ modelled)
        clear = np.isfinite(gain)
        if not clear.any():
            return
        usual = float(np.median(np.abs(gain[clear])))
        if _LIKE_TORQUE[0] < usual < _LIKE_TORQUE[1]:
            return
        factors = ", ".join(
            f"{name} {1 / abs(value):.3g}"
            for name, value in zip(self.names[clear], gain[clear], strict=True)
        )
        cure = "Set effort_source: current, with each torque_constant and gear_ratio"
        if self.robot.parameters.effort_source == "current":
            cure = "Check each torque_constant and gear_ratio, and whether effort_source is current"
        message = (
            "The efforts follow the model only up to a factor, as motor current in amperes would "
            f"(model over measured: {factors}). {cure}; `dynamics identify --fit torque-constants` "
            "finds the constants."
        )
        scaled = np.where(clear, np.abs(gain), usual) * np.sign(self.assumed.gain)
        yield Cause("current", (), message), replace(self.assumed, gain=scaled), int(clear.sum())

    def _masses(self) -> Iterator[_Candidate]:
        load = self.assumed.load()
        change = float(self._regress(load.T[:, :, None])[0])
        if _LIKE_TORQUE[0] < 1 + change < _LIKE_TORQUE[1]:
            message = (
                f"The links take {abs(change):.0%} {'more' if change > 0 else 'less'} effort than "
                "modelled. Their masses are off, or the efforts' scale is; `dynamics identify` "
                "fits the masses."
            )
            extra = self.assumed.extra + change * self.robot.drives.joint_effort(load)
            yield Cause("masses", (), message), replace(self.assumed, extra=extra), 1

    def _payload(self) -> Iterator[_Candidate]:
        robot, samples = self.assumed.robot, self.assumed.samples
        try:
            body = carried_body(robot, robot.payload.frame or robot.tool_frame)
        except InputError:
            return
        columns = Regressor(robot, [body])(samples.q, samples.v, samples.a)
        x = self._regress(robot.drives.drive_effort(columns.T).T)
        mass = body.changed(x)[3, 3]
        least = _LEAST_PAYLOAD * moving_mass(robot)
        if abs(mass) < least / 10:
            return
        carried = robot.parameters.tool.mass + max(item.mass for item in samples.payloads)
        extra, load = (columns @ x).T, self.assumed.load()
        negative = mass < -1.2 * carried
        loaded = load + robot.drives.drive_effort(extra)
        if negative and np.linalg.norm(loaded) < _LIKE_TORQUE[0] * np.linalg.norm(load):
            return  # on a small robot, a body of negative mass can mimic any scale
        if negative or abs(mass) < least:
            kind = "masses"
            message = (
                f"The links next to {body.link} are about {abs(mass):.2g} kg "
                f"{'heavier' if mass > 0 else 'lighter'} than modelled; `dynamics identify` fits "
                "their masses."
            )
        else:
            kind = "payload"
            message = (
                f"The robot carries about {abs(mass):.2g} kg {'more' if mass > 0 else 'less'} at "
                f"{body.link} than the model does, or its last links are that far off. Set the "
                "payload or the tool; `dynamics identify --fit payload` finds a payload."
            )
        yield Cause(kind, (), message), replace(self.assumed, extra=self.assumed.extra + extra), 10

    def _encoder_offset(self) -> Iterator[_Candidate]:
        from scipy.optimize import minimize_scalar

        for joint, name in enumerate(self.robot.joints):

            def shifted(offset: float, joint: int = joint) -> _Hypothesis:
                q = self.assumed.samples.q.copy()
                q[:, joint] -= offset
                return replace(self.assumed, samples=replace(self.assumed.samples, q=q))

            def cost(offset: float) -> float:
                return float(np.log(self._misfit(shifted(offset))).sum())

            turns = not self.robot.prismatic[joint]
            step = math.pi / 6 if turns else 0.1
            near = min(step * np.arange(-6, 6), key=lambda x: cost(x) + 1e-3 * abs(x))
            bounds = near - step, near + step
            offset = minimize_scalar(cost, bounds=bounds, options={"xatol": 1e-3}).x
            total = offset + self.robot.drives.encoder_offset[joint]
            message = (
                f"{name} has an encoder offset of about {abs(offset):.2g} "
                f"{'rad' if turns else 'm'}. Calibrate it, or set "
                f"actuators.{name}.encoder_offset: {wrapped(total) if turns else total:.3f}."
            )
            yield Cause("encoder_offset", (name,), message), shifted(offset), 1
