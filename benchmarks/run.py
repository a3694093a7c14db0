"""Run the benchmarks, each in a process of its own. Every figure comes with its baseline."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = sorted({path.stem for path in HERE.glob("*.py")} - {"run", "peers"})


def main() -> int:
    """Return 1 if any of them failed to run."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that they work")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    failed = False
    for name in arguments.names or NAMES:
        print(f"== {name}", flush=True)
        command = [sys.executable, HERE / f"{name}.py", *["--quick"] * arguments.quick]
        failed |= (
            subprocess.run(command, env=environment, timeout=7200, check=False).returncode != 0
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
