"""`sim_node` and `policy_node` as real processes, with the safety nodes between them."""

import pytest
from sim_support import FOLDER, write_onnx, write_slider

from apir_shield_ros.config.file import format_parameters

pytest.importorskip("mujoco")

ARRAY, STATES = "std_msgs/msg/Float64MultiArray", "sensor_msgs/msg/JointState"
STRING = "std_msgs/msg/String"
SLIDER = {
    "use_sim_time": True,
    "rate": 100,
    "joints": ["x"],
    "interface": "position",
    "command_mode": "target",
    "command_timeout": 1.0,
    "lower": -1.0,
    "upper": 0.5,
    "max_rate": 2.0,
    "max_tracking_error": 1.0,
}


def test_the_simulator_runs_a_model_by_itself(ros, tmp_path):
    from std_msgs.msg import Float64MultiArray

    write_slider(tmp_path / "slider.xml")
    sim = ros.start("sim", {"model": "slider.xml", "rate": 100})
    positions = ros.record(STATES, "joint_states", lambda state: state.position[0])
    times = ros.record("rosgraph_msgs/msg/Clock", "/clock", lambda message: message.clock.nanosec)
    commands = ros.stream(ARRAY, "actuator/command", Float64MultiArray(data=[0.3]))
    ros.wait_for(lambda: times and positions and abs(positions[-1] - 0.3) < 1e-3)
    commands.message = Float64MultiArray(data=[0.1, 0.2])
    ros.wait_for(lambda: "command ignored: 2 values for 1 joints" in sim.log)
    assert not any(time % 10_000_000 for time in times)
    assert sim.end() == 0


@pytest.mark.parametrize(
    ("node", "rule", "words"),
    [
        ("sim", "model:=nowhere.xml", "there is no model file nowhere.xml"),
        ("sim", f"model:={FOLDER / 'rover.xml'}", "no hinge or slide joint 'joint1'"),
        ("sim", "viewer:=true", "cannot open a display"),
        ("policy", "policy:=bda", "no .onnx file and no example"),
    ],
)
def test_wrong_settings_end_the_node_with_the_reason(ros, monkeypatch, node, rule, words):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    process = ros.start(node, FOLDER / "arm.yaml", "-p", f"{node}:{rule}")
    assert process.wait(60) == 2
    assert words in process.log
    assert "Traceback" not in process.log


def test_an_onnx_policy_drives_a_users_model_up_to_apirs_limit(ros, tmp_path):
    write_slider(tmp_path / "slider.xml", extra='<keyframe><key qpos="0.1"/></keyframe>')
    write_onnx(tmp_path / "outwards.onnx", [[0], [0], [3]])
    sections = {
        "apir": SLIDER,
        "sim": {"model": "slider.xml"},
        "policy": {"policy": "outwards.onnx"},
    }
    file = tmp_path / "slider.yaml"
    file.write_text("".join(format_parameters(v, f"/**/{node}") for node, v in sections.items()))
    asked = ros.record(ARRAY, "policy/command", lambda message: message.data[0])
    positions = ros.record(STATES, "joint_states", lambda state: state.position[0])
    for node in sections:
        ros.start(node, file)
    ros.wait_for(lambda: positions and abs(positions[-1] - 0.5) < 1e-3, "the limit")
    ros.wait_for(lambda: asked and asked[-1] == 1.5, "three times APIR's last output")


def start_rover(ros, *nodes, speed):
    """Returns the lists of the battery's percentages and of the ranges."""
    file = FOLDER / "rover.yaml"
    battery = ros.record("sensor_msgs/msg/BatteryState", "battery", lambda m: 100 * m.percentage)
    ranges = ros.record("std_msgs/msg/Float64", "dock/range", lambda message: message.data)
    for node in ("apir", "policy", *nodes):
        ros.start(node, file)
    ros.start("policy", file, "-r", "__node:=homing")
    ros.wait_for(lambda: ros.node.count_publishers("/homing/cmd_vel"), "the homing controller")
    ros.start("sim", file, "-p", "sim:battery:=62", "-p", f"sim:speed:={speed}")
    return battery, ranges


def drive_until(ros, readings, condition):
    """A busy machine slows the simulator down, so the patience is counted in its readings."""
    while not condition():
        assert len(readings) < 50 * 120
        ros.wait_for_more(readings, 10)


def test_the_shield_brings_the_greedy_rover_home(ros):
    modes = ros.record(STRING, "mode", lambda message: message.data)
    battery, ranges = start_rover(ros, "shield", speed=3)
    drive_until(ros, battery, lambda: "return" in modes and modes[-1] == "docked")
    drive_until(ros, battery, lambda: battery[-1] > min(battery) + 2)
    assert max(ranges) > 5
    assert min(battery) > 5


def test_a_low_battery_rule_strands_the_greedy_rover(ros):
    from std_msgs.msg import String

    def rule():
        return String(data="return" if min(battery, default=100) < 20 else "explore")

    battery, ranges = start_rover(ros, speed=5)
    ros.stream(STRING, "mode", rule, period=0.05)
    drive_until(ros, battery, lambda: 0 in battery)
    assert 3 < ranges[-1] < max(ranges) - 3
