"""One run of the demo, from its options to its exit code."""

import argparse
import fcntl
import math
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from apir_shield_ros.config.system import read_system
from apir_shield_ros.demo.processes import NodeDiedError, running
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.isolation import isolated_environment
from apir_shield_ros.share import config_dir

LONGEST_RUN = 600.0
PICTURED = ("joint1", "joint4")
_MARKER = ".apir_shield_demo"
_BAG, _LOGS, _REPLAY, _PICTURE = "recording", "logs", "replay", "demo.svg"
_NEEDS = {
    "rclpy": "source a ROS 2, or pip install 'apir_shield_ros[jazzy]'",
    "mujoco": "pip install 'apir_shield_ros[sim]'",
    "rosbags": "pip install 'apir_shield_ros[replay]'",
}


def run(argv: Sequence[str]) -> int:
    """See `main`."""
    options = _parse(argv)
    for module, advice in _NEEDS.items():
        if find_spec(module) is None:
            raise ConfigError(f"the demo needs {module}: {advice}")
    with _own_folder(options.out):
        try:
            return _run_in(options.out, options.seconds, options.set)
        except NodeDiedError as error:
            print(f"FAILED: {error}", file=sys.stderr)
            return 1


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="apir_shield demo",
        description="Run the safety nodes between a deliberately bad policy and a simulated arm, "
        "on loopback only, and measure what reaches the actuators.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: %(default)s")
    add("--seconds", type=float, default=20.0, help="of simulated time; default: %(default)g")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="change a parameter of the APIR node but not of the check, to see the demo fail",
    )
    options = parser.parse_args(list(argv))
    if not 1 <= options.seconds <= LONGEST_RUN:
        parser.error(f"--seconds must be from 1 to {LONGEST_RUN:g}")
    return options


def _run_in(out: Path, seconds: float, overrides: Sequence[str]) -> int:
    from apir_shield_ros.demo.findings import Findings, topics_of
    from apir_shield_ros.demo.recorder import record
    from apir_shield_ros.replay import replay
    from apir_shield_ros.replay.writer import BagWriter

    config = config_dir() / "sim" / "arm.yaml"
    apir, shield = read_system(config)
    assert apir is not None
    assert shield is not None
    file = ["--params-file", str(config)]
    nodes = {
        "apir": [*file, *(word for rule in overrides for word in ("-p", f"apir:{rule}"))],
        "shield": file,
        "policy": [*file, "-p", "policy:policy:=bad"],
        "sim": file,
    }
    topics, logs = topics_of(apir, shield), out / _LOGS
    logs.mkdir()
    with isolated_environment() as isolated, _environment(isolated | {"ROS_LOG_DIR": str(logs)}):
        print(
            f"A bad policy drives a simulated arm for {seconds:g} s "
            f"(loopback only, ROS domain {isolated['ROS_DOMAIN_ID']})...",
            flush=True,
        )
        with _unwinding_on_signals(), running(nodes, logs) as check:
            records = record(topics, f"/{apir.output.topic}", seconds, check)
    with BagWriter(out / _BAG) as bag:
        for topic, kind in topics.items():
            bag.add_topic(topic, kind)
        for time, topic, data in records:
            bag.write(topic, time, data)

    findings = Findings(out / _BAG, apir, shield)
    if not findings.flowed:
        cause = f"no message on {', '.join(findings.silent)}" if findings.silent else "no motion"
        print(f"FAILED: nothing flowed ({cause}). The nodes' logs are in {logs}.", file=sys.stderr)
        return 1
    print(f"\n{findings.table()}\n", flush=True)
    # A recording that began late replays in other modes, which the recorded arm does not follow.
    result = replay(out / _BAG, config, out / _REPLAY, thresholds={"latches": math.inf})
    (out / _PICTURE).write_text(result.picture(PICTURED), encoding="utf-8")
    print(f"bag         {out / _BAG}\nplot        {out / _PICTURE}\nreport      {result.report}\n")
    broken = [kind for kind, count in findings.violations.items() if count] + result.failures
    if broken:
        print(f"FAILED: violated {', '.join(broken)}.", file=sys.stderr)
        return 1
    print("PASSED: nothing outside the limits reached the actuators.")
    return 0


@contextmanager
def _own_folder(out: Path) -> Iterator[None]:
    """Clear what an earlier demo left in `out`, and keep another one out meanwhile."""
    out.mkdir(parents=True, exist_ok=True)
    if not (out / _MARKER).exists() and any(out.iterdir()):
        raise ConfigError(f"{out} holds files that the demo did not write; choose another --out")
    with (out / _MARKER).open("a") as marker:
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"another demo is writing to {out}; choose another --out") from None
        for name in (_BAG, _LOGS, _REPLAY):
            if (out / name).exists():
                shutil.rmtree(out / name)
        (out / _PICTURE).unlink(missing_ok=True)
        yield


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """DDS reads this process's own environment, so handing it to the nodes is not enough."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """On SIGTERM too, wait for the nodes and give back DDS's shared memory."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
