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
        step()
        rig.box.record(rig.commands[-1], rig.time)
        rig.snapshots += rig.box.poll(rig.time)

    rig.step = recorded_step
    return rig


def saved(snapshot, path):
    """Return a snapshot as it reads back from a file."""
    write_snapshot(path, snapshot, "torque_controller", DEFINITION)
    return read_recording(path)
