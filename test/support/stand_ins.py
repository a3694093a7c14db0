"""Robots from the example-robot-data package that stand in for the vendors' files.

Each has the traits that its original is tested for, and takes the names that the tests use. So the
same tests run on either, with the same bounds.
"""

import functools
import re
import tempfile
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import pytest


def example_urdf(name):
    """Return a file of example-robot-data, such as "panda.urdf", or skip the test."""
    try:
        files = metadata.files("example-robot-data")
    except metadata.PackageNotFoundError:
        pytest.skip("example-robot-data is not installed")
    return Path(next(file.locate() for file in files if file.name == name))


def _load(name, renames=()):
    """Return a robot with patterns replaced in its names, and nothing but links and joints."""
    text = example_urdf(name).read_text("utf-8")
    for pattern, replacement in dict(renames).items():
        text = re.sub(pattern, replacement, text)
    robot = ElementTree.fromstring(text)
    robot[:] = [part for part in robot if part.tag in ("link", "joint")]
    return robot


def _joint(robot, name):
    return robot.find(f"joint[@name='{name}']")


def _fr3():
    """A Panda, with the dry friction and the light wrist of its successor."""
    arm = _load("panda.urdf", {'"panda_': '"fr3_', 'friction="0.0"': 'friction="0.2"'})
    inertia = arm.find("link[@name='fr3_link7']/inertial/inertia")
    inertia.attrib = {key: str(float(value) / 50) for key, value in inertia.items()}
    return arm


def _arm_with_gripper():
    """An xArm7 with the gripper of Talos, whose six mimic joints mostly turn the other way."""
    arm = _load("xarm7.urdf", {r'"joint(\d)"': r'"joint_\1"', "link_eef": "end_effector_link"})
    talos = _load("talos_full_v2.urdf", {"gripper_left_joint": "robotiq_85_left_knuckle_joint"})
    arm.extend(part for part in talos if part.get("name").startswith(("gripper_left", "robotiq")))
    _joint(arm, "gripper_left_base_link_joint").find("parent").set("link", "end_effector_link")
    # Its own limit is no more than its friction.
    _joint(arm, "robotiq_85_left_knuckle_joint").find("limit").set("effort", "10")
    return arm


def _gen3():
    """The same, with every other joint continuous, and an elbow that bends both ways."""
    arm = _arm_with_gripper()
    for index in (1, 3, 5, 7):
        joint = _joint(arm, f"joint_{index}")
        joint.set("type", "continuous")
        for bound in ("lower", "upper"):
            del joint.find("limit").attrib[bound]
    _joint(arm, "joint_4").find("limit").set("lower", "-2.6")
    return arm


def _h1():
    """A Unitree G1, with the ten joints locked that the H1 lacks."""
    robot = _load("g1_29dof_rev_1_0.urdf", {"ankle_pitch": "ankle"})
    for joint in robot.findall("joint"):
        if re.search("ankle_roll|waist_roll|waist_pitch|wrist", joint.get("name")):
            joint.set("type", "fixed")
    return robot


STAND_INS = {
    "fr3_hand": _fr3,
    "gen3_robotiq_2f85": _gen3,
    "rrbot": lambda: _load("kinova.urdf"),  # for its continuous joints
    "unitree_h1": _h1,
    "ur5e": lambda: _load("ur5_robot.urdf"),
    "xarm6_gripper": _arm_with_gripper,
}


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="stand_ins_")


@functools.cache
def stand_in(name):
    """Return the URDF file that stands in for a vendor's robot, such as "ur5e"."""
    path = Path(_folder().name, f"{name}.urdf")
    ElementTree.ElementTree(STAND_INS[name]()).write(path, "utf-8")
    return path
