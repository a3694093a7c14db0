"""Running the `dynamics` command, and reading what it writes."""

from pathlib import Path

from dynamics_node import Robot
from support.cli import dynamics


def run(*words: object) -> dict:
    """Run a verb, and return its JSON."""
    outcome = dynamics(*words, "--json")
    if outcome.status:
        raise SystemExit(f"dynamics {words[0]} ended with {outcome.status}: {outcome.err}")
    return outcome.json


def written(folder: Path) -> Robot:
    """Load what identify wrote."""
    return Robot.from_urdf(folder / "robot.urdf", folder / "params.yaml")
