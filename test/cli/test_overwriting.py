"""No file that a command reads is ever written."""

import pytest

from dynamics_node import Trajectory, read_trajectory, write_trajectory
from support.cli import dynamics
from support.source_trees import ARM, arm_workspace

pytest.importorskip("xacro")

PLAN = Trajectory(("shoulder",), [0.0, 5.0], [[0.0], [1.0]])
HOME = "src/vendor/checkout"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    arm_workspace(folder)
    for name in ("plan.csv", "bag", "other.mcap"):
        write_trajectory(folder / name, PLAN)
    (folder / "arm.yaml").write_text(
        "/**: {ros__parameters: {joint_limits_file: 'package://arms/joint_limits.yaml'}}"
    )
    (folder / "link.csv").symlink_to("plan.csv")
    (folder / "hard.csv").hardlink_to(folder / "plan.csv")
    (folder / "shortcut").symlink_to(HOME)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "retime plan.csv --output new/../plan.csv",
        "retime plan.csv --output link.csv",
        "retime link.csv --output plan.csv",
        "retime plan.csv --output hard.csv",
        "retime plan.csv --output new/../arm.yaml",
        "retime plan.csv --output new/../other.mcap",
        f"retime plan.csv --output {HOME}/joint_limits.yaml",
        f"torque plan.csv --output {HOME}/mass.yaml",
        "retime plan.csv --output fine.csv --report shortcut/body.xacro",
        f"controllers --output {HOME}/arm.xacro",
        "retime bag --output bag/metadata.yaml",
        "retime bag/bag.mcap --output bag/metadata.yaml",
        "check bag/metadata.yaml --report bag/bag.mcap",
        "simulate plan.csv --set adaptation.enabled=true --save-adaptation shortcut/mass.yaml",
    ],
)
def test_an_input_is_refused_before_anything_is_written(folder, monkeypatch, command):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    monkeypatch.chdir(folder)
    before, (verb, *words) = contents(), command.split()
    refused = dynamics(verb, ARM, *words, "--params", "arm.yaml", "--package-path", "src")
    assert refused.status == 2
    assert "overwrite" in refused.err
    assert contents() == before


def test_an_earlier_output_is_replaced_and_a_program_may_save_what_it_read(folder, tmp_path):
    output = tmp_path / "new/../efforts.csv"
    words = ("torque", ARM, folder / "plan.csv", "--package-path", folder, "--output", output)
    assert dynamics(*words).status == dynamics(*words).status == 0
    write_trajectory(output, read_trajectory(tmp_path / "efforts.csv"))
    assert [path.name for path in tmp_path.iterdir()] == ["efforts.csv"]
