"""Models drawn from a fit: possible, as good as the fit, spread like the truth, and in MuJoCo."""

import functools
import json

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import truncnorm

from dynamics_node import Payload, Run
from dynamics_node.errors import InputError, TooLargeError
from dynamics_node.identification.fitting.bodies import BASIS
from dynamics_node.identification.fitting.posterior import Posterior
from dynamics_node.identification.uncertainty import file as uncertainty_file
from dynamics_node.identification.uncertainty.distribution import uncertainty_of
from dynamics_node.model.twin import make_twin
from support.coupled import coupled_with_joint_friction
from support.identification import altered, model_error, odd_robot, quick_fit, recorded, waves
from support.mjcf import simulated_efforts
from support.robots import own_robot

ARM = own_robot("two_link")
TRUTH = altered(ARM)
PART = Payload(1.5, (0.05, 0.0, 0.02))


def fitted(given, runs, fit="all"):
    """Return the uncertainty that identify would, without its five further fits."""
    found = quick_fit(given, runs, fit)
    return uncertainty_of(found.estimator, found.estimate, found.robot, fit)


def twin(robot):
    return mujoco.MjModel.from_xml_string(make_twin(robot, "MJCF").text)


@functools.cache
def case(name):
    """Return an uncertainty, and the true robot."""
    given, truth, fit = ARM, TRUTH, name if name in ("friction", "payload") else "all"
    if name == "tree":
        given = odd_robot(**{"payload.mass": 0.3})
        truth = altered(given)
    elif name == "friction":
        truth = ARM.with_parameters({"actuators.all.coulomb_friction": 0.7})
    elif name == "payload":
        given, truth = TRUTH, TRUTH.with_payload(PART)
    elif name == "coupled":
        given = coupled_with_joint_friction(stribeck_friction=0.0)
        truth = altered(given)
    elif name == "sensor":
        given, truth = (x.with_parameters({"effort_source": "joint_sensor"}) for x in (ARM, TRUTH))
    return fitted(given, [Run(recorded(truth, 6, rate=100))], fit), truth


KINDS = ("arm", "tree", "friction", "payload", "sensor", "coupled")


@pytest.mark.parametrize("name", KINDS)
def test_draws_are_possible_and_about_as_good_as_the_fit(name):
    uncertainty, truth = case(name)
    draws = uncertainty.draw(500)
    moments = np.sort(draws.body_inertia)
    assert (draws.body_mass > 0).all()
    assert (moments[..., 0] + moments[..., 1] > moments[..., 2]).all()
    assert not any(
        (x < 0).any() for key, x in draws.actuators.items() if "effort_offset" not in key
    )
    errors = [model_error(draws[index], truth) for index in range(4)]
    assert len(set(errors)) == 4
    assert np.mean(errors) < 3 * model_error(uncertainty.robot, truth)
    assert bool(draws.actuators) == (name != "payload")


@pytest.mark.parametrize("name", KINDS)
def test_the_file_gives_the_same_draws(name):
    uncertainty = case(name)[0]
    document = json.loads(uncertainty_file.uncertainty_text(uncertainty))
    loaded = uncertainty_file._uncertainty(document, uncertainty.robot)
    assert not uncertainty_file._strangers(loaded)
    for key in ("body_mass", "dof_damping"):
        assert_allclose(getattr(loaded.draw(5), key), getattr(uncertainty.draw(5), key))


def test_the_truth_lies_within_the_spread_and_what_no_effort_shows_keeps_its_own():
    uncertainty, truth = case("tree")
    draws = uncertainty.draw(1000)
    tables = [draws.actuators[x] for x in ("viscous_friction", "coulomb_friction", "armature")]
    drives = truth.drives
    true = np.concatenate([drives.viscous_friction, drives.coulomb_friction, drives.armature])
    off = (true - np.hstack(tables).mean(axis=0)) / np.hstack(tables).std(axis=0)
    assert 0.2 < np.sqrt(np.mean(off**2)) < 2
    # The column only turns about the vertical, so its height shows in no effort.
    column = draws.links.index("column")
    assert 0.05 < draws.body_mass[:, column].std() / 5 < 0.3
    assert 0.005 < draws.body_ipos[:, column, 2].std() < 0.05


