"""The offline closed loop with a black box, wired as in torque_controller."""

from dynamics_node import read_recording
from dynamics_node.control.safety.black_box import BlackBox
from dynamics_node.files.snapshots import write_snapshot
from support.robots import ROOT

DEFINITION = (ROOT / "interfaces/msg/ControllerState.msg").read_text()


def with_black_box(rig):
    """Give a rig a ``box``, and a list of the ``snapshots`` that faults have taken."""
    rig.box, rig.snapshots, step = BlackBox(rig.controller), [], rig.step

    def recorded_step():
        now, seen, before = (
            rig.time + rig.plant.period,
            rig.controller.filter.seen,
            rig.commands[-1],
        )
        step()
        if (command := rig.commands[-1]) is not before:
            answered = rig.controller.filter.seen != seen
            (rig.box.record if answered else rig.box.record_open_loop)(command, now)
        rig.snapshots += rig.box.poll(now)

    rig.step = recorded_step
    return rig


def saved(snapshot, path):
    """Return a snapshot as it reads back from a file."""
    write_snapshot(path, snapshot, "torque_controller", DEFINITION)
    return read_recording(path)
