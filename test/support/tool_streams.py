"""Senders of twists and poses, on a closed loop of support.rig."""

from types import SimpleNamespace

import numpy as np

from dynamics_node.model.poses import displaced, pose_error

WAVE = np.array([0.0, 0.08, 0.0, 0.2, 0.0, 0.0])  # [m, rad], at 2 rad/s


def tool(rig):
    return rig.robot.frame_pose(rig.plant.position)


def watch(rig, duration, send=lambda elapsed: None):
    """Run, and return the tool's true shift from where it was, shape (steps, 6)."""
    start, shifts = tool(rig), []
    for step in range(round(duration / rig.plant.period)):
        send(step * rig.plant.period)
        rig.step()
        shifts.append(pose_error(tool(rig), start))
    return np.array(shifts)


def jog(rig, twist, duration, frame=""):
    """Send a twist at 50 Hz; return as :func:`watch` does."""

    def send(elapsed):
        if round(elapsed / rig.plant.period) % round(0.02 / rig.plant.period) == 0:
            rig.controller.interaction.jog(np.pad(twist, (0, 6 - len(twist))), frame)

    return watch(rig, duration, send)


def wave(time):
    return 1 - np.cos(2 * np.clip(time, 0, None))


def follow_wave(rig, rate, duration, *, jitter=0.0, loss=0.0, wild=None, stamped=True):
    """Stream a wave of poses, each up to ``jitter`` periods late; one is 1 m off at ``wild`` [s].

    Returns:
        ``lag`` [s]; ``error`` and ``residual`` [m RMS], with that lag and without; ``aside``, the
        most [m] towards the wild pose; and ``roughness``, the reference's RMS acceleration over the
        wave's own.
    """
    rng, home = np.random.default_rng(0), tool(rig)
    stamps = np.arange(0, duration, 1 / rate)
    stamps = stamps[rng.random(len(stamps)) >= loss]
    due = list(zip(stamps + rng.uniform(0, jitter / rate, len(stamps)), stamps, strict=True))
    odd = None if wild is None else stamps[stamps.searchsorted(wild)]
    accelerations = []

    def send(elapsed):
        accelerations.append(rig.controller.interaction.pose_target.acceleration[1])
        while due and due[0][0] <= elapsed + 1e-9:
            stamp = due.pop(0)[1]
            shift = WAVE * wave(stamp) - np.eye(6)[0] * (stamp == odd)
            rig.controller.interaction.aim(displaced(home, shift), stamp=stamped * (5 + stamp))

    aside, sway = watch(rig, duration, send)[:, :2].T
    time = rig.plant.period * np.arange(1, len(sway) + 1)
    late, lags = time > 0.7, np.arange(0, 0.6, 0.001)
    misses = sway[late] - WAVE[1] * wave(time[late] - lags[:, None])
    errors = np.sqrt((misses**2).mean(axis=1))
    return SimpleNamespace(
        lag=lags[errors.argmin()],
        error=errors[0],
        residual=errors.min(),
        aside=np.abs(aside).max(),
        roughness=np.sqrt(2 * np.mean(np.square(accelerations)[late])) / (4 * WAVE[1]),
    )
