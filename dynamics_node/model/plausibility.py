"""Warnings about a model that loads but is implausible."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.model.actuators import Limits
from dynamics_node.model.drives import Drives
from dynamics_node.parameters.model import SENSED_TERMS, ModelParameters

if TYPE_CHECKING:
    from dynamics_node.model.robot import Robot


def sample_poses(limits: Limits, count: int = 32) -> Array:
    """Return poses spread over the joint ranges, shape (count, n); the same on every call."""
    middle = np.clip(0.0, limits.lower, limits.upper)
    lower = np.maximum(limits.lower, middle - np.pi)
    upper = np.minimum(limits.upper, middle + np.pi)
    return np.random.default_rng(0).uniform(lower, upper, (count, len(lower)))


def require_liftable(loaded: "Robot", mass: float, q: Array | None) -> None:
    """Refuse a payload of this ``mass`` that the ``loaded`` robot cannot be carrying.

    That is one which it could hold in hardly any pose, or not with twice its effort at ``q``.
    """
    usage = loaded.allowed.effort.usage(loaded.body.gravity(sample_poses(loaded.limits)))
    here = 0 * usage[0] if q is None else loaded.allowed.effort.usage(loaded.body.gravity(q))
    if here.max() > 2:
        need = f"{here.max():.1f} times the effort limit of {loaded.joints[here.argmax()]}"
    elif (usage.max(axis=1) > 1).mean() > 0.9:
        need = "more than its effort limits in nearly every pose"
    else:
        return
    raise InputError(
        f"The robot cannot carry a payload of {mass:g} kg: that takes {need}. Give the mass in kg "
        "and its centre in m. The payload before it stays in force."
    )


def unused_friction(drives: Drives, joints: Sequence[str], effort_source: str) -> list[str]:
    """Return a sentence for presliding and ``sensed_`` terms that do nothing, or cannot be true."""
    found = [
        (
            (drives.remembered_share > 0)
            & (drives.coulomb_friction + drives.driving_loss + drives.backdriven_loss == 0),
            "The presliding_distance of {} does nothing without friction. Set coulomb_friction.",
        )
    ]
    sensed = {name: getattr(drives, f"sensed_{name}") for name in SENSED_TERMS}
    if effort_source != "joint_sensor":
        cure = "If joint sensors measure the efforts, set effort_source: joint_sensor."
        found.append(
            (np.any(list(sensed.values()), axis=0), f"The sensed_ terms of {{}} are unused. {cure}")
        )
    del sensed["effort_offset"]  # a sensor's own, and no part of the drive's
    found += [
        (
            part > getattr(drives, name) * 1.001,  # files round both
            f"The sensed_{name} of {{}} is above the {name} that it is a part of. Raise that.",
        )
        for name, part in sensed.items()
    ]
    return list(_naming(joints, found))


def _naming(joints: Sequence[str], sentences: Iterable[tuple[ArrayLike, str]]) -> Iterator[str]:
    """Yield each sentence whose mask has any joints, with their names filled in."""
    for affected, sentence in sentences:
        if names := np.array(joints)[np.asarray(affected)].tolist():
            yield sentence.format(", ".join(names))


def model_warnings(robot: "Robot", parameters: ModelParameters, limits: Limits) -> list[str]:
    """Return a sentence for each thing that a user should look at before trusting the model."""
    description, joints, body = robot.description, robot.joints, robot.body
    found = list(description.warnings)
    poses = sample_poses(limits)
    bounded = np.array([description.joints[name].kind != "continuous" for name in joints])
    revolute = np.array([description.joints[name].kind == "revolute" for name in joints])
    span = limits.upper - limits.lower
    suspects = (
        (
            np.isinf(limits.peak_effort),
            (
                "No limit known for the effort of {}: it is neither checked nor clamped. "
                "Set actuators.<joint>.peak_effort."
            ),
        ),
        (
            np.isinf(limits.velocity),
            "No limit known for the velocity of {}. Set actuators.<joint>.max_velocity.",
        ),
        (
            bounded & np.isinf(span),
            "No limit known for the position of {}. Set min_position and max_position.",
        ),
        (
            revolute & np.isfinite(span) & (span > 45) & (span <= 1440),
            "The position limits of {} look like degrees. A URDF takes radians.",
        ),
        (
            body.mass_matrix(poses[0]).diagonal() <= 1e-14,
            (
                "No inertia is moved by {}: forward dynamics and control need an <inertial> on the "
                "link, or actuators.<joint>.armature."
            ),
        ),
        (
            robot.allowed.effort.usage(body.gravity(poses)).max(axis=0) > 1,
            "Gravity alone exceeds the effort limit of {} in some poses. Check masses and limits.",
        ),
    )
    found += _naming(joints, suspects)
    found += [
        f"Link '{link}' has a mass of {mass:g} kg. Is that in grams?"
        for link, mass in description.masses.items()
        if mass >= 1000
    ]
    for group, load in (("tool", parameters.tool), ("payload", parameters.payload)):
        if load.mass > 0 and not (load.frame or parameters.tool_frame):
            found.append(f"The {group} is on a guessed frame. Set tool_frame or {group}.frame.")
        if load.mass > 0 and group in description.carried:
            found.append(
                f"This exported description has a {group} in its links already, and the parameters "
                f"add another. Remove '{group}' there, or use the original description."
            )
        if max(map(abs, load.center_of_mass)) > 5:
            found.append(f"{group}.center_of_mass is over 5 m out. Is it in millimetres?")
    strength = float(np.linalg.norm(parameters.gravity))
    if strength and not 9.7 < strength < 9.9:
        found.append(f"Gravity has a strength of {strength:.3g} m/s², not Earth's 9.81.")
    return found
