"""Motions: waypoints, the one curve through them, joining and stopping; and recorded motion."""

from dynamics_node.errors import require_core

require_core()
