"""Pose targets that are streamed, slowed, or given in a frame that must be looked up."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.control.references.pose_target import PoseReferenceGenerator
from dynamics_node.control.state.filter import State
from dynamics_node.errors import InputError, NotReadyError
from dynamics_node.model.poses import checked_pose, make_pose
from dynamics_node.model.small_matrices import regular_inverse
from support import vendor_arms
from support.contact import FRICTIONLESS, beside
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot
from support.tool_streams import follow_wave, jog, tool, watch

SMOOTH = {"mode": "operational_space", "task.interpolate_targets": True}
HOME = own_robot("demo_arm").frame_pose(DEMO_HOME)


def demo():
    changes = {"mode": "operational_space", "simulation.rate": 250, **FRICTIONLESS}
    return Rig(own_robot("demo_arm", **changes), DEMO_HOME)


def sway(changes, targets, steps):
    """Return the reference's shift along y in steps of 5 ms; ``targets`` has shifts by step."""
    generator, shifts = PoseReferenceGenerator(own_robot("demo_arm", **changes)), []
    for step in range(steps):
        if step in targets:
            generator.aim(beside(HOME, 0, targets[step]))
        generator.advance(State(0.005 * step, 0.005, DEMO_HOME, DEMO_HOME, None))
        shifts.append(generator.pose[1, 3] - HOME[1, 3])
    return np.array(shifts)


@pytest.mark.parametrize(
    ("rate", "trouble"),
    [(10, {"jitter": 0.3}), (250, {"jitter": 1.0, "loss": 0.05, "wild": 1.0, "stamped": False})],
)
def test_a_vendor_arm_follows_a_stream_closely(rate, trouble):
    rig = vendor_arms.rig("xarm7", SMOOTH, loaded=False)
    result = follow_wave(rig, rate, 2.0, **trouble)
    assert result.lag < 1.5 / rate + 0.045
    assert result.residual < 0.001
    assert result.aside < 0.003
    assert result.roughness < 1.6


def test_a_lone_target_is_approached_the_same_either_way():
    plain = sway({}, {0: 0.1, 100: 0.15}, 300)
    assert plain[-1] == pytest.approx(0.15, abs=1e-3)
    assert_allclose(sway(SMOOTH, {0: 0.1, 100: 0.15}, 300), plain, atol=1e-12)


def test_a_stream_that_dies_at_speed_is_not_overshot():
    shifts = sway(SMOOTH, {step: 0.001 * step for step in range(0, 121, 2)}, 250)
    assert shifts[120] > 0.105
    assert shifts.max() < 0.121
    assert shifts[-1] == pytest.approx(0.12, abs=1e-4)


def test_a_wild_pose_is_skipped_unless_it_is_the_last():
    still = dict.fromkeys(range(0, 40, 4), 0.0)
    assert sway({}, still | {20: 1.0}, 60).max() > 1e-4
    assert sway(SMOOTH, still | {20: 1.0}, 60).max() < 1e-9
    assert sway(SMOOTH, still | {40: 0.1}, 300)[-1] == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("scale", [0.0, 0.4])
def test_speed_scale_sets_the_top_speed(scale):
    shifts = sway({"speed_scale": scale}, {0: 0.2}, 100)
    assert np.diff(shifts).max() / 0.005 == pytest.approx(0.25 * scale, abs=2e-3)


def test_a_pause_drops_a_target_and_a_stop_refuses_none():
    rig = demo()
    controller, goal = rig.controller, beside(HOME, 0, 0.2)
    watch(rig, 0.1, lambda _: controller.interaction.aim(goal))
    controller.stop()
    controller.interaction.aim(goal)  # while it brakes
    controller.pause()
    with pytest.raises(NotReadyError, match="paused"):
        controller.interaction.aim(goal)
    assert watch(rig, 0.6)[-1, 1] < 0.01


