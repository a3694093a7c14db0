"""Motions: waypoints, the one curve through them, joining and stopping; and recorded motion."""
