"""Friction that remembers the way, and what joint sensors see, against closed forms and an ODE."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from dynamics_node import Robot, Wrench, export
from dynamics_node.errors import InputError, ParameterError
from dynamics_node.model.learned import Learned
from support.coupled import coupled, coupled_with_joint_friction
from support.presliding import LOSSY, SENSED, extra_friction, memory_rate, two_link
from support.wheel import WHEEL

DAHL = {"coulomb_friction": 2.0, "presliding_distance": 0.05}
WHOLE = DAHL | LOSSY | SENSED | {"presliding_share": 0.7, "armature": 0.1}
AT_JOINTS = {"effort_source": "joint_sensor"}


def disc(params=None, **drive):
    xml = WHEEL.format(0.5, "continuous").replace('lower="-99" upper="99"', "")
    return Robot.from_urdf(xml, {"actuators.axle": drive, **(params or {})})


def swing(time):
    """Return time, q, v and a of two joints that start at rest and turn round several times."""
    size, rate = np.array([0.1, -0.06]), np.array([5.0, 7.0])
    phase = np.multiply.outer(time, rate)
    return (
        time,
        size * (1 - np.cos(phase)),
        size * rate * np.sin(phase),
        size * rate**2 * np.cos(phase),
    )


MOTION = swing(np.linspace(0, 1.5, 60))


def test_friction_builds_up_stays_at_rest_and_turns_round_by_the_way_alone():
    robot = disc(**DAHL)
    q = np.array([[0.0], [0.05], [0.05], [0.05], [0.03], [-1.0]])
    z = 1 - np.exp(-1)
    expected = [0, z, z, z, -1 + (1 + z) * np.exp(-0.4), -1]
    for time in ([0, 1, 2, 3, 4, 5], [0, 0.01, 0.01, 7, 7.5, 100]):
        found = robot.inverse_dynamics_along(time, q, 0 * q, 0 * q)
        assert found[:, 0] == pytest.approx(2 * np.array(expected))


def test_steady_sliding_has_the_friction_of_the_stateless_model():
    robot, time = two_link(**WHOLE), np.linspace(0, 1, 5)
    motion = np.outer(time, [1, -2]), np.tile([1, -2], (5, 1)), np.zeros((5, 2))
    assert_allclose(robot.inverse_dynamics_along(time, *motion), robot.inverse_dynamics(*motion))


@pytest.mark.parametrize("drive", [{"coulomb_friction": 2.0}, DAHL | {"presliding_share": 0.0}])
def test_without_presliding_it_is_the_inverse_dynamics(drive):
    robot = two_link(**drive)
    assert np.array_equal(
        robot.inverse_dynamics_along(*MOTION), robot.inverse_dynamics(*MOTION[1:])
    )


@pytest.mark.parametrize("make", [two_link, coupled_with_joint_friction])
@pytest.mark.parametrize(("samples", "tolerance"), [(600, 1e-5), (40, 0.01)])
def test_unevenly_sampled_efforts_match_the_differential_equation(make, samples, tolerance):
    robot, push = make(**WHOLE), [Wrench(force=(30, 0, 40))]
    spans = np.random.default_rng(0).uniform(0.2, 1, samples)
    time, q, v, a = swing(np.append(0, spans.cumsum()) * 1.5 / spans.sum())
    memory = solve_ivp(
        lambda t, z: memory_rate(robot.drives, z, swing(t)[2]),
        time[[0, -1]], [0, 0], t_eval=time, rtol=1e-9, atol=1e-10,
    ).y.T  # fmt: skip
    terms = robot.terms(q, v, a, push)
    loads = terms.total - terms.friction - a @ robot.drives.reflected_inertia()
    extra = np.array(
        [extra_friction(robot.drives, *row) for row in zip(memory, v, loads, strict=True)]
    )
    assert np.abs(extra).max() > 1
    found = robot.inverse_dynamics_along(time, q, v, a, push)
    assert_allclose(found, terms.total + extra, atol=tolerance)


@pytest.mark.parametrize("turn", [0.02, 0.5, 0.98])
def test_a_stiff_drive_that_turns_round_between_samples_ends_with_the_new_sign(turn):
    time = np.array([0.0, 1.0])
    x = time[:, None] - turn
    q, v = -(x**2) - 0.3 * x**3, -2 * x - 0.9 * x**2
    memory = disc(**DAHL | {"presliding_distance": 1e-5}).friction_memory(time, q, v)
    assert memory[-1] == pytest.approx(-1)


def test_a_continuous_joint_may_wrap_and_may_take_steps_of_over_half_a_turn():
    robot, time = disc(**DAHL | {"presliding_distance": 5.0}), np.arange(6.0)[:, None]
    q, v, a = time**2, 2 * time, 2 + 0 * time
    for positions in (q, (q + np.pi) % (2 * np.pi) - np.pi):
        found = robot.inverse_dynamics_along(time[:, 0], positions, v, a)
        assert_allclose(found, 0.5 * a - 2 * np.expm1(-q / 5))


@pytest.mark.parametrize("count", [0, 1])
def test_no_sample_or_one_has_no_past(count):
    robot, (time, *state) = two_link(AT_JOINTS, **WHOLE), swing(np.full(count, 0.1))
    assert_allclose(robot.inverse_dynamics_along(time, *state), robot.inverse_dynamics(*state))
    assert_allclose(robot.measurable_effort_along(time, *state), robot.measurable_effort(*state))
    assert robot.friction_memory(time, *state[:2]).shape == (count, 2)


@pytest.mark.parametrize("method", ["inverse_dynamics_along", "measurable_effort_along"])
@pytest.mark.parametrize(
    ("time", "message"),
    [([0, 2, 1], r"time\[2\] is before time\[1\]"), ([0, 1], "time"), ([0, np.nan, 1], "time")],
)
def test_bad_times_are_refused(method, time, message):
    with pytest.raises(InputError, match=message):
        getattr(two_link(**DAHL), method)(time, *np.zeros((3, 3, 2)))


def test_a_joint_sensor_sees_the_links_and_the_sensed_terms():
    robot = disc(params=AT_JOINTS, **WHOLE)
    time = np.linspace(0, 0.2, 9)
    q, v, a = (x[:, None] for x in (time**2, 2 * time, 2 + 0 * time))
    side, z = np.tanh(v / 0.01), -np.expm1(-q / 0.05)
    plain = (0.5 + 0.03) * a + 0.05 * v + 0.3 + 0.1 * np.exp(-((v / 0.1) ** 2)) * side
    dry = 0.4 + 0.02 * 0.5 * a
    assert_allclose(robot.measurable_effort(q, v, a), plain + dry * side)
    assert_allclose(
        robot.measurable_effort_along(time, q, v, a), plain + dry * (0.3 * side + 0.7 * z)
    )


@pytest.mark.parametrize("make", [two_link, coupled])
def test_sensed_terms_change_no_effort_of_the_drives(make):
    def build(drive):
        return make(**drive) if make is two_link else make(all=drive)

    robot, without = build(WHOLE), build({k: x for k, x in WHOLE.items() if k not in SENSED})
    efforts = without.inverse_dynamics_along(*MOTION)
    assert np.array_equal(robot.inverse_dynamics_along(*MOTION), efforts)
    assert np.array_equal(robot.measurable_effort_along(*MOTION), efforts)


def learned_as_stated(robot):
    other = robot.copy()
    other.set_learned(robot.stated_values)
    return other


@pytest.mark.parametrize(
    "derive",
    [
        Robot.copy,
        learned_as_stated,
        lambda robot: pickle.loads(pickle.dumps(robot)),
        lambda robot: robot.derated(0.5),
        lambda robot: robot.with_parameters({"ambient_temperature": 30.0}),
        lambda robot: learned_as_stated(robot).with_parameters({"ambient_temperature": 30.0}),
    ],
)
def test_derived_robots_keep_both(derive):
    robot = coupled(AT_JOINTS, all=WHOLE)
    other = derive(robot)
    assert_allclose(other.inverse_dynamics_along(*MOTION), robot.inverse_dynamics_along(*MOTION))
    assert_allclose(other.measurable_effort_along(*MOTION), robot.measurable_effort_along(*MOTION))
    assert not other.drives.sensed.coulomb_friction.flags.writeable


def test_learned_and_changed_friction_remembers_the_way_too():
    robot, values = two_link(**DAHL), {"actuators.all.coulomb_friction": 3.0}
    expected = two_link(**DAHL | {"coulomb_friction": 3.0}).inverse_dynamics_along(*MOTION)
    changed = robot.with_parameters(values)
    assert_allclose(changed.inverse_dynamics_along(*MOTION), expected)
    robot.set_learned(Learned(robot.tool_frame, changed.stated_values.values))
    assert_allclose(robot.inverse_dynamics_along(*MOTION), expected)
    assert not robot.with_parameters({"actuators.all.presliding_share": 0.0}).drives.remembers


def test_a_share_needs_a_distance():
    with pytest.raises(ParameterError, match="presliding_share but no presliding_distance"):
        disc(presliding_share=0.5)


@pytest.mark.parametrize(
    ("params", "drive", "start"),
    [
        ({}, WHOLE, "The sensed_ terms of axle are unused"),
        (
            AT_JOINTS,
            WHOLE | {"coulomb_friction": 0.3},
            "The sensed_coulomb_friction of axle is above",
        ),
        (AT_JOINTS, {"sensed_armature": 0.1}, "The sensed_armature of axle is above"),
        ({}, {"presliding_distance": 0.01}, "The presliding_distance of axle does nothing"),
    ],
)
def test_terms_that_do_nothing_or_cannot_be_true_are_warned_of(params, drive, start):
    assert not disc(AT_JOINTS, viscous_friction=0.2, **WHOLE).warnings
    (warning,) = disc(params, viscous_friction=0.2, **drive).warnings
    assert warning.startswith(start)


@pytest.mark.parametrize("suffix", ["xml", "sdf", "urdf"])
@pytest.mark.parametrize("matrix", [None, [[1, 0], [1, 1]]])
def test_a_twin_keeps_both_and_names_them_as_not_held(suffix, matrix, tmp_path):
    if suffix == "xml":
        pytest.importorskip("mujoco")
    params = AT_JOINTS | {"actuators.elbow.presliding_share": 0.0}
    robot = coupled(params, matrix, all=WHOLE) if matrix else two_link(params, **WHOLE)
    twin = export(robot, path := tmp_path / f"twin.{suffix}")
    named = {sentence.split()[0] for sentence in twin.not_held}
    assert named >= {*SENSED, "presliding_distance", "presliding_share"}
    back = Robot.from_file(path, AT_JOINTS)
    assert_allclose(back.inverse_dynamics_along(*MOTION), robot.inverse_dynamics_along(*MOTION))
    assert_allclose(back.measurable_effort_along(*MOTION), robot.measurable_effort_along(*MOTION))
