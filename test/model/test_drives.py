"""The drive layer against closed forms."""

import numpy as np
import pytest

from support.moves import MOTOR, WINDING, link

ONE = np.ones(1)


@pytest.mark.parametrize(
    ("velocity", "load", "effort"),
    [(1, 8, 8 / 0.8), (-1, -8, -8 / 0.8), (-1, 8, 8 * 0.6), (1, -8, -8 * 0.6), (0, 8, 8)],
)
def test_a_gear_loses_power_whichever_way_it_flows(velocity, load, effort):
    drives = link(level=True, efficiency=0.8, backdrive_efficiency=0.6).drives
    assert load + drives.losses(velocity * ONE, load * ONE) == pytest.approx([effort])


def test_stribeck_and_load_friction():
    drives = link(
        level=True,
        coulomb_friction=1,
        stribeck_friction=0.5,
        friction_velocity=1e-4,
        load_friction=0.1,
    ).drives
    v = np.array([[0.002], [0.1], [-2.0]])
    expected = [1.3 + 0.5 * np.exp(-4e-4), 1.3 + 0.5 / np.e, -1.3]
    assert drives.losses(v, -3 * ONE).ravel() == pytest.approx(expected)
    swing = drives.losses(v[0], 3 * ONE) - drives.losses(-v[0], 3 * ONE)
    assert drives.reversal_step(3 * ONE) == pytest.approx(swing, rel=1e-3)


def test_motor_torque_current_and_heat():
    drives = link(**WINDING).drives
    assert drives.motor_torque(4 * ONE) == pytest.approx([0.4])
    assert drives.current(4 * ONE) == pytest.approx([4])
    assert drives.steady_temperature(4 * ONE) == pytest.approx([25 + 4 * 8])
    assert drives.temperature_after(25 * ONE, 4 * ONE, 60) == pytest.approx(
        [25 + 32 * (1 - 1 / np.e)]
    )
    assert drives.has_thermal_model.all()


def test_what_needs_missing_data_is_unknown():
    drives = link(torque_constant=0.1, thermal_resistance=4).drives
    assert np.isnan(drives.steady_temperature(ONE)).all()
    assert not drives.has_thermal_model.any()
    assert np.isinf(drives.effort_range_at(ONE)).all()


def test_back_emf_takes_from_driving_and_gives_to_braking():
    least, most = link(**MOTOR, supply_voltage=12).drives.effort_range_at(
        np.array([[0.0], [5], [12]])
    )
    assert most.ravel() == pytest.approx([24, 14, 0])
    assert least.ravel() == pytest.approx([-24, -34, -48])


def test_a_curve_bounds_both_directions_and_ends():
    drives = link(curve_velocities=[1, 3], curve_efforts=[10, 4]).drives
    least, most = drives.effort_range_at(np.array([[0.0], [-2], [3.1]]))
    assert most.ravel() == pytest.approx([10, 7, 0])
    assert least == pytest.approx(-most)
