"""One message of a stream: checked, and put on the controller's clock."""

from typing import NamedTuple

from dynamics_node.arrays import Array, Indices
from dynamics_node.errors import TrajectoryError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.joining import StampError
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.sizes import check_size

MAX_POINTS = 1000  # the torque loop reads these itself
MAX_AHEAD = 10.0  # [s]; nothing checks such a motion beforehand

_TOO_MUCH = "Send a whole motion to ~/joint_trajectory."


class Chunk(NamedTuple):
    """Points for some or all of the commanded joints.

    Attributes:
        arrival: When it came, on the controller's clock [s].
        start: Its stamp on that clock; None if it has none.
        times: Of its points, from that start [s].
        columns: The robot's index of each of its joints, rising.
        positions: Shape (points, joints).
        velocities: The same shape, or None.
        ignored: The joints that it names and the robot lacks.
    """

    arrival: float
    start: float | None
    times: list[float]
    columns: tuple[int, ...]
    positions: Array
    velocities: Array | None
    ignored: tuple[str, ...] = ()

    @classmethod
    def of(cls, robot: Robot, points: Trajectory, now: float, start: float | None) -> "Chunk":
        """Check a message that came at ``now`` [s].

        Raises:
            InputError: If it is malformed, too long, or by its stamp long over or far ahead.
        """
        if (count := len(points.times)) > 1 or points.times[0] < 0:
            check_size("A streamed chunk", count, MAX_POINTS, "points", _TOO_MUCH)
            points = points.timed()
        times = points.times.tolist()
        check_size("A streamed chunk", times[-1], MAX_AHEAD, "seconds", _TOO_MUCH)
        if start is not None:
            _check_stamp(start + times[-1] - now, robot.parameters.stream.timeout)
        names, q, v = points.joint_names, points.positions, points.velocities
        if names == robot.joints:
            return cls(now, start, times, tuple(range(len(names))), q, v)
        # A leader arm may have joints of its own. If one of ours is missing, it is a misspelling.
        strangers = tuple(name for name in names if name not in robot.description.joints)
        columns = tuple(index for index, name in enumerate(robot.joints) if name in names)
        keep = [names.index(robot.joints[index]) for index in columns]
        if not keep or (strangers and len(keep) < len(robot.joints)):
            points.commanded(robot).columns_in(robot)
            raise TrajectoryError(f"The stream names none of {', '.join(robot.joints)}.")
        ignored = tuple(name for name in names if name not in robot.joints)
        v = None if v is None else v[:, keep]
        return cls(now, start, times, columns, q[:, keep], v, ignored)

    def only(self, rows: Indices) -> "Chunk":
        """Return some of its points."""
        v = None if self.velocities is None else self.velocities[rows]
        times = [self.times[row] for row in rows]
        return self._replace(times=times, positions=self.positions[rows], velocities=v)


def _check_stamp(ahead: float, timeout: float) -> None:
    if not -timeout <= ahead <= MAX_AHEAD:
        when = f"{-ahead:.3g} s ago" if ahead < 0 else f"only in {ahead:.3g} s"
        raise StampError(
            f"By its stamp, the last streamed point is due {when}. Synchronise the sender's clock "
            "and check use_sim_time, or stamp with zero."
        )
