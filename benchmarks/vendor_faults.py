"""The fault campaign on bare vendor arms: each way, with adaptation on and off."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.vendor_campaign import CASES, run_with_faults


def main(argv: Sequence[str] | None = None) -> None:
    """Print every failure, and the worst of each figure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of each case")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args(argv)
    first = arguments.first_seed
    seeds = range(first, first + (len(CASES) if arguments.quick else arguments.runs))
    groups: dict[tuple[str, bool], list] = {}
    with ProcessPoolExecutor(2) as pool:
        for seed, run in zip(seeds, pool.map(run_with_faults, seeds), strict=True):
            groups.setdefault(run.case[1:], []).append(run)
            if run.failures:
                print(f"seed {seed}: {', '.join(run.failures)}: {run}", flush=True)
    print("way, adapts: runs, failed; worst drop [m], speed / limit, stray [rad], final speed")
    for (way, adapts), runs in groups.items():
        figures = ("drop", "speed", "stray", "final_speed")
        worst = ", ".join(f"{max(getattr(run, x) for run in runs):.3f}" for x in figures)
        print(f"{way}, {adapts}: {len(runs)}, {sum(bool(run.failures) for run in runs)}; {worst}")
        print("    faults:", dict(Counter(run.fault or "none" for run in runs)))


if __name__ == "__main__":
    main()
