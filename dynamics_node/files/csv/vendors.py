"""How vendors' own logs name their columns. Another vendor is one more entry of ``LOGS``.

Titles are regular expressions, matched whole and in any case. ``#`` stands for a joint's number,
as in q1, q_1, q.1 or q[1]. Only measurements are listed, so targets and estimates are never read.
"""

from typing import NamedTuple


class Signal(NamedTuple):
    """Columns with this ``title`` hold a ``field`` of :class:`Column`, in a ``unit`` other than SI.

    ``effort_source`` is what the title says of an effort, if anything.
    """

    title: str
    field: str
    unit: str = ""
    effort_source: str = ""


class Log(NamedTuple):
    """One kind of log. It is told by its positions, and by the title ``marker`` if there is one.

    Attributes:
        name: For messages; empty for columns that anyone might have written.
        signals: Of two for the same thing, the first counts. Those of ``PLAIN`` follow them.
        estimates: Titles that ``PLAIN`` would take for measurements, and that are none.
        marker: A title that only this kind has.
        joints: How the vendor's description ends its joints' names, unless it numbers them.
        wrapped: Angles run from 0 to 360 degrees, where the description has -180 to 180.
        either_unit: Angles are in degrees or radians, and the log does not say which. Every joint
            of such an arm stays within half a turn of zero.
        from_one: It is this kind only if no position has the number 0.
    """

    name: str
    signals: tuple[Signal, ...]
    estimates: str = ""
    marker: str = ""
    joints: tuple[str, ...] = ()
    wrapped: bool = False
    either_unit: bool = False
    from_one: bool = False


def _measured(words: str) -> str:
    """Return a title of any of these words, alone or as in pos_meas1 and actual_pos1."""
    mark = "(?:meas|measured|act|actual)"
    return f"(?:{mark}_)?(?:joint[ _]?)?(?:{words})(?:_{mark})?#"


PLAIN = Log(
    "",
    (
        Signal(_measured("q"), "positions"),
        Signal(_measured("theta|pos|angle|joint[ _]?position"), "positions"),
        Signal(_measured("dq|q_?dot|vel|velocity"), "velocities"),
        Signal("qd#", "velocities"),
        Signal(_measured("ddq|qdd|q_?ddot|acc|acceleration"), "accelerations"),
        Signal("tau[ _]?J#", "efforts", effort_source="joint_sensor"),  # franka::RobotState
        Signal(_measured("tau|torque|effort"), "efforts"),
        Signal(_measured("cur|current|motor[ _]?current"), "efforts", "A", "current"),
    ),
)

LOGS = (
    # rtde/csv_writer.py of the RTDE Python client, and startFileRecording of ur_rtde.
    Log(
        "a Universal Robots RTDE log",
        (
            Signal("actual_q#", "positions"),
            Signal("actual_qd#", "velocities"),
            Signal("actual_current_as_torque#", "efforts", effort_source="motor_torque"),
            Signal("actual_current#", "efforts", "A", "current"),
        ),
        joints=tuple(
            f"{name}_joint"
            for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
        ),
    ),
    # franka::logToCSV, whose clock was called "duration" at first.
    Log(
        "a libfranka log",
        (Signal("q#", "positions"), Signal("time|duration", "time", "ms")),
        marker="success_rate",
    ),
    # ClientApplication.collect_data of pyfri.
    Log(
        "a KUKA FRI log",
        (
            Signal("mp#", "positions"),
            Signal("mt#", "efforts", effort_source="joint_sensor"),
            Signal("tsec", "stamp"),
            Signal("tnsec", "nanosec"),
        ),
    ),
    # The program chooses the AngleUnit.
    Log(
        "a KUKA Sunrise DataRecorder log",
        (
            Signal(r"axisQMsr_\w+?#", "positions"),
            Signal("%?ZeitInSec", "stamp"),
            Signal("%?ZeitInNanoSec", "nanosec"),
        ),
        either_unit=True,
    ),
    # BaseCyclic.Feedback, as kortex_driver turns it into joint states.
    Log(
        "Kinova Kortex feedback",
        (
            Signal("actuators#[./]position", "positions", "deg"),
            Signal("actuators#[./]velocity", "velocities", "deg/s"),
            Signal("actuators#[./]torque", "efforts", effort_source="joint_sensor"),
            Signal("actuators#[./]current_motor", "efforts", "A", "current"),
        ),
        wrapped=True,
    ),
    # RT_OUTPUT_DATA_LIST.
    Log(
        "Doosan real-time data",
        (
            Signal("actual_joint_position#", "positions", "deg"),
            Signal("actual_joint_velocity#", "velocities", "deg/s"),
            Signal("actual_motor_torque#", "efforts", effort_source="motor_torque"),
            Signal("raw_joint_torque#", "efforts", effort_source="joint_sensor"),
            Signal("time_stamp", "stamp"),
        ),
        estimates="actual_joint_torque#",
    ),
    PLAIN,
    # From 0, these are the array of a JointState, whose order is the driver's, not the chain's.
    Log("", (Signal(_measured("position"), "positions"),), from_one=True),
)

# The clocks of `rostopic echo -p`, whatever the message.
ROSTOPIC = (Signal("%time", "time", "ns"), Signal(r"field\.header\.stamp", "stamp", "ns"))
