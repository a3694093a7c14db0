"""Failing safe: the supervisor, monitors, shaping, and what is left when feedback ends."""
