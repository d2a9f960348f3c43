"""Replay's speed against real time, and how its time and memory grow with the bag.

Each case runs the whole command in a process of its own: start-up, output bag and report included.
"""

import math
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.messages.encode import Encoder
from apir_shield_ros.messages.types import FLOAT64_ARRAY, JOINT_STATE
from apir_shield_ros.replay.types import new_message, serialize
from apir_shield_ros.replay.writer import BagWriter

RATE = 500
JOINTS = tuple(f"joint_{index}" for index in range(12))
PARAMETERS = {
    "rate": RATE,
    "interface": "position",
    "command_mode": "direct",
    "joints": JOINTS,
    "lower": -1.0,
    "upper": 1.5,
    "max_rate": 6.0,
}
# The child reports its own peak memory, since getrusage would include its parent's.
CHILD = """import sys
from apir_shield_ros.cli import main
status = main()
print(open("/proc/self/status").read())
sys.exit(status)"""


class Case(NamedTuple):
    name: str
    seconds: int
    policy_rate: int = 50
    tracking: bool = True
    images: bool = False


CASES = (
    Case("policy at 50 Hz, `joint_states` at 500 Hz", 60),
    Case("the same, ten times as long", 600),
    Case("the first, with 140 MB of images", 60, images=True),
    Case("the first, without `max_tracking_error`", 60, tracking=False),
    Case("policy and `joint_states` at 500 Hz", 60, policy_rate=500),
)


def record(path: Path, case: Case) -> None:
    noise = np.random.default_rng(0)
    command, state = (
        Encoder(Output("", kind, JOINTS, "position"), new_message, serialize)
        for kind in (FLOAT64_ARRAY, JOINT_STATE)
    )
    phases = np.arange(len(JOINTS))
    # Not a valid image, so a replay that decoded one would fail.
    image = noise.bytes(320 * 240 * 3)
    with BagWriter(path) as bag:
        bag.add_topic("/policy/command", FLOAT64_ARRAY)
        bag.add_topic("/joint_states", JOINT_STATE)
        bag.add_topic("/image", "sensor_msgs/msg/Image")
        for tick in range(case.seconds * RATE):
            now = 1_800_000_000 * SECOND + tick * SECOND // RATE
            wave = np.sin(tick / RATE + phases)
            bag.write("/joint_states", now, state.encode(0.8 * wave, now))
            if tick % (RATE // case.policy_rate) == 0:
                values = 1.5 * wave + noise.normal(0, 0.2, len(JOINTS))
                bag.write("/policy/command", now, command.encode(values, now))
            if case.images and tick % 50 == 0:
                bag.write("/image", now, image)


def measure(case: Case) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    with TemporaryDirectory() as name:
        bag, config, out = (Path(name, part) for part in ("bag", "params.yaml", "out"))
        record(bag, case)
        error = 0.5 if case.tracking else math.inf
        write_parameters(config, PARAMETERS | {"max_tracking_error": error})
        words = ["replay", bag, "--config", config, "--out", out, "--quiet"]
        start = time.perf_counter()
        status = subprocess.check_output([sys.executable, "-c", CHILD, *words], text=True)
        seconds = time.perf_counter() - start
        return seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    print(
        f"| {len(JOINTS)} joints at {RATE} Hz | Bag, s | Replay, s | Times real time | Memory, MB |"
    )
    print("|---|---|---|---|---|")
    results = []
    for case in CASES:
        results.append(measure(case))
        seconds, memory = results[-1]
        cells = (case.name, case.seconds, f"{seconds:.2f}", f"{case.seconds / seconds:.1f}")
        print("|", " | ".join(map(str, cells)), f"| {memory:.0f} |", flush=True)
    (short, small), (long, large) = results[:2]
    print(f"\nTen times the bag took {long / short:.1f} times as long, ", end="")
    print(f"and {large / small:.2f} times the memory.")


if __name__ == "__main__":
    main()
