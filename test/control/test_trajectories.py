"""Trajectories as planners really send them, and the right result for each."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Trajectory
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.errors import NoSolutionError, NotReadyError, TrajectoryError
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot

ARM = own_robot("demo_arm")
TARGET = DEMO_HOME + 0.6


@pytest.fixture
def rig():
    return Rig(ARM, DEMO_HOME)


def assert_smooth(rig):
    """Each derivative of the reference explains the change of the one before, step by step."""
    q, v, a = rig.references
    assert np.abs(np.diff(q, axis=0) - 5e-4 * (v[1:] + v[:-1])).max() < 1e-6
    assert np.abs(np.diff(v, axis=0) - 5e-4 * (a[1:] + a[:-1])).max() < 1e-4
    assert np.abs(np.diff(a, axis=0)).max() < 1.0
    assert np.abs(v).max() > 0.1
    assert rig.fault is None
    assert max(np.abs(c.reference.position - c.state.position).max() for c in rig.commands) < 3e-3


def test_the_curve_between_waypoints_is_checked_and_is_what_runs():
    bulge = Trajectory(["shoulder"], [0, 1], [[0], [0]], [[0], [0]], [[16], [16]])
    rig = Rig(own_robot("one_link"), [0.0])
    rig.controller.follow(bulge)
    rig.run(0.5)
    assert_allclose(rig.plant.position, 0.5, atol=2e-3)
    narrow = Rig(own_robot("one_link", **{"actuators.shoulder.max_position": 0.4}), [0.0])
    with pytest.raises(NoSolutionError, match="shoulder.*0.5"):
        narrow.controller.follow(bulge)
    narrow.retune(**{"safety.check_trajectories": False})
    assert narrow.controller.follow(bulge) == 1


def test_one_point_is_a_smooth_move_from_the_present_state(rig):
    rig.move_to(TARGET, 2.0)
    rig.run(1.001)
    assert_allclose(rig.commands[-1].reference.position, DEMO_HOME + 0.3)
    rig.run(1.1)
    assert rig.phase == "holding"
    assert_smooth(rig)


def test_a_first_point_that_is_due_must_be_near(rig):
    with pytest.raises(TrajectoryError, match="starts 0.6 rad or m from where base_yaw is"):
        rig.controller.follow(Trajectory(["base_yaw"], [0, 1], [[0.6], [0]]))
    rig.controller.follow(Trajectory(ARM.joints, [0, 1], [DEMO_HOME + 0.02, TARGET]))
    rig.run(1.1)
    assert_smooth(rig)
    assert_allclose(rig.commands[-1].reference.position, TARGET)


def test_joints_that_are_not_named_hold_or_stop(rig):
    rig.controller.follow(Trajectory(["elbow", "base_yaw"], [1.0], [[1.0, 0.5]]))
    rig.run(1.1)
    assert_allclose(rig.plant.position, [0.5, 0.3, 1.0, 0, 1.0, 0], atol=1e-3)
    rig.move_to(TARGET, 1.5)
    rig.run(0.5)
    rig.controller.follow(Trajectory(["wrist_roll"], [1.0], [[-0.2]]))
    rig.run(1.2)
    assert_smooth(rig)
    assert_allclose(rig.plant.position[5], -0.2, atol=1e-3)
    assert 0.4 < rig.plant.position[1] < 0.7


@pytest.mark.parametrize("kind", ["one point", "from here", "cubic"])
def test_a_new_trajectory_joins_in_mid_motion(rig, kind):
    rig.move_to(TARGET, 1.5)
    rig.run(0.6)
    q, v, _ = rig.commands[-1].reference
    rig.controller.follow(
        {
            "one point": Trajectory(ARM.joints, [1.2], [DEMO_HOME]),
            "from here": Trajectory(ARM.joints, [0, 1.2], [q, DEMO_HOME]),
            "cubic": Trajectory(ARM.joints, [0, 1.2], [q, DEMO_HOME], [v, 0 * v]),
        }[kind]
    )
    rig.run(1.1)
    assert_smooth(rig)
    rig.run(0.4)
    assert_allclose(rig.plant.position, DEMO_HOME, atol=1e-3)


def test_a_stop_stays_on_the_path_and_within_the_limits(rig):
    move = np.array([1.5, 0.5, -1.0, 1.0, -0.5, 2.0])
    rig.move_to(DEMO_HOME + move, 1.2)
    rig.run(0.5)
    rig.controller.stop()
    assert rig.phase == "braking"
    rig.run(0.6)
    assert rig.phase == "holding"
    assert_smooth(rig)
    shares = (rig.references[0] - DEMO_HOME) / move
    assert np.ptp(shares, axis=1).max() < 1e-6
    assert 0.4 < shares[-1, 0] < 0.9
    assert not any(command.saturated.any() for command in rig.commands)


def test_a_refused_trajectory_leaves_the_running_one_alone(rig):
    rig.move_to(TARGET, 1.0)
    rig.run(0.3)
    with pytest.raises(NoSolutionError):
        rig.move_to(DEMO_HOME - 1, 0.2)
    rig.run(0.8)
    assert_allclose(rig.plant.position, TARGET, atol=1e-3)


def test_a_future_stamp_starts_then(rig):
    rig.move_to(TARGET, 1.0, rig.time + 0.5)
    rig.run(0.5)
    assert_allclose(rig.references[0, -1], DEMO_HOME, atol=1e-9)
    rig.run(0.5)
    assert_allclose(rig.references[0, -1], DEMO_HOME + 0.3, atol=1e-6)


@pytest.mark.parametrize("late", [0, 1, 5])
def test_a_stall_of_the_publisher_does_not_put_off_a_future_stamp(rig, late):
    rig.retune(state_timeout=1.0)
    rig.move_to(TARGET, 1.0, rig.time + 0.5)
    queued = []
    rig.deliver = lambda message: queued.append(message) or []
    rig.run(0.333)
    rig.deliver = lambda _: queued[:late]
    rig.step()
    rig.deliver = lambda message: [message]
    rig.run(0.666)
    assert_allclose(rig.references[0, -1], DEMO_HOME + 0.3, atol=1e-6)


def test_a_trajectory_replaces_one_that_is_due_later_and_follows_one_that_is_due_sooner(rig):
    rig.move_to(DEMO_HOME - 0.5, 1.0, rig.time + 0.5)
    rig.move_to(TARGET, 1.0, rig.time + 0.2)
    rig.controller.follow(Trajectory(ARM.joints, [0, 1], [TARGET, DEMO_HOME]), rig.time + 1.3)
    rig.run(2.4)
    assert_smooth(rig)
    travelled = rig.references[0, :, 0]
    assert_allclose([travelled.min(), travelled.max(), travelled[-1]], [0, 0.6, 0], atol=1e-9)


def test_trajectories_can_be_streamed(rig):
    for step in range(30):
        rig.move_to(DEMO_HOME + 0.01 * step, 0.5)
        rig.run(0.02)
    rig.run(0.6)
    assert_smooth(rig)
    assert_allclose(rig.plant.position, DEMO_HOME + 0.29, atol=1e-3)


def test_a_plan_at_its_limits_may_start_at_the_measured_pose():
    rig = Rig(own_robot("one_link", **{"actuators.shoulder.max_velocity": 0.5}), [0.0])
    ramps = [[0.0], [0.025], [0.475], [0.5]], [[0.0], [0.5], [0.5], [0.0]]
    rig.controller.follow(
        Trajectory(["shoulder"], [0, 0.1, 1, 1.1], np.add(ramps[0], 0.005), ramps[1])
    )
    rig.run(1.2)
    assert_allclose(rig.plant.position, 0.505, atol=1e-3)


def test_a_stamp_just_past_keeps_the_senders_schedule(rig):
    rig.controller.follow(Trajectory(ARM.joints, [0, 1], [DEMO_HOME, TARGET]), rig.time - 0.02)
    rig.run(0.48)
    assert_allclose(rig.references[0, -1], DEMO_HOME + 0.3, atol=1e-6)
    assert_smooth(rig)


@pytest.mark.parametrize(("age", "hint"), [(5.0, False), (-1.8e9, True), (4000.0, True)])
def test_a_stamp_that_is_over_or_on_another_clock_is_refused(rig, age, hint):
    with pytest.raises(TrajectoryError, match="By its stamp") as refusal:
        rig.move_to(TARGET, 1.0, rig.time - age)
    assert ("use_sim_time" in str(refusal.value)) == hint


def test_a_trajectory_must_end_at_rest(rig):
    with pytest.raises(TrajectoryError, match="ends with elbow moving at 0.5"):
        rig.controller.follow(Trajectory(["elbow"], [1.0], [[1.0]], [[0.5]]))
    rig.controller.follow(Trajectory(["elbow"], [1.0], [[1.0]], [[0.01]]))
    rig.run(1.2)
    assert_smooth(rig)


def test_the_check_uses_the_present_payload(rig):
    stretched = [0, 1.5, 0, 0, 0, 0]
    dispatcher = Dispatcher(ARM, rig.controller)
    dispatcher.submit(Trajectory(ARM.joints, [4.0], [stretched]))
    rig.run(0.1)
    rig.controller.set_payload(Payload(9.0))
    with pytest.raises(NoSolutionError):  # which must not hide the change from the next poll
        dispatcher.submit(Trajectory(ARM.joints, [0.1], [stretched]))
    assert "The payload changed" in dispatcher.poll().interruption.message
    assert rig.phase == "braking"
    with pytest.raises(NoSolutionError, match="shoulder"):
        rig.move_to(stretched, 4.0)


def test_a_plan_that_took_too_long_is_made_again(rig):
    class Slow:
        """The controller, running on for 80 ms while each plan is made."""

        plans = 0
        rendezvous = rig.controller.rendezvous

        def accept(self, curve, rendezvous):
            self.plans += 1
            rig.run(0.08)
            return rig.controller.accept(curve, rendezvous)

    rig.move_to(TARGET, 1.5)
    rig.run(0.4)
    Dispatcher(ARM, slow := Slow()).submit(Trajectory(ARM.joints, [1.2], [DEMO_HOME]))
    rig.run(1.6)
    assert slow.plans == 2
    assert_smooth(rig)


def test_a_robot_past_a_limit_may_come_back_but_not_go_further():
    rig = Rig(own_robot("one_link"), [3.2])
    with pytest.raises(NoSolutionError):
        rig.move_to([3.3], 1.0)
    rig.move_to([3.0], 0.5)
    rig.run(0.6)
    assert rig.phase == "holding"


def test_a_mode_without_a_reference_refuses_trajectories(rig):
    rig.retune(mode="gravity_compensation")
    with pytest.raises(NotReadyError, match="gravity_compensation follows no joint trajectory"):
        rig.move_to(TARGET, 1.0)
