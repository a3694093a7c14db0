"""Guarded messages: they add up to our command, and the last one stops and holds the arm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import ClosedLoop
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.motion.trajectory import Trajectory
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot
from support.trajectory_controller import PERIOD, TrajectoryController


class Loop(ClosedLoop):
    """A swing of the loaded demo arm, with the guard's messages run by the other controller."""

    def __init__(self, duration=1.2, **changes):
        settings = {"payload.mass": 2.0, "simulation.rate": 1 / PERIOD}
        self.robot = own_robot("demo_arm", **settings | changes)
        super().__init__(self.robot, lockstep=True)
        self.plant.reset(DEMO_HOME)
        self.theirs = TrajectoryController(self.robot, DEMO_HOME)
        self.guard = Guard(self.controller, self.theirs.stiffness, self.theirs.damping)
        self.efforts = []
        self.run(0.01)
        self.controller.follow(Trajectory(self.robot.joints, [duration], [DEMO_HOME - 0.9]))

    def run(self, duration, *, alive=True):
        self.deliver = lambda state: [state] if alive else []
        super().run(duration)

    def apply(self, command):
        plant, now = self.plant, 1 + self.plant.time
        if command:
            self.command = command
            times, points = self.guard.points(command)
            self.theirs.take(now + times, points)
        self.efforts.append(self.theirs.effort(now, plant.position, plant.velocity))
        plant.step(self.efforts[-1])


@pytest.mark.parametrize("changes", [{}, {"hardware_compensation.gravity": True}])
def test_their_feedback_counts_as_part_of_ours(changes):
    loop = Loop(**changes, **{"simulation.mass_scale": 1.2})
    loop.run(0.4)
    assert np.abs(loop.theirs.points[0, 3] - loop.command.effort).max() > 1
    assert_allclose(loop.efforts[-1], loop.command.effort, atol=1e-9)


@pytest.mark.parametrize("changes", [{}, {"hardware_compensation.gravity": True}])
@pytest.mark.parametrize("moment", [0.25, 0.6, 0.95])
def test_the_last_message_brakes_within_the_limits_and_holds(moment, changes):
    loop = Loop(**changes)
    loop.run(moment)
    assert np.abs(loop.plant.velocity).max() > 0.5
    loop.run(0.9, alive=False)
    assert_allclose(loop.plant.position, loop.theirs.points[-1, 0], atol=1e-3)
    assert np.abs(loop.plant.velocity).max() < 0.01
    limits, tail = loop.robot.limits, np.array(loop.efforts[-451:])
    assert np.all(np.abs(tail) < limits.peak_effort)
    assert np.all(np.abs(np.diff(tail, axis=0)) < limits.effort_rate * PERIOD)


def test_their_feedback_counts_only_as_far_as_its_clamp():
    loop = Loop(**{"simulation.mass_scale": 1.2})
    loop.run(0.4)
    theirs, command = loop.theirs, loop.command
    free = command.effort - theirs.points[0, 3]
    guard = Guard(loop.controller, theirs.stiffness, theirs.damping, -0.2, 0.5)
    assert np.abs(free).max() > 1
    assert_allclose(guard.points(command)[1][0, 3] + free.clip(-0.2, 0.5), command.effort)


def test_until_the_switch_messages_carry_the_measured_load_and_let_them_damp():
    robot = own_robot("demo_arm")
    rig = Rig(robot, DEMO_HOME, plant={"payload.mass": 0.4}, enabled=False)
    controller, held = rig.controller, rig.plant.measure().effort
    controller.downstream_active = False
    controller.enable()
    rig.run(2 * robot.parameters.transition_time)
    assert np.abs(held - robot.gravity_effort(DEMO_HOME)).max() > 1
    falling = controller.step(rig.time + 0.001, DEMO_HOME, np.full(6, 0.1))
    guard = Guard(controller, np.full(6, 100.0), np.full(6, 10.0))
    assert_allclose(guard.points(falling)[1][0, 3], held, atol=1e-9)
    elsewhere = DEMO_HOME + 0.04  # the other controller has moved it since
    for step in range(2, 400):
        command = controller.step(rig.time + 0.001 * step, elsewhere, np.zeros(6))
    assert_allclose(command.effort, robot.gravity_effort(elsewhere), atol=1e-9)


def test_a_stall_shorter_than_the_horizon_goes_unnoticed():
    loop = Loop()
    loop.run(0.4)
    loop.run(0.04, alive=False)
    loop.run(PERIOD)
    assert loop.controller.supervisor.fault is None
    assert_allclose(loop.command.state.position, loop.command.reference.position, atol=1e-3)


def test_the_hold_keeps_what_the_integral_has_learnt():
    sags = []
    for integral in (False, True):
        loop = Loop(integral=integral, **{"simulation.mass_scale": 1.3})
        loop.run(2.0)
        loop.run(0.6, alive=False)
        sags.append(np.abs(loop.plant.position - loop.theirs.points[-1, 0]).max())
    assert sags[1] < sags[0] / 3


def test_a_users_law_runs_guarded_and_is_stopped_when_it_fails():
    own = {"laws": ["own=support.own_laws:Faulty"], "mode": "own"}
    loop = Loop(**own, law={"mistake": "nan", "after": 1.2})
    loop.run(0.3)
    assert_allclose(loop.efforts[-1], loop.command.effort, atol=1e-9)
    assert loop.controller.supervisor.fault is None
    loop.run(1.0)
    assert loop.controller.supervisor.fault.kind == "not_finite"
    assert np.abs(loop.plant.velocity).max() < 0.01
    assert_allclose(loop.plant.position, loop.theirs.points[-1, 0], atol=1e-3)
    assert np.all(loop.plant.position > DEMO_HOME - 0.6)


def test_a_tail_with_points_of_its_own_brakes_and_holds():
    limits = {"actuators.all.max_jerk": 15.0, "actuators.all.max_velocity": 1.42}
    loop = Loop(**limits, **{"safety.check_trajectories": False})
    loop.run(0.3)  # one piece would add too much speed from here
    assert len(loop.theirs.points) > 8
    rest = loop.theirs.points[-1, 0]
    loop.run(1.5, alive=False)
    assert_allclose(loop.plant.position, rest, atol=5e-3)
