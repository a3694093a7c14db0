"""What the black box keeps, how it reads back, and what ``dynamics report`` makes of it."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node import Payload
from dynamics_node.control.safety.black_box import AFTERMATH
from dynamics_node.errors import InputError
from dynamics_node.report.monitors import trips
from dynamics_node.report.recording_summary import Review
from support.cli import dynamics
from support.recorded_rig import saved, with_black_box
from support.rig import Rig
from support.robots import CONFIG, own_robot

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"black_box.duration": 0.5, "simulation.rate": 250.0})
PERIOD = 1 / 250


def swinging(**changes):
    rig = with_black_box(Rig(ROBOT.with_parameters(changes), START))
    rig.move_to(START + 1.0, 2.0)
    rig.run(0.8)
    return rig


def until_fault(rig):
    """Return the time of the fault on the rig's clock, and run on until it is complete."""
    for _ in range(1000):
        rig.step()
        if rig.fault:
            break
    time, rig.plant.disturbance = rig.time, None
    rig.run(AFTERMATH + 0.02)
    return time


def push(rig, effort):
    rig.plant.disturbance = np.array([0.0, effort])


def jump(rig):
    rig.deliver = lambda state: [state._replace(position=state.position + 1.0)]


@pytest.mark.parametrize("suffix", [".mcap", ".csv"])
def test_a_snapshot_reads_back_as_the_cycles_around_the_fault(tmp_path, suffix):
    rig = swinging(**{"safety.max_tracking_error": 0.01})
    push(rig, 3.0)
    until_fault(rig)
    (snapshot,) = rig.snapshots
    rig.run(1.0)  # the ring goes on, and leaves the snapshot alone
    recording = saved(snapshot, tmp_path / f"box{suffix}")
    ((time, text),) = recording.faults
    assert text == f"tracking_error: {rig.fault.message}"
    assert 0.5 <= time <= 0.5 + 2.1 * PERIOD
    assert recording.times[-1] - time == pytest.approx(AFTERMATH, abs=1.1 * PERIOD)
    first = np.abs([x.state.time - snapshot.time + time for x in rig.commands]).argmin()
    commands = rig.commands[first : first + len(recording.times)]
    assert_allclose(np.diff(recording.times), PERIOD, atol=1e-8)
    assert_array_equal(recording.positions, [x.state.position for x in commands])
    assert_array_equal(recording.velocities, [x.state.velocity for x in commands])
    assert_array_equal(recording.efforts, [x.state.effort for x in commands])
    assert_array_equal(recording.commands.values, [x.effort for x in commands])
    assert_array_equal(recording.references.values, [x.reference.position for x in commands])
    assert recording.notes == ()
    with pytest.raises(InputError, match="never overwrites"):
        saved(snapshot, tmp_path / f"box{suffix}")


@pytest.mark.parametrize(
    ("kind", "changes", "provoke", "joint"),
    [
        ("tracking_error", {"safety.max_tracking_error": 0.01}, lambda x: push(x, 3.0), "elbow"),
        ("overspeed", {"actuators.elbow.max_velocity": 1.0}, lambda x: push(x, 6.0), "elbow"),
        ("position_limit", {"actuators.elbow.max_position": 0.41}, lambda x: push(x, 3.0), "elbow"),
        (
            "saturation",
            {"actuators.elbow.peak_effort": 4.0, "safety.saturation_time": 0.05},
            lambda x: push(x, -5.0),
            "elbow",
        ),
        (
            "collision",
            {"observer.collision_reaction": "stop", "observer.collision_force": 1000.0},
            lambda x: push(x, 5.0),
            "elbow",
        ),
        ("stale_state", {}, lambda x: setattr(x, "deliver", lambda _: []), ""),
    ],
)
def test_the_monitor_that_tripped_is_at_its_threshold(tmp_path, kind, changes, provoke, joint):
    rig = swinging(**changes)
    provoke(rig)
    until_fault(rig)
    assert [snapshot.cause for snapshot in rig.snapshots] == [kind]
    # The thresholds are those of the recording, not of the robot that the report is given.
    (trip,) = trips(Review(ROBOT, saved(rig.snapshots[0], tmp_path / "box.mcap")))
    (row,) = [row for row in trip.table().rows if row[3] == "tripped"]
    assert (trip.kind, row[1]) == (kind, joint)
    assert 99 < row[2] < 160  # it takes three states in a row


def test_a_fault_without_an_accepted_state_is_saved_too(tmp_path):
    rig = swinging()
    jump(rig)
    until_fault(rig)
    ((_, text),) = saved(rig.snapshots[0], tmp_path / "box.mcap").faults
    assert text.startswith("impossible_jump: In joint_states, the position of")


