"""True lab histories, each told to a site through a random mixture of forms, posts and files.

The histories are simulated and have no slip in them, so whatever is put to QA is needless.

    python benchmarks/record.py [FIRST_SEED LAST_SEED]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.lab_history import Telling

WEEKS = 4


def main(first=100, last=119):
    print("| Seed | Specimens | Counted twice | Lost | Put to QA |\n|--:|--:|--:|--:|--:|")
    tallies = []
    for seed in range(first, last + 1):
        with tempfile.TemporaryDirectory() as scratch:
            tallies.append(vars(Telling(Path(scratch), seed, WEEKS).play()).values())
        print(f"| {seed} | {' | '.join(map(str, tallies[-1]))} |", flush=True)
    totals = [sum(column) for column in zip(*tallies, strict=True)]
    print(f"| All | {' | '.join(map(str, totals))} |")
    print(f"\nPut to QA needlessly: {totals[-1] / totals[0]:.2%}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
