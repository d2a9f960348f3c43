import pytest

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.beat import Beat

OUTPUT = Output("/driver", "std_msgs/msg/Float64MultiArray", ("a", "b"), "effort")
TEXT = Beat("x", True, OUTPUT, (0.1, 0.0)).to_text()


def test_a_beat_comes_back_from_its_text():
    assert Beat.from_text(TEXT) == Beat("x", True, OUTPUT, (0.1, 0.0))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "[" * 100_000,
        TEXT + " " * 1_000_000,
        TEXT.replace("0.1", "NaN"),
        TEXT.replace("0.1,", ""),
        TEXT.replace("Float64MultiArray", "String"),
        TEXT.replace("effort", "position"),
        TEXT.replace("std_msgs/msg/Float64MultiArray", "geometry_msgs/msg/Twist"),
        TEXT.replace('"frame_id": ""', '"frame_id": 7'),
        TEXT.replace('"x"', "[]"),
        TEXT.replace('"a"', "null"),
        TEXT.replace('"a"', r'"\ud800"'),
        TEXT.replace('"x"', r'"\u0000"'),
        TEXT.replace('"topic"', r'"\ud800"'),
    ],
    ids=range(15),
)
def test_what_is_not_a_beat_is_refused(text):
    with pytest.raises(MessageError, match="not a heartbeat") as refusal:
        Beat.from_text(text)
    assert str(refusal.value).encode()
