"""replay.launch.py, with the real `ros2 bag play`."""

import os
import re

import pytest
from launch_support import ARRAY, array, launch, record_arrays, require, wait_until_at

from apir_shield_ros.clock import SECOND

WHEEL = """\
/rover/apir:
  ros__parameters:
    rate: 50
    interface: velocity
    command_mode: target
    command_timeout: 2.0
    joints: [wheel]
    limits:
      wheel: {lower: -1.0, upper: 2.0}
    output: {topic: /motors}
"""
WITH_SHIELD = """\
    modes: [parked, fast]
    profiles: {parked: {upper: 0.5}}
/rover/shield:
  ros__parameters: {model: modes.yaml, assume_start: true}
"""
MODES = """\
tick: 0.1
start: parked
signals:
  clear: {timeout: 1.0, source: {topic: clear, type: std_msgs/msg/Bool, field: data}}
modes:
  parked: {to: [fast]}
  fast: {to: [parked], while: [clear], else: parked}
goal: {modes: [parked]}
fallback: parked
"""


def write_bag(path, seconds, streams):
    """`streams` gives each topic's type, and its message as a function of the time."""
    require("ros2bag", "rosbag2_storage_sqlite3")
    import rosbag2_py
    from rclpy.serialization import serialize_message

    writer = rosbag2_py.SequentialWriter()
    options = rosbag2_py.StorageOptions(uri=str(path), storage_id="sqlite3")
    writer.open(options, rosbag2_py.ConverterOptions("cdr", "cdr"))
    for number, (topic, (kind, _)) in enumerate(streams.items()):
        identity = {"id": number} if hasattr(rosbag2_py.TopicMetadata, "id") else {}  # from Jazzy
        metadata = {"name": topic, "type": kind, "serialization_format": "cdr", **identity}
        writer.create_topic(rosbag2_py.TopicMetadata(**metadata))
    for time in range(0, seconds * SECOND, SECOND // 20):
        for topic, (_, message) in streams.items():
            writer.write(topic, serialize_message(message(time)), 1_700_000_000 * SECOND + time)
    return path


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "rover.yaml").write_text(WHEEL)
    return {"params_file": tmp_path / "rover.yaml", "namespace": "rover", "delay": 0.1}


def a_run():
    return {
        "/rover/policy/command": (ARRAY, lambda _: array(50)),
        "/motors": (ARRAY, lambda _: array(50)),
    }


def test_the_nodes_limit_the_played_commands_on_the_bags_time(ros, arguments, tmp_path):
    bag = write_bag(tmp_path / "bag", 90, a_run())
    sent = record_arrays(ros, "/rover/replay/actuator/command")
    times = ros.record("rosgraph_msgs/msg/Clock", "/clock", lambda message: message.clock.sec)
    domain_id = os.environ["ROS_DOMAIN_ID"]
    launched = launch(ros, "replay.launch.py", bag=bag, domain_id=domain_id, **arguments)
    wait_until_at(ros, sent, [2.0])
    ros.wait_for_more(times, 20)
    assert 1_700_000_000 <= times[-1] <= 1_700_000_090
    assert ros.get_parameter("/rover/apir", "use_sim_time") is True
    assert ros.node.count_publishers("/motors") == 0
    assert launched.end() == 0


def test_a_recorded_clock_is_played_in_place_of_the_time_of_recording(ros, arguments, tmp_path):
    from rclpy.time import Time
    from rosgraph_msgs.msg import Clock

    clock = ("rosgraph_msgs/msg/Clock", lambda time: Clock(clock=Time(nanoseconds=time).to_msg()))
    bag = write_bag(tmp_path / "bag", 90, a_run() | {"/clock": clock})
    sent = record_arrays(ros, "/rover/replay/actuator/command")
    times = ros.record("rosgraph_msgs/msg/Clock", "/clock", lambda message: message.clock.sec)
    launch(ros, "replay.launch.py", bag=bag, domain_id=os.environ["ROS_DOMAIN_ID"], **arguments)
    wait_until_at(ros, sent, [2.0])
    ros.wait_for_more(times, 20)
    assert max(times) <= 90


@pytest.mark.parametrize(("shield", "mode", "speed"), [(True, "parked", 0.5), (False, "fast", 2.0)])
def test_the_mode_comes_from_the_shield_or_the_bag(ros, arguments, tmp_path, shield, mode, speed):
    from std_msgs.msg import Bool, String

    arguments["params_file"].write_text(WHEEL + WITH_SHIELD)
    (tmp_path / "modes.yaml").write_text(MODES)
    streams = {
        "/rover/policy/mode": (ARRAY, lambda _: array(0, 9)),
        "/rover/clear": ("std_msgs/msg/Bool", lambda _: Bool(data=False)),
        "/rover/mode": ("std_msgs/msg/String", lambda _: String(data="fast")),
    }
    bag = write_bag(tmp_path / "bag", 90, a_run() | streams)
    sent = record_arrays(ros, "/rover/replay/actuator/command")
    modes = ros.record("std_msgs/msg/String", "/rover/mode", lambda message: message.data)
    domain_id = os.environ["ROS_DOMAIN_ID"]
    launch(ros, "replay.launch.py", bag=bag, domain_id=domain_id, shield=shield, **arguments)
    wait_until_at(ros, sent, [speed])
    ros.wait_for_more(modes, 10)
    assert set(modes) == {mode}


def test_by_default_nothing_reaches_the_users_domain(ros, arguments, tmp_path):
    bag = write_bag(tmp_path / "bag", 5, a_run())
    topics = ["/motors", "/rover/policy/command", "/rover/replay/actuator/command"]
    heard = [record_arrays(ros, topic) for topic in topics]
    launched = launch(ros, "replay.launch.py", bag=bag, **arguments)
    ros.wait_for(lambda: launched.poll() is not None, "the end of the bag")
    assert launched.returncode == 0
    assert re.search(r"player-\d\]: process has finished cleanly", launched.log)
    assert heard == [[], [], []]


def test_a_bag_without_commands_is_refused_with_what_it_holds(ros, arguments, tmp_path):
    bag = write_bag(tmp_path / "bag", 1, {"/other": (ARRAY, lambda _: array(1))})
    launched = launch(ros, "replay.launch.py", bag=bag, **arguments)
    ros.wait_for(lambda: launched.poll() is not None, "the end of the launch")
    assert launched.returncode == 1
    assert "the bag has no /rover/policy/command; it has /other" in launched.log
