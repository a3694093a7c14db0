"""Jog the tool forwards until the arm is stretched, and back again. This is the default mode."""

import numpy as np
from bench import Bench, draw

bench = Bench({})


def jog(speed: float, duration: float) -> np.ndarray:
    """Send a twist along x at 50 Hz, as a joystick does; return the tool's shifts [mm]."""
    shifts = []
    for _ in range(round(duration * 50)):
        bench.controller.interaction.jog([speed, 0, 0, 0, 0, 0])  # what ~/target_twist does
        shifts += bench.run(0.02, bench.shift)
    return np.array(shifts)


out = jog(0.2, 2.0)
print(f"Stopped after {out[-1, 0]:.0f} mm. {bench.controller.streams.warning}")
shift = np.vstack([out, jog(-0.2, 0.6)])
print(f"Back at {shift[-1, 0]:.0f} mm; at most {np.abs(shift[:, 1:]).max():.1f} mm off the line.")
draw(
    "Jogging to the edge of the workspace, and back",
    {
        "shift [mm]": dict(zip("xyz", shift.T, strict=True)),
        "speed [m/s]": {"x": np.diff(shift[:, 0])},
    },
)
