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
from support import vendor_arms
from support.contact import FRICTIONLESS, PERIOD, Rig, beside, demo_rig, fr3_rig
from support.mujoco_floating import MujocoFloating, h1_feet, standing_h1
from support.robots import DEMO_HOME, FR3_HOME, own_robot
from support.tool_streams import follow_wave, jog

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
    """Time a controller step in each mode, and its reference and law, against computed torque."""
    cases = (
        {"mode": "computed_torque"},
        {"observer.enabled": True},
        {"observer.collision_reaction": "stop"},
        {"mode": "assist", "assist.gain": 1.0},
        {"mode": "operational_space"},
        {"mode": "cartesian_impedance"},
    )
    for name, robot, home in (
        ("demo arm", own_robot("demo_arm"), DEMO_HOME),
        ("xArm7", vendor_arms.bare("xarm7"), np.array(vendor_arms.ARMS["xarm7"].home)),
    ):
        arms = [Controller(robot.with_parameters({"start_enabled": True, **x})) for x in cases]
        # The least of interleaved rounds, which a busy machine changes least.
        rounds = [[timed(arm, home, 1 + turn / 10) for arm in arms] for turn in range(20)]
        least = np.min(rounds, axis=0)
        for changes, cost, ratio in zip(cases, least, least / least[0], strict=True):
            print(
                f"{name}, {changes}: step {cost[0]:.0f} µs, {ratio[0]:.1f} times computed torque; "
                f"reference and law {cost[1]:.0f} µs, {ratio[1]:.1f} times"
            )


def timed(controller: Controller, home: np.ndarray, start: float) -> tuple[float, float]:
    """Return the CPU time [µs] of a step, and of its reference and law, over 100 periods."""
    rest, began = np.zeros(len(home)), time.thread_time()
    for step in range(100):
        controller.step(start + step * PERIOD, home, rest)
    state, law, middle = controller.filter.state, controller.laws.running, time.thread_time()
    for _ in range(100):
        law.effort(state, controller.reference.advance(state))
    return 1e4 * (middle - began), 1e4 * (time.thread_time() - middle)


def streams() -> None:
    """Follow a wave of poses, and jog to the edge of the workspace, on bare arms."""
    for rate, jitter, loss in (
        (5, 0, 0),
        (10, 0, 0),
        (10, 0.3, 0.05),
        (50, 0.5, 0.05),
        (250, 1, 0.05),
    ):
        for smooth in (False, True):
            rig = vendor_arms.rig(
                "xarm7", STIFF | {"task.interpolate_targets": smooth}, loaded=False
            )
            wave = follow_wave(rig, rate, 7.0, jitter=jitter, loss=loss)
            print(
                f"poses at {rate} Hz, jitter {jitter}, loss {loss}, interpolated {smooth}: lag "
                f"{1e3 * wave.lag:.0f} ms, {1e3 * wave.residual:.1f} mm RMS without it, "
                f"{wave.roughness:.1f} times the wave's acceleration"
            )
    for name in ("ur10", "xarm7", "z1"):
        for mode in ("computed_torque", "operational_space", "cartesian_impedance"):
            rig = vendor_arms.rig(name, {"mode": mode}, loaded=False)
            shifts = 1e3 * jog(rig, [0.2], 3.0)
            print(
                f"jog, {name}, {mode}: {shifts[-1, 0]:.0f} mm, at most "
                f"{np.hypot(*shifts[:, 1:3].T).max():.1f} mm and "
                f"{np.linalg.norm(shifts[:, 3:], axis=1).max():.0f} mrad off; "
                f"fault: {rig.fault or 'none'}"
            )


def main(argv: Sequence[str] | None = None) -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="6 free motions, not 100; no streams")
    arguments = parser.parse_args(argv)
    costs()
    collisions(6 if arguments.quick else 100)
    modes()
    standing()
    if not arguments.quick:
        streams()


if __name__ == "__main__":
    main()
