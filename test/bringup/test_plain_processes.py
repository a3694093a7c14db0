"""The scenarios of the launch files, on the same nodes as plain processes."""

import pytest

from support import scenarios
from support.ros import Ros

pytestmark = pytest.mark.ros

NODES = ("dynamics_simulator", "torque_controller", "dynamics_server")


@pytest.mark.parametrize(
    ("scenario", "enabled"),
    [(scenarios.simulation_works, True), (scenarios.controller_works_once_enabled, False)],
)
def test_scenario(tmp_path, scenario, enabled):
    params = scenarios.write_parameters(tmp_path, start_enabled=enabled)
    with Ros() as ros:
        for node in NODES:
            ros.start(node, "--params-file", params, "-r", "__ns:=/arm")
        scenario(scenarios.Arm(ros, "/arm"), scenarios.LOADED_ARM)
