"""Do the stated deviations cover the truth, and are the right terms chosen? On simulated arms."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from dynamics_node import Robot, Run, identify
from dynamics_node.arrays import Array, rms
from dynamics_node.identification.identify import Identification
from dynamics_node.report.table import Table
from support.identification import altered, recorded, stops
from support.robots import FR3_ARM, SHARED, own_robot

COLOURS = (0.0, 0.05, 0.3, 1.0)  # [s] over which the efforts' noise is correlated
PLAIN, GREASED = "plain friction, sines", "presliding and saturation, stops"
FIRST_SEED = 100  # the fit was developed on lower ones
COVERAGE = (0.92, 0.98)  # "about 95 %"

# A shape has no true value on a drive that lacks its term.
_TERM_OF_SHAPE = {
    "presliding_distance": "presliding",
    "saturation_velocity": "saturation",
    "stribeck_velocity": "stribeck",
}


def calibration(_: Path, quick: bool) -> bool:
    """Fit 20 s at 100 Hz with 3 % of noise, for each arm, friction and colour."""
    start, cases = time.process_time(), list(product(_arms(), (PLAIN, GREASED), COLOURS))
    by_term, by_case, chosen = defaultdict(list), defaultdict(list), defaultdict(list)
    cases = cases[2:8:4] if quick else cases
    for seed, ((name, arm), friction, colour) in enumerate(cases, FIRST_SEED):
        truth, motion = altered(arm, seed), None
        if friction == GREASED:
            truth = _greased(truth, seed)
            motion = partial(stops, truth, seed=seed)
        run = recorded(truth, 20, rate=100, seed=seed, noise=0.03, colour=colour, motion=motion)
        found = identify(arm, [Run(run)])
        for term, error in _errors_in_deviations(found, truth):
            by_term[term].append(error)
            for group in (("arm", name), ("friction", friction), ("colour", f"{colour:g} s")):
                by_case[group].append(error)
        for (term, true), fitted in zip(
            _terms(truth).items(), _terms(found.robot).values(), strict=True
        ):
            chosen[term] += zip(true, fitted, strict=True)
    overall = np.concatenate(list(by_term.values()))
    groups = {**by_term, **{": ".join(x): by_case[x] for x in sorted(by_case)}, "all": overall}
    rows = [(name, len(x), _covered(x), float(rms(np.array(x)))) for name, x in groups.items()]
    print(Table(("true values", "count", "within two deviations", "RMS error in deviations"), rows))
    rows = []
    for term, pairs in chosen.items():
        true, fitted = np.transpose(pairs)
        counts = ~true, fitted & ~true, true, true & ~fitted
        rows.append((term, *(int(x.sum()) for x in counts)))
    print(Table(("term", "drives without it", "chosen wrongly", "drives with it", "missed"), rows))
    print(f"{len(cases)} fits in {time.process_time() - start:.0f} s of CPU.")
    return quick or COVERAGE[0] <= _covered(overall) <= COVERAGE[1]


def _arms() -> Iterator[tuple[str, Robot]]:
    """Yield the arms; the smallest three times, as it has few values and is quick to fit."""
    for name in ("two_link",) * 3 + ("demo_arm",):
        yield name, own_robot(name)
    for name, values in (("ur5e", {}), ("fr3_hand", {"joints": FR3_ARM})):
        if (path := SHARED / f"robots/{name}.urdf").exists():
            yield name, Robot.from_urdf(path, values)


def _greased(robot: Robot, seed: int) -> Robot:
    """Give presliding to about two drives in three, and saturating friction to as many."""
    rng, changes = np.random.default_rng([seed, 1]), {}
    for joint, coulomb in zip(robot.joints, robot.drives.coulomb_friction, strict=True):
        terms = changes[f"actuators.{joint}"] = {}
        if rng.random() < 2 / 3:
            terms["presliding_distance"] = 10 ** rng.uniform(-3, -2)
        if rng.random() < 2 / 3:
            terms["saturating_friction"] = coulomb * rng.uniform(0.5, 1)
            terms["saturation_velocity"] = rng.uniform(0.2, 0.8)
    return robot.with_parameters(
        {f"{drive}.{key}": x for drive, terms in changes.items() for key, x in terms.items()}
    )


def _terms(robot: Robot) -> dict[str, Array]:
    """Tell which drives have each of the terms that a fit chooses."""
    drives = robot.drives
    return {
        "presliding": drives.remembered_share > 0,
        "saturation": drives.saturating_friction > 0,
        "stribeck": drives.stribeck_friction > 0,
        "coupling": np.isin(robot.joints, [x for t in drives.transmissions for x in t.joints]),
    }


def _errors_in_deviations(found: Identification, truth: Robot) -> Iterator[tuple[str, float]]:
    """Yield each stated value's kind, and its error over its standard deviation."""
    for body in found.findings.bodies:
        true = truth.description.links[body.link].mass
        yield "link mass", (body.mass - true) / body.mass_deviation
    has = _terms(truth)
    for value in found.findings.drives:
        drive = truth.joints.index(value.joint)
        if value.name in _TERM_OF_SHAPE and not has[_TERM_OF_SHAPE[value.name]][drive]:
            continue
        name = "remembered_share" if value.name == "presliding_share" else value.name
        yield value.name, (value.after - getattr(truth.drives, name)[drive]) / value.deviation


def _covered(errors: Array) -> float:
    return float(np.mean(np.abs(errors) < 2))
