"""The drives' interface, and what their rotors and losses add to the links' effort."""

import copy
import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from dynamics_node.arrays import Array, frozen, solved, times
from dynamics_node.errors import ModelError
from dynamics_node.model.actuators import Actuator, Columns, column
from dynamics_node.model.description import Description
from dynamics_node.model.drives.motors import Motors
from dynamics_node.parameters.model import (
    FRICTION_VELOCITY,
    SENSED_TERMS,
    ActuatorParameters,
    ModelParameters,
)

DRIVE_TERMS = ("armature", "viscous_friction", "coulomb_friction")  # those of with_terms

_USUAL_SPEED = 1.5  # [rad/s or m/s]
_STICKING = 0.02  # [rad/s or m/s]; a slower drive may be standing still


def dry_shape(v: Array, width: float | Array, fade: float | Array) -> Array:
    """Return how dry friction follows velocity; ``fade`` is finite for the Stribeck term."""
    shape: Array = np.tanh(v / width) * np.exp(-((v / fade) ** 2))
    return shape


def as_plain_friction(saturating: Array, knee: Array) -> dict[str, Array]:
    """Return the viscous and Coulomb friction that come nearest to saturating friction.

    They are for programs that know no other, and fit up to a usual speed or well past the ``knee``.
    """
    grid, top = np.linspace(0.0, 1.0, 31), np.maximum(_USUAL_SPEED, 3 * knee)
    fit = np.linalg.pinv(np.column_stack([grid, np.ones(len(grid))]))
    shares = np.tanh(np.multiply.outer(top / knee, grid)) @ fit.T
    viscous, coulomb = saturating * np.moveaxis(shares, -1, 0)
    return {"viscous_friction": viscous / top, "coulomb_friction": coulomb}


