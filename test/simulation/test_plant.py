"""The plant against MuJoCo, a stiff ODE solver and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from dynamics_node.errors import InputError, ModelError, NoSolutionError, ParameterError
from dynamics_node.model.loads import Payload, Wrench
from dynamics_node.model.robot import Robot
from dynamics_node.simulation.mechanism import Mechanism
from dynamics_node.simulation.plant import Plant, initial_positions
from support.coupled import coupled_with_joint_friction
from support.mujoco_robot import MujocoRobot
from support.robots import CONFIG, DEMO_HOME, FR3_ARM, FR3_HOME, own_robot, shared_robot
from support.wheel import run, wheel

FRICTIONLESS = {"viscous_friction": 0, "coulomb_friction": 0}


def demo_plant(**changes):
    return Plant(own_robot("demo_arm", **{"simulation.initial_positions": DEMO_HOME, **changes}))


@pytest.mark.parametrize("mass_scale", [1.0, 1.1])
def test_matches_mujoco_in_open_loop(mass_scale):
    settings = {"initial_positions": DEMO_HOME, "mass_scale": mass_scale}
    urdf = (CONFIG / "demo_arm.urdf").read_text()
    drives = {"all": FRICTIONLESS | {"armature": 0.05}}
    robot = Robot.from_urdf(urdf, {"actuators": drives, "simulation": settings})
    plant = Plant(robot)
    oracle = MujocoRobot(urdf, robot.joints, armature=0.05, mass_scale=mass_scale)
    oracle.place(DEMO_HOME)
    for index in range(500):
        effort = robot.gravity_effort(DEMO_HOME) + np.sin(0.01 * index + np.arange(6))
        plant.step(effort)
        oracle.step(effort)
    assert np.abs(oracle.position - DEMO_HOME).max() > 0.5
    assert plant.position == pytest.approx(oracle.position, abs=1e-5)
    assert plant.velocity == pytest.approx(oracle.velocity, abs=1e-4)


@pytest.mark.parametrize(
    "drive", [{}, {"stribeck_friction": 0.5}, {"efficiency": 0.8, "load_friction": 0.05}]
)
def test_friction_matches_a_stiff_solver_through_reversals(drive):
    robot = own_robot("two_link", actuators={"all": {"coulomb_friction": 1.0, **drive}})
    plant = Plant(robot)
    start, effort = plant.position, np.array([2.0, -0.5])

    def rates(_, state):
        return [*state[2:], *robot.forward_dynamics(state[:2], state[2:], effort)]

    exact = solve_ivp(rates, (0, 1.2), [*start, 0, 0], "LSODA", rtol=1e-8, atol=1e-9).y
    run(plant, effort, 1200)
    assert exact[2].min() < -1 < 0.1 < exact[2].max()
    assert plant.position == pytest.approx(exact[:2, -1], abs=1.5e-3)


def test_a_light_wrist_sticks_slides_and_stops_without_chatter():
    plant = wheel(1e-4, drive={"coulomb_friction": 0.2})
    creep = run(plant, [0.1], 20)[1, 2:, 0]
    assert creep == pytest.approx(0.01 * np.arctanh(0.5), rel=1e-3)
    assert run(plant, [0.21], 100)[1, -1, 0] == pytest.approx(0.1 * 0.01 / 1e-4, rel=0.01)
    before = plant.position[0]
    speeds = run(plant, [0.0], 20)[1, :, 0]
    assert speeds.min() > -1e-4
    assert speeds[8:] == pytest.approx(0, abs=1e-6)
    assert plant.position[0] - before == pytest.approx(10**2 / (2 * 0.2 / 1e-4), rel=0.03)


@pytest.mark.parametrize("drive", [{}, {"stribeck_friction": 0.2, "efficiency": 0.7}])
def test_rough_commands_on_a_bare_wrist_add_no_energy_of_their_own(drive):
    robot = shared_robot(
        "fr3_hand",
        joints=FR3_ARM,
        gravity=[0, 0, 0],
        actuators={"all": {"coulomb_friction": 0.2, **drive}},
        simulation={"initial_positions": FR3_HOME},
    )
    plant, work = Plant(robot), 0.0
    for effort in np.random.default_rng(0).normal(0, 0.4, (1000, 7)):
        before = plant.position
        plant.step(effort)
        work += effort @ (plant.position - before)
        assert plant.velocity @ robot.mass_matrix(plant.position) @ plant.velocity / 2 <= work
    assert work > 0.01


def test_brakes_hold_until_the_first_command_and_report_the_holding_effort():
    plant = demo_plant()
    holding = plant.robot.gravity_effort(DEMO_HOME)
    position, velocity, effort = run(plant, None, 50)[:, -1]
    assert np.array_equal(position, DEMO_HOME)
    assert not velocity.any()
    assert effort == pytest.approx(holding)
    assert plant.time == pytest.approx(0.05)
    plant.step(np.zeros(6))
    assert run(plant, None, 50)[1, -1, 2] > 0.1  # the last command stays, and the elbow falls
    plant.brake()
    assert not run(plant, None, 5)[1].any()
    plant.reset()
    assert plant.time == 0
    assert np.array_equal(plant.position, DEMO_HOME)


@pytest.mark.parametrize("delay", [0, 0.0004, 0.002, 0.0035])
@pytest.mark.parametrize("rate", [100, 1000, 4000])
def test_a_change_of_command_acts_after_the_delay(delay, rate):
    plant = wheel(delay=delay, rate=rate)
    run(plant, [0.0], rate // 50)
    speed = run(plant, [1.0], rate // 10)[1, -1, 0]
    assert speed == pytest.approx((0.1 - delay) / 0.5)


def test_brakes_hold_while_the_first_command_is_on_its_way():
    plant = demo_plant(**{"simulation.delay": 0.0055})
    assert run(plant, plant.robot.gravity_effort(DEMO_HOME), 30)[1] == pytest.approx(0, abs=1e-9)
    assert not plant.braked


def test_sign_current_and_encoder_offset_are_the_drivers():
    drive = {"sign": -1, "torque_constant": 0.1, "gear_ratio": 20, "encoder_offset": 0.3}
    params = {"command_type": "current", "effort_source": "current"}
    _, velocity, effort = run(wheel(drive=drive, params=params), [1.5], 100)[:, -1, 0]
    assert velocity == pytest.approx(-1.5 * 0.1 * 20 / 0.5 * 0.1)
    assert effort == pytest.approx(1.5)
    changes = {"actuators.all.encoder_offset": 0.3, "simulation.initial_positions": 0.3}
    assert Plant(own_robot("one_link", **changes)).measure().effort == pytest.approx(5.886)


def test_a_joint_sensor_misses_friction_and_the_rotor():
    drive = {"armature": 1.5, "coulomb_friction": 1.0}
    plant = wheel(drive=drive, params={"effort_source": "joint_sensor"})
    assert run(plant, [5.0], 100)[2, -1] == pytest.approx((5 - 1) * 0.5 / 2)


def test_a_robot_that_carries_its_own_weight_drops_only_by_what_it_does_not_know():
    plant = demo_plant(hardware_compensation={"gravity": True})
    _, velocity, effort = run(plant, np.zeros(6), 50)[:, -1]
    assert velocity == pytest.approx(0, abs=1e-9)
    assert effort == pytest.approx(plant.robot.gravity_effort(DEMO_HOME))
    plant.set_payload(Payload(3.0))
    assert run(plant, np.zeros(6), 50)[1, -1, 2] > 0.05


def test_the_payload_is_the_plants_own_and_is_not_scaled():
    robot = own_robot("one_link", **{"simulation.mass_scale": 1.5})
    plant = Plant(robot)
    plant.set_payload(Payload(1.0))
    loaded = robot.with_payload(Payload(1.0)).gravity_effort([0])
    assert loaded > 6
    assert plant.measure().effort == pytest.approx(loaded + 0.5 * 5.886)
    assert robot.gravity_effort([0]) == pytest.approx(5.886)


def test_drives_saturate_at_peak_effort_and_at_the_supply_voltage():
    assert run(wheel(), [80.0], 1)[2] == pytest.approx(50)
    assert run(wheel(saturation=False), [80.0], 1)[2] == pytest.approx(80)
    motor = {"torque_constant": 2.0, "resistance": 0.1, "supply_voltage": 12.0}
    assert run(wheel(drive=motor), [50.0], 500)[1, -1] == pytest.approx(12 / 2, rel=1e-4)


def test_an_elastic_joint_sags_and_rings_as_two_masses_do():
    plant = wheel(drive={"armature": 0.25}, joint_stiffness=600, joint_damping_ratio=0)
    twist = []
    for _ in range(1000):
        plant.step([3.0])
        twist.append(plant.measure().position[0] - plant.position[0])
    frequency = np.sqrt(600 * (1 / 0.5 + 1 / 0.25))
    exact = 2 / 600 * (1 - np.cos(frequency * np.arange(1, 1001) / 1000))
    assert twist == pytest.approx(exact, abs=1e-4)
    changes = {"actuators.all.armature": 0.1, "simulation.joint_stiffness": 1000}
    arm = Plant(own_robot("one_link", **changes))
    assert arm.position == pytest.approx(-5.886 / 1000, rel=1e-4)
    assert run(arm, arm.measure().effort, 50)[1] == pytest.approx(0, abs=1e-9)


def test_the_motor_crosses_the_backlash_alone_and_then_takes_the_link_along():
    plant = wheel(drive={"armature": 0.25}, backlash=0.02)
    motor = run(plant, [1.0], 70)[0, -1]
    assert motor == pytest.approx(0.5 * 4 * 0.07**2)
    assert plant.position == 0
    motor, speed, _ = run(plant, [1.0], 930)[:, -1]
    assert motor - plant.position == pytest.approx(0.01, abs=1e-4)
    assert 0.25 * speed + 0.5 * plant.velocity == pytest.approx(1.0)  # momentum


def test_noise_has_its_size_its_seed_and_its_counts():
    noise = {"position_noise": 1e-3, "velocity_noise": 0.02, "effort_noise": 0.3}
    first = run(wheel(**noise), None, 2000)
    assert first.std(axis=1).ravel() == pytest.approx(list(noise.values()), rel=0.05)
    assert np.array_equal(run(wheel(**noise), None, 9), first[:, :9])
    assert not np.array_equal(run(wheel(seed=1, **noise), None, 9), first[:, :9])
    plant = wheel(position_resolution=0.01)
    assert np.unique(run(plant, [1.0], 200)[0]) == pytest.approx([0, 0.01, 0.02, 0.03, 0.04])


def test_pushes_give_their_impulse():
    plant = wheel(push={"torque": [0, 0, 2.0], "start": 0.05, "duration": 0.1})
    run(plant, None, 200)  # the push counts from the first command
    speeds = run(plant, [0.0], 200)[1, :, 0]
    assert speeds[[49, 199]] == pytest.approx([0, 2 * 0.1 / 0.5])
    plant.wrenches, plant.disturbance = [Wrench(torque=(0, 0, 1))], np.array([-3.0])
    assert run(plant, [0.0], 100)[1, -1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("stiffness", [1e4, 1e8])
def test_a_dropped_mass_comes_to_rest_on_the_wall(stiffness):
    plant = wheel(kind="prismatic", contact={"point": [0, 0, -0.05], "stiffness": stiffness})
    heights = run(plant, [0.0], 1500)[0, :, 0]
    assert heights[89] == pytest.approx(-9.81 / 2 * 0.09**2)
    assert heights.max() <= 0
    assert heights[-1] + 0.05 == pytest.approx(-9.81 / stiffness, rel=1e-3)
    assert plant.contact_force == pytest.approx(9.81, rel=1e-3)


@pytest.mark.parametrize("name", ["ur5e", "fr3_hand", "gen3_robotiq_2f85", "xarm6_gripper"])
def test_the_default_pose_is_well_inside_the_limits(name):
    robot = shared_robot(name)
    pose = initial_positions(robot)
    assert np.minimum(pose - robot.limits.lower, robot.limits.upper - pose).min() > 1e-3


@pytest.mark.parametrize("command", [[np.nan], [np.inf], [1.0, 2.0], [], ["fast"], [[1], [1, 2]]])
def test_a_bad_command_changes_nothing(command):
    plant = wheel()
    with pytest.raises(InputError, match="command"):
        plant.step(command)
    assert plant.braked
    assert plant.time == 0


def test_a_runaway_is_named_and_leaves_a_finite_state():
    plant = wheel(saturation=False)
    with pytest.raises(NoSolutionError, match="ran away at joint 'axle'"):
        plant.step([1e308])
    assert np.isfinite(plant.measure()).all()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"backlash": 0.01}, "actuators.axle.armature"),
        ({"initial_positions": [0, 1]}, "2 values"),
        ({"push": {"frame": "disk"}}, "push.frame.*Did you mean 'disc'"),
        ({"contact": {"point": [0, 0, 0], "normal": [0, 0, 0]}}, "normal"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ParameterError, match=words):
        wheel(**settings)


def test_a_joint_without_inertia_is_named():
    with pytest.raises(ModelError, match="'axle' moves no inertia"):
        wheel(inertia=0)


HARSH_DRIVES = {
    "plain": {},
    "bare wrist": {"rotor_inertia": 0.0},
    "stribeck and offset": {"stribeck_friction": 0.4, "effort_offset": 0.1, "encoder_offset": 0.2},
    "lossy gears": {"efficiency": 0.8, "backdrive_efficiency": 0.6, "load_friction": 0.05},
}


@pytest.mark.parametrize("drive", HARSH_DRIVES)
def test_the_quick_mechanism_takes_the_general_ones_steps(drive, monkeypatch):
    robot = own_robot("demo_arm", effort_source="joint_sensor")
    values = {f"{j}.{key}": x for j in robot.joints for key, x in HARSH_DRIVES[drive].items()}
    values[f"{robot.joints[1]}.friction_velocity"] = 0.05
    robot = robot.with_parameters({f"actuators.{key}": x for key, x in values.items()})
    quick = Plant(robot)
    monkeypatch.setattr("dynamics_node.simulation.plant.make_mechanism", Mechanism)
    general = Plant(robot)
    assert type(quick._mechanism) is not Mechanism
    rng, hold = np.random.default_rng(0), robot.gravity_effort(quick.position)
    for index in range(200):
        command = hold + 0.1 * robot.limits.peak_effort * np.sin(0.1 * index + np.arange(6))
        command += rng.normal(0, 0.2, 6) * (index > 100)
        for plant in (quick, general):
            if index == 50:
                plant.set_payload(Payload(0.5, (0.0, 0.02, 0.05)))
                plant.disturbance = np.full(6, 0.1)
            plant.step(command)
        assert_allclose(quick.measure(), general.measure(), rtol=0, atol=1e-7)


def test_coupled_joints_keep_their_own_friction():
    start = [-1.0, 0.5]
    robot = coupled_with_joint_friction({"simulation.initial_positions": start})
    effort = robot.gravity_effort(start) + np.array([3.0, -2.0])
    plant = Plant(robot)
    run(plant, effort, 300)

    def rates(_, state):
        return np.append(state[2:], robot.forward_dynamics(state[:2], state[2:], effort))

    exact = solve_ivp(rates, (0, 0.3), [*start, 0, 0], "LSODA", rtol=1e-7, atol=1e-8).y[:2, -1]
    assert np.abs(exact - start).min() > 0.02
    assert_allclose(plant.position, exact, rtol=0, atol=2e-4)