class TestLookups:
    """The test answers the questions, as the node does from TF."""

    CAMERA = make_pose([0.1, 0.2, 0.3], [0, 0, 0.6, 0.8])

    def setup_method(self):
        self.rig = demo()
        self.interaction = self.rig.controller.interaction
        self.frames = self.interaction.frames
        self.frames.obstacle = ""

    def ask(self, *shift):
        self.interaction.aim(np.linalg.inv(self.CAMERA) @ beside(HOME, *shift), "camera", 7.0)

    def answer(self, result=CAMERA, after=0.0):
        self.frames.answer(result, self.rig.controller.filter.state.time + after)

    def test_a_pose_waits_for_its_frame(self):
        self.ask(0.3)
        self.ask(0, 0.02)
        lookup = self.frames.take()
        assert (lookup.frame, lookup.stamp, self.frames.waiting) == ("camera", 7.0, {})
        self.answer()
        assert_allclose(watch(self.rig, 0.8)[-1], [0, 0.02, 0, 0, 0, 0], atol=1e-4)

    def test_a_twist_takes_only_the_axes(self):
        self.interaction.jog([0.1, 0, 0, 0, 0, 0], "camera")
        self.frames.take()
        self.answer()
        self.rig.run(0.3)
        assert_allclose(self.interaction.pose_target.twist, [0.028, 0.096, 0, 0, 0, 0], atol=1e-3)

    @pytest.mark.parametrize("meanwhile", ["stop", "pose", "twist", "delay", "failure"])
    def test_an_outdated_answer_moves_nothing(self, meanwhile):
        self.ask(0, 0.1)
        self.frames.take()
        if meanwhile == "stop":
            self.rig.controller.stop()
        elif meanwhile == "pose":
            self.interaction.aim(tool(self.rig))
        elif meanwhile == "twist":
            jog(self.rig, [1e-4], 0.02)
        failure = InputError("It is stale.") if meanwhile == "failure" else self.CAMERA
        self.answer(failure, after=11 * (meanwhile == "delay"))
        assert np.abs(watch(self.rig, 0.1)).max() < 1e-4
        assert bool(self.interaction.warnings()) == (meanwhile in ("delay", "failure"))


def test_rounding_is_taken_out_of_a_pose_and_a_mirror_is_refused():
    pose = make_pose([1, 2, 3], [0.1, 0.5, 0.5, 0.7])
    assert np.array_equal(checked_pose("It", pose), pose)
    mended = checked_pose("It", pose.round(3))[:3, :3]
    assert_allclose(mended @ mended.T, np.eye(3), atol=1e-14)
    with pytest.raises(InputError, match="no rigid transform"):
        checked_pose("It", pose @ np.diag([1, 1, -1, 1]))


@pytest.mark.parametrize("how", ["stop", "fault"])
def test_a_stream_of_poses_does_not_undo_a_stop(how):
    rig = demo()
    rig.retune(**SMOOTH, **{"stream.timeout": 0.1})
    controller, goal = rig.controller, beside(HOME, 0, 0.3)

    def send(_):
        with suppress(NotReadyError):
            controller.interaction.aim(goal)

    watch(rig, 0.1, send)
    controller.stop() if how == "stop" else controller.fault("test", "A test.")
    watch(rig, 0.3, send)
    controller.reset()
    assert abs(watch(rig, 0.2, send)[-1, 1]) < 1e-3
    controller.resume()
    assert watch(rig, 0.2, send)[-1, 1] > 0.005


def test_the_quick_inverse_is_never_given_near_a_singularity():
    robot, rng, given = own_robot("demo_arm"), np.random.default_rng(0), 0
    for _ in range(400):
        q = rng.uniform(-2, 2, 6)
        q[4] *= rng.choice([0, 1e-9, 0.02, 1])
        jacobian = robot.frame_jacobian(q)
        if (inverse := regular_inverse(jacobian, 0.03)) is not None:
            given += 1
            assert np.linalg.svd(jacobian)[1][-1] > 0.03
            assert_allclose(inverse, np.linalg.pinv(jacobian), atol=1e-9)
    assert given > 30
