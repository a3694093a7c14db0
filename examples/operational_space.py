"""Send the tool to a pose. It goes there on a straight line, at no more than 0.25 m/s."""

import numpy as np
from bench import Bench, draw

bench = Bench({"mode": "operational_space", "observer.cancel_disturbances": True})
target = bench.home.copy()
target[:3, 3] += 0.0, 0.16, -0.12
bench.controller.interaction.aim(target)  # what ~/target_pose does
shift = np.array(bench.run(1.6, bench.shift))

speed = np.linalg.norm(np.diff(shift, axis=0), axis=1)
print(f"Top speed {speed.max():.2f} m/s; {np.linalg.norm(shift[-1] - [0, 160, -120]):.1f} mm left.")
draw(
    "operational_space: a target 200 mm away",
    {"shift [mm]": dict(zip("xyz", shift.T, strict=True)), "speed [m/s]": {"tool": speed}},
)
