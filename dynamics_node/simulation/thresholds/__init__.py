"""Collision thresholds from a run without contact, and the forces that they detect.

``screening`` finds a long run's worst moments, ``replay`` runs the controller's own observer over
them, ``proposal`` sets thresholds above what that felt, and ``forces`` tells what those detect.
"""

from dynamics_node.simulation.thresholds.proposal import Thresholds, propose_thresholds

__all__ = ["Thresholds", "propose_thresholds"]
