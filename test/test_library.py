"""The names that `dynamics_node` itself offers."""

import dynamics_node


def test_every_name_is_there_under_its_own_name():
    assert {"Controller", "Law", "Effort", "Plant", "check", "retime"} < set(dynamics_node.__all__)
    for name in dynamics_node.__all__:
        assert getattr(dynamics_node, name).__name__ == name
        assert name in dir(dynamics_node)
