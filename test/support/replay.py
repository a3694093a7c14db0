"""Seeded runs of the controller, through released names alone, so that any release can run them."""

import numpy as np

from dynamics_node import Payload, Robot, Trajectory, Wrench
from dynamics_node.control.controller import Controller
from dynamics_node.simulation.plant import Plant
from support.robots import DEMO_HOME
from support.surface import STORED

EVERY = 20  # of the commands, this one in so many is kept
PLANT = {
    "simulation.initial_positions": DEMO_HOME,
    "simulation.mass_scale": 1.03,
    "simulation.delay": 0.002,
    "simulation.position_noise": 1e-5,
    "simulation.velocity_noise": 0.002,
    "simulation.seed": 7,
    "actuators.elbow.coulomb_friction": 2.5,
}
RUNS = {
    "computed_torque": {"integral": True},
    "feedforward_pd": {"observer.cancel_disturbances": True},
    "feedforward": {},
    "joint_impedance": {"hardware_compensation.gravity": True},
    "gravity_compensation": {"hardware_compensation.friction": True},
    "operational_space": {"integral": True},
    "cartesian_impedance": {"observer.collision_reaction": "compliant"},
    "assist": {"assist.gain": 0.5},
}


def commands(mode):
    """Return the efforts, shape (samples, 6), of a move, a new payload, a stop and a push."""
    changes = {"mode": mode, "start_enabled": True, **RUNS[mode]}
    robot = Robot.from_urdf(STORED / "arm.urdf", STORED / "arm.yaml").with_parameters(changes)
    controller, plant = Controller(robot), Plant(robot.with_parameters(PLANT))
    efforts = []

    def run(duration):
        for _ in range(round(duration / plant.period)):
            efforts.append(controller.step(1 + plant.time, *plant.measure()).effort)
            plant.step(efforts[-1])

    run(0.05)
    target = DEMO_HOME + np.array([0.3, 0.2, -0.3, 0.4, -0.2, 0.5])
    if mode in ("operational_space", "cartesian_impedance"):
        controller.interaction.aim(robot.frame_pose(target))
    elif mode not in ("gravity_compensation", "assist"):
        controller.follow(Trajectory(robot.joints, [1.0], [target]))
    run(0.3)
    controller.set_payload(Payload(0.3))
    plant.set_payload(Payload(0.3))
    run(0.2)
    controller.stop()
    run(0.25)
    plant.wrenches = [Wrench(force=(0, 40, 0))]
    run(0.1)
    plant.wrenches = []
    controller.set_parameters(controller.robot.parameters.updated({"bandwidth": 15}))
    run(0.3)
    return np.array(efforts[::EVERY])
