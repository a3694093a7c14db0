"""Push on a tool that is stiff along x and soft along y, and read the push without a sensor."""

import numpy as np
from bench import Bench, draw

from dynamics_node import Wrench

bench = Bench(
    {
        "mode": "cartesian_impedance",
        "task.stiffness": [2000, 500, 2000, 30, 30, 30],
        "observer.enabled": True,
        "actuators.all.coulomb_friction": 0.0,  # it would hold the tool short of the spring's law
    }
)
felt = bench.controller.interaction.external_wrench  # ~/external_wrench, but in root axes
bench.plant.wrenches = [Wrench(force=(-10, 10, 0))]
log = bench.run(1.0, lambda: [*bench.shift(), *felt()[:3]])
print("Deflection {0:.0f} and {1:.0f} mm; force {3:.0f} and {4:.0f} N.".format(*log[-1]))
bench.plant.wrenches = []
log += bench.run(0.8, lambda: [*bench.shift(), *felt()[:3]])

x, y, _, force_x, force_y, _ = np.transpose(log)
draw(
    "cartesian_impedance: 10 N on each of two axes, for one second",
    {
        "deflection [mm]": {"x, 2000 N/m": x, "y, 500 N/m": y},
        "observed force [N]": {"x": force_x, "y": force_y},
    },
)
