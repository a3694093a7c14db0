"""Hand-made CDR against rclpy's own, for every alignment that names can cause."""

import numpy as np
import pytest
from numpy.testing import assert_equal

import support.ros  # noqa: F401 - skips without ROS

# isort: split
from rclpy.serialization import deserialize_message, serialize_message

from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.nodes.transport import cdr
from dynamics_node.nodes.transport.plain import Transport

pytestmark = pytest.mark.ros


def assert_same(data, message):
    assert deserialize_message(data, type(message)) == deserialize_message(
        serialize_message(message), type(message)
    )


@pytest.mark.parametrize("seed", range(5))
def test_bytes_and_objects_say_the_same(seed):
    rng, decoder = np.random.default_rng(seed), cdr.JointStateDecoder()
    for _ in range(20):
        names = tuple(
            "jé"[: rng.integers(3)] + "x" * rng.integers(9) + str(i)
            for i in range(rng.integers(1, 5))
        )
        count, frame = len(names), "f" * rng.integers(9)
        values = rng.normal(size=count)
        assert_same(cdr.encode_array(values), Transport.array_message(values))
        points = (
            1.8e9 + 0.25,
            names,
            np.array([0.0, 0.5, 1.999999999]),
            rng.normal(size=(3, rng.integers(3, 5), count)),
        )
        assert_same(cdr.encode_trajectory(*points), Transport.trajectory_message(*points))
        for _ in range(20):  # the same names again, with any of the arrays empty
            arrays = (rng.normal(size=count * rng.integers(2)) for _ in range(3))
            state = JointStateData(rng.integers(10**6) / 8, names, *arrays)
            message = Transport.joint_state_message(state)
            assert_same(cdr.encode_joint_state(state), message)
            assert_equal(decoder.decode(cdr.encode_joint_state(state)), state)
            message.header.frame_id = frame
            assert_equal(decoder.decode(serialize_message(message)), state)
