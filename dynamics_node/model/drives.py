"""The drive layer between motor and link: losses, current, heat and effort at speed.

All consumers share it. Its functions take whole joint vectors, (n,) or (samples, n), so that a
transmission that couples joints can be added here alone. Efforts are at the joint.
"""

import math
from collections.abc import Sequence

import numpy as np

from dynamics_node.arrays import Array, Mask, frozen
from dynamics_node.model.actuators import column
from dynamics_node.parameters.model import ActuatorParameters


class Drives:
    """The drives of the commanded joints.

    Attributes are read-only arrays of shape (n,), named like the ``actuators`` parameters. Motor,
    thermal and brake data that nobody set are NaN, and so is every result that needs them.
    """

    def __init__(self, actuators: Sequence[ActuatorParameters], ambient_temperature: float) -> None:
        self.viscous_friction = column(actuators, "viscous_friction", 0.0)
        self.coulomb_friction = column(actuators, "coulomb_friction", 0.0)
        self.friction_velocity = column(actuators, "friction_velocity", 0.01)
        self.stribeck_friction = column(actuators, "stribeck_friction", 0.0)
        self.stribeck_velocity = column(actuators, "stribeck_velocity", 0.1)
        self.load_friction = column(actuators, "load_friction", 0.0)
        self.effort_offset = column(actuators, "effort_offset", 0.0)
        self.encoder_offset = column(actuators, "encoder_offset", 0.0)
        self.sign = column(actuators, "sign", 1.0)
        self.measurement_sign = frozen(
            [item.measurement_sign or item.sign or 1 for item in actuators]
        )
        self.gear_ratio = column(actuators, "gear_ratio", 1.0)
        reflected = column(actuators, "rotor_inertia", 0.0) * self.gear_ratio**2
        self.armature = frozen(column(actuators, "armature", 0.0) + reflected)
        self.efficiency = column(actuators, "efficiency", 1.0)
        self.backdrive_efficiency = frozen(
            [item.backdrive_efficiency or item.efficiency or 1.0 for item in actuators]
        )
        self.torque_constant = column(actuators, "torque_constant", math.nan)
        self.resistance = column(actuators, "resistance", math.nan)
        self.supply_voltage = column(actuators, "supply_voltage", math.nan)
        self.thermal_resistance = column(actuators, "thermal_resistance", math.nan)
        self.thermal_time_constant = column(actuators, "thermal_time_constant", math.nan)
        self.max_temperature = column(actuators, "max_temperature", math.nan)
        self.brake_torque = column(actuators, "brake_torque", math.nan)
        self.ambient_temperature = ambient_temperature
        self.effort_per_ampere = frozen(self.torque_constant * self.gear_ratio)
        heating = self.steady_temperature(np.ones(len(actuators))) * self.thermal_time_constant
        self.has_thermal_model: Mask = np.isfinite(heating)
        # Torque-speed curves by joint index: speeds, and the most effort at each.
        self.curves = {
            index: (frozen(item.curve_velocities), frozen(item.curve_efforts))
            for index, item in enumerate(actuators)
            if item.curve_velocities and item.curve_efforts
        }
        self._driving_loss = 1 / self.efficiency - 1 + self.load_friction
        self._backdriven_loss = 1 - self.backdrive_efficiency + self.load_friction
        self.depends_on_load = bool(self._driving_loss.any() or self._backdriven_loss.any())
        self._has_stribeck = bool(self.stribeck_friction.any())
        self._has_dry_friction = self._has_stribeck or bool(self.coulomb_friction.any())
        self._has_offset = bool(self.effort_offset.any())

    def effort(self, rigid: Array, v: Array, a: Array) -> Array:
        """Return what the motors give, where links and rotors without losses take ``rigid``."""
        return rigid + self.losses(v, self.load(rigid, a) if self.depends_on_load else None)

    def load(self, rigid: Array, a: Array) -> Array:
        """Return the part of ``rigid`` that the gears pass to the links: all but the rotors'."""
        return rigid - self.armature * a

    def losses(self, v: Array, load: Array | None = None) -> Array:
        """Return what the motors must add to the links' effort.

        losses = viscous v + offset + (coulomb + stribeck exp(-(v/v_s)^2) + k |load|) tanh(v/v_f)

        with k = load_friction + (1 / efficiency - 1) while the motor drives the load, and
        k = load_friction + (1 - backdrive_efficiency) while the load drives the motor.

        Args:
            v: Joint velocities.
            load: The effort that the gears pass to the links, which leaves out rotor inertia.
                None gives the losses without load.
        """
        losses = self.viscous_friction * v
        if self._has_offset:
            losses += self.effort_offset
        if self._has_dry_friction:
            dry = self.coulomb_friction
            if self._has_stribeck:
                dry = dry + self.stribeck_friction * np.exp(-((v / self.stribeck_velocity) ** 2))
            losses += dry * np.tanh(v / self.friction_velocity)
        if self.depends_on_load and load is not None:
            losses += self.load_loss_ratio(v, load) * load
        return losses

    def load_loss_ratio(self, v: Array, load: Array) -> Array:
        """Return the load-dependent losses over the load. It depends on the load's sign alone."""
        ratio = np.where(load * v > 0, self._driving_loss, -self._backdriven_loss)
        result: Array = ratio * np.abs(np.tanh(v / self.friction_velocity))
        return result

    def reversal_step(self, load: Array) -> Array:
        """Return by how much dry friction changes when a joint turns round under ``load``."""
        by_load = (self._driving_loss + self._backdriven_loss) * np.abs(load)
        result: Array = 2 * (self.coulomb_friction + self.stribeck_friction) + by_load
        return result

    def motor_torque(self, effort: Array) -> Array:
        """Return the torque at the motor's shaft [N m]; gear losses are part of ``effort``."""
        return effort / self.gear_ratio

    def current(self, effort: Array) -> Array:
        """Return the motor current [A]."""
        return effort / self.effort_per_ampere

    def copper_loss(self, effort: Array) -> Array:
        """Return R i^2 [W]."""
        return self.resistance * self.current(effort) ** 2

    def steady_temperature(self, effort: Array) -> Array:
        """Return the winding temperature [deg C] that this effort ends at, if held for ever."""
        return self.ambient_temperature + self.thermal_resistance * self.copper_loss(effort)

    def temperature_after(self, temperature: Array, effort: Array, duration: float) -> Array:
        """Return the winding temperature [deg C] after holding ``effort`` for ``duration`` [s]."""
        steady = self.steady_temperature(effort)
        result: Array = steady + (temperature - steady) * np.exp(
            -duration / self.thermal_time_constant
        )
        return result

    def effort_range_at(self, v: Array) -> tuple[Array, Array]:
        """Return the least and the most effort that supply voltage and curve allow at speed ``v``.

        The voltage bounds |R i + k_t N v|. A curve bounds |effort| at |v|, braking too. Both are
        infinite for a joint with neither; ``peak_effort`` is a limit of its own.
        """
        per_volt = self.effort_per_ampere / self.resistance
        back_emf = self.effort_per_ampere * v
        least = np.fmax(per_volt * (-self.supply_voltage - back_emf), -np.inf)
        most = np.fmin(per_volt * (self.supply_voltage - back_emf), np.inf)
        for index, (speeds, efforts) in self.curves.items():
            bound = np.interp(np.abs(v[..., index]), speeds, efforts, right=0.0)
            least[..., index] = np.maximum(least[..., index], -bound)
            most[..., index] = np.minimum(most[..., index], bound)
        return least, most