class Drives(Motors):
    """The n drives of the commanded joints. A subclass says how they are connected to the joints.

    Attributes are read-only arrays with an entry for each drive, named like the ``actuators``
    parameters. Methods take joint values, shape (..., n), unless they say otherwise.

    Attributes:
        joint_side: The damping, friction and armature that files state of coupled joints, as
            drives that turn with those joints alone; or None. Methods on joint values count them.
        remembered_share: Shape (n,): ``presliding_share``, and zero for a drive without presliding.
        remembers: Whether any drive's friction remembers the way.
        saturates: Whether any has ``saturating_friction``.
        sensed: What joint sensors see of these drives, as drives with those terms alone; or None.
    """

    joint_side: "Drives | None" = None
    sensed: "Drives | None" = None

    def __init__(
        self, by_joint: Mapping[str, Actuator], _: Description, params: ModelParameters
    ) -> None:
        actuators = list(by_joint.values())
        super().__init__(actuators, params)
        self.viscous_friction = column(actuators, "viscous_friction", 0.0)
        self.saturating_friction = column(actuators, "saturating_friction", 0.0)
        self.saturation_velocity = column(actuators, "saturation_velocity", 0.5)
        self.coulomb_friction = column(actuators, "coulomb_friction", 0.0)
        self.friction_velocity = column(actuators, "friction_velocity", FRICTION_VELOCITY)
        self.sticking_velocity = frozen(np.maximum(2 * self.friction_velocity, _STICKING))
        self.stribeck_friction = column(actuators, "stribeck_friction", 0.0)
        self.stribeck_velocity = column(actuators, "stribeck_velocity", 0.1)
        self.breakaway_friction = frozen(self.coulomb_friction + self.stribeck_friction)
        self.load_friction = column(actuators, "load_friction", 0.0)
        self.presliding_distance = column(actuators, "presliding_distance", math.nan)
        self.presliding_share = column(actuators, "presliding_share", math.nan)
        share = np.nan_to_num(self.presliding_share, nan=1.0)
        self.remembered_share = frozen(share * np.isfinite(self.presliding_distance))
        self.remembers = bool(self.remembered_share.any())
        self.effort_offset = column(actuators, "effort_offset", 0.0)
        for name in SENSED_TERMS:
            setattr(self, f"sensed_{name}", column(actuators, f"sensed_{name}", 0.0))
        self.encoder_offset = column(actuators, "encoder_offset", 0.0)
        self.sign = column(actuators, "sign", 1.0)
        self.measurement_sign = frozen(
            [item.measurement_sign or item.sign or 1 for item in actuators]
        )
        reflected = column(actuators, "rotor_inertia", 0.0) * self.gear_ratio**2
        self.armature = frozen(column(actuators, "armature", 0.0) + reflected)
        self.efficiency = column(actuators, "efficiency", 1.0)
        self.backdrive_efficiency = frozen(
            [item.backdrive_efficiency or item.efficiency or 1.0 for item in actuators]
        )
        # The share of its load that a gear loses while it drives the load, and while it is driven.
        self.driving_loss = 1 / self.efficiency - 1 + self.load_friction
        self.backdriven_loss = 1 - self.backdrive_efficiency + self.load_friction
        self.depends_on_load = bool(self.driving_loss.any() or self.backdriven_loss.any())
        self.saturates = bool(self.saturating_friction.any())
        self._has_stribeck = bool(self.stribeck_friction.any())
        self._has_dry_friction = self._has_stribeck or bool(self.coulomb_friction.any())
        self._has_offset = bool(self.effort_offset.any())

    @classmethod
    def applies(cls, _description: Description, _parameters: ModelParameters, /) -> bool:
        """Tell whether the robot has drives of this kind."""
        return True

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Keep the arrays of a copy or a pickle read-only, so that copies may share them."""
        for name, value in state.items():
            if isinstance(value, np.ndarray) and value.flags.writeable:
                value = value.copy()
                value.flags.writeable = False
            setattr(self, name, value)
        self.curves = {index: (frozen(v), frozen(x)) for index, (v, x) in self.curves.items()}

    def columns(self) -> Columns:
        """Return the parameters that would give these drives."""
        names = [field.name for field in fields(ActuatorParameters) if hasattr(self, field.name)]
        curves = [self.curves.get(index, ((), ())) for index in range(len(self.sign))]
        return {name: getattr(self, name).tolist() for name in names} | {
            "curve_velocities": [tuple(map(float, speeds)) for speeds, _ in curves],
            "curve_efforts": [tuple(map(float, efforts)) for _, efforts in curves],
        }

    def derated(self, scale: float) -> "Drives":
        """Return drives whose voltage, curves and heat allow ``scale`` times the effort."""
        other, ambient = copy.copy(self), self.ambient_temperature
        other.supply_voltage = frozen(scale * self.supply_voltage)
        other.curves = {index: (v, frozen(scale * x)) for index, (v, x) in self.curves.items()}
        other.max_temperature = frozen(ambient + scale**2 * (self.max_temperature - ambient))
        return other

    def reflected_inertia(self) -> Array:
        """Return the rotors' part of the mass matrix, T^T diag(armature) T, shape (n, n)."""
        return self._rotor_effort(np.eye(len(self.armature)))

    def _rotor_effort(self, a: Array) -> Array:
        effort = self.joint_effort(self.armature * self.drive_velocity(a))
        return effort + self.joint_side.armature * a if self.joint_side else effort

    def split_inertia(self) -> tuple[Array, Array | None]:
        """Return the diagonal of :meth:`reflected_inertia`, and the rest unless it is zero."""
        rotors = self.reflected_inertia()
        coupling = rotors - np.diag(rotors.diagonal())
        return rotors.diagonal(), coupling if coupling.any() else None

    def with_terms(self, armature: Array, viscous: Array, coulomb: Array) -> "Drives":
        """Return these drives with no rotors and friction but these; the arrays are kept."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.armature, other.viscous_friction, other.coulomb_friction = armature, viscous, coulomb
        other.joint_side = None
        other.breakaway_friction, other._has_dry_friction = coulomb + self.stribeck_friction, True
        return other

    def folded(self) -> "Drives":
        """Return drives whose motors stand in for ``joint_side``, as well as motors can.

        Each takes what it would feel of those terms while it turns alone.
        """
        if not (side := self.joint_side):
            return self
        alone = np.abs(self.drive_effort(np.eye(len(self.armature))))  # |T^-1|, a row per joint
        return self.with_terms(
            frozen(self.armature + side.armature @ alone**2),
            frozen(self.viscous_friction + side.viscous_friction @ alone**2),
            frozen(self.coulomb_friction + side.coulomb_friction @ alone),
        )

    def regressor(self, v: Array, a: Array) -> Array:
        """Return the joint efforts for each unit of :meth:`with_terms`, shape (..., n, 3 n)."""
        v = self.drive_velocity(v)
        return self._columns(self.drive_velocity(a), v, np.tanh(v / self.friction_velocity))

    def whole_regressor(self, v: Array, a: Array, load: Array) -> tuple[Array, dict[str, Array]]:
        """Return all that the drives add to ``load``, as n columns for each term, and the terms."""
        speed, carried = self.drive_velocity(v), self.drive_effort(load)
        by_load = np.abs(carried) * np.tanh(speed / self.friction_velocity)
        driving = carried * speed > 0
        further = {
            "stribeck_friction": dry_shape(speed, self.friction_velocity, self.stribeck_velocity),
            "effort_offset": np.ones(speed.shape),
            "driving_loss": by_load * driving,
            "backdriven_loss": by_load * ~driving,
        }
        if self.saturates:
            further["saturating_friction"] = np.tanh(speed / self.saturation_velocity)
        columns = [self.regressor(v, a), self._columns(*further.values())]
        terms = {name: getattr(self, name) for name in (*DRIVE_TERMS, *further)}
        if side := self.joint_side:
            columns.append(side.regressor(v, a))
            terms |= {f"joint_{name}": getattr(side, name) for name in DRIVE_TERMS}
        return np.concatenate(columns, axis=-1), terms

    def effort(self, rigid: Array, v: Array, a: Array) -> Array:
        """Return what the motors give, where links and rotors without losses take ``rigid``."""
        return rigid + self.losses(v, self.load(rigid, a) if self.depends_on_load else None)

    def sensor_effort(self, rigid: Array, v: Array, a: Array) -> Array:
        """Return what joint sensors read of :meth:`effort`: the load, and the ``sensed`` terms."""
        load, sensed = self.load(rigid, a), self.sensed
        return load + sensed._rotor_effort(a) + sensed.losses(v, load) if sensed else load

    def load(self, rigid: Array, a: Array) -> Array:
        """Return the part of ``rigid`` that the gears pass to the links: all but the rotors'."""
        return rigid - self._rotor_effort(a)

    def losses(self, v: Array, load: Array | None = None) -> Array:
        """Return what the motors must add to the links' effort; without ``load``, at no load."""
        load = None if load is None else self.drive_effort(load)
        losses = self.joint_effort(self.drive_losses(self.drive_velocity(v), load))
        return losses + self.joint_side.drive_losses(v) if self.joint_side else losses

    def viscous_losses(self, v: Array) -> Array:
        """Return the part of the losses that is smooth in ``v``: viscous and saturating."""
        losses = self.joint_effort(self._viscous(self.drive_velocity(v)))
        return losses + self.joint_side.viscous_friction * v if self.joint_side else losses

    def viscous_rate(self, v: Array, a: Array) -> Array:
        """Return how fast :meth:`viscous_losses` change."""
        rate = self.joint_effort(
            self.viscous_slope(self.drive_velocity(v)) * self.drive_velocity(a)
        )
        return rate + self.joint_side.viscous_friction * a if self.joint_side else rate

    def viscous_slope(self, v: Array) -> Array:
        """Return the slope of those losses by each drive's own velocity; it is steepest at rest."""
        if not self.saturates:
            return self.viscous_friction
        left = 1 - np.tanh(v / self.saturation_velocity) ** 2
        slope: Array = self.saturating_friction / self.saturation_velocity * left
        return self.viscous_friction + slope

    def _viscous(self, v: Array) -> Array:
        losses = self.viscous_friction * v
        if self.saturates:
            losses += self.saturating_friction * np.tanh(v / self.saturation_velocity)
        return losses

    def offset_effort(self) -> Array:
        """Return the joint efforts that the drives' ``effort_offset`` takes; shape (n,)."""
        return self.joint_effort(self.effort_offset)

    def breakaway_effort(self, v: Array | None = None) -> Array:
        """Return the most that dry friction holds at each joint; with ``v``, of what may stick."""
        held = self.breakaway_friction
        if v is not None:
            held = held * np.exp(-((self.drive_velocity(v) / self.sticking_velocity) ** 2))
        held = self.at_joints(held)
        return held + self.joint_side.breakaway_effort(v) if self.joint_side else held

    def creeping_losses(self, v: Array, load: Array, widths: float) -> Array:
        """Return all but the viscous losses, with no drive over ``widths`` friction velocities."""
        most = widths * self.friction_velocity
        speed = np.clip(self.drive_velocity(v), -most, most)
        dry = self.drive_losses(speed, self.drive_effort(load)) - self._viscous(speed)
        dry = self.joint_effort(dry)
        return dry + self.joint_side.creeping_losses(v, load, widths) if self.joint_side else dry

    def drive_losses(self, v: Array, load: Array | None = None) -> Array:
        """Return each drive's losses, for its own velocity and the load that its gear passes on.

        losses = viscous v + saturating tanh(v/v_g) + offset
                 + (coulomb + stribeck exp(-(v/v_s)^2) + k |load|) tanh(v/v_f)

        with k = load_friction + (1 / efficiency - 1) while the motor drives the load, and
        k = load_friction + (1 - backdrive_efficiency) while the load drives the motor.
        """
        losses = self._viscous(v)
        if self._has_offset:
            losses += self.effort_offset
        if self._has_dry_friction:
            dry = self.coulomb_friction
            if self._has_stribeck:
                dry = dry + self.stribeck_friction * np.exp(-((v / self.stribeck_velocity) ** 2))
            losses += dry * np.tanh(v / self.friction_velocity)
        if self.depends_on_load and load is not None:
            losses += self.drive_loss_ratio(v, load) * load
        return losses

    def loss_derivative(self, v: Array, load: Array | None = None) -> Array:
        """Return the derivative of :meth:`losses` by ``v`` at constant load, shape (..., n, n)."""
        load = None if load is None else self.drive_effort(load)
        slopes = self._columns(self.loss_slope(self.drive_velocity(v), load))
        by_v = self.joint_effort(slopes)
        return by_v + self.joint_side.loss_derivative(v) if self.joint_side else by_v

    def loss_slope(self, v: Array, load: Array | None = None) -> Array:
        """Return the derivative of :meth:`drive_losses` by each drive's own velocity.

        A gear that is less efficient one way has a kink at rest. There, both slopes are averaged.
        """
        if not (self._has_dry_friction or self.depends_on_load):
            return self.viscous_slope(v) + 0 * v
        side = np.tanh(v / self.friction_velocity)
        dry, slope = self.coulomb_friction, self.viscous_slope(v)
        if self._has_stribeck:
            peak = self.stribeck_friction * np.exp(-((v / self.stribeck_velocity) ** 2))
            dry, slope = dry + peak, slope - 2 * v / self.stribeck_velocity**2 * peak * side
        if self.depends_on_load and load is not None:
            driving = np.heaviside(load * v, 0.5)
            ratio = driving * self.driving_loss + (1 - driving) * self.backdriven_loss
            dry = dry + ratio * np.abs(load)
        result: Array = slope + dry * (1 - side * side) / self.friction_velocity
        return result

    def load_loss_matrix(self, ratio: Array) -> Array:
        """Return the matrix that :meth:`load_losses` multiplies the load by, shape (..., n, n)."""
        per_joint = self.drive_effort(np.eye(len(self.matrix))).T
        return self._columns(ratio) @ per_joint

    def load_loss_ratio(self, v: Array, load: Array) -> Array:
        """Return each drive's load-dependent losses over its load, whose sign alone matters."""
        return self.drive_loss_ratio(self.drive_velocity(v), self.drive_effort(load))

    def load_losses(self, ratio: Array, load: Array) -> Array:
        """Return the joints' load-dependent losses at a given :meth:`load_loss_ratio`."""
        return self.joint_effort(ratio * self.drive_effort(load))

    def acceleration_under_load(
        self, mass: Array, bias: Array, v: Array, net: Array, guess: Array
    ) -> Array:
        """Solve ``mass a + load-dependent losses = net`` by row, starting from ``guess``.

        Raises:
            ModelError: If no acceleration fits.
        """
        # These losses are linear once each load's sign is known. Changing one wrong sign at a
        # time, lowest index first, cannot cycle as changing all at once can.
        links = mass - self.reflected_inertia()
        ratio = self.load_loss_ratio(v, times(links, guess) + bias)
        for _ in range(10 * v.shape[-1]):
            matrix = mass + self.load_loss_matrix(ratio) @ links
            a = solved(matrix, net - self.load_losses(ratio, bias))
            load = times(links, a) + bias
            found = self.load_loss_ratio(v, load)
            wrong = np.abs((found - ratio) * self.drive_effort(load)) > 1e-11
            if not wrong.any():
                return a
            ratio = np.where(wrong & (wrong.cumsum(axis=-1) == 1), found, ratio)
        raise ModelError(
            "The gears wedge in this state, so no acceleration fits the efforts. Check efficiency "
            "and load_friction, and set the drives' armature."
        )

    def drive_loss_ratio(self, v: Array, load: Array) -> Array:
        """Return :meth:`load_loss_ratio` for each drive's own velocity and load."""
        ratio = np.where(load * v > 0, self.driving_loss, -self.backdriven_loss)
        result: Array = ratio * np.abs(np.tanh(v / self.friction_velocity))
        return result

    def reversal_step(self, load: Array) -> Array:
        """Return by how much dry friction changes when a drive turns round under ``load``."""
        by_load = (self.driving_loss + self.backdriven_loss) * np.abs(self.drive_effort(load))
        result: Array = 2 * self.breakaway_friction + by_load
        return result
