"""One object of each released type, got as the released docs get it."""

from dynamics_node import FloatingRobot, Payload, Robot, Wrench
from dynamics_node.analysis.feasibility import check
from dynamics_node.analysis.payload import max_payload
from dynamics_node.control.controller import Controller
from dynamics_node.control.whole_body import Task, whole_body_inverse_dynamics
from dynamics_node.files.recordings import read_recording
from dynamics_node.files.trajectories import read_trajectory
from dynamics_node.identification.excitation import excite
from dynamics_node.identification.identify import identify
from dynamics_node.identification.samples import Run
from dynamics_node.identification.validation import validate
from dynamics_node.model.task_space import task_inverse_dynamics
from dynamics_node.simulation.plant import Plant
from dynamics_node.simulation.rehearsal import rehearse
from support.robots import CONFIG
from support.surface import STORED


def instances():
    robot = Robot.from_urdf(CONFIG / "one_link.urdf", {"start_enabled": True})
    plan, recording = read_trajectory(STORED / "plan.csv"), read_recording(STORED / "bag")
    verdict = check(robot, read_trajectory(STORED / "rushed.csv").curve().slowed(0.5))
    controller, plant, rehearsal = Controller(robot), Plant(robot), rehearse(robot, plan)
    command = controller.step(1.0, *plant.measure())
    controller.fault("internal_error", "To have one.")
    return {
        "Robot": robot,
        "Robot.description": robot.description,
        "Robot.drives": robot.drives,
        "Robot.limits": robot.limits,
        "Robot.terms()": robot.terms([0], [0], [0]),
        "FloatingRobot": FloatingRobot(robot),
        "Payload": Payload(),
        "Wrench": Wrench(),
        "Trajectory": plan,
        "Trajectory.curve()": plan.curve(),
        "read_recording()": recording,
        "read_recording().commands": recording.commands,
        "check()": verdict,
        "check().violations": verdict.violations[0],
        "check().margins": verdict.margins[0],
        "check().joints": verdict.joints[0],
        "check().energy": verdict.energy,
        "max_payload()": max_payload(robot, [0.0]),
        "task_inverse_dynamics()": task_inverse_dynamics(robot, [0], [0], [0, 0, 1, 0, 0, 0]),
        "whole_body_inverse_dynamics()": whole_body_inverse_dynamics(
            robot, [0], [0], [Task("tool", axes=["z"])]
        ),
        "Controller": controller,
        "Controller.interaction": controller.interaction,
        "Controller.supervisor": controller.supervisor,
        "Controller.supervisor.fault": controller.supervisor.fault,
        "Controller.step()": command,
        "Controller.step().state": command.state,
        "Controller.step().reference": command.reference,
        "Plant": plant,
        "Plant.measure()": plant.measure(),
        "rehearse()": rehearsal,
        "rehearse().tracking": rehearsal.tracking,
        "excite()": excite(robot, period=4.0, cycles=1, harmonics=2),
        "identify()": identify(robot, [Run(recording)]),
        "validate()": validate(robot, [Run(recording)]),
    }
