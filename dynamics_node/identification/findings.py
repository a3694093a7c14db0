"""What a fit found, how sure that is, and what the motion left open."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.fitting.bodies import as_payload, visible_combinations
from dynamics_node.identification.fitting.drive_model import SIZES, TERMS
from dynamics_node.identification.fitting.estimator import DETERMINED, Estimate, Estimator
from dynamics_node.identification.unexcited import unexcited
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.model import FRICTION_SHAPES, SENSED_TERMS


@dataclass(frozen=True)
class DriveValue:
    """One fitted parameter of a drive, in the units of ``actuators``.

    ``determined`` is false where the data do not even halve its uncertainty.
    """

    joint: str
    name: str
    before: float
    after: float
    deviation: float
    determined: bool


@dataclass(frozen=True)
class BodyValue:
    """A fitted link or payload, in SI units and the link's frame, with standard deviations.

    ``determined`` tells how many of its ten values the data fix, counting parts of values.
    """

    link: str
    mass_before: float
    mass: float
    mass_deviation: float
    center_of_mass: tuple[float, ...]
    center_deviation: tuple[float, ...]
    inertia: tuple[float, ...]
    determined: float


@dataclass(frozen=True)
class Findings:
    """The fitted values, each joint's noise [N m or N], and a sentence on each thing left open."""

    bodies: tuple[BodyValue, ...]
    drives: tuple[DriveValue, ...]
    noise: dict[str, float]
    unidentified: tuple[str, ...]


def findings(estimator: Estimator, estimate: Estimate, fitted: Robot, fit: str) -> Findings:
    """Gather the findings of the ``fit`` that made ``fitted``."""
    robot = estimator.robot
    sensor = robot.parameters.effort_source == "joint_sensor"
    drives = () if fit == "payload" else _drives(robot, fitted, estimate)
    bodies = []
    known = 1 - estimate.relative_covariance.diagonal().reshape(-1, 10)
    for index, body in enumerate(estimator.bodies):
        x = estimate.bodies[index]
        mass, center = body.deviations(x, estimate.body_covariance[index])
        found, before = as_payload(body.changed(x), ""), float(body.pseudo[3, 3])
        if fit == "payload":
            found, before = fitted.payload, robot.payload.mass
        bodies.append(
            BodyValue(
                body.link, before, found.mass, mass, found.center_of_mass,
                tuple((center * bool(found.mass)).tolist()), found.inertia,
                float(known[index].sum()),
            )
        )  # fmt: skip
    left_open = unexcited(estimator, estimate)
    fixed = int((np.linalg.eigvalsh(estimate.relative_covariance) < DETERMINED).sum())
    if fixed < estimate.bodies.size:
        rest = "zero" if fit == "payload" else "the URDF, so trust efforts more than single masses"
        left_open.append(
            f"Of the {estimate.bodies.size} inertial values, efforts can show "
            f"{visible_combinations(robot, list(estimator.bodies))} combinations, and this motion "
            f"determines {fixed}. The rest stay near {rest}."
        )
    for name in dict.fromkeys(value.name for value in drives if value.name not in FRICTION_SHAPES):
        if joints := [item.joint for item in drives if item.name == name and not item.determined]:
            left_open.append(f"The data do not determine the {name} of {', '.join(joints)}.")
    if sensor and fit != "payload":
        left_open.append(
            "Joint sensors miss what is behind the gear, so only the sensed_ terms are measured. "
            "Drive terms that your parameters do not state are set to them, the sensors' biases "
            "too, which suits an arm that controls its torque by these sensors."
        )
    noise = dict(zip(robot.joints, estimate.noise.tolist(), strict=True))
    return Findings(tuple(bodies), drives, noise, tuple(left_open))


def _drives(robot: Robot, fitted: Robot, estimate: Estimate) -> tuple[DriveValue, ...]:
    values = []
    gain = estimate.terms["gain"]
    for term in TERMS:
        name = "torque_constant" if term == "gain" else term
        if robot.parameters.effort_source == "joint_sensor" and term in SENSED_TERMS:
            name = f"sensed_{term}"
        before, after = getattr(robot.drives, name), getattr(fitted.drives, name)
        is_effort = term in SIZES and term != "load_friction"
        deviation: Array = estimate.deviations[term] / (gain if is_effort else 1)
        determined = estimate.determined[term]
        if term == "gain":
            deviation, determined = deviation * after, deviation < 0.1
        before = np.nan_to_num(before) if name in FRICTION_SHAPES else before
        rows = zip(*(item.tolist() for item in (before, after, deviation, determined)), strict=True)
        values += [
            DriveValue(joint, name, *row)
            for joint, row in zip(robot.joints, rows, strict=True)
            if np.isfinite(row[1:3]).all()
        ]
    return tuple(sorted(values, key=lambda value: robot.joints.index(value.joint)))
