"""The library picks the same sections of a parameter file as ROS does."""

import pytest

import support.ros

# isort: split
import rclpy

from dynamics_node.parameters import load_parameters

pytestmark = pytest.mark.ros


@pytest.mark.parametrize("namespace", ["", "/left", "/cell/left"])
@pytest.mark.parametrize(
    "sections",
    [
        ("torque_controller", "/**"),
        ("/**", "torque_controller"),
        ("/**", "/cell/**"),
        ("/**", "/left/**", "/right/**"),
        ("/**/torque_controller", "/left/torque_controller"),
        ("/*", "/*/torque_controller", "/cell/*/*"),
    ],
)
def test_wildcards_and_order(tmp_path, sections, namespace):
    path = tmp_path / "robot.yaml"
    lines = (
        f"{key}: {{ros__parameters: {{bandwidth: {i + 1.0}}}}}\n" for i, key in enumerate(sections)
    )
    path.write_text("".join(lines))
    with support.ros.Ros() as ros:
        node = rclpy.create_node(
            "torque_controller",
            namespace=namespace,
            context=ros.node.context,
            cli_args=["--ros-args", "--params-file", str(path)],
        )
        expected = node.declare_parameter("bandwidth", 20.0).value
        node.destroy_node()
    assert load_parameters(path, f"{namespace}/torque_controller").bandwidth == expected
