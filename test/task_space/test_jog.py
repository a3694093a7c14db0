"""Jogging: the reference by itself, and then in every mode against a plant that differs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Trajectory
from dynamics_node.control.references.jog import Jog, TwistCommand
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.control.state.filter import State
from dynamics_node.errors import InputError, NotReadyError
from dynamics_node.model.poses import pose_error
from support import vendor_arms
from support.contact import FRICTIONLESS, beside, demo_rig
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot
from support.tool_streams import jog, tool, watch
from support.trajectory_controller import TrajectoryController

MODES = ["computed_torque", "operational_space", "cartesian_impedance"]
COARSE = {"simulation.rate": 250, "stream.timeout": 0.1, "task.ramp_time": 0.1}
HASTY = {"task.max_linear_speed": 1.5, "task.ramp_time": 0.02}
STEP = 0.01  # [s]


class Reference:
    """A jog without a plant. ``points`` has all that it gave."""

    def __init__(self, robot, start):
        self.jog, self.points = Jog(robot, TwistCommand(np.zeros(6), "", 0.0)), []
        self.jog.begin(0.0, np.array(start, dtype=float))

    def run(self, twist, duration, link=""):
        """Return the tool's shifts from where it was, shape (steps, 6)."""
        self.jog.command = TwistCommand(np.pad(twist, (0, 6 - len(twist))) * 1.0, link, np.inf)
        start, shifts = self.jog.pose, []
        for _ in range(round(duration / STEP)):
            state = State(STEP * (len(self.points) + 1), STEP, DEMO_HOME, DEMO_HOME, None)
            self.points.append(self.jog.advance(state))
            shifts.append(pose_error(self.jog.pose, start))
        return np.array(shifts)


def demo(mode, **changes):
    return Rig(own_robot("demo_arm", mode=mode, **FRICTIONLESS, **COARSE | changes), DEMO_HOME)


@pytest.mark.parametrize(
    ("arm", "changes", "twist", "words"),
    [
        ("ur10", {}, [0.2, 0.1, 0], "edge of the workspace"),
        ("xarm7", {"actuators.all.max_acceleration": 2.0}, [0.2, 0, 0.1], "edge of the workspace"),
        ("z1", {}, [0, 0, 0, 0, 1, 0], "position limit of 'joint4'"),
    ],
)
def test_an_obstacle_stops_the_tool_on_its_line_and_reversing_leaves_at_once(
    arm, changes, twist, words
):
    robot = vendor_arms.bare(arm, **changes)
    reference = Reference(robot, vendor_arms.ARMS[arm].home)
    shifts = reference.run(twist, 5.0)
    heading = np.pad(twist, (0, 6 - len(twist))) / np.linalg.norm(twist)
    along = shifts @ heading
    assert along[-1] > 0.15
    assert along[-1] - along[-50] < 1e-4
    assert np.abs(shifts - np.outer(along, heading)).max() < 2e-4
    assert words in reference.jog.warning
    assert reference.run(np.negative(twist), 0.2)[-1] @ heading < -3e-4

    (q, v, a), limits = np.swapaxes(reference.points, 0, 1), robot.limits
    assert ((q > limits.lower + 0.09) & (q < limits.upper - 0.09)).all()
    assert (np.abs(v) <= limits.velocity).all()
    assert (np.abs(a) <= limits.acceleration).all()


def test_wild_twists_keep_every_limit():
    changes = {"task.max_linear_speed": 3, "task.max_angular_speed": 9, "task.limit_margin": 0}
    changes |= {"actuators.all.max_acceleration": 4.0, "task.ramp_time": 0.01}
    robot, rng = vendor_arms.bare("z1", **changes), np.random.default_rng(0)
    reference = Reference(robot, vendor_arms.ARMS["z1"].home)
    reference.run([0, 0, 0, 0, 100], 2.0)
    for _ in range(10):
        reference.run(rng.normal(size=6) * 10 ** rng.uniform(0, 5), rng.uniform(0.02, 1.5))
    (q, v, a), limits = np.swapaxes(reference.points, 0, 1), robot.limits
    assert 0 <= np.minimum(q - limits.lower, limits.upper - q).min() + 1e-6 < 0.05
    assert 0.3 < (np.abs(v) / limits.velocity).max() <= 1
    assert 0.5 < (np.abs(a) / limits.acceleration).max() <= 1


