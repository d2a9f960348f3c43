import math
import subprocess
import sys

import pytest

from apir_shield_ros.cli import main
from apir_shield_ros.config.file import format_parameters
from apir_shield_ros.share import config_dir

APIR = """/**/apir:
  ros__parameters:
    rate: 1e3
    interface: velocity
    command_mode: direct
    joints: [wheel]
    lower: -0.5
    upper: 1
"""
MODEL = """tick: 1
start: dock
resources:
  battery:
    limit: 10
    best: 100
    source: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage}
modes:
  dock: {to: [work]}
  work: {to: [dock, sprint], dwell: 5, rate: {battery: [-2, -1]}}
  sprint: {to: [work], dwell: 50, rate: {battery: [-9, -8]}}
goal: {modes: [dock]}
"""
SHIELD = "/**/shield: {ros__parameters: {model: model.yaml, assume_start: on}}\n"


@pytest.fixture
def check(tmp_path, capsys):
    """The exit status, and what was printed with single spaces."""

    def check(text, *options, model=MODEL):
        (tmp_path / "model.yaml").write_text(model)
        (tmp_path / "file.yaml").write_text(text, encoding="utf-8", newline="")
        status = main(["check", str(tmp_path / "file.yaml"), *options])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return check


def test_a_command_at_the_limit_settles_at_62_percent_of_it(check):
    status, text = check(APIR)
    golden = (math.sqrt(5) - 1) / 2
    assert status == 0
    assert f"wheel -0.5 1 -0.5 {-golden / 2:.4g} {(1 - golden) / 2:.4g} " in text
    assert f" 1 {golden:.4g} {1 - golden:.4g} " in text
    assert check("\ufeff" + APIR.replace("\n", "\r\n")) == (status, text)


def test_rise_and_slew_are_those_of_the_rate_limit_where_it_binds(check):
    text = APIR.replace("direct", "target") + "    p2: .inf\n    max_rate: 2\n"
    assert "0.501 0.501 0.499 0.226 2 " in check(text, "--command", "0.501")[1]


def test_a_model_shows_thresholds_unusable_modes_and_a_diagram(check):
    status, text = check(MODEL)
    assert status == 0
    assert "work battery >= 20" in text
    assert "mode 'sprint' can never be used" in text
    assert "flowchart LR" in text


def test_modes_that_no_input_serves_are_named(check):
    modes = "    modes: [dock, work]\n    mode_timeout: 0.5\n    inputs.policy.modes: [work]\n"
    status, text = check(APIR + modes + SHIELD)
    assert status == 0
    for note in ("no input serves mode dock", "no input serves mode sprint", "mode_timeout is 0.5"):
        assert note in text


def test_each_named_namespace_is_checked_with_the_shared_section(check):
    shared = APIR.replace("    upper: 1\n", "")
    robots = (
        "/left/apir: {ros__parameters: {upper: 1}}\nright: {apir: {ros__parameters: {upper: 2}}}\n"
    )
    status, text = check(shared + robots + "driver: {ros__parameters: {a: 1}}")
    assert status == 0
    assert "Node /left/apir" in text
    assert "wheel -0.5 2 " in text.partition("Node /right/apir")[2]
    assert "other nodes: driver" in text
    status, text = check(shared + robots, "--namespace", "middle")
    assert (status, "upper is required" in text) == (2, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (APIR.replace("upper", "uper"), "did you mean 'upper'"),
        (APIR.replace("/**/apir", "apir_node"), "no node is called 'apir_node'"),
        (APIR + SHIELD.replace("shield", "sheild"), "did you mean 'shield'"),
        (APIR.replace("/**/apir", "limiter"), "its sections are: limiter"),
        (APIR.replace("wheel", "on"), "quotes"),
        (APIR + "    output.topic: /policy/command\n", "both on /policy/command"),
        (SHIELD.replace("model.yaml", "absent.yaml"), "absent.yaml: cannot be read"),
        (MODEL.replace("to: [work]}", "to: [wrok]}"), "did you mean 'work'"),
        (MODEL + "\t: [", "not valid YAML"),
    ],
    ids=lambda value: value[-25:],
)
def test_what_a_node_would_refuse_or_ignore_is_refused(check, text, message):
    status, printed = check(text)
    assert status == 2
    assert message in printed


@pytest.mark.usefixtures("ros_environment")
def test_a_field_that_the_message_lacks_is_refused(check):
    status, printed = check(SHIELD, model=MODEL.replace("percentage", "percent"))
    assert status == 2
    assert "the source of battery" in printed


@pytest.mark.parametrize("path", sorted(config_dir().glob("*.yaml")), ids=lambda path: path.name)
def test_the_shipped_files_pass(path):
    assert main(["check", str(path)]) == 0


def test_it_runs_as_a_module_without_the_heavy_libraries():
    command = ["-X", "importtime", "-m", "apir_shield_ros", "check", config_dir() / "fr3.yaml"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "is valid" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"rclpy", "torch", "rosbags", "mujoco"}


def robot(joints, **changes):
    values = {"interface": "position", "command_mode": "target", "joints": joints, "lower": -1}
    values |= {"upper": 1, "p2": math.inf, "max_rate": 20, "max_tracking_error": 2}
    return format_parameters(values | changes)


G1 = [f"{side}_{part}_joint" for side in ("left", "right") for part in ("hip_pitch", "knee")]


@pytest.mark.parametrize(
    "legs", [G1, ["LF_HAA", "LF_HFE", "LF_KFE", "RF_HAA"], ["LHipYaw", "RHipYaw", "LKnee", "RKnee"]]
)
@pytest.mark.parametrize(
    ("key", "value"),
    [("p2", 20), ("max_rate", 5), ("max_tracking_error", 0.25), ("max_acceleration", 100)],
)
def test_what_is_likely_to_topple_a_legged_robot_is_noted(check, legs, key, value):
    status, text = check(robot(["elbow", *legs], **{key: value}))
    assert (status, text.count("topple a legged robot")) == (0, 1)
    assert f"note: {key} is as low as {value} for {', '.join(legs[:3])} and 1 more" in text


@pytest.mark.parametrize(
    "text",
    [
        robot(G1),
        robot([*G1, "elbow"], **{"limits.elbow.max_rate": 1}),
        robot(G1, modes=["getup"], **{"profiles.getup.max_rate": 1}),
        robot(G1, command_mode="direct", p2=20),
        robot(["shipping", "legend", "knob", "hydraulic"], p2=20, max_rate=1),
    ],
    ids=["as imported", "an arm joint", "a profile", "trained through it", "no legs"],
)
def test_other_limits_draw_no_such_note(check, text):
    status, text = check(text)
    assert (status, text.count("topple a legged robot")) == (0, 0)


def test_it_gives_the_stopping_distance_and_each_mode_that_changes_it(check):
    modes = """    max_rate: 2
    modes: [work, careful, loaded]
    profiles: {careful: {max_rate: 0.1}, loaded: {max_slowdown_rate: 0.5}}
"""
    status, printed = check(APIR + modes)
    assert status == 0
    assert "stopping distance any wheel 1 0.5 0.25 0.35 in loaded wheel 1 2 1 1.1 " in printed
    assert "in careful wheel" not in printed


def test_a_key_without_effect_gets_a_note(check):
    status, printed = check(APIR.replace("direct", "target") + "    p1: 3\n")
    assert status == 0
    assert "note: p1 has no effect, since command_mode is target" in printed
