"""The black box's folder and its writing process, without ROS: CSV needs no message types."""

import time

import numpy as np
import pytest

from dynamics_node import read_recording
from dynamics_node.nodes.black_box.folder import Folder
from dynamics_node.nodes.black_box.saver import MOST_WAITING, RETRY, Saver
from support.recorded_rig import with_black_box
from support.rig import Rig
from support.robots import own_robot


@pytest.fixture
def snapshot():
    rig = with_black_box(Rig(own_robot("two_link"), np.array([0.3, -0.6])))
    rig.run(0.2)
    return rig.box.take()


def serve_until(saver, now, condition):
    deadline = time.monotonic() + 60
    while not condition():
        saver.serve(now)
        assert time.monotonic() < deadline
        time.sleep(0.001)  # leaves the CPU to the writing process


def test_a_full_folder_keeps_its_files_and_takes_more_once_there_is_room(tmp_path, snapshot):
    (tmp_path / "notes.txt").write_bytes(bytes(10_000))  # not ours, so it does not count
    saver = Saver(Folder.of(str(tmp_path), 0.001), "node", ".csv")
    assert not saver.problem
    files = [saver.add(snapshot) for _ in range(MOST_WAITING + 1)]
    assert (len(set(files)), saver.lost) == (MOST_WAITING + 1, 1)
    serve_until(saver, 0.0, lambda: saver.problem)
    assert "black_box.max_disk_use (0.001 MB)" in saver.problem
    assert len(read_recording(files[0]).times) == 200
    assert sorted(tmp_path.glob("black_box*")) == files[:1]
    files[0].rename(tmp_path / "kept.csv")
    serve_until(saver, RETRY, lambda: len(saver.waiting) == MOST_WAITING - 2)
    assert saver.close(60.0) == []
    assert sorted(tmp_path.glob("black_box*")) == files[1:2]
    assert [path for path, _ in saver.waiting] == files[2:-1]


def test_what_is_handed_over_at_the_end_is_saved_after_it(tmp_path, snapshot):
    saver = Saver(Folder.of(str(tmp_path), 1.0), "node", ".csv")
    files = [saver.add(snapshot) for _ in range(2)]
    saver.serve(0.0)
    saver.close(0.3)
    serve_until(saver, -1.0, files[-1].exists)
    assert [len(read_recording(file).times) for file in files] == [200] * 2


def test_a_cause_cannot_lead_out_of_the_folder(tmp_path):
    file = Folder.of(str(tmp_path), 1.0).new_file("node", "../../a b/" + "x" * 300, ".mcap")
    assert file.parent == tmp_path
    file.touch()
