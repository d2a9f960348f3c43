"""Small bags and parameter files for the tests of replay."""

import numpy as np

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.clock import SECOND, nanoseconds
from apir_shield_ros.config.file import format_parameters
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.messages.types import FLOAT64_ARRAY, JOINT_STATE, STRING
from apir_shield_ros.replay.reader import BagReader
from apir_shield_ros.replay.types import new_message, serialize
from apir_shield_ros.replay.writer import BagWriter

EPOCH = 1_800_000_000 * SECOND
JOINTS = ("a", "b")
VELOCITY = {
    "rate": 100,
    "interface": "velocity",
    "command_mode": "target",
    "joints": JOINTS,
    "lower": -0.5,
    "upper": 1.0,
}
POSITION = VELOCITY | {"interface": "position", "max_rate": 5, "max_tracking_error": 2}


def array(*values):
    output = Output("", FLOAT64_ARRAY, JOINTS, "position")
    return build_message(new_message, output, np.array(values, float), 0)


def state(*positions, stamp=0.0):
    output = Output("", JOINT_STATE, JOINTS, "position")
    return build_message(new_message, output, np.array(positions, float), nanoseconds(stamp))


def string(text):
    return new_message(STRING, data=text)


def clock(seconds):
    sec, nanosec = divmod(nanoseconds(seconds), SECOND)
    time = new_message("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return new_message("rosgraph_msgs/msg/Clock", clock=time)


def stream(topic, message, start, end, period=0.02):
    """(seconds, topic, message) up to and including `end`; `message` may depend on the time."""
    times = start + period * np.arange(round((end - start) / period) + 1)
    return [(t, topic, message(t) if callable(message) else message) for t in times.tolist()]


def commands(message, start, end, period=0.02):
    return stream("/policy/command", message, start, end, period)


def write_bag(path, messages):
    with BagWriter(path) as bag:
        for topic, type_name in {topic: m.__msgtype__ for _, topic, m in messages}.items():
            bag.add_topic(topic, type_name)
        for seconds, topic, message in sorted(messages, key=lambda m: nanoseconds(m[0])):
            bag.write(topic, EPOCH + nanoseconds(seconds), serialize(message))
    return path


def write_config(path, **nodes):
    text = "".join(format_parameters(values, f"/**/{node}") for node, values in nodes.items())
    path.write_text(text, encoding="utf-8")
    return path


def read_topic(bag, topic="/actuator/command"):
    """The seconds of recording since EPOCH, and the messages."""
    with BagReader(bag) as reader:
        decode = reader.decoder(topic)
        rows = [
            ((time - EPOCH) / SECOND, decode(data)) for _, time, data in reader.messages([topic])
        ]
    return np.array([time for time, _ in rows]), [message for _, message in rows]


def read_outputs(result, topic="/actuator/command"):
    times, messages = read_topic(result.report.parent / "bag", topic)
    return times, np.array([message.data for message in messages])


MODEL = """
tick: 0.1
start: rest
signals:
  clear: {timeout: 1, source: {topic: clear, type: std_msgs/msg/Bool, field: data}}
modes:
  rest: {to: [work]}
  work: {to: [rest], while: [clear], else: rest}
goal: {modes: [rest]}
"""
SHIELD = {"model": "model.yaml", "assume_start": True, "input.type": STRING}
WITH_MODES = VELOCITY | {"modes": ["rest", "work"], "inputs.policy.modes": ["work"]}
