"""Recordings in, a better model out."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dynamics_node.arrays import Array, Indices, rms
from dynamics_node.errors import InputError, ParameterError, suggestion
from dynamics_node.identification.bodies import Body, link_bodies, reach, with_links
from dynamics_node.identification.causes import likely_causes
from dynamics_node.identification.estimator import FRICTION, Estimate, Estimator
from dynamics_node.identification.findings import Findings, findings
from dynamics_node.identification.payload import found_payload, payload_estimator
from dynamics_node.identification.recorded import as_recorded
from dynamics_node.identification.samples import Run, Samples, prepare
from dynamics_node.identification.scores import Score, effort_error, link_effort
from dynamics_node.identification.uncertainty import Uncertainty, uncertainty_of
from dynamics_node.identification.validation import require_match, require_motion
from dynamics_node.model.learned import DRIVE_TERMS
from dynamics_node.model.robot import Robot

FITS = ("all", "friction", "payload", "torque-constants")

_EXPECTED = ("current", "torque-constants")  # a cause, and the fit that is there to remove it
_FOLDS = 5
_SHORTEST_MOTION = 2.0  # [s]
_BETTER = 0.97  # an error must shrink to this share for the fit to count as better


@dataclass(frozen=True, eq=False)
class Comparison:
    """The errors of the given and the fitted model, shape (samples, n), on samples left out."""

    samples: Samples
    error_before: Array
    error_after: Array
    before: Score
    after: Score

    @classmethod
    def of(cls, given: Robot, fitted: Robot, samples: Samples, error: Array) -> "Comparison":
        """Set the fitted model's ``error`` against that of the given model."""
        before = effort_error(given, samples)
        scores = Score.of(given, samples, before), Score.of(fitted, samples, error)
        return cls(samples, before, error, *scores)

    @property
    def improved(self) -> bool:
        """Whether the fit is clearly better."""
        return self.after.rms_error < _BETTER * self.before.rms_error


@dataclass(frozen=True, eq=False)
class Identification:
    """The fitted model, and the evidence for it.

    Attributes:
        fit: One of :data:`FITS`.
        robot: The fitted model. Its ``description.xml`` is the user's file with new values.
        changes: The parameters that differ from those given, by dotted name.
        held_out: Each fifth of the recordings, as a fit to the other four predicts it.
        validation: The validation recordings, as ``robot`` predicts them; None without any.
        training: The score of ``robot`` on the samples that it was fitted to.
        findings: The values, their uncertainty, and what the motion left open.
        warnings: A sentence each.
        uncertainty: The models that the recordings leave possible, to draw from.
    """

    fit: str
    robot: Robot
    changes: dict[str, Any]
    held_out: Comparison
    validation: Comparison | None
    training: Score
    findings: Findings
    warnings: tuple[str, ...]
    uncertainty: Uncertainty

    @property
    def comparison(self) -> Comparison:
        """The hardest test at hand."""
        return self.validation or self.held_out

    @property
    def summary(self) -> str:
        """The outcome in one sentence."""
        where = "the validation recording" if self.validation else "data left out of the fit"
        before, after = self.comparison.before.rms_error, self.comparison.after.rms_error
        return f"RMS effort error on {where}: {before:.3g} N m before, {after:.3g} N m after."


