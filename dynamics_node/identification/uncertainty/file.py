"""The file that keeps a fit's uncertainty beside the identified model."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.identification.fitting.bodies import Body, pseudo_inertia
from dynamics_node.identification.fitting.drive_model import TERMS
from dynamics_node.identification.fitting.posterior import Posterior
from dynamics_node.identification.uncertainty.distribution import Term, Uncertainty
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import load_parameters
from dynamics_node.parameters.model import SENSED_TERMS
from dynamics_node.text import PathLike, read_text

FILE_NAME = "uncertainty.json"

_VERSION = 1
_NAMES = ("", *TERMS, *(f"sensed_{name}" for name in SENSED_TERMS))
_CURE = "Run `dynamics identify --output` again."


def uncertainty_text(uncertainty: Uncertainty) -> str:
    """Return the file's text. A bound that is infinite is null."""
    posterior = uncertainty.posterior
    arrays = {name: getattr(posterior, name).tolist() for name in ("best", "mean", "root")}
    for name in ("lower", "upper"):
        arrays[name] = [x if np.isfinite(x) else None for x in getattr(posterior, name).tolist()]
    bodies = [
        {"link": body.link, "pseudo_inertia": body.pseudo.tolist(), "root": body.root.tolist()}
        for body in uncertainty.bodies
    ]
    terms = [term._asdict() for term in uncertainty.terms]
    document = {"format_version": _VERSION, "payload": uncertainty.carried}
    return json.dumps(document | {"bodies": bodies, "terms": terms} | arrays) + "\n"


def read_uncertainty(folder: PathLike) -> Uncertainty:
    """Load the model and its uncertainty from the folder that ``dynamics identify`` wrote.

    Raises:
        InputError: If the folder has no uncertainty, or one of another model.
    """
    path = Path(folder) / FILE_NAME
    if not path.is_file():
        raise InputError(f"There is no {path}. Give the folder that `dynamics identify` wrote.")
    text, parameters = read_text(path), load_parameters(path.with_name("params.yaml"))
    robot = Robot.from_file(parameters.urdf, parameters)
    try:
        document = json.loads(text)
        version = document["format_version"]
        found = _uncertainty(document, robot) if version == _VERSION else None
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error!r:.100}). {_CURE}") from error
    if found is None:
        raise InputError(
            f"{path} has format_version {version}, and this release reads {_VERSION}. Update it."
        )
    if strangers := _strangers(found):
        raise InputError(
            f"{path} belongs to another model than {parameters.urdf}: they differ in "
            f"'{strangers[0]}'. {_CURE}"
        )
    return found


def _uncertainty(document: Any, robot: Robot) -> Uncertainty:
    bodies = tuple(
        Body(str(x["link"]), _numbers(x["pseudo_inertia"], 4, 4), _numbers(x["root"], 4, 4))
        for x in document["bodies"]
    )
    terms = tuple(
        Term(str(x["joint"]), x["name"], *_numbers([x["prior"], x["scale"]], 2).tolist())
        for x in document["terms"]
    )
    carried, size = bool(document["payload"]), 10 * len(bodies) + len(terms)
    if any(term.name not in _NAMES for term in terms) or (carried and len(bodies) != 1):
        raise ValueError("no fit has these unknowns")
    lower, upper = (
        np.reshape([end if x is None else _numbers(x) for x in document[name]], size)
        for name, end in (("lower", -np.inf), ("upper", np.inf))
    )
    mean, best = _numbers(document["mean"], size), _numbers(document["best"], size)
    root = _numbers(document["root"], size, size)
    if (lower >= upper).any() or not np.linalg.slogdet(root)[0]:
        raise ValueError("it leaves no spread")
    relative = np.reshape([body.relative() for body in bodies], (-1, 4, 4))
    return Uncertainty(
        robot, bodies, terms, Posterior(mean, root, lower, upper, relative, best), carried
    )


def _numbers(values: Any, *shape: int) -> Array:
    array = np.array(values, dtype=np.float64).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array


def _strangers(found: Uncertainty) -> list[str]:
    """Return the joints and links that the robot lacks, and links that are not as fitted."""
    names, links = [], found.robot.description.links
    for body, x in zip(
        found.bodies, found.posterior.best[: 10 * len(found.bodies)].reshape(-1, 10), strict=True
    ):
        fitted = body.changed(x)
        if body.link not in links or not (
            found.carried
            or np.allclose(pseudo_inertia(links[body.link]), fitted, atol=1e-4 * fitted[3, 3])
        ):
            names.append(body.link)
    return names + [term.joint for term in found.terms if term.joint not in found.robot.joints]
