"""The relay's logic, with its trajectories run by the other controller's law on a plant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.ros2_control.relay import Relay
from dynamics_node.control.safety.faults import Cause
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.errors import NoSolutionError, NotReadyError
from dynamics_node.model.loads import Payload
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.simulation.plant import Plant
from support.moves import WINDING, hold, link
from support.rig import Rig
from support.robots import own_robot
from support.trajectory_controller import PERIOD, TrajectoryController

START = np.array([0.3, -0.6])
ROBOT = own_robot(
    "two_link",
    **{"payload.mass": 0.5, "actuators.all.max_effort_rate": 500, "simulation.rate": 1 / PERIOD},
)


class Loop:
    """A relay whose messages arrive late. Unless ``active``, the brakes hold the arm at first."""

    def __init__(self, *, active=False, robot=ROBOT):
        self.plant = Plant(robot)
        self.plant.reset(START)
        self.theirs = TrajectoryController(ROBOT, START)
        self.relay = Relay(robot, self._send, lambda: self.plant.time)
        self.relay.downstream_active = active
        self.dispatcher = Dispatcher(robot, self.relay)
        self.sent, self._in_transit, self.efforts, self.errors = [], [], [], []
        self.reporting, self.transit = True, 0.02
        self.run(0.02)

    @property
    def now(self):
        return 100 + self.plant.time

    def run(self, duration):
        plant = self.plant
        for _ in range(round(duration / PERIOD)):
            if self.reporting:
                state = JointStateData(self.now, ROBOT.joints, plant.position, plant.velocity, [])
                self.relay.add_state(state, self.now)
            while self._in_transit and self._in_transit[0][0] <= self.now:
                self.theirs.take(*self._in_transit.pop(0)[1:], self.now)
            self.efforts.append(self.theirs.effort(self.now, plant.position, plant.velocity))
            self.errors.append(self.theirs.desired(self.now)[0] - plant.position)
            plant.step(self.efforts[-1] if self.relay.downstream_active else None)

    def move_to(self, target, duration):
        return self.dispatcher.submit(Trajectory(ROBOT.joints, [duration], [target]))

    def largest_effort_step(self):
        return np.abs(np.diff(self.efforts, axis=0)).max()

    def assert_at_rest_as_planned(self):
        assert_allclose(self.plant.position, self.sent[-1].positions[-1], atol=1e-3)
        assert np.abs(self.plant.velocity).max() < 0.01
        assert self.relay.settled

    def _send(self, trajectory, stamp):
        fields = ("positions", "velocities", "accelerations", "efforts")
        points = np.stack([getattr(trajectory, name) for name in fields], axis=1)
        self.sent.append(trajectory)
        self._in_transit.append((self.now + self.transit, stamp + trajectory.times, points))


@pytest.fixture
def moving():
    """A loop in the middle of a swing; its lists start where the arm stood still."""
    loop = Loop()
    loop.relay.downstream_active = True
    loop.run(0.6)
    del loop.efforts[:], loop.errors[:]
    loop.motion = loop.move_to(START + 1.0, 1.2)
    loop.run(0.6)
    assert np.abs(loop.plant.velocity).min() > 1
    return loop


def test_friction_s_memory_goes_on_from_one_trajectory_to_the_next():
    friction = {f"actuators.{joint}.coulomb_friction": 3.0 for joint in ROBOT.joints}
    loop = Loop(robot=ROBOT.with_parameters(friction | {"actuators.all.presliding_distance": 0.01}))
    loop.relay.downstream_active = True
    loop.run(0.02)
    for target in (START + 0.1, START):
        loop.move_to(target, 0.5)
        loop.run(0.7)
    held, resumed = loop.sent[-2].efforts[-1], loop.sent[-1].efforts[0]
    assert_allclose(held, ROBOT.gravity_effort(START + 0.1) + 3.0, atol=0.01)
    assert_allclose(resumed, held, atol=0.01)
    assert np.abs(loop.errors[-300:]).max() < 1e-3


def test_the_efforts_carry_the_arm_along_and_hold_it(moving):
    moving.run(1.0)
    assert np.abs(moving.errors).max() < 1e-3
    assert_allclose(moving.plant.position, START + 1.0, atol=1e-3)
    assert_allclose(moving.sent[-1].efforts[-1], ROBOT.gravity_effort(START + 1.0))
    assert not moving.relay.progress().interruption


def test_activation_is_answered_with_the_holding_effort():
    loop = Loop()
    with pytest.raises(NotReadyError, match="activate"):
        loop.move_to(START + 0.1, 1.0)
    assert not loop.sent
    loop.relay.stand_by()
    assert_allclose(loop.sent[0].efforts, [ROBOT.gravity_effort(START)] * 2)
    loop.relay.downstream_active = True
    loop.run(0.8)
    assert_allclose(loop.plant.position, START, atol=1e-3)
    assert not loop.relay.interruption


def test_a_controller_that_was_active_before_is_left_alone_until_asked():
    loop = Loop(active=True)
    loop.run(1.0)
    loop.relay.stand_by()
    assert not loop.sent
    assert np.abs(loop.plant.position - START).max() > 0.02  # it sags
    del loop.efforts[:]
    loop.move_to(START, 1.0)
    loop.run(1.3)
    assert loop.largest_effort_step() < 0.5
    loop.assert_at_rest_as_planned()


def test_a_cancel_brakes_on_the_path_without_a_step(moving):
    moving.dispatcher.cancel(moving.motion, "Canceled.")
    moving.relay.stop()
    assert not moving.relay.settled
    moving.run(0.8)
    moving.assert_at_rest_as_planned()
    travelled = moving.plant.position - START
    assert travelled[0] == pytest.approx(travelled[1], abs=1e-3)
    assert travelled[0] < 0.8
    assert moving.largest_effort_step() < 500 * PERIOD
    assert len(moving.sent) == 3  # the hold, the motion, and one stop


def test_a_stop_that_arrives_after_its_own_end_still_counts(moving):
    moving.transit = 0.45
    moving.relay.stop()
    moving.run(1.5)
    moving.assert_at_rest_as_planned()


def test_a_new_trajectory_joins_on_without_a_step(moving):
    moving.move_to(START, 1.5)
    moving.run(1.9)
    assert_allclose(moving.plant.position, START, atol=1e-3)
    assert moving.largest_effort_step() < 0.5


def test_an_infeasible_trajectory_changes_nothing(moving):
    with pytest.raises(NoSolutionError):
        moving.move_to(START, 0.1)
    moving.run(1.0)
    assert_allclose(moving.plant.position, START + 1.0, atol=1e-3)


@pytest.mark.parametrize("wait", [0.0, 1.0])
def test_a_payload_fades_in_whether_moving_or_at_rest(moving, wait):
    moving.run(wait)
    moving.relay.set_payload(Payload(mass=1.0))
    moving.plant.set_payload(Payload(mass=1.0))
    moving.run(1.4)
    moving.assert_at_rest_as_planned()
    assert moving.largest_effort_step() < 0.5


def test_a_robot_that_does_not_follow_is_braked(moving):
    moving.relay.set_parameters(ROBOT.parameters.updated({"safety.max_tracking_error": 0.01}))
    moving.plant.disturbance = np.array([-20.0, 0.0])
    moving.run(0.2)
    assert moving.relay.faulted
    assert moving.relay.progress().interruption.cause is Cause.TRACKING_ERROR
    moving.plant.disturbance = None
    moving.run(1.0)
    moving.assert_at_rest_as_planned()
    assert np.all(moving.plant.position < START + 0.9)


def test_without_states_it_brakes_by_the_clock(moving):
    moving.move_to(START + 2.6, 4.0)
    moving.reporting = False
    moving.run(0.6)
    assert "joint_states" in moving.dispatcher.poll().interruption.message
    moving.run(0.8)
    moving.assert_at_rest_as_planned()
    assert np.abs(moving.plant.position - START - 2.6).min() > 0.5


def test_deactivation_ends_the_motion(moving):
    moving.relay.downstream_active = False
    moving.run(PERIOD)
    assert "deactivated" in moving.relay.progress().interruption.message


def test_once_closed_it_brakes_and_takes_nothing_more(moving):
    moving.relay.close()
    with pytest.raises(NotReadyError, match="shutting down"):
        moving.move_to(START, 2.0)
    moving.run(0.8)
    moving.assert_at_rest_as_planned()
    assert np.all(moving.plant.position < START + 0.8)


def test_silence_brakes_a_motion_that_nobody_asks_about(moving):
    moving.move_to(START + 2.6, 4.0)
    moving.reporting = False
    for _ in range(14):
        moving.run(0.1)
        moving.relay.watch()
    moving.assert_at_rest_as_planned()
    assert not moving.relay.faulted
    assert np.abs(moving.plant.position - START - 2.6).min() > 0.5


def test_a_fault_does_not_latch(moving):
    moving.plant.disturbance = np.array([-20.0, 0.0])
    moving.relay.set_parameters(ROBOT.parameters.updated({"safety.max_tracking_error": 0.01}))
    moving.run(0.2)
    moving.plant.disturbance = None
    moving.run(1.0)
    assert moving.relay.faulted
    moving.move_to(START, 1.5)
    moving.run(1.9)
    assert not moving.relay.faulted
    assert_allclose(moving.plant.position, START, atol=1e-3)


def test_a_deactivation_after_the_last_point_still_ends_the_goal(moving):
    moving.run(1.0)
    moving.relay.downstream_active = False
    moving.run(PERIOD)
    assert not moving.relay.progress().interruption.in_motion


def test_a_slow_joint_does_not_shift_the_clock():
    sent, now = [], 0.0
    relay = Relay(ROBOT, lambda _, stamp: sent.append(stamp), lambda: now)
    for step in range(50):
        now = step * PERIOD
        for joint in (1, 0) if step == 0 else (0,):  # the elbow reports only once
            state = JointStateData(100 + now, ROBOT.joints[joint:][:1], START[joint:][:1], [], [])
            relay.add_state(state, 100 + now)
    Dispatcher(ROBOT, relay).submit(Trajectory(ROBOT.joints, [1.0], [START + 0.1]))
    assert sent == pytest.approx([100 + now])


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("slow", [0, 1])
def test_of_two_equal_groups_the_faster_sets_the_pace(slow, stamped):
    sent, now = [], 0.0
    relay = Relay(ROBOT, lambda _, stamp: sent.append(stamp), lambda: now)
    for step in range(200):
        now = step * PERIOD
        for joint in (0, 1):
            if joint != slow or step % 100 == 0:
                names, position = ROBOT.joints[joint:][:1], START[joint:][:1]
                state = JointStateData(stamped * (100 + now), names, position, [], [])
                relay.add_state(state, 100 + now)
    assert relay.progress().stamp == pytest.approx(100 + now, abs=1e-6)
    Dispatcher(ROBOT, relay).submit(Trajectory(ROBOT.joints, [1.0], [START + 0.1]))
    assert sent == pytest.approx([100 + now], abs=1e-6)


def test_a_later_goal_is_checked_with_the_heat_of_those_before_as_by_the_controller():
    robot = link(**WINDING | {"thermal_time_constant": 5, "max_temperature": 55})
    start, now = np.zeros(1), 0.0
    rig, relay = Rig(robot, start), Relay(robot, lambda *_: None, lambda: now)
    dispatcher = Dispatcher(robot, relay)

    def run(duration):
        nonlocal now
        for _ in range(round(duration / rig.plant.period)):
            rig.step()
            now, state = rig.time, rig.commands[-1].state
            message = JointStateData(now, robot.joints, state.position, state.velocity, [])
            relay.add_state(message, now)

    run(0.01)
    for submit in (rig.controller.follow, dispatcher.submit):
        submit(hold(0.0, 2.0))
    run(2.1)
    heat = [follower.progress().conditions.temperature for follower in (relay, rig.controller)]
    assert heat[0] == pytest.approx(heat[1], abs=1.0)
    for submit in (rig.controller.follow, dispatcher.submit):
        with pytest.raises(NoSolutionError, match="temperature"):
            submit(hold(0.0, 2.0))


def test_silence_in_motion_is_an_abort_until_the_next_motion(moving):
    moving.move_to(START + 2.6, 4.0)
    moving.reporting = False
    moving.run(0.6)
    moving.relay.watch()
    assert moving.relay.abort.kind == "stale_state"
    moving.reporting = True
    moving.run(0.8)
    moving.move_to(START, 3.0)
    assert moving.relay.abort is None
