import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("rosbags")

from apir_shield_ros.messages.joint_state_bytes import JointStateDecoder
from apir_shield_ros.messages.types import JOINT_STATE
from apir_shield_ros.replay.types import deserialize, new_message, standard_types

words = st.text("abé", max_size=4)
shapes = st.tuples(
    words, st.lists(words, max_size=3), st.lists(st.integers(0, 2), min_size=3, max_size=3)
)


def content(message):
    arrays = [list(getattr(message, key)) for key in ("position", "velocity", "effort")]
    header = message.header
    return header.stamp.sec, header.stamp.nanosec, header.frame_id, message.name, arrays


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(shapes, min_size=1, max_size=6), st.booleans())
def test_it_agrees_with_rosbags_which_it_asks_once_for_each_layout(shapes, little_endian):
    noise, asked = np.random.default_rng(0), []
    decode = JointStateDecoder(lambda data: asked.append(data) or deserialize(data, JOINT_STATE))
    for index, (frame, names, lengths) in enumerate(shapes * 3):
        stamp = new_message("builtin_interfaces/msg/Time", sec=index, nanosec=7 * index)
        header = new_message("std_msgs/msg/Header", stamp=stamp, frame_id=frame)
        message = standard_types().types[JOINT_STATE](header, names, *map(noise.random, lengths))
        data = standard_types().serialize_cdr(message, JOINT_STATE, little_endian=little_endian)
        assert content(decode(bytes(data))) == content(message)
    assert len(asked) <= len(shapes) or not little_endian