def test_the_seconds_before_a_long_stall_are_kept(tmp_path):
    rig = swinging()
    rig.time += 30.0
    rig.run(AFTERMATH + 0.02)
    recording = saved(rig.snapshots[0], tmp_path / "box.mcap")
    assert recording.faults[0][0] == pytest.approx(30.5, abs=3 * PERIOD)
    assert np.count_nonzero(recording.times < 1) > 0.49 / PERIOD


def test_commands_without_feedback_are_kept(tmp_path):
    rig = swinging()
    rig.deliver = lambda _: []
    until_fault(rig)
    recording = saved(rig.snapshots[0], tmp_path / "box.mcap")
    assert recording.commands.times[-1] > recording.faults[0][0] > recording.times[-1] + 0.099
    assert_array_equal(recording.commands.values[-1], rig.commands[-1].effort)


def test_positions_that_are_not_finite_leave_commands_but_no_states(tmp_path):
    rig = swinging()
    for _ in range(60):
        rig.time += PERIOD
        rig.box.record(rig.controller.step(rig.time, np.full(2, np.nan)), rig.time)
    recording = saved(rig.box.close(rig.time)[0], tmp_path / "box.mcap")
    assert recording.notes == ()
    assert recording.commands.times[-1] - recording.times[-1] == pytest.approx(60 * PERIOD)


def test_a_paused_simulator_leaves_one_fault_and_a_gap(tmp_path):
    rig = swinging()
    now, command = rig.time, rig.commands[-1]
    for pause in (0.2, 0.25, 0.3):
        rig.box.record(rig.controller.watch(now + pause, 0.01), now + pause)
    for step in range(1, 100):
        if step == 50:
            rig.controller.reset()
        state = command.state.position, np.zeros(2)
        answer = rig.controller.step(now + step * PERIOD, *state, now=now + 0.3 + step * PERIOD)
        rig.box.record(answer, now + 0.3 + step * PERIOD)
    recording = saved(rig.box.close(now + 1)[0], tmp_path / "box.mcap")
    assert len(recording.faults) == 1
    assert np.diff(recording.times).max() == pytest.approx(0.3)


def test_closing_gives_up_faults_whose_aftermath_has_only_begun():
    rig = swinging()
    rig.controller.fault("first", "One.")
    rig.run(0.4)
    rig.controller.reset()
    rig.run(0.02)
    rig.controller.fault("second", "Two.")
    assert not rig.snapshots
    assert [snapshot.cause for snapshot in rig.box.close(rig.time)] == ["first", "second"]
    assert not rig.box.close(rig.time)


def test_a_request_has_each_payload_from_its_own_time(tmp_path):
    rig = swinging()
    rig.controller.set_payload(Payload(mass=0.2))
    rig.run(0.2)
    recording = saved(rig.box.take(), tmp_path / "box.mcap")
    times, held = zip(*recording.configurations, strict=True)
    assert [parameters.payload.mass for parameters in held] == [0.0, 0.2]
    assert times == pytest.approx((0.0, 0.3), abs=2.1 * PERIOD)
    assert not recording.faults


def test_a_simulator_that_starts_over_leaves_times_that_rise(tmp_path):
    rig = swinging()
    snapshot = replace(rig.box.take(), epoch=-100.0)
    assert_allclose(np.diff(saved(snapshot, tmp_path / "box.mcap").times), PERIOD, atol=1e-8)


@pytest.mark.parametrize("dt", [PERIOD, 0.0])
def test_the_ring_does_not_grow_even_if_time_stands_still(dt):
    rig = swinging()
    command = rig.commands[-1]

    def memory_after(cycles):
        for _ in range(cycles):
            command.state.time += dt
            rig.box.record(replace(command), 0.0)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    first, second = memory_after(3000), memory_after(3000)
    tracemalloc.stop()
    assert second - first < 50_000  # 3000 rows take 744,000


def test_the_report_names_what_tripped_and_keeps_a_message_as_text(tmp_path):
    rig = swinging()
    rig.controller.fault("door", '<script>alert("open")</script>,=1+1\nClose it.')
    until_fault(rig)
    for name in ("box.csv", "box.mcap"):
        saved(rig.snapshots[0], file := tmp_path / name)
        (fault,) = dynamics("report", CONFIG / "two_link.urdf", file, "--json").json["faults"]
        assert (fault["kind"], fault["time"]) == ("door", pytest.approx(0.5, abs=2.1 * PERIOD))
    assert ",=" not in (tmp_path / "box.csv").read_text()
    outcome = dynamics("report", CONFIG / "two_link.urdf", file, "--report", tmp_path / "page.html")
    assert outcome.status == 1
    assert "of its threshold" in outcome.out
    page = (tmp_path / "page.html").read_text()
    assert re.search(r"<h2>What tripped at 0.5\d* s: door</h2>\s*<p>&lt;script", page)
    assert "<script" not in page
