"""Walking policies under the imported file and tighter ones: `walking.py [FOLDER[:ROBOT] ...]`.

The folders are those of examples/walk.py; by default, holosoma's G1 as `make` installs it. Each
run lasts 10 s, with a push of 0.4 m/s from a random side every 2 s.
"""

import contextlib
import io
import math
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "examples"))
from walk import import_limits, walk
from walking_policies import find_policy

from apir_shield_ros import Limiter
from apir_shield_ros.config.file import read_parameters

SEEDS, PUSH = range(10), 0.4
VARIANTS = {
    "As imported": {},
    **{f"`p2: {value}`": {"p2": value} for value in (100, 50, 20)},
    **{f"`max_rate: {value}`": {"max_rate": value} for value in (8, 5, 3)},
    **{
        f"`max_tracking_error: {value}`": {"max_tracking_error": value}
        for value in (0.8, 0.5, 0.25)
    },
    **{f"`max_acceleration: {value}`": {"max_acceleration": value} for value in (1000, 300, 100)},
}


def tightened(values, changes):
    """No limit of any joint is widened."""
    values = dict(values)
    for key, value in changes.items():
        for joint in values["joints"]:
            name = f"limits.{joint}.{key}"
            values[name] = min(value, values.get(name, math.inf))
    return values


def column(folder, robot):
    policy = find_policy(Path(folder), robot or "g1")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        imported = read_parameters(import_limits(policy, Path(scratch) / "robot.yaml"))
    free = [walk(policy, None, push=PUSH, seed=seed) for seed in SEEDS]
    cells = [str(sum(run.fell_at is not None for run in free))]
    for changes in VARIANTS.values():
        values = tightened(imported, changes)
        runs = [walk(policy, Limiter(values), push=PUSH, seed=seed) for seed in SEEDS]
        gaps = [abs(a.speed - b.speed) for a, b in zip(runs, free, strict=True)]
        gaps = [gap for gap in gaps if not math.isnan(gap)]
        falls = sum(run.fell_at is not None for run in runs)
        cells.append(f"{falls}, {max(gaps):.3f}" if gaps else str(falls))
    return cells


if __name__ == "__main__":
    sources = sys.argv[1:] or [str(Path(sys.prefix) / "holosoma")]
    columns = [column(*source.partition(":")[::2]) for source in sources]
    print(f"Falls in {len(SEEDS)} runs, and the largest change of speed in the others, in m/s.\n")
    print("| File |", " | ".join(Path(source).name for source in sources), "|")
    print("|---" * (1 + len(sources)) + "|")
    for row in zip(["Without the limiter", *VARIANTS], *columns, strict=True):
        print("|", " | ".join(row), "|")
