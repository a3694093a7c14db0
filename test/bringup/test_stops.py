"""However our node ends or stalls in mid-motion, ros2_control leaves the loaded arm at rest."""

import signal

import numpy as np
import pytest

from dynamics_node.control.ros2_control.downstream import controllers_file, node_for
from support.launching import launch_pytest
from support.managed import MARKS, Goals, controller_states, managed_arm, simulated
from support.robots import ROOT
from support.scenarios import LOADED_ARM, RATE, tracks_a_trajectory

# isort: split
from dynamics_node_interfaces.msg import Payload
from dynamics_node_interfaces.srv import SetPayload
from launch_ros.actions import Node
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory

pytestmark = MARKS


class Plans:
    """What our node last told joint_trajectory_controller."""

    def __init__(self, session, way):
        self._session, self._latest = session, None
        topic = f"{way}_controller/joint_trajectory"
        session.node.create_subscription(JointTrajectory, topic, self._keep, 1, raw=True)

    def stop(self):
        self._session.spin_until(lambda: False, 0.3, required=False)
        return np.array(deserialize_message(self._latest, JointTrajectory).points[-1].positions)

    def _keep(self, data):
        self._latest = data


@launch_pytest.fixture
def one_way(session, way):
    return session.describe(simulated(session, way))


@pytest.mark.parametrize("way", ["guarded", "relay"])
@pytest.mark.launch(fixture=one_way)
def test_the_arm_rests_at_its_planned_stop(session, way):
    arm, plans, node = managed_arm(session, way), Plans(session, way), node_for(way)
    goals = Goals(arm)
    for event in ("cancel", "SIGSTOP", "SIGKILL"):
        arm.await_ready()
        curve, message = arm.swing(2.5)
        handle = goals.send(message)
        arm.await_motion(0.7 * np.abs(curve.sample(1.25).velocity).max())
        if event == "cancel":
            handle.cancel_goal_async()
            goals.ending(handle)
        else:
            session.signal(node, getattr(signal, event))
        try:
            arm.watch(2.0)
            rest, planned = arm.await_rest(), plans.stop()
        finally:
            if event == "SIGSTOP":
                session.signal(node, signal.SIGCONT)
        error = np.abs(rest - planned).max()
        print(f"FIGURE {way} {event}: {1e3 * error:.3f} mrad from the planned stop")
        assert error < 0.01
        # Without the relay, what it has checked and sent runs to its end.
        ran_on = np.allclose(planned, curve.sample(curve.end).position, atol=1e-3)
        assert ran_on == (way == "relay" and event != "cancel")
        assert np.abs(arm.watch(1.0)[1] - rest).max() < 0.003  # nor does it jump on waking up
        if (way, event) == ("guarded", "SIGSTOP"):
            arm.await_status("stale_state")
            assert arm.trigger("reset").success


@launch_pytest.fixture
def own_law(session):
    law = {
        "laws": [f"own={ROOT / 'test/support/own_laws.py'}:Faulty"],
        "mode": "own",
        "law": {"mistake": "nan", "after": 10.0},
    }
    return session.describe(simulated(session, "guarded", law))


@pytest.mark.launch(fixture=own_law)
def test_a_users_law_tracks_and_its_mistake_ends_at_the_planned_stop(session):
    arm, plans = managed_arm(session, "guarded"), Plans(session, "guarded")
    start = arm.await_ready()
    tracks_a_trajectory(arm)
    assert session.set_parameters("torque_controller", **{"law.after": 0.5}).successful
    arm.send(arm.swing()[1])
    arm.await_status("not_finite")
    rest = arm.await_rest()
    error = np.abs(rest - plans.stop()).max()
    print(f"FIGURE guarded own law: {1e3 * error:.3f} mrad from the planned stop")
    assert error < 0.01
    assert abs(rest - start)[0] > 0.5


@launch_pytest.fixture
def with_fallback(session, way):
    path = session.folder / "fallback.yaml"
    holder = LOADED_ARM.with_parameters({"downstream.controller": "holder"})
    path.write_text(controllers_file(holder, "guarded", RATE))
    arguments = ["holder", "--inactive", "--param-file", str(path)]
    return session.describe(
        simulated(session, way, {"downstream.fallback_controller": "holder"}),
        Node(package="controller_manager", executable="spawner", arguments=arguments),
    )


@pytest.mark.parametrize(
    ("way", "event"),
    [("direct", "SIGINT"), ("guarded", "SIGTERM"), ("guarded", "fault"), ("relay", "SIGINT")],
)
@pytest.mark.launch(fixture=with_fallback)
def test_it_brakes_and_hands_over_to_the_fallback(session, way, event):
    arm, node = managed_arm(session, way), node_for(way)
    session.spin_until(lambda: session.exit_codes["spawner"] == [0, 0])
    arm.await_ready()
    curve, message = arm.swing(5.0)
    arm.send(message)
    arm.await_motion(0.2)
    if event == "fault":
        assert session.set_parameters(node, **{"safety.max_tracking_error": 0.005}).successful
        heavier = SetPayload.Request(payload=Payload(mass=5.0))
        assert session.call("dynamics_simulator/set_payload", SetPayload, heavier).success
        arm.await_status("tracking_error")
    else:
        session.signal(node, getattr(signal, event))
        assert session.await_exit(node) == 0
    session.await_output(node, "Handed over to 'holder'")
    states = controller_states(session)
    assert (states["holder"], states[f"{way}_controller"]) == ("active", "inactive")
    assert abs(arm.await_rest() - curve.sample(curve.end).position)[0] > 0.1
