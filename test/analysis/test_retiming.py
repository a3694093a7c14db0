"""Retiming against closed forms, and measured on dense samples of the result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.optimize import brentq

from dynamics_node import Robot, Trajectory
from dynamics_node.analysis.feasibility import check
from dynamics_node.analysis.retiming import TOLERANCE, optimiser, retime
from dynamics_node.errors import InputError, NoSolutionError, ParameterError, TooLargeError
from dynamics_node.files.trajectories import read_trajectory
from support.paths import distance, random_path, trajectory_along, untimed, usage_of
from support.robots import CONFIG, DEMO_HOME, own_robot, shared

INERTIA, WEIGHT, PEAK, SPEED = 0.24, 5.886, 20.0, 6.0  # of one_link
MOTOR = {"torque_constant": 1.0, "resistance": 1.0}


def link(gravity=0.0, **drive):
    """Return one_link; a pure inertia unless the arguments say more."""
    values = {"viscous_friction": 0.0} | drive
    return own_robot("one_link", gravity=[0, 0, -gravity], actuators={"shoulder": values})


def timed(times, *tables):
    return Trajectory(("shoulder",), np.array(times, float), *(np.c_[table] for table in tables))


def sound(robot, path, *arguments, **options):
    """Retime, and assert all that every result promises."""
    result = retime(robot, path, *arguments, **options)
    assert check(robot, result).feasible
    assert max(usage_of(robot, result).values()) < 1.001
    assert_allclose(result.positions[[0, -1]], path.positions[[0, -1]], rtol=0, atol=1e-12)
    assert not result.velocities[[0, -1]].any()
    assert not result.accelerations[[0, -1]].any()
    assert result.times[0] == 0
    assert_allclose(result.times * 1e9, np.round(result.times * 1e9), rtol=0, atol=1e-3)
    if not path.untimed:
        assert distance(path, result, 20_000) < options.get("tolerance", TOLERANCE)
    return result


def takes(result, optimum, slack=0.01):
    assert optimum <= result.times[-1] <= optimum * (1 + slack)


def trapezoid(length, speed=SPEED, acceleration=PEAK / INERTIA):
    top = min(speed, np.sqrt(length * acceleration))
    return length / top + top / acceleration


@pytest.mark.parametrize(("length", "slack"), [(5e-6, 0.1), (0.3, 0.005), (3.0, 0.005)])
def test_bang_bang_and_trapezoid(length, slack):
    takes(sound(link(), untimed(link(), [0, length])), trapezoid(length), slack)


def test_acceleration_limit_and_scale():
    robot = link(max_acceleration=10.0)
    takes(sound(robot, untimed(robot, [-3, 3])), trapezoid(6, acceleration=10))
    takes(sound(robot, untimed(robot, [-3, 3]), scale=0.5), trapezoid(6, 3, 5))


def damped(length, speeding, braking):
    """Return the least time, given the acceleration at each speed in both phases."""

    def both(power, top):
        return quad(lambda v: v**power * (1 / speeding(v) + 1 / braking(v)), 0, top)[0]

    return both(0, brentq(lambda top: both(1, top) - length, 0.1, 3.9))


@pytest.mark.parametrize(
    ("drive", "speeding", "braking"),
    [
        ({"viscous_friction": 5.0}, lambda v: 20 - 5 * v, lambda v: 20 + 5 * v),
        ({"coulomb_friction": 8.0}, lambda v: 12, lambda v: 28),
        ({"efficiency": 0.5}, lambda v: 10, lambda v: 40),
        (
            {"torque_constant": 2.0, "resistance": 1.0, "supply_voltage": 8.0},
            lambda v: 16 - 4 * v,
            lambda v: min(20, 16 + 4 * v),
        ),
        (
            {"curve_velocities": [0, 4], "curve_efforts": [18, 2]},
            lambda v: 18 - 4 * v,
            lambda v: 18 - 4 * v,
        ),
    ],
    ids=["viscous", "dry", "gears", "voltage", "curve"],
)
def test_effort_that_depends_on_speed(drive, speeding, braking):
    robot = link(**drive, friction_velocity=1e-3)
    optimum = damped(0.15, lambda v: speeding(v) / INERTIA, lambda v: braking(v) / INERTIA)
    takes(sound(robot, untimed(robot, [0, 0.15])), optimum, 0.015)


def test_effort_rate_gives_the_motion_of_bounded_jerk():
    robot = link(max_effort_rate=10.0)
    takes(sound(robot, untimed(robot, [0, 1])), (32 * INERTIA / 10) ** (1 / 3), 0.02)


@pytest.mark.parametrize(
    "drive",
    [
        {"continuous_effort": 2.0},
        MOTOR | {"thermal_resistance": 10, "thermal_time_constant": 1e3, "max_temperature": 65},
    ],
    ids=["rating", "temperature"],
)
def test_heat_gives_the_cubic(drive):
    # The cubic has the least mean squared effort: 12 I^2 d^2 / T^4.
    robot = link(**drive)
    takes(sound(robot, untimed(robot, [0, 1])), np.sqrt(np.sqrt(12) * INERTIA / 2))


def test_a_pause_and_a_short_thermal_time_constant_count():
    robot = link(continuous_effort=2.0).with_parameters({"check.pause": 1.0})
    time = retime(robot, untimed(robot, [0, 1])).times[-1]
    assert_allclose(12 * INERTIA**2 / time**3 / (time + 1), 2.0**2, rtol=0.03)
    robot = link(**MOTOR, thermal_resistance=10, thermal_time_constant=0.3, max_temperature=65)
    hottest = check(robot, sound(robot, untimed(robot, [0, 1]))).joints[0].peak_temperature
    assert 64 < hottest <= 65


def test_it_hurries_through_poses_that_would_overheat():
    robot = link(9.81, continuous_effort=4.0)
    path = timed([0, 1], [0, 1.5])
    sound(robot, path)
    with pytest.raises(NoSolutionError, match="No uniform slow-down fits.*'fastest'"):
        retime(robot, path, "uniform")


def test_it_stays_slow_enough_for_the_brakes():
    robot = link(brake_torque=2.0)
    result = sound(robot, untimed(robot, [0, 3]))
    stops = result.positions + INERTIA * result.velocities**2 / (2 * 2.0)
    assert 3.09 < stops.max() <= 3.1
    assert result.times[-1] > 1.3 * trapezoid(3)


@pytest.mark.parametrize("motor", [MOTOR, {}], ids=["copper", "no motor data"])
def test_least_energy_of_an_inertia_is_the_cubic(motor):
    robot = link(**motor)
    result = sound(robot, untimed(robot, [0, 1]), "least_energy", 2.0)
    assert 1.99 < result.times[-1] <= 2
    share = result.times / 2
    assert_allclose(result.positions[:, 0], 3 * share**2 - 2 * share**3, atol=3e-3)
    assert any("copper loss of shoulder is unknown" in note for note in result.notes) != bool(motor)
    if motor:
        assert 1 <= check(robot, result).energy.copper / (12 * INERTIA**2 / 2**3) < 1.01


def test_least_energy_with_viscous_friction():
    # Euler-Lagrange for R (I a + b v)^2 + b v^2: v is a constant less a hyperbolic cosine.
    robot = link(**MOTOR, viscous_friction=0.5)
    energy = check(robot, sound(robot, untimed(robot, [0, 1]), "least_energy", 2.0)).energy
    weight = 0.5**2 + 0.5
    rate = np.sqrt(weight) / INERTIA
    assert 1 <= energy.with_regeneration / (weight / (2 - 2 * np.tanh(rate) / rate)) < 1.01


def test_an_effort_offset_that_helps_does_not_upset_least_energy():
    results = [
        sound(
            link(viscous_friction=0.1, effort_offset=offset),
            timed([0, 1], [0, 1]),
            "least_energy",
            2.0,
        )
        for offset in (0.0, -1.0)
    ]
    assert_allclose([result.times[-1] for result in results], 2.0, rtol=0.005)


def test_least_energy_does_not_hold_a_load_for_longer_than_it_must():
    robot = link(9.81, **MOTOR)
    result = sound(robot, untimed(robot, [-0.05, 0.05]), "least_energy", 60.0)
    # The least of g^2 T + 12 I^2 d^2 / T^3.
    assert_allclose(result.times[-1], np.sqrt(6 * INERTIA * 0.1 / WEIGHT), rtol=0.03)


@pytest.mark.parametrize("method", ["fastest", "uniform", "least_energy"])
def test_a_duration_that_is_too_short_is_refused_with_the_one_needed(method):
    with pytest.raises(NoSolutionError, match=r"takes 0\.\d+ s, not 0\.3 s"):
        retime(link(), timed([0, 0.1], [0, 3]), method, 0.3)


def test_uniform_is_the_least_factor_and_never_speeds_up():
    result = sound(link(), timed([0, 0.1], [0, 3]), "uniform")
    takes(result, 1.875 * 3 / SPEED, 0.003)  # the quintic's peak velocity
    assert len(result.times) == 2
    assert sound(link(), timed([0, 5], [0, 3]), "uniform").times[-1] == 5


def test_uniform_ramps_the_steps_of_a_cubic():
    robot = link(max_acceleration=10.0)
    result = sound(robot, timed([0, 0.2, 0.4], [0, 1, 0], [0, 0, 0]), "uniform")
    takes(result, 2 * np.sqrt(6 / 10))


@pytest.mark.parametrize("path", [timed([0, 0], [0, 3]), timed([0, 2], [0, 3], [1.5, 1.5])])
def test_uniform_says_when_there_is_no_timing_to_keep(path):
    result = sound(link(), path, "uniform")
    takes(result, max(path.times[-1], trapezoid(3)) - 1e-9)
    assert "no timing from rest to rest" in result.notes[0]


@pytest.mark.parametrize(
    ("path", "legs"),
    [
        (timed([0, 1, 2], [0, 1, 2], [0] * 3, [0] * 3), [2]),
        (timed([0, 1, 50, 51], [0, 1, 1, 2], [0] * 4), [2]),
        (timed([0, 1, 1, 2], [0, 1, 1, 2], [0, 1, 1, 0]), [2]),
        (timed([0, 0.1, 0.2], [0, 1, 0]), [1, 1]),
        (timed([0, 1], [0, 0], [0, 0], [16, 16]), [0.5, 0.5]),
        (timed([0] * 5, [0, 1, 1, 0.5, 1.5]), [1, 0.5, 1]),
        (timed([0] * 3, [0, 3.1, 0]), [3.1, 3.1]),
        (timed(np.zeros(4001), np.arange(4001) * 5e-6), [0.02]),
    ],
    ids=["stop", "wait", "repeat", "reversal", "bulge", "zigzag", "on the limit", "5e-6 apart"],
)
def test_only_the_shape_counts(path, legs):
    takes(sound(link(), path), sum(map(trapezoid, legs)), 0.015)


def test_it_stops_in_a_corner_and_nowhere_else():
    robot = own_robot("two_link")
    q = np.array([[0, 0], [0.5, 0], [1, 0], [1, 1.0]])
    result = sound(robot, Trajectory(robot.joints, np.arange(4.0), q, 0 * q))
    stands = np.abs(result.velocities).max(axis=1) < 1e-9
    assert_allclose(result.positions[stands], q[[0, 2, 3]], atol=1e-9)


def test_a_near_twin_does_not_bend_an_untimed_path():
    robot = own_robot("two_link")
    q = np.array([[0, 0], [1, 0.5], [1.5, -1]])
    plain = sound(robot, untimed(robot, q))
    twinned = sound(robot, untimed(robot, np.insert(q, 2, q[1] + [0, 5e-6], axis=0)))
    assert_array_equal(twinned.times, plain.times)
    passed = plain.curve().sample(np.linspace(0, plain.times[-1], 200_000)).position
    assert np.linalg.norm(passed - q[1], axis=1).min() < TOLERANCE


def test_an_untimed_path_does_not_swing_out_of_range():
    robot = own_robot("two_link")
    result = sound(robot, untimed(robot, [[0, 0], [0.3, 2.8], [2, 2.8], [2.5, 0]]))
    assert_allclose(result.positions[:, 1].max(), 2.8, atol=TOLERANCE)


def test_noise_below_the_tolerance_costs_no_time():
    robot, times = own_robot("two_link"), np.linspace(0, 2, 250)
    q = np.sin(np.outer(times - np.sin(np.pi * times) / np.pi, [0.7, 1.5]))
    noisy = Trajectory(robot.joints, times, q + np.random.default_rng(0).normal(0, 1e-4, q.shape))
    clean = sound(robot, Trajectory(robot.joints, times, q))
    assert sound(robot, noisy, tolerance=2e-3).times[-1] < 1.1 * clean.times[-1]


@pytest.mark.parametrize("positions", [[0.3], [0.3, 0.3, 0.3]])
def test_a_path_that_goes_nowhere_holds_its_pose(positions):
    assert_array_equal(retime(link(9.81), untimed(link(), positions)).positions, [[0.3], [0.3]])


def test_the_result_has_the_joints_that_were_named():
    path = Trajectory(("elbow", "base_yaw"), np.zeros(2), np.array([[0, 1], [0.2, 1.1]]))
    result = retime(own_robot("demo_arm"), path)
    assert result.joint_names == path.joint_names
    assert_allclose(result.positions[-1], [0.2, 1.1])
    assert "taken to hold" in result.notes[0]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"payload.mass": 3.0},
        {"actuators.all": {"efficiency": 0.8, "load_friction": 0.05, "stribeck_friction": 0.3}},
    ],
    ids=["plain", "hot", "gears"],
)
def test_the_demo_arm_with_every_limit(changes):
    robot = own_robot("demo_arm", **changes)
    path = trajectory_along(robot, random_path(robot, np.random.default_rng(3), waypoints=3))
    result = sound(robot, path)
    assert not check(robot, result.curve().slowed(0.99)).feasible
    assert result.times[-1] < retime(robot, path, "uniform").times[-1] + 1e-9


def test_position_limits_out_of_reach_cost_no_time():
    # A first timing that is a hair over an effort limit also fails the check of braking, by far.
    drives = {"all": {"max_acceleration": 25, "viscous_friction": 0, "coulomb_friction": 0}}
    robot = Robot.from_urdf(CONFIG / "demo_arm.urdf", {"actuators": drives})
    halves = zip(robot.joints, (robot.limits.peak_effort / 2).tolist(), strict=True)
    robot = robot.with_parameters({f"actuators.{name}.peak_effort": x for name, x in halves})
    rng = np.random.default_rng(0)
    path = trajectory_along(robot, [random_path(robot, rng) for _ in range(37)][-1])
    roomy = robot.with_parameters({"actuators.all": {"min_position": -99, "max_position": 99}})
    assert sound(robot, path).times[-1] < 1.005 * retime(roomy, path).times[-1]


def test_least_energy_beats_the_fastest_timing_slowed_down():
    robot = own_robot("demo_arm")
    path = untimed(robot, [DEMO_HOME, DEMO_HOME + 0.6])
    fastest = retime(robot, path).curve()
    frugal = sound(robot, path, "least_energy", 2 * fastest.duration)
    assert not frugal.notes
    rivals = [check(robot, fastest.slowed(k)).energy.with_regeneration for k in (1, 1.5, 2)]
    assert check(robot, frugal).energy.with_regeneration < min(rivals)


def test_waypoints_5e_6_apart_on_the_demo_arm():
    robot = own_robot("demo_arm")
    assert sound(robot, untimed(robot, [DEMO_HOME, DEMO_HOME + 5e-6])).times[-1] < 0.01


def test_the_real_ur10_trajectory():
    path = read_trajectory(shared("recordings/ur10_bags/validation"))
    robot = Robot.from_urdf(shared("robots/ur5e.urdf"))  # the same joints
    assert len(path.times) == 3441
    assert sound(robot, path.for_robot(robot)).times[-1] < path.times[-1] / 2


@pytest.mark.parametrize("method", ["fastest", "uniform", "least_energy"])
@pytest.mark.parametrize(
    ("drive", "positions", "words"),
    [
        ({"peak_effort": 5.0}, [-1, 1], r"gravity alone needs an effort of 5.886 .* 50% .*\[0\]"),
        ({"peak_effort": 7.0, "coulomb_friction": 2.0}, [-1, 1], "gravity and friction"),
        ({"brake_torque": 5.0}, [-1, 1], "brake holds 5, at 50%"),
        ({"continuous_effort": 5.0}, [-0.3, 0.3], "overheats.* 50% "),
        ({}, [0, 3.2], "reaches 3.2, outside its position limits.* 100% "),
        ({"peak_effort": 5.0}, [0, 0], "peak_effort"),
    ],
    ids=["gravity", "friction", "brake", "heat", "range", "standstill"],
)
def test_no_timing_helps(method, drive, positions, words):
    with pytest.raises(NoSolutionError, match=f"no timing helps.*{words}") as caught:
        retime(link(9.81, **drive), timed([0, 1], positions), method, 10.0)
    assert "shoulder" in str(caught.value)


def test_heat_that_slowing_cures_is_no_error_where_the_optimiser_gives_up(monkeypatch):
    monkeypatch.setattr(optimiser, "_MAX_STEPS", 0)
    robot = link(continuous_effort=1.0)
    result = retime(robot, timed([0, 1], [0, 1]))
    assert 0.99 < usage_of(robot, result)["continuous_effort"] < 1.0001


def test_an_error_says_when_its_limits_are_scaled():
    with pytest.raises(NoSolutionError, match="whose limit is 5, .*scaled by 0.25"):
        retime(link(9.81), timed([0, 1], [-1, 1]), scale=0.25)


def test_without_a_limit_there_is_no_fastest_timing():
    urdf = (CONFIG / "one_link.urdf").read_text().replace('effort="20"', 'effort="0"')
    robot, path = Robot.from_urdf(urdf), timed([0, 0.1], [0, 1])
    with pytest.raises(ParameterError, match="actuators.shoulder.max_acceleration"):
        retime(robot, path)
    takes(sound(robot, path, "uniform"), 1.875 / SPEED)


def test_endless_corners_are_refused_at_once():
    with pytest.raises(TooLargeError, match="raise the tolerance"):
        retime(link(), untimed(link(), np.arange(5000) % 2 * 0.01))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "fastst"}, "Did you mean 'fastest'"),
        ({"method": "least_energy"}, "needs a duration"),
        ({"duration": -1.0}, "duration is -1"),
        ({"duration": np.nan}, "duration is nan"),
        ({"scale": 80}, "scale is 80"),
        ({"scale": 0}, "scale is 0"),
        ({"tolerance": 0}, "tolerance is 0"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(InputError, match=words):
        retime(link(), timed([0, 1], [0, 1]), **options)
