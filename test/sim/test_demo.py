"""The demo as a user runs it: a process of its own, which starts the nodes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from apir_shield_ros.demo import main
from apir_shield_ros.errors import ConfigError

pytest.importorskip("mujoco")
pytest.importorskip("rosbags")
pytestmark = pytest.mark.usefixtures("ros_environment")


def command(out, *options):
    return [sys.executable, "-m", "apir_shield_ros", "demo", "--out", str(out), *options]


def demo(out, *options, **how):
    return subprocess.run(command(out, *options), capture_output=True, text=True, **how)


def environments_of_nodes(out):
    """Of each living process that logs into this demo's folder."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            entries = path.read_bytes().decode(errors="replace").split("\0")
            if f"ROS_LOG_DIR={out / 'logs'}" in entries:
                found.append(dict(entry.split("=", 1) for entry in entries if "=" in entry))
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_it_passes_without_torch_or_a_display_and_replaces_its_earlier_result(tmp_path):
    out = tmp_path / "out"
    (out / "recording").mkdir(parents=True)
    (out / ".apir_shield_demo").touch()
    (out / "notes.txt").write_text("mine")
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    result = demo(out, "--seconds", "8", env=os.environ | {"PYTHONPATH": paths, "DISPLAY": ""})
    assert result.returncode == 0, result.stdout + result.stderr
    assert "violations  0 in" in result.stdout
    assert "refused     work " in result.stdout
    assert json.loads((out / "replay" / "summary.json").read_text())["duration_s"] >= 7
    assert "joint1" in (out / "demo.svg").read_text()
    assert (out / "notes.txt").read_text() == "mine"
    assert not environments_of_nodes(out)


def test_it_fails_when_the_node_lets_more_through_than_the_file_allows(tmp_path):
    loosened = {
        "limits.joint7.lower": -3.5,
        "limits.joint7.upper": 3.5,
        "limits.joint7.max_rate": 6,
        "max_acceleration": 50,
        "profiles.careful.max_rate": 1.9,
        # In every mode, since slow discovery can make the run miss the first spell of work.
        "profiles.careful.joint7.max_rate": 6,
    }
    options = [word for key, value in loosened.items() for word in ("--set", f"{key}:={value}")]
    result = demo(tmp_path, "--seconds", "8", *options)
    assert result.returncode == 1
    assert "FAILED: violated range, rate, acceleration, profile" in result.stderr


def test_it_fails_when_nothing_flows(tmp_path):
    result = demo(tmp_path, "--set", "inputs.policy.topic:=elsewhere")
    assert result.returncode == 1
    assert "nothing flowed (no message on /actuator/command)" in result.stderr


def test_it_fails_with_the_reason_when_a_node_dies(tmp_path):
    result = demo(tmp_path, "--set", "gamma:=3")
    assert result.returncode == 1
    assert "apir_node ended with code 2" in result.stderr
    assert "gamma" in result.stderr
    assert not environments_of_nodes(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_its_nodes_stay_on_loopback_and_end_with_it(tmp_path, number):
    outside = os.environ | {"ROS_STATIC_PEERS": "127.0.0.1"}
    del outside["ROS_AUTOMATIC_DISCOVERY_RANGE"]
    process = subprocess.Popen(
        command(tmp_path),
        env=outside,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        log = tmp_path / "logs" / "sim.log"
        wait_for(lambda: log.exists() and "commands for" in log.read_text())
        nodes = environments_of_nodes(tmp_path)
        assert len(nodes) == 4
        for environment in nodes:
            assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
            assert environment["ROS_DOMAIN_ID"] != outside["ROS_DOMAIN_ID"]
            assert "ROS_STATIC_PEERS" not in environment
        with pytest.raises(ConfigError, match="another demo is writing"):
            main(["--out", str(tmp_path)])
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode != 0
    finally:
        process.kill()
    if number == signal.SIGKILL:
        wait_for(lambda: not environments_of_nodes(tmp_path))
    assert not environments_of_nodes(tmp_path)


def test_it_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "logs").mkdir()
    with pytest.raises(ConfigError, match="did not write"):
        main(["--out", str(tmp_path)])
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]
