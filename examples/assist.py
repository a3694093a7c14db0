"""Guide the arm by hand, with the same push of 10 N under more and more assistance."""

import numpy as np
from bench import Bench, draw

from dynamics_node import Wrench

travel, effort = {}, {}
for name, assist in {
    "gravity alone": {"friction": 0.0},
    "and 80 % of friction": {"friction": 0.8},
    "and a gain of 1": {"friction": 0.8, "gain": 1.0},
}.items():
    bench = Bench({"mode": "assist", "assist": assist})
    bench.plant.wrenches = [Wrench(force=(0, 10, 0))]
    log = bench.run(0.5, lambda b=bench: (b.shift()[1], b.controller.command.effort[0]))
    travel[name], effort[name] = np.transpose(log)
    print(f"With {name.removeprefix('and ')}: {travel[name][-1]:.0f} mm in half a second.")
draw("assist: a push of 10 N", {"travel [mm]": travel, "effort of base_yaw [N m]": effort})
