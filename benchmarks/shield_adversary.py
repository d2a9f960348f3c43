"""Over a million ticks against an adversary who picks requests, drain, noise and drops.

A limit counts as crossed beyond a billionth of the span, the solver's coarsest unit.
"""

import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))

from shield_support import Adversary, example

RUNS = {"drone": 500_000, "cell": 300_000, "quadruped": 250_000}


def play(name):
    adversary = Adversary(example(name), random.Random(0))
    start = time.process_time()
    adversary.play(RUNS[name])
    cost = (time.process_time() - start) / RUNS[name]
    counts = RUNS[name], adversary.cycles, adversary.refusals, adversary.violations, adversary.stuck
    cells = [name, *(f"{n:,}" for n in counts), f"{adversary.closest:.1e}", f"{cost * 1e6:.0f} us"]
    return f"| {' | '.join(cells)} |", adversary.violations + adversary.stuck


def main():
    print(
        "| Model | Ticks | Cycles | Requests replaced | Limits crossed | Ticks without a winning "
        "move | Least share left | A tick, with the adversary |\n" + "|---" * 8 + "|"
    )
    with ProcessPoolExecutor(2) as pool:
        rows, failures = zip(*pool.map(play, RUNS), strict=True)
    print("\n".join(rows))
    sys.exit(1 if any(failures) else 0)


if __name__ == "__main__":
    main()
