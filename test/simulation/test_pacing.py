import pytest

from dynamics_node.simulation.pacing import Lockstep, RealTime


def test_real_time_catches_up_after_a_short_stall_and_gives_up_a_long_one():
    pace = RealTime(0.001, now=10.0)
    assert [pace.steps_due(10 + ms / 1000) for ms in (0.5, 1.5, 1.6, 31.5)] == [0, 1, 0, 30]
    assert pace.skipped == 0
    assert pace.steps_due(11.0315) == 250
    assert pace.skipped == pytest.approx(0.75)
    assert pace.deadline == pytest.approx(11.032)


def test_lockstep_steps_at_once_when_every_copy_of_a_state_is_answered():
    pace = Lockstep(state_timeout=0.09)
    for now in (0.0, 0.03, 0.06):
        pace.sent(now, probing=False)
        assert pace.deadline == pytest.approx(now + 0.03)
    pace.received(0.07)
    pace.received(0.07)
    assert pace.deadline > 0.07
    pace.received(0.07)
    assert (pace.answered, pace.deadline) == (True, 0.07)


def test_lockstep_forgets_lost_states_after_one_wait():
    pace = Lockstep(state_timeout=0.09)
    for now in (0.0, 0.02, 0.04):
        pace.sent(now, probing=True)
    pace.received(0.05)
    assert pace.deadline == pytest.approx(0.08)
    pace.sent(0.08, probing=False)
    pace.received(0.081)
    assert pace.deadline == 0.081
