"""hardware.launch.py and the parameter and lifecycle verbs, through the real `ros2` command."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from launch_support import ARRAY, array, launch, pid_of, record_arrays, require, ros2, wait_until_at

WHEEL = """\
/**/apir:
  ros__parameters:
    rate: 100
    interface: velocity
    command_mode: target
    command_timeout: 5.0
    joints: [wheel]
    limits:
      wheel: {lower: -1.0, upper: 2.0}
    output: {topic: from_file}
"""
USERS_LAUNCH_FILE = """\
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import PushRosNamespace
from launch_ros.substitutions import FindPackageShare

def safety(**arguments):
    path = PathJoinSubstitution([FindPackageShare("apir_shield_ros"), "launch/hardware.launch.py"])
    arguments["params_file"] = LaunchConfiguration("params_file")
    source = PythonLaunchDescriptionSource(path)
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())

def generate_launch_description():
    return LaunchDescription([
        GroupAction([safety(namespace="left", controller_topic="wheel/commands")]),
        GroupAction([PushRosNamespace("right"), safety()]),
    ])
"""


@pytest.fixture
def params_file(tmp_path):
    path = tmp_path / "my wheel.yaml"
    path.write_text(WHEEL)
    return path


def drive(ros, namespace="", topic="from_file"):
    """Ask for far too much, and wait until the upper limit is sent."""
    sent = record_arrays(ros, f"{namespace}/{topic}")
    ros.stream(ARRAY, f"{namespace}/policy/command", array(50))
    wait_until_at(ros, sent, [2.0])
    return sent


def test_ros2_run_finds_every_executable(ros_environment):
    require("ros2pkg", "ros2run")
    listed = subprocess.check_output(["ros2", "pkg", "executables", "apir_shield_ros"], text=True)
    nodes = {f"{name}_node" for name in ("apir", "shield", "watchdog", "sim", "policy")}
    assert set(listed.split()[1::2]) == {"apir_shield", *nodes}
    command = ["ros2", "run", "apir_shield_ros", "apir_shield", "--help"]
    assert "import-limits" in subprocess.check_output(command, text=True)


def test_the_arguments_win_over_the_file_and_ctrl_c_sends_the_stop(ros, params_file):
    launched = launch(
        ros, "hardware.launch.py", params_file=params_file, namespace="a", controller_topic="cmd"
    )
    sent = drive(ros, "/a", "cmd")
    assert launched.end() == 0
    ros.wait_for(lambda: sent[-1] == [0.0], "the stop")
    assert launched.log.count("process has finished cleanly") == 2


def test_sim_time_reaches_the_node_and_the_watchdog(ros, params_file):
    launch(ros, "hardware.launch.py", params_file=params_file, use_sim_time="true")
    assert ros.get_parameter("/apir", "use_sim_time") is True
    assert ros.get_parameter("/watchdog", "use_sim_time") is True


def test_a_users_launch_file_can_include_it_twice(ros, params_file, tmp_path):
    (tmp_path / "robots.launch.py").write_text(USERS_LAUNCH_FILE)
    launch(ros, tmp_path / "robots.launch.py", params_file=params_file)
    right = record_arrays(ros, "/right/from_file")
    ros.stream(ARRAY, "/right/policy/command", array(-50))
    left = drive(ros, "/left", "wheel/commands")
    wait_until_at(ros, right, [-1.0])
    assert min(left) >= [0.0] >= max(right)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "my wheel.yaml"),
        (WHEEL.replace("upper: 2.0", "upper: -2.0"), "'wheel'"),
        (WHEEL.replace("rate:", "rtae:"), "did you mean 'rate'"),
        (WHEEL.replace("/**/apir", "/elsewhere/apir"), "/elsewhere/apir"),
        (WHEEL.replace("[wheel]", "[wheel"), "line "),
    ],
    ids=["missing", "bad limit", "mistyped key", "no section", "bad yaml"],
)
def test_a_bad_parameter_file_ends_the_launch_with_the_reason(ros, params_file, text, reason):
    params_file.unlink()
    if text is not None:
        params_file.write_text(text)
    launched = launch(ros, "hardware.launch.py", params_file=params_file)
    ros.wait_for(lambda: launched.poll() is not None, "the end of the launch")
    assert launched.returncode == 1
    said = [line for line in launched.log.splitlines() if line.startswith("[apir_node")]
    assert any(reason in line for line in said), launched.log
    assert not Path(f"/proc/{pid_of('watchdog_node', launched)}").exists()


def test_the_watchdog_outlives_a_killed_node_and_sends_the_stop(ros, params_file):
    launched = launch(ros, "hardware.launch.py", params_file=params_file)
    sent = drive(ros)
    ros.wait_for(lambda: ros.node.count_publishers("/from_file") == 2, "the watchdog")
    wait_until_at(ros, sent, [2.0])
    os.kill(pid_of("apir_node", launched), signal.SIGKILL)
    ros.wait_for(lambda: "process has died" in launched.log and sent[-1] == [0.0], "the stop")
    assert launched.poll() is None


def test_a_killed_watchdog_is_started_again(ros, params_file):
    launched = launch(ros, "hardware.launch.py", params_file=params_file)
    drive(ros)
    os.kill(pid_of("watchdog_node", launched), signal.SIGKILL)
    ros.wait_for(lambda: launched.log.count("guarding /from_file") == 2, "another watchdog")


def test_ros2_param_load_takes_infinity_and_says_what_it_widens(ros, params_file):
    launch(ros, "hardware.launch.py", params_file=params_file)
    drive(ros)
    params_file.write_text(WHEEL.replace("upper: 2.0", "upper: 5.0") + "    p2: .inf\n")
    printed = ros2("param", "load", "/apir", str(params_file))
    assert "failed" not in printed
    assert "widened upper of 'wheel' from 2 to 5" in printed
    assert ros.get_parameter("/apir", "p2") == float("inf")


def test_ros2_param_sets_refuses_dumps_and_loads(ros, params_file, tmp_path):
    launch(ros, "hardware.launch.py", params_file=params_file)
    sent = drive(ros)
    assert "successful" in ros2("param", "set", "/apir", "limits.wheel.upper", "1")
    wait_until_at(ros, sent, [1.0])

    refusal = ros2("param", "set", "/apir", "limits.wheel.upper", "-3.0")
    assert "failed" in refusal
    assert "'wheel'" in refusal
    dumped = yaml.safe_load(ros2("param", "dump", "/apir"))
    limits = dumped["/apir"]["ros__parameters"]["limits"]["wheel"]
    assert limits["upper"] == 1.0

    limits["upper"] = 1.5
    tuned = tmp_path / "tuned.yaml"
    tuned.write_text(yaml.safe_dump(dumped))
    assert "failed" not in ros2("param", "load", "/apir", str(tuned))
    wait_until_at(ros, sent, [1.5])

    assert "failed" not in ros2("param", "load", "/apir", str(params_file))
    wait_until_at(ros, sent, [2.0])

    ros.processes[0].end()
    launch(ros, "hardware.launch.py", params_file=tuned)  # a dump is a valid parameter file
    wait_until_at(ros, sent, [1.5])


def test_ros2_lifecycle_stops_and_restarts_the_output(ros, params_file):
    launch(ros, "hardware.launch.py", params_file=params_file)
    sent = drive(ros)
    assert "successful" in ros2("lifecycle", "set", "/apir", "deactivate")
    assert "inactive" in ros2("lifecycle", "get", "/apir")
    assert sent[-1] == [0.0]
    assert "successful" in ros2("lifecycle", "set", "/apir", "activate")
    wait_until_at(ros, sent, [2.0])
