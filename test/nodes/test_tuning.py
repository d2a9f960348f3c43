"""Which of several values a real node gets, at its start and while it runs."""

import math
import subprocess
import sys

from apir_support import VELOCITY

from apir_shield_ros.config.file import format_parameters


def write(path, *sections):
    path.write_text("".join(format_parameters(values, node) for node, values in sections))
    return path


def tune(*arguments):
    command = [sys.executable, "-m", "apir_shield_ros", "tune", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_last_value_on_the_command_line_wins(ros, tmp_path):
    specific = {"upper": 2.0, "lower": -2.0, "use_sim_time": False}
    first = write(
        tmp_path / "1.yaml", ("/**", {"p2": 1}), ("/**/apir", VELOCITY), ("/apir", specific)
    )
    second = write(tmp_path / "2.yaml", ("/**/apir", {"upper": 0.1, "use_sim_time": True, "p1": 3}))
    node = ros.start("apir", first, "--params-file", str(second), "-p", "lower:=-0.3")
    names = ("upper", "lower", "use_sim_time")
    assert [ros.get_parameter("/apir", name) for name in names] == [0.1, -0.3, True]
    ros.wait_for(lambda: ros.node.count_subscribers("/clock") == 1)
    assert "p1 has no effect, since command_mode is target" in node.log


def test_tune_sends_a_node_its_own_sections_and_says_what_widens(ros, tmp_path):
    node = ros.start("apir", VELOCITY, "-r", "__ns:=/left")
    report = ros.diagnostics("/left/apir")
    file = write(
        tmp_path / "both.yaml",
        ("/**/apir", {"p2": math.inf, "limits.b.max_rate": 3}),
        ("/left/apir", {"upper": 0.1}),
        ("/right/apir", {"upper": 5.0, "lower": -5.0}),
    )
    ros.wait_for(lambda: report)
    result = tune(file, "--node", "/left/apir")
    widening = "widened max_rate of 'b' from 2 to 3"
    assert (result.returncode, result.stdout.splitlines()[1:]) == (0, [f"  note: {widening}"])
    names = ("upper", "lower", "p2")
    assert [ros.get_parameter("/left/apir", name) for name in names] == [0.1, -0.5, math.inf]
    assert widening in node.log
    ros.wait_for(lambda: report["last widening"] == widening)

    result = tune(write(file, ("/**", {"upper": 0.2, "rate": 7})), "--node", "left/apir")
    assert result.returncode == 2
    assert "changed nothing: rate cannot change" in result.stderr
    assert ros.get_parameter("/left/apir", "upper") == 0.1


def test_what_ros2_param_load_sends_is_read_and_a_widening_is_answered(ros):
    ros.start("apir", VELOCITY)
    results = ros.set_parameters("/apir", {"p2": "inf", "limits.a.upper": 5.0})
    assert (results[0].successful, results[0].reason) == (True, "widened upper of 'a' from 1 to 5")
    assert ros.get_parameter("/apir", "p2") == math.inf
