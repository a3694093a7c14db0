"""The stand-ins keep the traits for which they were chosen, even where the originals run."""

import pytest

from dynamics_node import Robot
from support import robots
from support.stand_ins import STAND_INS, stand_in

# Commanded joints, how many of them are continuous, and mimic joints.
TRAITS = {
    "fr3_hand": (8, 0, 1),
    "gen3_robotiq_2f85": (8, 4, 6),
    "rrbot": (6, 3, 0),
    "unitree_h1": (19, 0, 0),
    "ur5e": (6, 0, 0),
    "xarm6_gripper": (8, 0, 6),
}


@pytest.mark.parametrize("name", STAND_INS)
def test_a_stand_in_has_its_traits(name):
    text = stand_in(name).read_text("utf-8")
    joints = Robot.from_urdf(stand_in(name)).joints
    assert (len(joints), text.count('"continuous"'), text.count("<mimic ")) == TRAITS[name]


def test_the_vendors_file_comes_first(monkeypatch, tmp_path):
    monkeypatch.setattr(robots, "SHARED", tmp_path)
    assert robots.shared("robots/ur5e.urdf") == stand_in("ur5e")
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots" / "ur5e.urdf").touch()
    assert robots.shared("robots/ur5e.urdf") == tmp_path / "robots" / "ur5e.urdf"
