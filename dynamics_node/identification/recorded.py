"""What recordings say of the robot that made them."""

from collections.abc import Sequence
from dataclasses import asdict

from dynamics_node.identification.samples import Run
from dynamics_node.model.robot import Robot


def as_recorded(robot: Robot, runs: Sequence[Run]) -> tuple[Robot, list[str]]:
    """Take the tool from recordings if the robot has none, and say where else they differ."""
    notes = []
    for run in runs:
        source = run.recording.source
        doubts = run.recording.check_effort_source(robot.parameters.effort_source)
        notes += [doubt for doubt in doubts if doubt not in run.recording.notes]
        for _, recorded in run.recording.configurations[:1]:
            if recorded.tool.mass and not robot.parameters.tool.mass:
                frame = recorded.tool.frame or recorded.tool_frame
                robot = robot.with_parameters({"tool": asdict(recorded.tool) | {"frame": frame}})
                notes.append(f"Took the tool of {recorded.tool.mass:g} kg from {source}.")
            notes += [
                f"{source} was recorded with {name}: {theirs}, but {ours} is used. Check --params."
                for name in ("effort_source", "gravity")
                if (theirs := getattr(recorded, name)) != (ours := getattr(robot.parameters, name))
            ]
        masses = [payload.mass for _, payload in run.loads(robot)]
        if run.payload is None and masses != [robot.payload.mass]:
            listed = ", then ".join(f"{mass:g} kg" for mass in masses[:5])
            notes.append(f"The payload that {source} records counts for it: {listed}.")
    return robot, notes