def test_a_drive_that_stood_still_is_not_taken_for_known():
    def shoulder_only(times):
        return tuple(values * [1, 0] for values in waves(TRUTH, times))

    draws = fitted(ARM, [Run(recorded(TRUTH, 6, rate=100, motion=shoulder_only))]).draw(300)
    shoulder, elbow = draws.dof_frictionloss.std(axis=0)
    assert shoulder < elbow < 3 * TRUTH.drives.coulomb_friction[1]
    assert draws.dof_frictionloss.min() >= 0


def test_torque_constants_vary_with_the_rest():
    given = ARM.with_parameters({
        "effort_source": "current", "actuators.all": {"gear_ratio": 50, "torque_constant": 0.1}
    })  # fmt: skip
    truth = altered(given).with_parameters({"actuators.all.torque_constant": 0.13})
    runs = [Run(recorded(truth.with_payload(x), 5, rate=100), x) for x in (Payload(), PART)]
    draws = fitted(given, runs, "torque-constants").draw(200)
    for name in ("torque_constant", "coulomb_friction"):
        values = draws.actuators[name]
        assert_allclose(values.mean(axis=0), getattr(truth.drives, name), rtol=0.1)
        assert (values.std(axis=0) > 0).all()
    assert_array_equal(draws[7].drives.torque_constant, draws.actuators["torque_constant"][7])


def test_a_seed_fixes_the_draws():
    draw = case("arm")[0].draw
    assert_array_equal(draw(9, seed=4).body_mass, draw(9, np.random.default_rng(4)).body_mass)
    assert not np.isin(draw(9, seed=5).body_mass, draw(9, seed=4).body_mass).any()
    assert (len(draw(0)), draw(0).body_iquat.shape, list(draw(0))) == (0, (0, 2, 4), [])
    for count, error in ((-1, InputError), (2.5, InputError), (10**9, TooLargeError)):
        with pytest.raises(error):
            draw(count)


def test_a_gaussian_far_outside_its_walls_is_drawn_with_the_right_moments():
    # The body's Gaussian is so far outside that J is Wishart's, with a mean of 2.5 / 30 times I.
    mean = np.append(np.tensordot(BASIS, -30 * np.eye(4)), [-8.0, 0.0, 5.0])
    lower, upper = np.append(np.full(10, -np.inf), np.zeros(3)), np.full(13, np.inf)
    best = np.append(np.tensordot(BASIS, 1e-3 * np.eye(4)), [0.0, 0.0, 5.0])
    posterior = Posterior(mean, np.eye(13), lower, upper, np.zeros((1, 4, 4)), best)
    x = posterior.draw(3000, np.random.default_rng(0))
    pseudo = np.tensordot(x[:, :10], BASIS, 1)
    assert np.linalg.eigvalsh(pseudo).min() > 0
    assert_allclose(pseudo.mean(axis=0), 2.5 / 30 * np.eye(4), atol=0.025)
    exact = truncnorm(-mean[10:], np.inf, loc=mean[10:])
    assert_allclose(x[:, 10:].mean(axis=0), exact.mean(), rtol=0.35)
    assert_allclose(x[:, 10:].std(axis=0), exact.std(), rtol=0.25)


@pytest.mark.parametrize("name", ["tree", "payload", "coupled"])
def test_a_draw_in_the_twin_is_the_twin_of_the_draw(name):
    uncertainty = case(name)[0]
    draws = uncertainty.draw(3)
    model, expected = twin(uncertainty.robot), twin(draws[2])
    for key in ("dof_solref", "dof_solimp", "tendon_solref_fri", "tendon_solimp_fri"):
        getattr(model, key)[:] = getattr(expected, key)  # how softly dry friction sets in
    states = np.random.default_rng(0).uniform(-0.3, 0.3, (3, 4, model.nv))
    exact = simulated_efforts(expected, *states)
    assert np.abs(simulated_efforts(model, *states) - exact).max() > 1e-3
    draws.apply(model, 2)
    assert_allclose(simulated_efforts(model, *states), exact, rtol=1e-7, atol=1e-7)
    with pytest.raises(InputError, match="has no .*dynamics export"):
        draws.apply(twin(own_robot("one_link")), 0)


def test_a_draw_moves_a_centre_of_mass_that_mujoco_compiled_at_the_origin():
    draws = case("arm")[0].draw(1)
    body = '<body name="{}"><joint name="{}"/><geom size="0.1"/></body>'
    bodies = "".join(map(body.format, draws.links, draws.joints))
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")
    draws.apply(model, 0)
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    assert_allclose(data.xipos[1:], draws.body_ipos[0])
    assert not data.geom_xpos.any()
