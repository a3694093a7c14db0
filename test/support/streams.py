"""Senders of streams with jitter and loss, and how well a reference followed them."""

import numpy as np
from scipy.optimize import minimize_scalar

from dynamics_node import Trajectory

AMPLITUDE, FREQUENCY = 0.3, 2.0  # [rad], [rad/s]


def wave(home):
    """Return position and velocity over time; the wave leaves ``home`` at full speed."""

    def state(time):
        angle = FREQUENCY * np.asarray(time)[..., None] + np.zeros(len(home))
        return home + AMPLITUDE * np.sin(angle), AMPLITUDE * FREQUENCY * np.cos(angle)

    return state


def target(rig, position, sender="", stamp=0.0, velocity=None):
    velocities = None if velocity is None else [velocity]
    point = Trajectory(rig.robot.joints, [0.0], [position], velocities)
    rig.controller.stream(point, stamp, sender)


def send(rig, signal, rate, duration, *, jitter=0.0, loss=0.0, seed=0, **how):
    """Stream a signal; return each step's time from the start, and the plant's positions.

    ``jitter`` is the most that a message is late, in periods. With ``sampled_late`` the sender
    itself is late. ``stamped`` and ``velocities`` add those, and ``chunk`` gives points' times,
    from ``age`` [s] back.
    """
    rng, began = np.random.default_rng(seed), rig.time
    beats = np.arange(0, duration, 1 / rate)
    arrivals = np.sort(beats + rng.uniform(0, jitter / rate, len(beats)))
    kept = rng.random(len(beats)) >= loss
    messages = list(
        zip(arrivals[kept], (arrivals if how.get("sampled_late") else beats)[kept], strict=True)
    )
    offsets, times, positions = np.array(how.get("chunk", [0.0])), [], []
    while rig.time - began < duration:
        while messages and messages[0][0] <= rig.time - began + 1e-9:
            time = messages.pop(0)[1] - how.get("age", 0.0)
            q, v = signal(time + offsets)
            points = Trajectory(rig.robot.joints, offsets, q, v if how.get("velocities") else None)
            rig.controller.stream(points, began + time if how.get("stamped") else 0.0)
        positions.append(rig.plant.position)
        rig.step()
        times.append(rig.time - began)
    return np.array(times), np.array(positions)


def lag_and_error(signal, times, positions, since=1.5):
    """Return the lag [s] that fits best, and the worst joint's RMS error without it."""
    late = times > since

    def error(lag):
        return np.sqrt(((positions[late] - signal(times[late] - lag)[0]) ** 2).mean(axis=0)).max()

    best = minimize_scalar(error, bounds=(-0.1, 0.6), options={"xatol": 1e-5})
    return best.x, best.fun


def hostile(rig, rng, duration):
    """Send jumps to and past the limits, noise, and chunks of it, at changing rates."""
    limits, joints = rig.robot.limits, rig.robot.joints
    lower, upper = np.maximum(limits.lower, -4) - 0.3, np.minimum(limits.upper, 4) + 0.3
    began = rig.time
    while rig.time - began < duration:
        centre, rate = np.where(rng.random(len(lower)) < 0.5, lower, upper), rng.choice([10, 250])
        noise, count = rng.choice([0.0, 0.02, 1.0]), rng.choice([1, 1, 8])
        for _ in range(round(rng.choice([0.1, 0.5, 1.5]) * rate)):
            q, v = noise * rng.normal(size=(2, count, len(lower)))
            rig.controller.stream(Trajectory(joints, 0.03 * np.arange(count), centre + q, 50 * v))
            rig.run(1 / rate)
