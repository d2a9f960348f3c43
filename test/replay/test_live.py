"""A real node is recorded over DDS, and replay must give its outputs again, bit for bit."""

import itertools

import pytest

pytest.importorskip("rosbags")

from replay_support import EPOCH, POSITION, array, clock, state, string, write_config

from apir_shield_ros.messages.types import FLOAT64_ARRAY, JOINT_STATE, STRING
from apir_shield_ros.replay import replay
from apir_shield_ros.replay.types import serialize
from apir_shield_ros.replay.writer import BagWriter

PARAMETERS = POSITION | {
    "use_sim_time": True,
    "command_mode": "direct",
    "max_acceleration": 40,
    "max_tracking_error": 0.6,
    "measurement_timeout": 10,
    "command_timeout": 0.4,
    "modes": ["work", "careful"],
    "profiles.careful.upper": 0.25,
}
TOPICS = {
    "/clock": "rosgraph_msgs/msg/Clock",
    "/joint_states": JOINT_STATE,
    "/mode": STRING,
    "/policy/command": FLOAT64_ARRAY,
}
OUTPUT = "/actuator/command"


class Session:
    """Steps simulated time only once the node has answered, so that no race decides the result."""

    def __init__(self, ros, bag):
        from rclpy.serialization import serialize_message

        self.ros, self.bag, self.steps = ros, bag, 0
        self.publishers = {topic: ros.publisher(kind, topic) for topic, kind in TOPICS.items()}
        self.outputs = ros.record(FLOAT64_ARRAY, OUTPUT, serialize_message)
        self.diagnostics = ros.diagnostics("/apir")
        for topic, kind in (TOPICS | {OUTPUT: FLOAT64_ARRAY}).items():
            bag.add_topic(topic, kind)
        ros.wait_for(lambda: all(p.get_subscription_count() for p in self.publishers.values()))
        ros.wait_for(lambda: ros.node.count_publishers(OUTPUT) and self.diagnostics)
        self.wrong_lengths = itertools.count(3)
        ros.wait_for(lambda: "waiting" in self.diagnostics["message"], "the node to be active")
        self.send("/clock", clock(0))

    def send(self, topic, message):
        self.publishers[topic].publish(serialize(message))
        self.bag.write(topic, EPOCH + self.steps, serialize(message))

    def settle(self):
        """Once the node reports a bad message, it has taken all that were sent before."""
        length = next(self.wrong_lengths)
        self.send("/policy/command", array(*[0] * length))
        self.ros.wait_for(lambda: f": {length} values" in self.diagnostics.get("last refusal", ""))

    def run(self, steps):
        for _ in range(steps):
            self.steps += 1
            self.send("/clock", clock(0.3 + 0.03 * self.steps))
            self.ros.wait_for(lambda: len(self.outputs) == self.steps, "an output")
            self.bag.write(OUTPUT, EPOCH + self.steps, self.outputs[-1])


def test_replay_reproduces_a_live_node(ros, tmp_path):
    config = write_config(tmp_path / "params.yaml", apir=PARAMETERS)
    ros.start("apir", config)
    with BagWriter(tmp_path / "bag") as bag:
        session = Session(ros, bag)
        for seconds in (0.27, 0.3):  # the node listens before it starts
            session.send("/joint_states", state(0.1, -0.2))
            session.settle()
            session.send("/clock", clock(seconds))
            session.settle()
        for mode, command, steps in (("work", (50, 0.3), 12), ("careful", (0.9, -9), 20)):
            session.send("/mode", string(mode))
            session.settle()
            session.send("/policy/command", array(*command))
            session.settle()
            session.run(steps)

    exactly = {"expect": "recorded", "tolerance": 0, "time_tolerance": 0}
    result = replay(tmp_path / "bag", config, tmp_path / "same", **exactly)
    assert result.passed
    assert result.summary["apir"]["outputs"] == 32
    assert result.summary["figures"]["timeouts"] == 1
    write_config(config, apir=PARAMETERS | {"p1": 20.001})
    assert not replay(tmp_path / "bag", config, tmp_path / "retuned", **exactly).passed