def identify(
    robot: Robot,
    runs: Sequence[Run],
    fit: str = "all",
    *,
    validation: Sequence[Run] = (),
    cutoff: float | None = None,
    force: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Identification:
    """Fit a physically consistent model, which stays near ``robot`` where the data say nothing.

    Args:
        robot: The model to start from; left unchanged.
        runs: The recordings to fit.
        fit: Links and drives, friction alone, the payload alone, or links and drives with torque
            constants, which takes runs with two known payloads.
        validation: Recordings to score the result on, and nothing else.
        cutoff: Of the filter [Hz]. By default the motion sets it.
        force: Fit recordings that seem not to match the robot.
        progress: Takes a sentence at each stage.

    Raises:
        InputError: If the recordings are too short, motionless or mismatched.
    """
    if fit not in FITS:
        raise InputError(f"There is no fit '{fit}'. {suggestion(fit, FITS)}")
    given = robot
    robot, warnings = as_recorded(robot, runs)
    progress("Filtering...")
    samples = prepare(robot, runs, cutoff)
    unseen = prepare(robot, validation, samples.cutoff) if validation else None
    warnings += [*samples.notes, *(unseen.notes if unseen else ())]
    require_motion(robot, samples, _SHORTEST_MOTION)
    progress(f"Fitting {len(samples)} samples, filtered at {samples.cutoff:g} Hz...")
    if fit == "torque-constants":
        robot, guessed = _with_torque_constants(robot, samples)
        warnings += guessed
    causes = likely_causes(robot, samples)
    if not force:
        unexpected = [cause for cause in causes if (cause.kind, fit) != _EXPECTED]
        require_match(robot, runs, unexpected, " If the URDF is that far off, use --force.")
    warnings += [
        f"{cause.message} Until then, the fit takes this for a part of the model."
        for cause in causes
        if cause.kind not in ("friction", "masses", _EXPECTED[0])
        and (cause.kind, fit) != ("payload", "payload")
    ]
    estimator = _estimator(robot, samples, fit)
    estimate = estimator.fit()
    if fit in ("all", "torque-constants") and not force:
        _require_explained(estimator, estimate)
    fitted = _model(estimator, estimate, fit)

    def error_of(model: Robot, part: Samples) -> Array:
        return effort_error(model, part.carrying(model.payload) if fit == "payload" else part)

    error, folds = np.empty(samples.q.shape), _folds(samples)
    for fold in range(_FOLDS):
        progress(f"Testing on left-out part {fold + 1} of {_FOLDS}...")
        # The filter spreads each sample over its neighbours, so those stay out too.
        reach_of_filter = np.ones(2 * round(0.5 / samples.cutoff / samples.period) + 1)
        near = np.convolve(folds == fold, reach_of_filter, "same") > 0
        model = _model(estimator, estimator.fit(~near), fit)
        error[folds == fold] = error_of(model, samples[folds == fold])
    held_out = Comparison.of(robot, fitted, samples, error)
    tested = Comparison.of(robot, fitted, unseen, error_of(fitted, unseen)) if unseen else None
    judged = tested or held_out
    if not judged.improved:
        warnings.append(
            "The fit is no better than the URDF and parameters that it started from, on data left "
            "out of it. Keep those, or record a richer motion; `dynamics excite` designs one."
        )
    elif worse := _made_worse(judged):
        warnings.append(
            f"The fit is better overall, but worse for {', '.join(worse)}. Coupled drives without "
            "`transmissions`, or too little motion, can cause that; look at the residuals before "
            "you rely on it."
        )
    before = given.parameters.values()
    changes = {key: x for key, x in fitted.parameters.values().items() if x != before.get(key)}
    training = Score.of(fitted, samples, error_of(fitted, samples))
    found = findings(estimator, estimate, fitted, fit)
    spread = uncertainty_of(estimator, estimate, fitted, fit)
    return Identification(
        fit, fitted, changes, held_out, tested, training, found, tuple(warnings), spread
    )


def _made_worse(comparison: Comparison) -> list[str]:
    """Return the joints whose error has clearly grown, and matters beside their effort."""
    return [
        after.joint
        for before, after in zip(comparison.before.joints, comparison.after.joints, strict=True)
        if after.rms_error > max(1.5 * before.rms_error, 0.25 * after.rms_effort)
    ]


def _estimator(robot: Robot, samples: Samples, fit: str) -> Estimator:
    if fit == "payload":
        if len(set(samples.carried)) > 1:
            raise InputError(
                "The recordings hold more than one payload. Give those of a single payload."
            )
        return payload_estimator(robot, samples)
    terms = [*FRICTION, "effort_offset"]
    bodies: list[Body] = []
    if fit != "friction":
        # For links without an <inertial>: the mass that would cause efforts of this size.
        effort = rms(robot.effort_from_measurement(samples.reported)).max()
        bodies = link_bodies(robot, float(effort) / (10 * reach(robot)))
        terms += ["armature", "gain"] if fit == "torque-constants" else ["armature"]
    elif robot.parameters.effort_source == "joint_sensor":
        raise ParameterError(
            "effort_source is joint_sensor, and a sensor after the gearbox does not see the "
            "drive's friction. Record motor torque or current to fit friction."
        )
    return Estimator(_at_motors(robot, terms), samples, bodies, terms, shape_friction=True)


def _at_motors(robot: Robot, terms: Sequence[str]) -> Robot:
    """Move ``terms`` from coupled joints to their motors, as the fitted parameters will."""
    side, drives = robot.drives.joint_side, robot.drives.folded()
    if side is None or robot.parameters.effort_source == "joint_sensor":
        return robot
    changes = {
        f"actuators.{robot.joints[index]}.{key}": value
        for index in np.flatnonzero(drives.coupled).tolist()
        for key, value in _as_stated(robot, index, {
            term: float(getattr(drives, term)[index]) for term in DRIVE_TERMS if term in terms
        }).items()
    }  # fmt: skip
    return robot.with_parameters(changes)


def _model(estimator: Estimator, estimate: Estimate, fit: str) -> Robot:
    """Return the fitted robot, loaded from URDF text and parameters as any user of it will."""
    robot = estimator.robot
    if fit == "payload":
        payload = found_payload(estimator.bodies[0], estimate)
        return robot.with_parameters({"payload": asdict(payload)})
    links = {
        body.link: body.changed(x)
        for body, x in zip(estimator.bodies, estimate.bodies, strict=True)
    }
    changes: dict[str, Any] = {}
    for item in robot.drives.transmissions:  # the fitted values are those of its motors
        changes |= {f"transmissions.{item.name}": {"joints": item.joints, "matrix": item.matrix}}
    dynamics = {}
    led = {joint.mimic.leader for joint in robot.description.joints.values() if joint.mimic}
    for index, name in enumerate(robot.joints):
        values = _drive_values(robot, estimate, index)
        changes |= {f"actuators.{name}.{key}": value for key, value in values.items()}
        # A leader's friction includes that of its followers, and a coupled motor's is no joint's.
        if values and name not in led and not robot.drives.coupled[index]:
            dynamics[name] = {
                "damping": values["viscous_friction"],
                "friction": values["coulomb_friction"],
            }
    return with_links(robot, links, dynamics, changes)


def _drive_values(robot: Robot, estimate: Estimate, joint: int) -> dict[str, float]:
    """Return the ``actuators`` parameters that the fit found for one joint."""
    if robot.parameters.effort_source == "joint_sensor":
        return {}
    terms = {name: float(values[joint]) for name, values in estimate.terms.items()}
    values = {key: terms[key] for key, x in estimate.deviations.items() if np.isfinite(x[joint])}
    if not values:
        return {}
    gain = values.pop("gain", None)
    if gain is not None:
        values = {key: x if key == "load_friction" else x / gain for key, x in values.items()}
        values["torque_constant"] = robot.drives.torque_constant[joint] / gain
    values["friction_velocity"] = terms["friction_velocity"]
    if "stribeck_friction" in values:
        values["stribeck_velocity"] = terms["stribeck_velocity"]
    return _as_stated(robot, joint, values)


def _as_stated(robot: Robot, joint: int, values: dict[str, float]) -> dict[str, float]:
    """Round a drive's values, and give its rotor in the terms that the parameters use."""
    own = robot.parameters.actuators.get(robot.joints[joint])
    if "armature" in values and own and own.rotor_inertia is not None:
        values["rotor_inertia"] = values.pop("armature") / robot.drives.gear_ratio[joint] ** 2
    return {key: float(f"{round(value, 12) + 0.0:.6g}") for key, value in values.items()}


def _with_torque_constants(robot: Robot, samples: Samples) -> tuple[Robot, list[str]]:
    """Give joints without a torque constant a first one, and say so."""
    if robot.parameters.effort_source != "current":
        raise ParameterError(
            "Torque constants are fitted to motor current. Set effort_source: current."
        )
    if len({samples.payloads[index].mass for index in set(samples.carried)}) < 2:
        raise InputError(
            "Torque constants need a run without and a run with a known payload, and these all "
            "carry the same. Set payload.mass and .center_of_mass, and give that run as --loaded."
        )
    unknown = np.isnan(robot.drives.torque_constant)
    if not unknown.any():
        return robot, []
    # The modelled effort over the current is right to within the friction that the model lacks.
    load = robot.drives.drive_effort(samples.evaluate(robot, link_effort))
    current = rms(samples.reported)
    ratio = np.maximum(rms(load), 1e-6) / np.maximum(current, 1e-9)
    ratio = np.maximum(ratio, 0.3 * ratio[rms(load).argmax()]) / robot.drives.gear_ratio
    first = {
        f"actuators.{robot.joints[j]}.torque_constant": ratio[j] for j in np.flatnonzero(unknown)
    }
    robot = robot.with_parameters(first)
    estimator = _estimator(robot, samples, "torque-constants")
    gain = estimator.fit().terms["gain"][unknown]
    note = (
        f"No torque constant was given for {', '.join(np.array(robot.joints)[unknown])}, so the "
        "error before the fit is taken with a first estimate."
    )
    return robot.with_parameters(dict(zip(first, ratio[unknown] / gain, strict=True))), [note]


def _require_explained(estimator: Estimator, estimate: Estimate) -> None:
    moving = ~estimator.samples.standing
    varying = estimator.measured - estimator.measured.mean(axis=0)
    left = float(np.square(estimate.residual[moving]).sum() / np.square(varying[moving]).sum())
    if left > 0.5:
        raise InputError(
            f"The recording does not match the model: the best fit leaves {min(left, 1):.0%} of "
            "the efforts' variance. Check that it is of this robot, that the efforts belong to "
            "these joints, and that nothing touched it."
        )


def _folds(samples: Samples) -> Indices:
    """Cut each payload's samples into successive parts with equal shares of the motion."""
    folds = np.zeros(len(samples), dtype=np.intp)
    for index in set(samples.carried):
        rows = samples.carried == index
        motion = np.cumsum((~samples.standing[rows]).any(axis=1) + 1e-6)
        folds[rows] = np.minimum(_FOLDS * motion / motion[-1], _FOLDS - 1)
    return folds
