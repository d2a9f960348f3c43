"""Both safety nodes under faults, with 12 efforts at 1 kHz and a hostile policy.

A separate subscriber checks every output against the limits, and against max_rate.
The exit code is 1 after any breach.
"""

import argparse
import os
import signal
import subprocess
import sys
import time

import numpy as np
from _nodes import Recorder, print_row, private_ros, resident_megabytes, start_peer

from apir_shield_ros.apir.audit import Audit
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.messages.types import FLOAT64_ARRAY, STRING

JOINTS, LOWER, UPPER, MAX_RATE, STOP = 12, -0.5, 1.0, 20.0, 0.25
APIR = {
    "joints": [f"j{index}" for index in range(JOINTS)],
    "interface": "effort",
    "command_mode": "direct",
    "rate": 1000,
    "lower": LOWER,
    "upper": UPPER,
    "max_rate": MAX_RATE,
    "stop_value": STOP,
}
MODES = {"modes": ["work", "careful"], "mode_timeout": 0.3, "profiles.careful.upper": 0.4}
MODEL = """
tick: 0.05
start: careful
modes: {work: {to: all}, careful: {to: all}}
goal: {modes: [careful]}
fallback: careful
"""


class Bench:
    def __init__(self, ros):
        self.ros, self.breaches = ros, 0
        self.recorder = Recorder(ros, FLOAT64_ARRAY)
        (ros.folder / "modes.yaml").write_text(MODEL)
        self.node = ros.start("apir", APIR | MODES)
        self.shield, self.policy = self.start_shield(), start_peer(ros, "hostile", JOINTS)
        self.last, self.audit = None, Audit(apir_settings(APIR))
        self.wait_until(lambda rows: (rows != STOP).any())

    def start_shield(self):
        values = {"model": "modes.yaml", "assume_start": True, "input.type": STRING}
        return self.ros.start("shield", values)

    def reset(self):
        self.count = self.outside = self.leaps = self.gap = 0
        self.began = self.latest = time.time_ns()

    def read(self):
        times, messages = self.recorder.take()
        rows = np.array([message.data for message in messages]).reshape(-1, JOINTS)
        if not times:
            return rows
        if self.last is None:
            self.last = rows[:1]
            self.reset()
        broken = self.audit.check(rows)
        gaps = np.diff([self.latest, *times])
        self.count += len(rows)
        self.outside += int(broken["range"].sum())
        self.leaps += int(broken["rate"].any(axis=1).sum())
        self.gap = max(self.gap, gaps.max())
        self.last, self.latest = rows[-1:], times[-1]
        return rows

    def watch(self, seconds, each_second=lambda: None):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            each_second()
            for _ in range(20):
                time.sleep(0.05)
                self.read()

    def wait_until(self, condition):
        self.ros.wait_for(lambda: len(rows := self.read()) and condition(rows))

    def row(self, name, note="", continuous=True):
        self.read()
        share = f"{100 * self.count / ((self.latest - self.began) / 1e6):.2f}" if continuous else ""
        gap = f"{self.gap / 1e6:.1f}" if continuous else ""
        print_row(name, self.count, self.outside, self.leaps, share, gap, note)
        self.breaches += self.outside + self.leaps + (self.node.poll() is not None)
        self.reset()

    def soak(self, seconds):
        rng, memory = np.random.default_rng(0), []

        def retune():
            joint = f"limits.j{rng.integers(JOINTS)}"
            values = {f"{joint}.upper": rng.uniform(0.4, UPPER), f"{joint}.p1": rng.uniform(5, 99)}
            (result, _) = self.ros.set_parameters("/apir", values)
            self.breaches += not result.successful
            memory.append(resident_megabytes(self.node))

        self.watch(seconds, retune)
        early = memory[len(memory) // 10]
        note = (
            f"{len(memory)} retunes; {early:.1f} MB after a tenth, {memory[-1]:.1f} MB at the end"
        )
        self.row(f"Soak, {seconds:g} s", note)

    def flood(self):
        flood = start_peer(self.ros, "hostile", JOINTS, 10_000)
        self.watch(2)
        self.reset()
        self.watch(10)
        self.row("Commands at 10 kHz")
        flood.kill()

    def busy_cpu(self):
        spin = "import time\nend = time.time() + 10\nwhile time.time() < end: pass"
        cores = len(os.sched_getaffinity(0))
        loads = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(2 * cores)]
        self.watch(10)
        for load in loads:
            load.wait()
        self.row("Two busy processes a core")

    def frozen_subscriber(self):
        listener = start_peer(self.ros, "listener", JOINTS)
        self.ros.wait_for(lambda: self.ros.node.count_subscribers("actuator/command") == 2)
        self.watch(1)
        self.reset()
        listener.send_signal(signal.SIGSTOP)
        self.watch(10)
        self.row("A reliable subscriber freezes")
        listener.kill()

    def restart(self, name, process, start):
        self.wait_until(lambda rows: (rows[-1] != STOP).any())
        process.kill()
        self.watch(1)
        self.breaches += bool((self.last != STOP).any())
        stopped = "stopped" if (self.last == STOP).all() else "NOT stopped"
        restarted = time.monotonic()
        start()
        self.wait_until(lambda rows: (rows != STOP).any())
        note = f"{stopped}; moving {time.monotonic() - restarted:.1f} s after the restart"
        self.row(f"The {name} is killed and restarted", note)

    def lifecycle(self):
        memory = []
        for _ in range(100):
            for label in ("deactivate", "cleanup", "configure", "activate"):
                self.breaches += not self.ros.transition("/apir", label)
                if label == "cleanup":
                    self.read()
                    self.breaches += bool((self.last != STOP).any())
            self.wait_until(lambda rows: (rows != STOP).any())
            memory.append(resident_megabytes(self.node))
        note = f"{memory[9]:.1f} MB after 10, {memory[-1]:.1f} MB after 100"
        self.row("100 cycles down to unconfigured and back", note, continuous=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=float, default=20, help="seconds")
    options = parser.parse_args()
    columns = ("Outputs", "Outside limits", "Over max_rate", "Delivered, %", "Longest gap, ms")
    print_row("Fault", *columns, "Notes", header=True)
    with private_ros() as ros:
        bench = Bench(ros)
        bench.soak(options.soak)
        bench.flood()
        bench.busy_cpu()
        bench.frozen_subscriber()
        bench.restart("policy", bench.policy, lambda: start_peer(ros, "hostile", JOINTS))
        bench.restart("shield", bench.shield, bench.start_shield)
        bench.lifecycle()
    sys.exit(bool(bench.breaches))


if __name__ == "__main__":
    main()
