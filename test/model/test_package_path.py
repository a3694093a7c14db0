"""Packages in a source tree that is not installed."""

import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot
from dynamics_node.errors import ModelError
from dynamics_node.model.description import locate, packages
from support.cli import dynamics
from support.source_trees import ARM, arm_workspace, package

pytest.importorskip("xacro")


@pytest.mark.parametrize("ament", [True, False])
@pytest.mark.parametrize("tree", ["", "src", "src/vendor/checkout"])
def test_find_and_addresses_resolve_at_any_depth(tmp_path, monkeypatch, tree, ament):
    arm_workspace(tmp_path)
    for module in () if ament else ("ament_index_python", "ament_index_python.packages"):
        monkeypatch.setitem(sys.modules, module, None)
    limits = "package://arms/joint_limits.yaml"
    robot = Robot.from_file(
        ARM, {"package_path": str(tmp_path / tree), "joint_limits_file": limits}
    )
    assert_allclose(robot.gravity_effort([0]), 2 * 5.886)
    assert robot.limits.velocity == [0.5]


def test_the_message_names_the_option_and_the_folder(tmp_path):
    home = arm_workspace(tmp_path)
    refused = dynamics("inspect", home / "arm.xacro")
    assert refused.status == 2
    assert f"--package-path {home} " in refused.err
    assert "xacro_arguments" not in refused.err
    assert dynamics("inspect", home / "arm.xacro", "--package-path", home).status == 0
    misspelt = dynamics("inspect", "package://arm/arm.xacro", "--package-path", tmp_path)
    assert "--package-path" in misspelt.err
    assert "Did you mean 'arms'?" in misspelt.err
    assert "not a folder" in dynamics("inspect", ARM, "--package-path", tmp_path / "no").err


def test_a_parameter_file_names_its_trees_from_its_own_folder(tmp_path):
    arm_workspace(tmp_path)
    (tmp_path / "arm.yaml").write_text("/**: {ros__parameters: {package_path: [src]}}")
    assert Robot.from_file(ARM, tmp_path / "arm.yaml").joints


def test_the_search_follows_colcon(tmp_path):
    home = package(tmp_path / "real/arms", "arms")
    package(home / "test/inner", "inner")
    package(tmp_path / ".hidden/arms", "arms")
    for marker in ("COLCON_IGNORE", "AMENT_IGNORE", "CATKIN_IGNORE"):
        package(tmp_path / marker.lower() / "arms", "arms")
        (tmp_path / marker.lower() / marker).touch()
    (package(tmp_path / "broken", "") / "package.xml").write_text("<package><name>")
    (tmp_path / "link").symlink_to(home)
    (tmp_path / "real/loop").symlink_to(tmp_path)
    assert locate("package://arms/a.stl", [str(tmp_path)]) == home / "a.stl"
    with pytest.raises(ModelError, match="Cannot find the package 'inner'"):
        locate("package://inner/a.stl", [str(tmp_path)])
    assert (
        locate("package://arms", [str(tmp_path / "colcon_ignore")]).parent.name == "colcon_ignore"
    )
    moved = home.rename(tmp_path / "moved")
    assert locate("package://arms", [str(tmp_path)]) == moved


def test_the_first_tree_wins_and_installed_packages_come_last(tmp_path, monkeypatch):
    one, two, installed = (package(tmp_path / x, "arms") for x in ("a", "b", "share/arms"))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert locate("package://arms", [str(two), str(one)]) == two
    assert locate("package://arms", [str(package(tmp_path / "c", "legs"))]) == installed
    with pytest.raises(ModelError, match=f"both {one} and {two}"):
        locate("package://arms", [str(tmp_path)])


def test_the_search_is_bounded(monkeypatch):
    monkeypatch.setattr(packages, "MAX_SEARCHED_ENTRIES", 20)
    with pytest.raises(ModelError, match="more than 20 files.*nearer"):
        locate("package://arms", [str(Path(__file__).parents[1])])
