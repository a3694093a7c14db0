"""Accuracy and cost of the task-space modes, the observer and whole-body dynamics, on MuJoCo."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Trajectory
from dynamics_node.control.controller import Controller
from dynamics_node.control.whole_body import whole_body_inverse_dynamics
from dynamics_node.model.poses import pose_error
from support.contact import FRICTIONLESS, PERIOD, Rig, beside, demo_rig, fr3_rig
from support.mujoco_floating import MujocoFloating, h1_feet, standing_h1
from support.robots import DEMO_HOME, FR3_HOME, own_robot

STIFF = {"mode": "operational_space"}


def modes() -> None:
    """Reach a pose, swing the elbow, pass a singularity, and yield to a push."""
    cancelling = {"observer.cancel_disturbances": True}
    for name, rig in {
        "FR3 without friction": fr3_rig(STIFF | FRICTIONLESS),
        "FR3 with friction": fr3_rig(STIFF),
        "FR3 with friction, 5 % heavier, cancelling": fr3_rig(STIFF | cancelling, mass_scale=1.05),
    }.items():
        goal = beside(rig.home, -0.1, 0.25, -0.1, 0.3, 0, 0.6)
        rig.interaction.aim(goal)
        rig.run(3.0)
        shift, turn = 1e3 * np.linalg.norm(pose_error(goal, rig.pose).reshape(2, 3), axis=1)
        print(f"pose target, {name}: {shift:.4f} mm, {turn:.4f} mrad")

    rig = fr3_rig(STIFF)
    rig.set({"task.posture": FR3_HOME + np.array([1.2, 0, -1.2, 0, 0, 0, 0])})
    log = rig.run(2.5)
    moved = 1e3 * np.linalg.norm(log.place - rig.home[:3, 3], axis=1).max()
    print(f"null space: joint 1 turns {log.q[-1, 0]:.2f} rad, the tool moves {moved:.3f} mm")

    start, end = np.array([[0, 0.3, 1.3, 0, 0.5, 0], [0, 0.3, 1.3, 0.1, -0.5, 0]])
    rig = demo_rig(STIFF, start)
    rig.interaction.aim(rig.robot.frame_pose(end))
    log, limits = rig.run(2.0), rig.robot.limits
    print(
        f"singularity: wrist from 0.5 to {log.q[-1, 4]:.3f} rad, using "
        f"{np.abs(log.v / limits.velocity).max():.0%} of a velocity limit and "
        f"{np.abs(log.effort / limits.peak_effort).max():.0%} of an effort limit; "
        f"fault: {rig.fault or 'none'}"
    )

    for name, changes in (("without", FRICTIONLESS), ("with", {})):
        rig = fr3_rig({"mode": "cartesian_impedance", "observer.enabled": True, **changes})
        rig.force[:] = 6, 0, -8
        deflection = np.linalg.norm(rig.run(1.5).place[-1] - rig.home[:3, 3])
        read = np.linalg.norm(rig.interaction.external_wrench()[:3])
        print(f"10 N on 500 N/m, FR3 {name} friction: {1e3 * deflection:.2f} mm, read {read:.2f} N")


def moving(seed: int) -> tuple[Rig, float]:
    """Return an imperfect arm that starts a random motion, and the motion's duration."""
    rng = np.random.default_rng(seed)
    start, goal = DEMO_HOME + rng.uniform(-0.5, 0.5, (2, 6))
    rig = demo_rig(
        {"observer.collision_reaction": "stop"},
        start,
        noise=0.002,
        mass_scale=rng.uniform(0.98, 1.02),
        friction_scale=rng.uniform(0.9, 1.1),
        seed=seed,
    )
    duration = rng.uniform(0.8, 1.2)
    rig.controller.follow(Trajectory(rig.robot.joints, np.array([duration]), goal[None]))
    return rig, duration


def collisions(count: int) -> None:
    """Run free motions to their end, and then hit others with 20 N from any side."""
    alarms = []
    for seed in range(count):
        rig, duration = moving(seed)
        rig.run(duration + 0.1)
        alarms += [(seed, rig.controller.supervisor.fault.message)] if rig.fault else []
    print(f"false alarms in {count} free motions: {len(alarms)}", *alarms)
    delays = []
    for seed in range(count, count + count // 2):
        rig, duration = moving(seed)
        rig.run(0.3 * duration)
        direction = np.random.default_rng(seed).normal(size=3)
        rig.force[:] = 20 * direction / np.linalg.norm(direction)
        delays.append(1e3 * rig.run(0.1, until=lambda rig=rig: rig.fault).time.size * PERIOD - 1)
    print(f"{len(delays)} collisions: flagged after {np.median(delays):.0f} ms, at worst", end=" ")
    print(f"{max(delays):.0f} ms")


def standing() -> None:
    """Stand the H1 on both feet."""
    (robot, q), v, feet = standing_h1(), np.zeros(25), h1_feet()
    solution, oracle = (
        whole_body_inverse_dynamics(robot, q, v, contacts=feet),
        MujocoFloating(robot),
    )
    replayed = oracle.forward_dynamics(q, v, solution.effort, oracle.pushes(feet, solution))
    print(
        f"H1: the feet carry {solution.contact_wrenches_in_world[:, 2].sum():.6f} N of "
        f"{9.81 * oracle.model.body_mass.sum():.6f} N; MuJoCo's accelerations differ by "
        f"{np.abs(replayed - solution.acceleration).max():.1e}"
    )


def costs() -> None:
    """Time a controller step in each mode, against computed torque."""
    baseline = None
    for changes in (
        {"mode": "computed_torque"},
        {"observer.enabled": True},
        {"observer.collision_reaction": "stop"},
        {"mode": "assist", "assist.gain": 1.0},
        {"mode": "operational_space"},
        {"mode": "cartesian_impedance"},
    ):
        controller = Controller(own_robot("demo_arm", start_enabled=True, **changes))
        rest, began = np.zeros(6), time.process_time()
        for step in range(1000):
            controller.step(1 + step * PERIOD, DEMO_HOME, rest)
        cost = 1e3 * (time.process_time() - began)
        baseline = baseline or cost
        print(f"step with {changes}: {cost:.0f} µs, {cost / baseline:.1f} times computed torque")


def main(argv: Sequence[str] | None = None) -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="6 free motions instead of 100")
    arguments = parser.parse_args(argv)
    costs()
    collisions(6 if arguments.quick else 100)
    modes()
    standing()


if __name__ == "__main__":
    main()
