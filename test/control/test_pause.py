"""With simulated time, a pause is no silence of the driver, and all else still is."""

import pytest

from dynamics_node.control.ros2_control.pause import PauseDetector

TIMEOUT = 0.1  # [s]


def silence(clock, last_stamp=6.0, clock_before=lambda wall: 5 + wall):
    """Return what counts of 10 s without states, after one second with them."""
    pauses = PauseDetector()
    for step in range(1001):
        wall = step / 1000
        pauses.update(wall, clock_before(wall), last_stamp - 1 + wall, TIMEOUT / 2)
    assert pauses.lost == pytest.approx(0.0, abs=1e-9)
    for step in range(1, 1001):
        pauses.update(1 + step / 100, clock(step / 100), last_stamp, TIMEOUT / 2)
    return 10 - pauses.lost, pauses


def test_a_pause_and_single_steps_stay_short_of_the_timeout():
    for clock in (lambda _: 6.0, lambda wall: 6 + 0.001 * int(wall)):
        counted, pauses = silence(clock)
        assert counted == pytest.approx(TIMEOUT / 2)
        assert pauses.paused
    pauses.update(11.001, 6.01, 6.01, TIMEOUT / 2)
    assert not pauses.paused
    assert pauses.lost == pytest.approx(10 - TIMEOUT / 2, abs=0.002)


@pytest.mark.parametrize(("pace", "expected"), [(1.0, 10.0), (0.1, 1.0), (20.0, 10.0)])
def test_a_dead_driver_counts_by_the_slower_clock(pace, expected):
    counted, pauses = silence(lambda wall: 6 + pace * wall)
    assert counted == pytest.approx(expected)
    assert not pauses.paused


@pytest.mark.parametrize("stuck", [0.0, 42.0])
def test_a_clock_that_the_states_do_not_follow_hides_nothing(stuck):
    assert silence(lambda _: stuck, 1.7e9, lambda _: stuck)[0] == 10


def test_a_clock_that_ticks_rarely_loses_no_time_while_states_come():
    assert silence(lambda _: 6.0, clock_before=lambda wall: 5 + int(10 * wall) / 10)[1].paused


def test_a_stall_of_our_own_counts_before_the_clock_is_read_again():
    pauses = PauseDetector()
    pauses.update(1.0, 6.0, 6.0, TIMEOUT / 2)
    pauses.update(1.4, 6.0, 6.4, TIMEOUT / 2)
    assert pauses.lost == pytest.approx(0.0)
