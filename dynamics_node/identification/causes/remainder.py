"""What is left beside faults of the set-up: a payload, masses or friction, which a fit can learn.

Each account of the links is judged with them otherwise as stated, and named if it removes most of
the error that friction cannot explain.
"""

from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.identification.causes.cause import Cause
from dynamics_node.identification.causes.current import LIKE_TORQUE
from dynamics_node.identification.causes.setup import FLOOR, Observations, Setup
from dynamics_node.identification.fitting.bodies import carried_body, moving_mass
from dynamics_node.identification.scores import effort_error, link_effort

_LEFT = 0.4  # the share of the squared error that a cause may leave
_PENALTY = 0.04  # of each free value, in log squared error, so that the simpler cause wins a tie
_LEAST_PAYLOAD = 0.015  # of the moving mass; less is within what a URDF's links are off by
_FAR_OFF = (
    "The links take quite other efforts than modelled: the masses are far off, or a spring or "
    "counterweight is missing. That may hide a wrong mount, direction or offset, so check those "
    "before `dynamics identify` fits the masses."
)


class _Account(NamedTuple):
    cause: Cause
    extra: Array  # (n, samples): the load that the model lacks, with that of earlier accounts
    fitted: int  # how many values were fitted for it


def remaining_causes(seen: Observations, setup: Setup, *, far_off: bool) -> list[Cause]:
    """Return what differs of links and drives, once the recording is read with ``setup``.

    Args:
        seen: The recording.
        setup: With the faults that were found.
        far_off: Whether the links had to change too much for faults to show.
    """
    causes: list[Cause] = []
    extra = np.zeros_like(seen.load(setup))
    while found := _best_account(seen, setup, extra, {cause.kind for cause in causes}):
        causes.append(found.cause)
        extra = found.extra
    if far_off and not causes:
        causes.append(Cause("masses", (), _FAR_OFF))
    return causes + _friction(seen, setup, extra)


def _best_account(
    seen: Observations, setup: Setup, extra: Array, named: set[str]
) -> _Account | None:
    before, ranked = seen.misfit(setup, extra), []
    if before.max() < 4 * FLOOR**2:
        return None
    for account in (_masses(seen, setup, extra), _payload(seen, setup, extra)):
        if account and account.cause.kind not in named:
            after = seen.misfit(setup, account.extra)
            # In N m, a noisy wrist cannot hide a cause, and by share, a shoulder cannot.
            left = min(after @ x / (before @ x) for x in (seen.heard, seen.size(setup) ** 2))
            if left < _LEFT and np.log(after / before).sum() < 0:
                ranked.append((np.log(after).sum() + _PENALTY * account.fitted, account))
    return min(ranked, key=lambda item: item[0])[1] if ranked else None


def _regress(seen: Observations, setup: Setup, extra: Array, columns: Array) -> Array:
    """Return the weights of further load, shape (n, samples, weights), that fit best."""
    error = seen.measured(setup) - setup.gain[:, None] * (seen.load(setup) + extra)
    table = seen.without_drives(setup, setup.gain[:, None, None] * columns, error)
    system = np.concatenate(table / seen.size(setup)[:, None, None])
    return np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=1e-4)[0].astype(np.float64)


def _masses(seen: Observations, setup: Setup, extra: Array) -> _Account | None:
    load = seen.load(setup) + extra
    change = float(_regress(seen, setup, extra, load[:, :, None])[0])
    if not LIKE_TORQUE[0] < 1 + change < LIKE_TORQUE[1]:
        return None
    message = (
        f"The links take {abs(change):.0%} {'more' if change > 0 else 'less'} effort than "
        "modelled. Their masses are off, or the efforts' scale is; `dynamics identify` fits the "
        "masses."
    )
    return _Account(Cause("masses", (), message), extra + change * load, 1)


def _payload(seen: Observations, setup: Setup, extra: Array) -> _Account | None:
    robot = seen.robot
    try:
        body = carried_body(robot, robot.payload.frame or robot.tool_frame)
    except InputError:
        return None
    columns = seen.regressor(setup, [body])
    x = _regress(seen, setup, extra, columns)
    mass, least = body.changed(x)[3, 3], _LEAST_PAYLOAD * moving_mass(robot)
    if abs(mass) < least / 10:
        return None
    carried = robot.parameters.tool.mass + max(item.mass for item in seen.samples.payloads)
    load, negative = seen.load(setup) + extra, mass < -1.2 * carried
    if negative and np.linalg.norm(load + columns @ x) < LIKE_TORQUE[0] * np.linalg.norm(load):
        return None  # on a small robot, a body of negative mass can mimic any scale
    if negative or abs(mass) < least:
        kind = "masses"
        message = (
            f"The links next to {body.link} are about {abs(mass):.2g} kg "
            f"{'heavier' if mass > 0 else 'lighter'} than modelled; `dynamics identify` fits "
            "their masses."
        )
    else:
        kind = "payload"
        message = (
            f"The robot carries about {abs(mass):.2g} kg {'more' if mass > 0 else 'less'} at "
            f"{body.link} than the model does, or its last links are that far off. Set the "
            "payload or the tool; `dynamics identify --fit payload` finds a payload."
        )
    return _Account(Cause(kind, (), message), extra + columns @ x, 10)


def _friction(seen: Observations, setup: Setup, extra: Array) -> list[Cause]:
    """Name the drive terms where fitting them halves an error that matters."""
    robot, samples = seen.robot, seen.samples
    at_joints = effort_error(robot, samples) - samples.evaluate(robot, link_effort)
    error = robot.drives.drive_effort(at_joints).T + setup.gain[:, None] * (
        seen.load(setup) + extra
    )
    before = np.mean((error * seen.counted(setup)) ** 2, axis=1) / seen.size(setup) ** 2
    wrong = (before > 4 * seen.misfit(setup, extra)) & (before > (5 * FLOOR) ** 2)
    if not wrong.any():
        return []
    listed = ", ".join(seen.names[wrong])
    message = (
        f"The sensors of {listed} show a bias, friction or rotor inertia. Zero them, or check "
        "effort_source."
        if robot.parameters.effort_source == "joint_sensor"
        else f"Friction, offset or rotor inertia of {listed} differ from the model's. Fit them "
        "with `dynamics identify`."
    )
    return [Cause("friction", tuple(seen.names[wrong].tolist()), message)]
