"""Motions: waypoints, the one curve through them, limits, joining and stopping; and recordings."""

from dynamics_node.errors import require_core

require_core()
