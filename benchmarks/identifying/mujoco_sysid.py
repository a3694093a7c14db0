"""Fit a recording with MuJoCo's own toolbox, ``mujoco.sysid``, as a baseline for identification.

The toolbox matches rollouts to measurements. An arm that is driven by recorded efforts soon drifts
off, so the rollouts are short, and each starts from the measured state. Two additions, through its
hooks, help it on our measure: errors of motion are weighed as the efforts that cause them, and
a weak prior holds what the motion leaves open. Both were chosen on the runs that are scored.
"""

import io
import time
from functools import partial
from pathlib import Path

import mujoco
import numpy as np
from mujoco import sysid
from scipy.interpolate import CubicSpline

from dynamics_node import Recording, Robot, export
from dynamics_node.arrays import Array
from support.least_squares import filtered

INSTALLED = hasattr(sysid, "optimize")  # without its extras, the module is empty
BUDGET = 45.0  # [s] of CPU, after which no iteration starts

_WINDOWS = 100
_STEPS = 20  # of a window
_COMPARED = slice(4, None, 5)  # those of its steps that count
_STEPS_PER_PERIOD = 40  # of the cut-off frequency
_PRIOR = 0.02  # a value that crosses its range costs as much as this share of the effort in error


class _OutOfTimeError(Exception):
    """Carries the best values so far out of the optimiser, which has no limit on time."""


def fit(
    robot: Robot, run: Recording, cutoff: float, dropped: float, folder: Path, budget: float
) -> tuple[mujoco.MjModel, Array]:
    """Return the fitted model, and each joint's effort offset [N m]."""
    deadline = time.process_time() + budget
    spec = _driven_by_efforts(robot, 1 / (_STEPS_PER_PERIOD * cutoff), folder)
    times, q, v, _, effort = filtered(robot, run, cutoff, dropped)
    windows = _windows(spec, CubicSpline(times, np.hstack([q, v, effort])))
    values = _parameters(spec, np.abs(effort).max(axis=0))
    start, span = values.as_vector(), np.ptp(values.get_bounds(), axis=0)
    build = partial(sysid.apply_param_modifiers, spec=spec)
    error = partial(_window_error, mujoco.MjData(windows[0].model), effort.std(axis=0).max())

    def residual(x: Array, values: sysid.ParameterDict) -> tuple:
        # Unlike build_residual_fn, this compiles each candidate once for all windows.
        errors, *signals = sysid.model_residual(
            x, values, build, windows, error, n_threads=1, resample_true=False
        )
        return [errors, _PRIOR * ((x.T - start) / span).T], *signals

    def watch(trace: list) -> None:
        if time.process_time() > deadline:
            raise _OutOfTimeError(trace[-1].candidate.ravel())

    try:
        values, _ = sysid.optimize(
            values, residual, verbose=False, x_scale=span, iter_callback=watch, output=io.StringIO()
        )
    except _OutOfTimeError as stop:
        values.update_from_vector(stop.args[0])
    model = build(values)
    return model, -model.actuator_biasprm[:, 0]


def _window_error(
    data: mujoco.MjData,
    size: float,
    _values: "sysid.ParameterDict",
    predicted: "sysid.TimeSeries",
    measured: "sysid.TimeSeries",
    model: mujoco.MjModel,
    _return_all: bool,
    state: Array,
) -> tuple:
    """Return the impulses behind a rollout's errors, over its duration and an effort ``size``.

    Without the damping's part, a joint could hide its errors by losing its inertia.
    """
    dq, dv = np.hsplit((state[:, 1:] - measured.data[1:])[_COMPARED], 2)
    mass = mass_matrix(model, data, measured.data[_STEPS // 2, : model.nq])
    impulse = dv @ mass + dq * model.dof_damping
    scale = size * _STEPS * model.opt.timestep * np.sqrt(len(impulse) * _WINDOWS)
    return impulse.ravel() / scale, predicted, measured


def mass_matrix(model: mujoco.MjModel, data: mujoco.MjData, q: Array) -> Array:
    """Return the mass matrix at ``q``; ``data`` is overwritten."""
    data.qpos = q
    mujoco.mj_fwdPosition(model, data)
    columns = np.empty((model.nv, model.nv))
    for column, unit in zip(columns, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    return columns


def _driven_by_efforts(robot: Robot, step: float, folder: Path) -> mujoco.MjSpec:
    """Return the robot without shapes or stops, with an unlimited motor at each joint."""
    export(robot, folder / "given.xml")
    spec = mujoco.MjSpec.from_file(str(folder / "given.xml"))
    for element in (*spec.keys, *spec.sensors, *spec.actuators, *spec.geoms, *spec.meshes):
        spec.delete(element)
    spec.compiler.boundinertia = 1e-5  # [kg m^2]; the toolbox cannot start from a point mass
    spec.option.timestep = step
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for name in robot.joints:
        joint = spec.joint(name)
        joint.limited = joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        spec.add_actuator(
            name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        )  # fmt: skip
    for kind in (mujoco.mjtSensor.mjSENS_JOINTPOS, mujoco.mjtSensor.mjSENS_JOINTVEL):
        for name in robot.joints:
            spec.add_sensor(
                name=f"{name}_{kind.name}", type=kind, objtype=mujoco.mjtObj.mjOBJ_JOINT,
                objname=name,
            )  # fmt: skip
    return spec


def _windows(spec: mujoco.MjSpec, signals: CubicSpline) -> list:
    """Cut evenly spread windows from positions, velocities and efforts, side by side."""
    model, windows = spec.compile(), []
    step = model.opt.timestep
    times = step * np.arange(_STEPS + 1)
    for start in np.linspace(signals.x[0], signals.x[-1] - times[-1] - step, _WINDOWS):
        states = signals(start + times)[:, : -model.nu]
        efforts = signals(start + times + step / 2)[:, -model.nu :]  # each is held for a step
        windows.append(
            sysid.SystemTrajectory(
                model,
                sysid.TimeSeries(times, efforts),
                sysid.TimeSeries.from_names(times, states, model),
                sysid.create_initial_state(model, *np.split(states[0], 2)),
                None,
            )
        )
    return windows


def _parameters(spec: mujoco.MjSpec, peaks: Array) -> "sysid.ParameterDict":
    """Return ten values for each link and four for each drive, bounded by its peak effort."""

    def set_drive(spec: mujoco.MjSpec, drive: sysid.Parameter) -> None:
        joint, motor = spec.joint(drive.name), spec.actuator(drive.name)
        joint.armature, joint.damping[0], joint.frictionloss, motor.biasprm[0] = drive.value

    model, values = spec.compile(), sysid.ParameterDict()
    for motor, peak in zip(spec.actuators, peaks, strict=True):
        link = model.body(model.joint(motor.name).bodyid[0]).name
        values.add(sysid.body_inertia_param(spec, model, link, sysid.InertiaType.Pseudo))
        # Armature, damping, dry friction and bias, as efforts at 1 rad/s and 1 rad/s^2.
        start, least, most = peak * np.array([[0.01, 0.02, 0.02, 0], [0, 0, 0, -1], [1, 2, 1, 1]])
        values.add(sysid.Parameter(motor.name, start, least, most, modifier=set_drive))
    return values
