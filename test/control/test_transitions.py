"""What holds in every combination of states that the supervisor can reach."""

import copy
import re

import pytest

from dynamics_node.control.safety.faults import Fault
from dynamics_node.control.safety.supervisor import (
    PHASES,
    TRANSITIONS,
    Control,
    Event,
    Phase,
    Process,
    Supervisor,
)
from support.robots import ROOT


def states(supervisor):
    return (
        supervisor.control,
        supervisor.feedback,
        supervisor.output,
        supervisor.process,
        supervisor.operator,
    )


@pytest.fixture(scope="module")
def steps():
    """Every (before, event, after), by a search from the initial states."""
    found, seen, frontier = [], set(), [Supervisor()]
    while frontier:
        before = frontier.pop()
        if states(before) not in seen:
            seen.add(states(before))
            for event in Event:
                after = copy.copy(before)
                after.fire(event, Fault(event.name, ""))
                found.append((before, event, after))
                frontier.append(after)
    return found


def test_every_row_can_be_reached(steps):
    assert set(TRANSITIONS) <= {(state, event) for it, event, _ in steps for state in states(it)}


def test_only_a_reset_ends_a_fault_and_the_first_fault_stands(steps):
    for before, event, after in steps:
        assert (after.fault is not None) == (after.phase is Phase.FAULT)
        if before.fault:
            assert after.fault == (None if event is Event.RESET else before.fault)


def test_a_controller_in_charge_always_takes_a_fault(steps):
    taken = [it.fault for before, event, it in steps if before.in_charge and event is Event.FAULT]
    assert taken
    assert all(taken)


def test_control_is_always_taken_by_braking(steps):
    first = {after.control for before, _, after in steps if after.in_charge > before.in_charge}
    assert first == {Control.BRAKING}


def test_whatever_is_not_ready_says_why_and_closing_is_final(steps):
    for before, _, after in steps:
        assert after.ready != bool(after.obstacle())
        assert not (before.process is Process.CLOSING and after.ready)


def test_the_documented_diagram_is_the_state_machine():
    arrows = re.findall(r"^\s+(\w+) --> (\w+): .+$", (ROOT / "docs/safety.md").read_text(), re.M)
    assert {arrow for arrow in arrows if arrow[0] != arrow[1]} == {
        (PHASES[state].value, PHASES[following].value)
        for (state, _), following in TRANSITIONS.items()
        if state in PHASES and PHASES[state] is not PHASES[following]
    }
