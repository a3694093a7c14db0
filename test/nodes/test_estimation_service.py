"""~/estimate_payload of dynamics_server, over DDS."""

import numpy as np
import pytest

from dynamics_node import Payload
from dynamics_node.motion.recording import Recording
from support.identification import recorded
from support.rig import Rig
from support.robots import own_robot
from support.ros import Ros, params_file

# isort: split
from dynamics_node_interfaces.msg import ErrorCode
from dynamics_node_interfaces.srv import EstimatePayload, InverseDynamics, SetPayload
from sensor_msgs.msg import JointState

pytestmark = pytest.mark.ros

ROBOT = own_robot("two_link")
LOADED = ROBOT.with_payload(Payload(2.0, (0.05, 0.0, 0.02)))
POSE = [0.3, 0.4]


@pytest.fixture(scope="module")
def ros():
    with Ros() as ros:
        # The test's states come in one burst, however slow the machine is after it.
        ros.start("dynamics_server", *params_file("two_link"), state_timeout=120.0)
        yield ros


def estimate(ros, **fields):
    request = EstimatePayload.Request(**fields)
    return ros.call("dynamics_server/estimate_payload", EstimatePayload, request)


def inverse(ros, **fields):
    request = InverseDynamics.Request(acceleration=[0.0, 0.0], **fields)
    return ros.call("dynamics_server/inverse_dynamics", InverseDynamics, request)


def holding_effort(ros):
    state = JointState(name=ROBOT.joints, position=POSE, velocity=[0.0, 0.0])
    return inverse(ros, state=state).gravity


def play(ros, publisher, recording, start):
    """Publish a recording, and wait after each part until the server has it."""
    rows = zip(recording.times, recording.positions, recording.efforts, strict=True)
    for index, (time, position, effort) in enumerate(rows):
        state = JointState(name=ROBOT.joints, position=position.tolist(), effort=effort.tolist())
        if recording.velocities is not None:
            state.velocity = recording.velocities[index].tolist()
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(
            int((start + time) * 1e9), 10**9
        )
        publisher.publish(state)
        if index % 50 == 49:
            gravities = [robot.gravity_effort(position) for robot in (ROBOT, LOADED)]

            def arrived(gravities=gravities):
                answer = inverse(ros, use_current_state=True)
                return answer.success and any(
                    np.allclose(answer.gravity, g, rtol=2e-3) for g in gravities
                )

            ros.spin_until(arrived)


def test_estimate_then_apply(ros):
    ros.spin_until(lambda: "joint_states" in estimate(ros).message)
    assert estimate(ros).error_code == ErrorCode.NOT_READY
    publisher = ros.publisher("joint_states", JointState, 100)
    play(ros, publisher, recorded(ROBOT, 3, rate=100), 10)
    play(ros, publisher, recorded(LOADED, 6, rate=100, seed=1), 13.2)

    answer = estimate(ros)
    assert (answer.success, answer.reliable, answer.revision) == (True, True, 0), answer.message
    assert answer.payload.mass == pytest.approx(2.0, rel=0.02)
    assert answer.payload.center_of_mass.x == pytest.approx(0.05, abs=0.01)
    assert answer.effort_error_after < answer.effort_error_before / 20

    mixed = estimate(ros, duration=10.0, apply=True)  # back to before the part was gripped
    assert mixed.error_code == ErrorCode.NO_SOLUTION
    assert "Nothing was applied" in mixed.message
    for fields, words in (
        ({"duration": -1.0}, "duration is -1"),
        ({"duration": 0.3}, "too short"),
        ({"frame": "hand"}, "no link 'hand'"),
    ):
        refused = estimate(ros, apply=True, **fields)
        assert refused.error_code == ErrorCode.INVALID_REQUEST
        assert words in refused.message
    assert holding_effort(ros) == pytest.approx(ROBOT.gravity_effort(POSE))

    applied = estimate(ros, apply=True)
    assert applied.revision > 0
    assert not applied.applied_by_controller
    assert holding_effort(ros) == pytest.approx(LOADED.gravity_effort(POSE), rel=0.01)


def test_noisy_states_of_drives_that_the_model_lacks(ros):
    drives = {"rotor_inertia": 2e-4, "coulomb_friction": 3.0, "presliding_distance": 1e-3}
    sensors = {"position_resolution": 1e-4, "velocity_noise": 0.005, "effort_noise": 0.3}
    true = {f"actuators.{joint}.{key}": x for joint in ROBOT.joints for key, x in drives.items()}
    true |= {f"simulation.{key}": x for key, x in (sensors | {"rate": 200}).items()}
    rig, states = Rig(LOADED.with_parameters(true), POSE), []
    for target in ([1.0, -0.6], [-0.3, 0.9], [0.6, 0.0]):
        rig.move_to(target, 1.0)
        states += [(rig.step(), rig.measurement)[1] for _ in range(250)]
    motion = Recording("plant", ROBOT.joints, np.arange(750) / 200, *np.swapaxes(states, 0, 1))
    assert ros.call("dynamics_server/set_payload", SetPayload, SetPayload.Request()).success
    play(ros, ros.publisher("joint_states", JointState, 100), motion, 100)

    answer = estimate(ros)
    assert answer.success, answer.message
    assert abs(answer.payload.mass - 2.0) < 3 * answer.mass_deviation < 0.3
    assert abs(answer.payload.center_of_mass.x - 0.05) < 3 * answer.center_of_mass_deviation.x
