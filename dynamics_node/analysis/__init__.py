"""Whether a motion can run: feasibility, heat, braking, energy and retiming."""
