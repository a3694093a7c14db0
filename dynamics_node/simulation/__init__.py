"""The simulated robot with its imperfections, and rehearsals against it."""