@pytest.mark.parametrize("arm", ["xarm7", "z1"])
def test_weak_drives_stop_the_tool_before_they_saturate(arm):
    robot, home = vendor_arms.bare(arm, **vendor_arms.identified(arm)), vendor_arms.ARMS[arm].home
    peaks = np.maximum(1.45 * np.abs(robot.gravity_effort(home)), robot.limits.peak_effort / 4)
    weak = {f"actuators.{x}.peak_effort": peak for x, peak in zip(robot.joints, peaks, strict=True)}
    robot = robot.with_parameters(weak | HASTY)
    reference = Reference(robot, home)
    shifts = reference.run([1], 3.0)
    assert "can hardly hold" in reference.jog.warning
    assert np.abs(shifts[:, 1:]).max() < 2e-4
    assert reference.run([-1], 0.5)[-1, 0] < -0.005
    q, v, a = np.swapaxes(reference.points, 0, 1)
    assert 0.8 < (np.abs(robot.effort(q, v, a)) / peaks).max() < 0.95


@pytest.mark.parametrize(
    "changes", [{"stream.max_jerk": 20}, {"actuators.all.max_effort_rate": 40}]
)
def test_reversals_keep_the_jerk_and_the_effort_rate(changes):
    robot = vendor_arms.bare("xarm7", **changes | HASTY)
    reference = Reference(robot, vendor_arms.ARMS["xarm7"].home)
    shifts = [reference.run([0, speed], 0.6) for speed in (1, -1, 1, 0)]
    assert shifts[0][-1, 1] > 0.03
    assert np.abs(np.delete(shifts, 1, axis=2)).max() < 5e-4
    q, v, a = np.swapaxes(reference.points, 0, 1)
    assert np.abs(np.diff(a, axis=0)).max() <= STEP * robot.parameters.stream.max_jerk + 1e-9
    changed = np.diff(robot.body.effort(q, v, a), axis=0)
    assert (np.abs(changed) <= STEP * robot.limits.effort_rate).all()


@pytest.mark.parametrize(("scale", "speed"), [(1.0, 0.25), (0.2, 0.05), (0.0, 0.0)])
def test_top_speeds_cut_the_whole_twist(scale, speed):
    reference = Reference(own_robot("demo_arm", speed_scale=scale), DEMO_HOME)
    reference.run([0, 1, 0, 0.4], 0.5)
    assert_allclose(reference.jog.twist, np.array([0, 1, 0, 0.4, 0, 0]) * speed, atol=1e-3)
    assert "task.max_linear_speed" in reference.jog.warning


def test_a_link_names_the_axes():
    reference = Reference(own_robot("demo_arm"), DEMO_HOME)
    axis = reference.jog.pose[:3, 2]
    reference.run([0, 0, -0.1, 0, 0, 0.5], 0.5, "tool0")
    assert_allclose(reference.jog.twist, np.r_[-0.1 * axis, 0.5 * axis], atol=1e-4)
    assert not reference.jog.warning


@pytest.mark.parametrize(
    ("arm", "start", "twist"),
    [
        ("demo_arm", np.zeros(6), [0, 0, -0.1]),
        ("demo_arm", np.zeros(6), [0.1]),
        ("two_link", [0.4, -0.9], [-0.1]),
    ],
)
def test_a_direction_that_the_arm_lacks_moves_nothing(arm, start, twist):
    reference = Reference(own_robot(arm), start)
    assert not reference.run(twist, 0.1).round(12).any()
    assert "cannot move along" in reference.jog.warning


def test_a_short_arm_jogs_on_the_axes_that_it_has():
    reference = Reference(own_robot("two_link", **{"task.axes": ["x", "z"]}), [0.4, -0.9])
    reference.run([-0.05], 0.3)
    assert_allclose(reference.jog.twist[:3], [-0.05, 0, 0], atol=1e-3)


@pytest.mark.parametrize("mode", MODES)
def test_a_vendor_arm_jogs_and_holds_after_silence(mode):
    rig = vendor_arms.rig("xarm7", {"mode": mode, "stream.timeout": 0.1}, loaded=False)
    shifts = jog(rig, [0, 0.15], 0.7)
    assert (shifts[-1, 1] - shifts[-201, 1]) / 0.2 == pytest.approx(0.15, rel=0.1)
    assert np.abs(shifts[:, [0, 2]]).max() < 0.005
    after = watch(rig, 0.6)
    assert 0.015 < after[-1, 1] < 0.035
    assert np.abs(after[-1, :3] - after[-50, :3]).max() < 5e-4
    assert (rig.phase, rig.fault) == ("holding", None)


@pytest.mark.parametrize("mode", MODES)
def test_through_the_guarded_stream(mode):
    rig = demo_rig({"mode": mode, **FRICTIONLESS})
    downstream = TrajectoryController(rig.robot, DEMO_HOME)
    guard = Guard(rig.controller, downstream.stiffness, downstream.damping)

    def drive(command):
        if sending:
            rig.interaction.jog([0, 0.1, 0, 0, 0, 0])
            times, points = guard.points(command)
            downstream.take(times + command.state.time, points)
        now = rig.controller.filter.state
        return downstream.effort(now.time, now.position, now.velocity)

    sending = True
    place = rig.run(0.3, drive=drive).place
    assert_allclose((place[-1] - place[-51]) / 0.05, [0, 0.1, 0], atol=0.004)
    sending = False  # the last message's tail brakes
    log = rig.run(0.3, drive=drive)
    assert np.linalg.norm(log.place[-1] - place[-1]) < 0.02
    assert np.abs(log.v[-1]).max() < 0.02


