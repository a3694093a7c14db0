"""dynamics_server, as another node sees it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.model.twin import make_twin
from support.robots import CONFIG, own_robot
from support.ros import LATCHED, Ros, params_file

# isort: split
from dynamics_node_interfaces.msg import ErrorCode, ExternalWrench, Payload
from dynamics_node_interfaces.srv import ForwardDynamics, InverseDynamics, ModelTerms, SetPayload
from sensor_msgs.msg import JointState
from std_msgs.msg import String

pytestmark = pytest.mark.ros

ROBOT = own_robot("two_link")
Q, V, A = np.array([0.4, -0.9]), np.array([1.1, -0.7]), np.array([2.0, 3.0])


@pytest.fixture(scope="module")
def ros():
    with Ros() as ros:
        ros.start("dynamics_server", *params_file("two_link"))
        yield ros


def backwards(**fields):
    """Return the state with its joints in the opposite order of the robot's."""
    values = {
        "name": ["elbow", "shoulder"],
        "position": Q[::-1].tolist(),
        "velocity": V[::-1].tolist(),
    }
    return JointState(**(values | fields))


def inverse(ros, **fields):
    request = InverseDynamics.Request(
        **({"state": backwards(), "acceleration": A[::-1].tolist()} | fields)
    )
    return ros.call("dynamics_server/inverse_dynamics", InverseDynamics, request)


def test_inverse_then_forward_dynamics_in_the_requests_order(ros):
    push = ExternalWrench()
    push.wrench.force.z = 10.0
    answer = inverse(ros, external_wrenches=[push])
    assert (answer.success, answer.error_code) == (True, ErrorCode.OK)
    assert answer.joint_names == ["elbow", "shoulder"]
    assert_allclose(answer.external[0], -10 * 0.4 * np.cos(Q.sum()))
    assert_allclose(
        np.subtract(answer.effort, answer.external)[::-1], ROBOT.inverse_dynamics(Q, V, A)
    )
    parts = (answer.inertial, answer.coriolis, answer.gravity, answer.friction, answer.external)
    assert_allclose(np.sum(parts, axis=0), answer.effort)
    request = ForwardDynamics.Request(
        state=backwards(effort=answer.effort), external_wrenches=[push]
    )
    forward = ros.call("dynamics_server/forward_dynamics", ForwardDynamics, request)
    assert_allclose(forward.acceleration, A[::-1])


def test_model_terms(ros):
    answer = ros.call(
        "dynamics_server/model_terms", ModelTerms, ModelTerms.Request(state=backwards())
    )
    assert_allclose(np.reshape(answer.mass_matrix, (2, 2))[::-1, ::-1], ROBOT.mass_matrix(Q))
    assert_allclose(np.reshape(answer.jacobian_in_root, (6, 2))[:, ::-1], ROBOT.frame_jacobian(Q))
    assert_allclose(answer.pose_in_root.position.z, 0.5 * np.sin(Q[0]) + 0.4 * np.sin(Q.sum()))
    assert_allclose(abs(answer.pose_in_root.orientation.y), abs(np.sin(Q.sum() / 2)))
    assert (answer.frame, len(answer.task_inertia_in_root)) == ("tool", 36)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"state": JointState()}, "No values are given for shoulder, elbow"),
        ({"state": backwards(name=["elbo", "shoulder"])}, "Did you mean 'elbow'"),
        ({"state": backwards(name=["elbow", "elbow"])}, "named twice"),
        ({"state": backwards(velocity=[])}, "state.velocity has 0 values for 2 joints"),
        ({"state": backwards(position=[np.nan, 0.0])}, "state.position[0] is nan"),
        ({"state": backwards(velocity=[1e200, 1e200])}, "overflows"),
        ({"external_wrenches": [ExternalWrench(frame="hand")]}, "no link 'hand'"),
        ({"payload": Payload(mass=1.0)}, "override_payload is false"),
        ({"payload": Payload(mass=-1.0), "override_payload": True}, "cannot be negative"),
    ],
)
def test_a_bad_request_gets_its_cause(ros, fields, words):
    answer = inverse(ros, **fields)
    assert (answer.success, answer.error_code) == (False, ErrorCode.INVALID_REQUEST)
    assert words in answer.message
    assert not answer.effort


def test_a_what_if_payload_leaves_the_real_one_alone(ros):
    before = inverse(ros).effort
    loaded = inverse(ros, payload=Payload(mass=2.0), override_payload=True).effort
    assert loaded != before
    assert inverse(ros).effort == before
    for mass, expected in ((2.0, loaded), (0.0, before)):
        request = SetPayload.Request(payload=Payload(mass=mass))
        answer = ros.call("dynamics_server/set_payload", SetPayload, request)
        assert (answer.success, answer.applied_by_controller) == (True, False)
        assert inverse(ros).effort == expected


def test_the_current_state_is_used_only_when_there_is_one(ros):
    fields = {"state": JointState(), "use_current_state": True, "acceleration": A.tolist()}
    assert inverse(ros, **fields).error_code == ErrorCode.NOT_READY
    states = ros.publisher("joint_states", JointState)

    def answered():
        states.publish(backwards())
        return inverse(ros, **fields).effort

    assert_allclose(ros.spin_until(answered), ROBOT.inverse_dynamics(Q, V, A))


def test_it_waits_for_the_description_topic_survives_a_bad_one_and_takes_mjcf():
    with Ros() as ros:
        server = ros.start("dynamics_server")
        assert "robot_description" in inverse(ros).message
        descriptions = ros.publisher("robot_description", String, LATCHED)
        xml = (CONFIG / "two_link.urdf").read_text()
        descriptions.publish(String(data=xml.replace('"1.5"', '"1,5"')))
        ros.spin_until(lambda: "link 'forearm' has <mass" in server.output)
        on_a_wall = ROBOT.with_parameters({"gravity": [9.81, 0, 0]})
        descriptions.publish(String(data=make_twin(on_a_wall, "MJCF").text))
        assert_allclose(
            ros.spin_until(lambda: inverse(ros).effort)[::-1], on_a_wall.inverse_dynamics(Q, V, A)
        )


@pytest.mark.parametrize(
    ("text", "words"),
    [("bandwith: 10", "Did you mean 'bandwidth'"), ("urdf: nowhere.urdf", "Cannot read")],
)
def test_bad_parameters_end_the_start_with_one_message(tmp_path, text, words):
    path = tmp_path / "robot.yaml"
    path.write_text(f"/**:\n  ros__parameters:\n    gravity: [0, 0, -9.81]\n    {text}\n", "utf-16")
    with Ros() as ros:
        server = ros.start("dynamics_server", "--params-file", path)
        assert server.wait(60) == 2
        assert words in server.output
