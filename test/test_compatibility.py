"""What programs and stored files rely on stays as it is. Add to released.json; never edit it."""

import json
import re

import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot
from dynamics_node.parameters.declaration import KIND_NAMES, declarations
from dynamics_node.parameters.root import Parameters
from support.cli import dynamics
from support.robots import CONFIG, ROOT

RELEASED = json.loads((ROOT / "test/released.json").read_text(encoding="utf-8"))

FORMAT_1 = """
/**:
  ros__parameters:
    format_version: 1
    tool_frame: tool
    payload: {mass: 0.5, center_of_mass: [0.1, 0.0, 0.0], inertia: [0.01, 0, 0, 0.02, 0, 0.02]}
    actuators:
      shoulder: {rotor_inertia: 1.0e-4, gear_ratio: 100, coulomb_friction: 1, encoder_offset: 0.2}
"""


def fields(path):
    """Return an interface without its comments, which its type hash leaves out too."""
    lines = (
        line.partition("#")[0].split() for line in path.read_text(encoding="utf-8").splitlines()
    )
    return "; ".join(" ".join(words) for words in lines if words)


def flags(verb):
    return sorted(
        set(re.findall(r"(?<=[\[ ])--[a-z-]+", dynamics(verb, "--help").out.partition("\n\n")[0]))
    )


def test_messages_and_services_keep_their_fields():
    now = {name: fields(ROOT / "interfaces" / name) for name in RELEASED["interfaces"]}
    assert now == RELEASED["interfaces"]


def test_parameters_keep_their_names_and_kinds():
    now = {item.name: KIND_NAMES[item.kind] for item in declarations(Parameters)}
    assert RELEASED["parameters"].items() <= now.items()


@pytest.mark.parametrize("verb", RELEASED["flags"])
def test_verbs_keep_their_flags(verb):
    assert set(RELEASED["flags"][verb].split()) <= set(flags(verb))


def test_a_parameter_file_of_format_1_keeps_its_meaning(tmp_path):
    (tmp_path / "arm.yaml").write_text(FORMAT_1)
    robot = Robot.from_urdf(CONFIG / "one_link.urdf", tmp_path / "arm.yaml")
    inertia, weight = 0.24 + 0.5 * 0.7**2 + 0.02 + 1.0, (0.6 + 0.35) * 9.81
    assert_allclose(robot.inverse_dynamics([0.2], [2], [3]), 3 * inertia + weight + 0.16 + 1)
