"""Keep a path, and find a timing that the drives can carry."""

from dynamics_node.analysis.retiming.methods import METHODS, TOLERANCE, retime

__all__ = ["METHODS", "TOLERANCE", "retime"]
