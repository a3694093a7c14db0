"""What the recordings did not excite, and which motion would.

Recorded states are changed in one respect at a time. Where the fit is much less sure of the efforts
after a change than before it, a motion with that change would teach it something.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array, rms
from dynamics_node.identification.excitation import most_rates
from dynamics_node.identification.fitting.estimator import Estimate, Estimator
from dynamics_node.identification.samples import Samples
from dynamics_node.model.plausibility import sample_poses
from dynamics_node.model.robot import Robot

_STATES = 60
_MOST_GAPS = 5
_LESS_SURE = 2.0  # times the deviation in the recorded states, and at least the noise
_PACE = 0.5  # of the limits on speed and acceleration, as `excite` goes by default
_IN_PROPORTION = 0.98  # correlation of two joints' velocities


class _Probe(NamedTuple):
    """States with one change, what the recordings lack, and the motion that has it."""

    q: Array
    v: Array
    a: Array
    lack: str
    cure: str


def unexcited(estimator: Estimator, estimate: Estimate) -> list[str]:
    """Return a sentence on each gap in the motion: first the plain ones, then by their cost."""
    robot, samples = estimator.robot, estimator.samples
    states = samples[:: len(samples) // _STATES + 1]
    usual = rms(estimator.effort_deviation(estimate, states.q, states.v, states.a))
    least = np.maximum(_LESS_SURE * usual, estimate.noise)
    found = []
    for probe in _probes(robot, samples, states):
        deviation = rms(estimator.effort_deviation(estimate, *probe[:3])) * samples.measured_drives
        if (deviation > least).any():
            drive = int((deviation * (deviation > least)).argmax())
            cost = (
                f"Beyond that, the effort of {robot.joints[drive]} is known to "
                f"{deviation[drive]:.2g} instead of {usual[drive]:.2g}."
            )
            found.append((-deviation[drive], f"{probe.lack}. {cost} {probe.cure}."))
    return [*_plain_gaps(robot, samples), *(text for _, text in sorted(found)[:_MOST_GAPS])]


def _probes(robot: Robot, samples: Samples, states: Samples) -> Iterator[_Probe]:
    poses, (fastest, hardest) = sample_poses(robot.limits, len(states)), most_rates(robot)
    order = np.random.default_rng(0).permutation(len(states))
    for joint in np.flatnonzero(samples.moved).tolist():
        name, unit = robot.joints[joint], "m" if robot.prismatic[joint] else "rad"
        own, q, v, a = np.arange(len(robot.joints)) == joint, states.q, states.v, states.a
        low, high = samples.q[:, joint].min(), samples.q[:, joint].max()
        if high - low < 0.7 * np.ptp(poses[:, joint]):
            lack = f"{name} stayed between {low:.2f} and {high:.2f} {unit}"
            yield _Probe(np.where(own, poses, q), v, a, lack, "Move it through more of its range")
        speed, rate = np.abs(samples.v[:, joint]).max(), np.abs(samples.a[:, joint]).max()
        if (more := _PACE * fastest[joint] / speed) > 1.3:
            lack = f"{name} reached only {speed:.2g} {unit}/s"
            cure = f"Move it at up to {more * speed:.2g} {unit}/s"
            yield _Probe(q, np.where(own, more * v, v), a, lack, cure)
        if (more := _PACE * hardest[joint] / max(rate, 1e-9)) > 1.3:
            lack = f"{name} accelerated by only {rate:.2g} {unit}/s²"
            cure = f"Give it short, quick moves of up to {more * rate:.2g} {unit}/s²"
            yield _Probe(q, v, np.where(own, more * a, a), lack, cure)
        mixed = (np.where(own, x[order], x) for x in (q, v, a))
        lack = f"{name} moved only in step with the other joints"
        yield _Probe(next(mixed), next(mixed), next(mixed), lack, "Give it a rhythm of its own")


def _plain_gaps(robot: Robot, samples: Samples) -> Iterator[str]:
    names, moved = np.array(robot.joints), samples.moved
    if not moved.all():
        yield f"{', '.join(names[~moved])} did not move, so those drives stay as they were."
    if (one_way := moved & ~samples.reversed).any():
        yield (
            f"{', '.join(names[one_way])} moved one way only, so friction and offset look alike. "
            "Move there and back."
        )
    unit = samples.v / np.maximum(np.linalg.norm(samples.v, axis=0), 1e-12) * moved
    alike = np.abs(unit.T @ unit) > _IN_PROPORTION
    for group in dict.fromkeys(", ".join(names[row]) for row in alike if row.sum() > 1):
        yield (
            f"{group} moved in proportion, so their effects are hard to tell apart. Give each "
            "another rhythm."
        )
    if (restless := moved & ~samples.standing.any(axis=0)).any():
        which = "The joints" if restless.all() else ", ".join(names[restless])
        yield (
            f"{which} never stood still, so friction at rest follows from the reversals alone. "
            "Add point-to-point moves with stops, and some slow ones."
        )
