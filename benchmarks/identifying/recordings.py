"""Real recordings: our fit beside least squares and ``mujoco.sysid``, on unseen runs."""

import sysconfig
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
import yaml

from dynamics_node import Recording, Robot, read_recording
from dynamics_node.arrays import Array
from dynamics_node.report.table import Table
from identifying import mujoco_sysid
from identifying.command import run, written
from support.least_squares import LeastSquares, unseen_error
from support.mjcf import simulated_efforts
from support.robots import SHARED


class Data(NamedTuple):
    """A robot's training run, and how its runs are filtered for the score."""

    urdf: Path
    train: Path
    cutoff: float  # [Hz]
    dropped: float  # [s] at each end


class Case(NamedTuple):
    """The data to fit, the run to score beside them, and what the user tells identify."""

    data: Data
    unseen: str
    target: float = np.nan  # [N m]
    source: str = "motor_torque"
    without: tuple[str, ...] = ()

    def load(self) -> tuple[Robot, Recording, Recording]:
        """Return the robot as given, the training run and the unseen one."""
        robot = Robot.from_urdf(self.data.urdf, {"effort_source": self.source})
        paths = self.data.train, self.data.train.with_name(self.unseen)
        return robot, *(read_recording(path, robot.joints) for path in paths)


class Model(NamedTuple):
    """What the comparison asks of a model, whoever made it."""

    effort: Callable[[Array, Array, Array, Array], Array]  # of time, q, v and a
    mass_matrix: Callable[[Array], Array]
    friction: Array  # all its coefficients
    seconds: float = np.nan  # of CPU, for the fit


_KUKA, _TX40, _UR10 = (
    SHARED / "recordings" / x for x in ("kuka_lwr4", "staubli_tx40", "ur10_bags")
)
_UR10_URDF = Path(
    sysconfig.get_path("purelib"),
    "cmeel.prefix/share/example-robot-data/robots/ur_description/urdf/ur10_robot.urdf",
)
KUKA = Data(_KUKA / "robot.urdf", _KUKA / "train.csv", 5, 0.25)
TX40 = Data(_TX40 / "robot.urdf", _TX40 / "train.csv", 20, 0.1)
UR10 = Data(_UR10_URDF, _UR10 / "ur10_exciting_trajectory.db3", 5, 0.25)
CASES = {
    "KUKA": Case(KUKA, "validation.csv", 0.42),
    "KUKA, joint_sensor": Case(KUKA, "validation.csv", 0.42, source="joint_sensor"),
    "KUKA, repeat": Case(KUKA, "repeat.csv"),
    "TX40": Case(TX40, "validation.csv", 2.0),
    "TX40, without coupling": Case(TX40, "validation.csv", without=("coupling",)),
    "UR10": Case(UR10, "validation", 2.4),
}
_FRICTION = ("viscous", "saturating", "coulomb", "stribeck", "load")


def present(quick: bool) -> Iterator[tuple[str, Case]]:
    """Yield the cases whose files are here, and name the others."""
    for name, case in list(CASES.items())[: 1 if quick else None]:
        if case.data.urdf.exists() and case.data.train.exists():
            yield name, case
        else:
            print(f"{name} is absent; see DYNAMICS_NODE_TEST_DATA.")


def recordings(scratch: Path, quick: bool) -> bool:
    """Fit each training run in every way, and score the unseen run."""
    if not mujoco_sysid.INSTALLED:
        print('mujoco.sysid is left out; `pip install "mujoco[sysid]"` adds it.')
    rows, met = [], True
    for name, case in present(quick):
        given, train, unseen = case.load()
        models = {"URDF": _of_robot(given), "least squares": _least_squares(case.data)}
        if mujoco_sysid.INSTALLED:
            models["mujoco.sysid"] = _sysid(case.data, scratch, quick)
        models["ours"], models["our twin in MuJoCo"] = _ours(case, scratch / name)
        poses = np.vstack([x.positions[:: len(x.times) // 200] for x in (train, unseen)])
        for method, model in models.items():
            error = unseen_error(model.effort, given, unseen, case.data.cutoff, case.data.dropped)
            physical, target = _physical(model, poses), np.nan
            if method == "ours":
                target = case.target
                met &= physical == "yes" and not error > target
            verdict = "missed" if error > target else ""
            rows.append((name, method, error, target, verdict, model.seconds, physical))
    print(Table(("set", "model", "error [N m]", "target", "", "CPU [s]", "physical"), rows))
    return met


def _physical(model: Model, poses: Array) -> str:
    """Tell whether the mass matrix is positive definite at the poses, and no friction negative."""
    faults = {
        "mass matrix": min(np.linalg.eigvalsh(model.mass_matrix(q))[0] for q in poses) <= 0,
        "friction": model.friction.min() < 0,
    }
    found = [name for name, faulty in faults.items() if faulty]
    return f"no: {', '.join(found)}" if found else "yes"


def _ours(case: Case, folder: Path) -> tuple[Model, Model]:
    """Return the model that the command writes, and its twin."""
    parameters = folder.with_suffix(".yaml")
    parameters.write_text(
        yaml.safe_dump({"/**": {"ros__parameters": {"effort_source": case.source}}})
    )
    options = "--params", parameters, "--output", folder, *(f"--without={x}" for x in case.without)
    _, seconds = _timed(run, "identify", case.data.urdf, case.data.train, *options)
    twin = mujoco.MjModel.from_xml_path(str(folder / "twin.xml"))
    return _of_robot(written(folder), seconds), _of_mujoco(twin)


@cache
def _least_squares(data: Data) -> Model:
    fit, seconds = _timed(LeastSquares, *_training(data))
    return Model(fit.effort, fit.mass_matrix, fit.friction, seconds)


@cache
def _sysid(data: Data, scratch: Path, quick: bool) -> Model:
    budget = 0 if quick else mujoco_sysid.BUDGET
    (model, offset), seconds = _timed(mujoco_sysid.fit, *_training(data), scratch, budget)
    return _of_mujoco(model, offset, seconds)


def _training(data: Data) -> tuple[Robot, Recording, float, float]:
    robot = Robot.from_urdf(data.urdf)
    return robot, read_recording(data.train, robot.joints), data.cutoff, data.dropped


def _of_robot(robot: Robot, seconds: float = np.nan) -> Model:
    drives = [x for x in (robot.drives, robot.measurable_drives) if x]
    friction = np.array([getattr(x, f"{kind}_friction") for x in drives for kind in _FRICTION])
    return Model(robot.measurable_effort_along, robot.mass_matrix, friction, seconds)


def _of_mujoco(model: mujoco.MjModel, offset: Array | float = 0, seconds: float = np.nan) -> Model:
    friction = (
        model.dof_damping, model.dof_frictionloss, model.tendon_damping, model.tendon_frictionloss
    )  # fmt: skip
    return Model(
        lambda _, *states: simulated_efforts(model, *states) + offset,
        partial(mujoco_sysid.mass_matrix, model, mujoco.MjData(model)),
        np.concatenate(friction),
        seconds,
    )


def _timed(function: Callable, *arguments: object) -> tuple:
    start = time.process_time()
    return function(*arguments), time.process_time() - start
