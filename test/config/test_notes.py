import math

import pytest
from apir_support import POSITION, TWIST, VELOCITY

from apir_shield_ros.config.apir import apir_schema, apir_settings
from apir_shield_ros.config.notes import apir_notes, shield_notes, widened

MODES = {"modes": ["work", "careful"], "profiles.careful.upper": 0.5}
SHIELD = {"model": "any.yaml", "assume_start": True}


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (POSITION | {"p1": 5}, "p1 has no effect, since command_mode is target"),
        (POSITION | {"gamma": 4, "limits.b.neutral": 0}, "gamma, limits.b.neutral have no effect"),
        (POSITION | {"blocked_timeout": 1}, "since max_tracking_error is .inf"),
        (
            POSITION | {"limits.a.max_tracking_error": 1, "limits.b.blocked_timeout": 1},
            "limits.b.blocked_timeout has no effect",
        ),
        (VELOCITY | {"measurement_timeout": 1}, "since only positions are measured"),
        (VELOCITY | {"output.frame_id": "base"}, "since the output has no header"),
        (VELOCITY | {"output.time_from_start": 1}, "since the output is not a trajectory"),
        (VELOCITY | {"joints": ["a"], "scale_together": True}, "since there is one joint"),
        (VELOCITY | {"limits.a.upper": 1, "limits.b.upper": 1}, "upper has no effect, since every"),
        (
            VELOCITY | MODES | {f"profiles.careful.{joint}.upper": 0.1 for joint in "ab"},
            "profiles.careful.upper has no effect, since every joint states its own",
        ),
    ],
)
def test_a_key_without_effect_is_noted(values, note):
    apir_settings(values)
    (found,) = apir_notes(values)
    assert note in found


@pytest.mark.parametrize(
    "values",
    [
        POSITION | {"command_mode": "direct", "p1": 5, "gamma": 4, "measurement_timeout": 1},
        POSITION | {"limits.a.max_tracking_error": 1, "blocked_timeout": 1},
        TWIST | MODES | {"output.type": "geometry_msgs/msg/TwistStamped", "output.frame_id": "x"},
    ],
)
def test_keys_that_have_an_effect_are_not(values):
    assert not apir_notes(values)


def test_the_shields_idle_keys_are_noted():
    idle = {"seed": 1, "mode_source_timeout": 1, "input.values": "logits"}
    assert len(shield_notes(SHIELD | idle | {"input.type": "std_msgs/msg/String"})) == 3
    assert not shield_notes(SHIELD | idle | {"selection": "sample", "mode_source": "report"})


def test_each_limit_that_widens_is_named_and_no_other():
    def changes(new):
        return widened(apir_settings(VELOCITY | MODES), apir_settings(VELOCITY | MODES | new))

    assert not changes({"upper": 0.6, "max_rate": 1, "p2": 99})
    assert changes({"limits.a.upper": 5, "lower": -0.1}) == ["widened upper of 'a' from 1 to 5"]
    assert changes({"limits.b.lower": -1}) == ["widened lower of 'b' from -0.5 to -1"]
    assert changes({"limits.a.max_rate": 3}) == ["widened max_rate of 'a' from 2 to 3"]
    assert changes({"profiles.careful.a.upper": 0.6}) == [
        "in mode careful, widened upper of 'a' from 0.5 to 0.6"
    ]


def test_numbers_that_arrive_as_text_are_read_where_a_number_belongs():
    texts = {"p2": "inf", "max_rate": ".inf", "lower": "-1e-05", "output.frame_id": "inf"}
    read = apir_schema(VELOCITY).with_numbers_read(texts | {"upper": "high"})
    assert list(read.values()) == [math.inf, math.inf, -1e-05, "inf", "high"]
