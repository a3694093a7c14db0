"""The running nodes keep their topics and services, with their types."""

import pytest

from support.downstream import start_every_node
from support.ros import Ros
from support.surface import RELEASED, endpoints

pytestmark = pytest.mark.ros


def test_nodes_keep_their_topics_and_services():
    def lost():
        return {
            (node, item)
            for node, released in RELEASED["endpoints"].items()
            for item in set(released) - endpoints(ros.node, node)
        }

    with Ros() as ros:
        start_every_node(ros)
        ros.spin_until(lambda: not lost(), required=False)
        assert lost() == set()
