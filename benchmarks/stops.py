"""Whether anything holds up the stop: listeners that come and go, and a node that dies.

The driver is an ordinary reliable subscriber with the middleware's defaults. The exit code is 1
after a gap of over 50 ms in its messages, or a stop that took the watchdog over 100 ms.
"""

import argparse
import os
import signal
import sys
import time

import numpy as np
from _nodes import Recorder, print_row, private_ros, start_peer

from apir_shield_ros.messages.types import FLOAT64_ARRAY
from apir_shield_ros.nodes.transport import new_message

JOINTS, STOP, LONGEST_GAP, LATEST_STOP = 12, 0.25, 50, 100
APIR = {
    "joints": [f"j{index}" for index in range(JOINTS)],
    "interface": "effort",
    "command_mode": "target",
    "rate": 500,
    "lower": -0.5,
    "upper": 1.0,
    "stop_value": STOP,
    "wait_for_watchdog": True,
}
RANDOM = np.random.default_rng(0)


def set_up(ros, shared_memory):
    """Returns the driver, and a function that starts one of our nodes."""

    def start(name, *arguments):
        if shared_memory:
            os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "DEFAULT"
        node = ros.start(name, *arguments)
        os.environ.pop("FASTDDS_BUILTIN_TRANSPORTS", None)
        return node

    start("watchdog")
    ros.stream(FLOAT64_ARRAY, "policy/command", new_message(FLOAT64_ARRAY, data=[9.0] * JOINTS))
    return Recorder(ros, FLOAT64_ARRAY, reliable=True), start


def wait_until_driven(ros, driver):
    driver.take()
    ros.wait_for(lambda: any(message.data[0] > 0.9 for message in driver.take()[1]))


def gaps(rounds, shared_memory):
    """For each listener that is started and killed, the driver's longest wait in milliseconds."""
    found = []
    with private_ros() as ros:
        driver, start = set_up(ros, shared_memory)
        start("apir", APIR)
        wait_until_driven(ros, driver)
        last = ros.wait_for(lambda: driver.take()[0])[-1]
        for _ in range(rounds):
            listener = start_peer(ros, "listener", JOINTS)
            ros.wait_for(lambda peer=listener: "heard" in peer.log)
            time.sleep(RANDOM.uniform(0, 0.3))
            listener.kill()
            listener.wait()
            times = [last, *ros.wait_for(lambda: driver.take()[0])]
            found.append(np.diff(times).max() / 1e6)
            last = times[-1]
    return found


def stop_delays(rounds, shared_memory):
    """For each signal, the milliseconds until the stop has reached the driver."""
    delays = {signal.SIGSTOP: [], signal.SIGKILL: []}
    with private_ros() as ros:
        driver, start = set_up(ros, shared_memory)
        for _ in range(rounds):
            node = start("apir", APIR)
            for number, found in delays.items():
                wait_until_driven(ros, driver)
                time.sleep(RANDOM.uniform(0, 0.1))
                driver.take()
                signalled, stops = time.time_ns(), []
                node.send_signal(number)
                while not stops and time.time_ns() - signalled < 3e9:
                    time.sleep(0.12)
                    stops = [t for t, m in zip(*driver.take(), strict=True) if m.data[0] == STOP]
                found.append((stops[0] - signalled) / 1e6 if stops else np.inf)
                node.send_signal(signal.SIGCONT)
            node.wait()
    return delays


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--only", choices=("listeners", "watchdog"))
    parser.add_argument("--shared-memory", action="store_true", help="leave Fast DDS as it comes")
    options = parser.parse_args()
    print_row("Event", "Rounds", "Median, ms", "Longest, ms", "Target, ms", "Over it", header=True)
    misses = []

    def row(name, found, target):
        misses.append(sum(each > target for each in found))
        figures = (f"{figure:.0f}" for figure in (np.median(found), max(found)))
        print_row(name, len(found), *figures, target, misses[-1])

    if options.only != "watchdog":
        found = gaps(options.rounds, options.shared_memory)
        row("A listener is started and killed: the driver's longest wait", found, LONGEST_GAP)
    if options.only != "listeners":
        for number, found in stop_delays(options.rounds, options.shared_memory).items():
            row(f"{number.name} to the node: until the driver has the stop", found, LATEST_STOP)
    sys.exit(any(misses))


if __name__ == "__main__":
    main()
