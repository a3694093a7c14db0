"""Trajectories that follow one another, as one."""

from collections.abc import Sequence

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import TrajectoryError
from dynamics_node.motion.start_state import START_TOLERANCE
from dynamics_node.motion.trajectory import FIELDS, Trajectory
from dynamics_node.sizes import MAX_RECORDED_VALUES, check_size

_RESTART = 0.01  # [s] between the end of one stage and the start of the next
_RESTING = 0.01  # [rad/s or m/s]


def in_sequence(stages: Sequence[Trajectory]) -> Trajectory:
    """Return the stages as one motion. A joint holds during those that lack it.

    Each stage's time starts where the one before ends. A first point at time zero is that end
    again, so the two become one point, unless they rest with different accelerations. Then
    both are kept, a moment apart, as those are often the largest of the whole motion.

    Raises:
        TrajectoryError: If a stage starts elsewhere, or only some are timed.
    """
    if len(stages) == 1:
        return stages[0]
    names = tuple(dict.fromkeys(name for stage in stages for name in stage.joint_names))
    values = 16 * len(names) * sum(len(stage.times) for stage in stages)
    check_size("The sequence", values, MAX_RECORDED_VALUES, "values", "Split it.")
    if len({stage.untimed for stage in stages if len(stage.times) > 1}) > 1:
        raise TrajectoryError("Only some of its trajectories have times. Keep those of one kind.")
    if any(stage.times.any() for stage in stages):
        stages = _with_rates(stages)
    fields = [x for x in FIELDS if all(getattr(stage, x) is not None for stage in stages)]
    firsts = {
        n: x for s in stages[::-1] for n, x in zip(s.joint_names, s.positions[0], strict=True)
    }
    last = np.array([firsts[name] for name in names])
    times: list[Array] = []
    blocks: list[Array] = []  # each of shape (fields, points, n)
    for number, stage in enumerate(stages, 1):
        block = np.zeros((len(fields), len(stage.times), len(names)))
        block[0] = last
        columns = [names.index(name) for name in stage.joint_names]
        block[:, :, columns] = [getattr(stage, field) for field in fields]
        gap, last = np.abs(block[0, 0] - last), block[0, -1]
        repeats = int(number > 1 and stage.times[0] == 0)
        if repeats and gap.max() > START_TOLERANCE:
            raise TrajectoryError(
                f"Trajectory {number} starts {gap.max():.3g} from where the one before ends, in "
                f"{names[gap.argmax()]}, so they are no sequence. Keep the one to use."
            )
        offset = times[-1][-1] if times else 0.0
        if (
            repeats
            and offset
            and "accelerations" in fields
            and _restarts(blocks[-1][:, -1], block[:, 0])
        ):
            block[:2, 0] = blocks[-1][:2, -1]
            repeats, offset = 0, offset + _RESTART
        if len(stage.times) > repeats:
            times.append(stage.times[repeats:] + offset)
            blocks.append(block[:, repeats:])
    tables = dict(zip(fields, np.concatenate(blocks, axis=1), strict=True))
    notes = dict.fromkeys(note for stage in stages for note in stage.notes)
    joined = f"Its {len(stages)} trajectories are taken to follow one another without a pause."
    return Trajectory(names, np.concatenate(times), notes=(*notes, joined), **tables)


def _restarts(end: Array, start: Array) -> bool:
    """Tell whether two points, each of shape (fields, n), rest with different accelerations."""
    return bool(np.abs(end[1]).max() < _RESTING and (end[2] != start[2]).any())


def _with_rates(stages: Sequence[Trajectory]) -> Sequence[Trajectory]:
    """Give all stages the same fields. Without velocities, the whole would not stop between."""
    if all(stage.velocities is not None and stage.accelerations is None for stage in stages):
        return stages
    return [
        stage
        if stage.accelerations is not None
        else Trajectory(stage.joint_names, stage.times, *stage.curve().sample(stage.times))
        for stage in stages
    ]
