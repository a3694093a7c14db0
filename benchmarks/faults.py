"""The fault campaign: seeded offline runs of the controller under bad messages and pushes."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.campaign import run_with_faults


def main(argv: Sequence[str] | None = None) -> None:
    """Print the worst of each figure over all runs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="50 runs instead of 1,000")
    parser.add_argument("--no-integral", action="store_true", help="leave the integral term off")
    arguments = parser.parse_args(argv)
    seeds = range(50 if arguments.quick else 1000)
    runs = [run_with_faults(seed, integral=not arguments.no_integral) for seed in seeds]
    print(f"{len(runs)} runs; with a non-finite command: {sum(not run.finite for run in runs)}")
    for name, words in (
        ("effort", "effort over its limit"),
        ("rate", "effort rate over its limit"),
        ("distance", "distance from the planned stop [rad]"),
        ("speed", "final speed [rad/s]"),
    ):
        seed = max(seeds, key=lambda seed, name=name: getattr(runs[seed], name))
        print(f"largest {words}: {getattr(runs[seed], name):.4f} (seed {seed})")
    print(f"further than 0.05 rad: {sum(run.distance > 0.05 for run in runs)}")
    print("latched faults:", dict(Counter(run.fault or "none" for run in runs)))


if __name__ == "__main__":
    main()
