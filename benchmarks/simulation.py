"""The plant's accuracy against MuJoCo and LSODA, and its speed against MuJoCo's."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Robot
from dynamics_node.arrays import Array
from dynamics_node.simulation.demo_plans import demo_plans
from dynamics_node.simulation.plant import Plant
from dynamics_node.simulation.rehearsal import rehearse
from support.mujoco_robot import MujocoRobot
from support.robots import CONFIG, DEMO_HOME, own_robot

URDF = (CONFIG / "demo_arm.urdf").read_text()
PLANTS = {
    "rigid, with friction": {},
    "delay and sensor noise": {"delay": 0.002, "position_noise": 1e-5, "effort_noise": 0.1},
    "backlash and elasticity": {"backlash": 1e-3, "joint_stiffness": 2e4},
}


def open_loop(drives: dict[str, float], steps: int) -> tuple[Robot, Array, Array]:
    """Return the bare demo arm with these drives, efforts that reverse, and where they take it."""
    settings = {"initial_positions": DEMO_HOME}
    robot = Robot.from_urdf(URDF, {"actuators": {"all": drives}, "simulation": settings})
    waves = np.sin(0.02 * np.arange(steps)[:, None] + np.arange(6)) * [8, 8, 4, 1.2, 1.2, 0.4]
    efforts = robot.gravity_effort(DEMO_HOME) + waves
    plant = Plant(robot)
    for effort in efforts:
        plant.step(effort)
    return robot, efforts, plant.position


def by_mujoco(robot: Robot, efforts: Array) -> Array:
    """Return the last position by MuJoCo's RK4."""
    oracle = MujocoRobot(URDF, robot.joints, armature=robot.drives.armature)
    oracle.place(DEMO_HOME)
    for effort in efforts:
        oracle.step(effort)
    return oracle.position


def by_lsoda(robot: Robot, efforts: Array) -> Array:
    """Return the last position by a stiff solver with error control, on the model's equations."""

    def rates(_: float, state: Array, effort: Array) -> Array:
        return np.concatenate([state[6:], robot.forward_dynamics(state[:6], state[6:], effort)])

    state = np.concatenate([DEMO_HOME, np.zeros(6)])
    for effort in efforts:
        solution = solve_ivp(
            rates, (0, 1e-3), state, "LSODA", args=(effort,), rtol=1e-8, atol=1e-10
        )
        state = solution.y[:, -1]
    return state[:6]


def cost(step: Callable[[Array], None], efforts: Array) -> float:
    """Return the CPU time of a step [s]."""
    began = time.process_time()
    for effort in efforts:
        step(effort)
    return (time.process_time() - began) / len(efforts)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shorter runs, and one repeat")
    quick = parser.parse_args(argv).quick
    steps, repeats = (100, 1) if quick else (500, 5)
    frictionless = {"armature": 0.05, "viscous_friction": 0.0, "coulomb_friction": 0.0}
    for name, drives, oracle in (
        ("no friction, against MuJoCo", frictionless, by_mujoco),
        ("friction, against LSODA", {"armature": 0.05}, by_lsoda),
        ("friction and no rotor inertia, against LSODA", {}, by_lsoda),
    ):
        robot, efforts, position = open_loop(drives, steps)
        exact = oracle(robot, efforts)
        error, travel = np.abs(position - exact).max(), np.abs(exact - DEMO_HOME).max()
        print(f"{name}: {error:.1e} rad off after {steps} ms, {error / travel:.1e} of the travel")

    model = own_robot("demo_arm", simulation={"initial_positions": DEMO_HOME})
    plan = demo_plans(model, DEMO_HOME).feasible
    for name, settings in PLANTS.items():
        robot = model.with_parameters({"simulation": settings})
        began = time.process_time()
        recording = rehearse(robot, plan).recording
        speed = recording.times[-1] / (time.process_time() - began)
        efforts, ours, theirs = recording.commands.values, [], []
        for _ in range(repeats):
            ours.append(cost(Plant(robot).step, efforts))
            oracle = MujocoRobot(URDF, robot.joints, armature=robot.drives.armature)
            theirs.append(cost(oracle.step, 0 * efforts))
        print(
            f"{name}: a step takes {1e6 * min(ours):.0f} us, {min(ours) / min(theirs):.1f} of "
            f"MuJoCo's frictionless RK4 step; a rehearsal runs at {speed:.1f} times real time"
        )


if __name__ == "__main__":
    main()