def test_a_blocked_spring_is_not_wound_up():
    rig = demo_rig({"mode": "cartesian_impedance", "task.max_force": 15.0, "stream.timeout": 9.0})
    rig.wall = lambda place: np.array([0, 0, 5e3 * max(rig.home[2, 3] - place[2], 0)])
    rig.interaction.jog([0, 0, -0.25, 0, 0, 0])
    rig.run(0.8)
    assert 0.025 < rig.home[2, 3] - rig.interaction.pose_target.pose[2, 3] < 0.05
    assert "task.max_force" in rig.interaction.warnings()[0]


def interrupt(rig, how):
    controller = rig.controller
    if how == "stop":
        controller.stop()
    elif how == "fault":
        controller.fault("test", "A test.")
    elif how == "mode":
        rig.retune(mode="cartesian_impedance")
    elif controller.laws.mode_law.takes_pose_targets:
        controller.interaction.aim(tool(rig))
    else:
        controller.stream(Trajectory(rig.robot.joints, [0.0], [rig.plant.position]))


@pytest.mark.parametrize("how", ["stop", "fault", "mode", "another sender"])
@pytest.mark.parametrize("mode", MODES[:2])
def test_a_stream_that_lost_must_fall_silent(mode, how):
    rig = demo(mode)
    jog(rig, [0, 0.05], 0.1)
    interrupt(rig, how)
    for turn in range(20):
        if turn == 12:
            rig.controller.reset()
        with pytest.raises(NotReadyError):
            rig.controller.interaction.jog([0, 0.05, 0, 0, 0, 0])
        rig.run(0.02)
    assert np.abs(rig.plant.velocity).max() < 0.02
    jog(rig, [0], 0.12)  # a joystick that is let go
    assert jog(rig, [0, 0.05], 0.2)[-1, 1] > 0.005


def test_twists_and_poses_take_over_from_each_other_smoothly():
    rig = demo("operational_space")
    interaction, goal = rig.controller.interaction, beside(tool(rig), 0, 0.1)
    watch(rig, 0.2, lambda _: interaction.aim(goal))
    interaction.jog([0, 0, 0, 0, 0, 0])  # takes nothing over
    interaction.aim(goal)
    jog(rig, [0, 0, -0.2], 0.04)
    with pytest.raises(NotReadyError, match="Twists took over"):
        interaction.aim(goal)
    assert jog(rig, [0, 0, -0.2], 0.3)[-1, 2] < -0.04
    interaction.aim(goal)
    rig.run(1.2)
    assert_allclose(tool(rig), goal, atol=1e-3)
    accelerations = rig.references[2]
    assert np.abs(np.diff(accelerations, axis=0)).max() < 0.2 * np.abs(accelerations).max()


def test_a_trajectory_takes_over_and_is_taken_over_from():
    rig = demo("computed_torque")
    rig.move_to(DEMO_HOME + 0.3, 1.0)
    rig.run(0.2)
    assert jog(rig, [0, 0, -0.1], 0.5)[-1, 2] < -0.02
    rig.move_to(rig.plant.position - 0.02, 0.6)
    with pytest.raises(NotReadyError, match="took over"):
        jog(rig, [0, 0, -0.1], 0.1)
    assert rig.controller.interruption is None


@pytest.mark.parametrize("mode", MODES)
def test_a_pause_refuses_targets_until_it_ends(mode):
    rig = demo(mode, **{"stream.timeout": 1.0})
    jog(rig, [0, 0.1], 0.1)
    rig.controller.pause()
    with pytest.raises(NotReadyError, match="paused"):
        jog(rig, [0, 0.1], 0.02)
    assert watch(rig, 0.3)[-1, 1] < 0.01
    rig.controller.resume()
    assert jog(rig, [0, 0.1], 0.2)[-1, 1] > 0.01


def test_bad_twists_change_nothing():
    rig = demo("operational_space")
    interaction = rig.controller.interaction
    jog(rig, [0, 0.1], 0.2)
    for twist, frame, words in [
        ([np.nan] * 6, "", "finite"),
        ([1e300] * 6, "", "m/s"),
        ([1, 2, 3], "", "shape"),
        ([1] * 6, "tool", "no link 'tool'"),
    ]:
        with pytest.raises(InputError, match=words):
            interaction.jog(twist, frame)
    assert_allclose(watch(rig, 0.06)[-1, :3], [0, 0.006, 0], atol=5e-4)
    with pytest.raises(NotReadyError, match="takes no twist"):
        demo("assist").controller.interaction.jog([1] * 6)
