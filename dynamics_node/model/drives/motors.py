"""The motors of the drives: current, heat and effort at speed."""

import math
from collections.abc import Sequence

import numpy as np

from dynamics_node.arrays import Array, Mask, frozen
from dynamics_node.model.actuators import Actuator, column
from dynamics_node.model.drives.linkage import Linkage
from dynamics_node.parameters.model import ModelParameters


class Motors(Linkage):
    """The part of :class:`~dynamics_node.model.drives.base.Drives` that says what motors bear.

    Motor, thermal and brake data that nobody set are NaN, and so is every result that needs them.

    Attributes:
        copper_weight: Each drive's copper loss for a unit of squared effort [W].
    """

    def __init__(self, actuators: Sequence[Actuator], params: ModelParameters) -> None:
        super().__init__(len(actuators))
        self.gear_ratio = column(actuators, "gear_ratio", 1.0)
        self.torque_constant = column(actuators, "torque_constant", math.nan)
        self.resistance = column(actuators, "resistance", math.nan)
        self.supply_voltage = column(actuators, "supply_voltage", math.nan)
        self.thermal_resistance = column(actuators, "thermal_resistance", math.nan)
        self.thermal_time_constant = column(actuators, "thermal_time_constant", math.nan)
        self.max_temperature = column(actuators, "max_temperature", math.nan)
        self.brake_torque = column(actuators, "brake_torque", math.nan)
        self.ambient_temperature = params.ambient_temperature
        self.effort_per_ampere = frozen(self.torque_constant * self.gear_ratio)
        self.copper_weight = frozen(self.resistance * (1 / self.effort_per_ampere) ** 2)
        heating = self.torque_constant * self.resistance * self.thermal_resistance
        self.has_thermal_model: Mask = np.isfinite(heating * self.thermal_time_constant)
        # Torque-speed curves by drive: speeds, and the most effort at each.
        self.curves = {
            index: (frozen(item.curve_velocities), frozen(item.curve_efforts))
            for index, item in enumerate(actuators)
            if item.curve_velocities and item.curve_efforts
        }

    def motor_torque(self, effort: Array) -> Array:
        """Return the torque at the motor's shaft [N m]; gear losses are part of ``effort``."""
        return self.drive_effort(effort) / self.gear_ratio

    def current(self, effort: Array) -> Array:
        """Return the motor current [A]."""
        return self.drive_effort(effort) / self.effort_per_ampere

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
        """Return each drive's least and most effort that supply voltage and curve allow at ``v``.

        The voltage bounds |R i + k_t N v|. A curve bounds |effort| at |v|, braking too. Both are
        infinite for a drive with neither; ``peak_effort`` is a limit of its own.
        """
        return self.drive_effort_range(self.drive_velocity(v))

    def drive_effort_range(self, v: Array) -> tuple[Array, Array]:
        """Return :meth:`effort_range_at` for each drive's own velocity."""
        per_volt = self.effort_per_ampere / self.resistance
        back_emf = self.effort_per_ampere * v
        least = np.fmax(per_volt * (-self.supply_voltage - back_emf), -np.inf)
        most = np.fmin(per_volt * (self.supply_voltage - back_emf), np.inf)
        for index, (speeds, efforts) in self.curves.items():
            bound = np.interp(np.abs(v[..., index]), speeds, efforts, right=0.0)
            least[..., index] = np.maximum(least[..., index], -bound)
            most[..., index] = np.minimum(most[..., index], bound)
        return least, most
