"""Contact and tracking with friction that sticks (MuJoCo) or remembers the way (the plant)."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from contact import timed

from dynamics_node import Controller, Robot, Trajectory, identify
from dynamics_node.identification.excitation import excite
from dynamics_node.identification.samples import Run
from dynamics_node.motion.recording import Recording
from support import vendor_arms
from support.contact import FRICTIONLESS, Rig, fr3_rig
from support.robots import FR3_HOME
from support.sticking import (
    IMPEDANCE,
    PUSH,
    STIFFNESS,
    hunting,
    pose_miss,
    presliding,
    pushed,
    to_and_fro,
)

ARMS = ("ur10", "xarm7", "z1")
NOISE = 0.002  # [rad/s], and 1e-5 rad
STIFF = {"mode": "operational_space", "observer.enabled": True}


def identified_fr3(stops: int) -> Robot:
    """Fit a model without friction to MuJoCo's FR3: an excitation, and then moves with stops."""
    start = fr3_rig(FRICTIONLESS).robot
    rig, rng = fr3_rig(model=start, noise=NOISE), np.random.default_rng(0)
    motion = excite(start, start=FR3_HOME).trajectory
    rig.controller.follow(motion)
    logs = [rig.run(motion.times[-1])]
    for target in FR3_HOME + rng.uniform(-0.4, 0.4, (stops, len(FR3_HOME))):
        rig.controller.follow(Trajectory(start.joints, [1.5], [target]))
        logs.append(rig.run(2.5))
    times, q, effort = (
        np.concatenate([getattr(log, name) for log in logs]) for name in ("time", "q", "effort")
    )
    # A command acts two periods later, and the state after that reports it.
    positions = q[3:] + rng.normal(0, NOISE / 200, q[3:].shape)
    efforts = effort[:-3] + rng.normal(0, 0.02, positions.shape)
    recording = Recording("MuJoCo", start.joints, times[3:], positions, efforts=efforts)
    return identify(start, [Run(recording)]).robot


def fr3(*, quick: bool) -> None:
    """Reach a pose and yield to 10 N, with and without the memory."""
    true = fr3_rig().robot
    models = {"true friction": true, "that and presliding": true.with_parameters(presliding(1e-4))}
    for stops in () if quick else (0, 10):
        models[f"identified with {stops} stops"] = found = identified_fr3(stops)
        for name in (
            "coulomb_friction",
            "friction_velocity",
            "presliding_distance",
            "remembered_share",
        ):
            print(f"{stops} stops, {name}:", *(f"{x:.2g}" for x in getattr(found.drives, name)))
    for name, model in models.items():
        for noise in (0.0, NOISE):
            miss = pose_miss(fr3_rig(model=model.with_parameters(STIFF), noise=noise))
            rig = fr3_rig(model=model.with_parameters(IMPEDANCE), noise=noise)
            (deflection, read), bound = pushed(rig), rig.interaction.sticking_bound()
            print(
                f"FR3, {name}, noise {noise}: pose error {1e3 * np.linalg.norm(miss):.3f} mm; 10 N "
                f"gives {1e3 * np.linalg.norm(deflection):.2f} mm (bound "
                f"{1e3 * np.linalg.norm(bound.deflection[:3]):.1f}) and reads "
                f"{np.linalg.norm(read):.2f} N (bound {np.linalg.norm(bound.wrench[:3]):.1f})"
            )


def pushes(name: str, count: int) -> None:
    """Push a vendor's arm from one side after another, with friction that is not the model's."""
    true = vendor_arms.bare(name, **vendor_arms.identified(name, loaded=False) | IMPEDANCE)
    size = np.linalg.norm(PUSH) * (4 if name == "ur10" else 2)
    for memory, scale in ((False, 1.0), (True, 1.0), (True, 0.7), (True, 1.43)):
        robot = true.with_parameters(presliding(1e-4) if memory else {})
        rig = Rig(robot, vendor_arms.ARMS[name].home, noise=NOISE, friction_scale=scale)
        errors, used, hunted = [], [], []
        for force in np.random.default_rng(0).normal(size=(count, 3)):
            force *= size / np.linalg.norm(force)
            (deflection, read), bound = pushed(rig, force, 3.0), rig.interaction.sticking_bound()
            error = np.array([deflection - force / STIFFNESS, read - force])
            errors.append(np.linalg.norm(error, axis=1))
            used.append((np.abs(error) / [bound.deflection[:3], bound.wrench[:3]]).max())
            hunted.append(hunting(rig.run(1.0).q))
        shift, misread = np.mean(errors, axis=0)
        print(
            f"{name}, {size:.0f} N, memory {memory}, true friction {scale} times the model's: off "
            f"by {1e3 * shift:.1f} mm and {misread:.1f} N, at most {max(used):.0%} of the bound; "
            f"hunts {1e3 * max(hunted):.3f} mrad; fault: {rig.fault or 'none'}"
        )


def reversals(name: str, distance: float) -> None:
    """Move to and fro against the plant's presliding."""
    known = vendor_arms.identified(name, loaded=False)
    for label, model in (("steady friction", known), ("presliding", known | presliding(distance))):
        rig = vendor_arms.rig(name, model, presliding(distance), loaded=False)
        moves = to_and_fro(rig, name, 4)
        print(
            f"{name}, {distance} rad, model with {label}: tracking {1e3 * moves.tracking:.3f} "
            f"mrad, at rest {1e3 * moves.resting:.3f} mrad, observer {moves.observer:.3f} N m, "
            f"largest step {moves.command_step:.2f} N m"
        )


def costs() -> None:
    """Time a controller step with and without presliding."""
    robot = vendor_arms.bare("xarm7", **vendor_arms.identified("xarm7"), start_enabled=True)
    home = np.array(vendor_arms.ARMS["xarm7"].home)
    for changes in ({"mode": "computed_torque"}, {"observer.enabled": True}, IMPEDANCE):
        arms = [Controller(robot.with_parameters(changes | x)) for x in ({}, presliding(1e-3))]
        rounds = [[timed(arm, home, 1 + turn / 10)[0] for arm in arms] for turn in range(20)]
        without, remembering = np.min(rounds, axis=0)
        print(f"xArm7, {changes}: step {without:.0f} µs, with presliding {remembering:.0f} µs")


def main(argv: Sequence[str] | None = None) -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one arm, and no identification")
    quick = parser.parse_args(argv).quick
    costs()
    fr3(quick=quick)
    for name in ARMS[: 1 if quick else None]:
        pushes(name, 1 if quick else 5)
        for distance in (1e-3,) if quick else (1e-4, 1e-3, 1e-2):
            reversals(name, distance)


if __name__ == "__main__":
    main()
