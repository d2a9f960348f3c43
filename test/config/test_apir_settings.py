import contextlib

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, TWIST, VELOCITY
from hypothesis import given, settings
from hypothesis import strategies as st

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.config.apir import apir_schema, apir_settings
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.share import config_dir

MODES = {"modes": ["work", "careful"]}
TWO_INPUTS = {"inputs.one.topic": "one", "inputs.two.topic": "two"}


def without(values, key):
    return {name: value for name, value in values.items() if name != key}


def test_a_joints_own_key_wins_and_integers_are_numbers():
    made = apir_settings(POSITION | {"limits.b.max_rate": 3, "limits.b.gamma": 4.0, "p1": 7})
    assert made.limits.max_rate.tolist() == [2.0, 3.0]
    assert (made.apir.gamma.tolist(), made.apir.p1.tolist()) == ([2, 4], [7, 7])


def test_the_defaults_are_the_documented_ones():
    made = apir_settings(without(VELOCITY, "rate"))
    assert (made.rate, made.command_timeout, made.apir.p2[0]) == (500, 0.1, 20)
    assert (made.inputs[0].topic, made.output.topic) == ("policy/command", "actuator/command")
    assert made.inputs[0].joints == ("a", "b")


def test_a_narrow_joint_gets_a_narrow_start_tolerance():
    made = apir_settings(POSITION | {"limits.b.lower": 0, "limits.b.upper": 0.04})
    np.testing.assert_allclose(made.start_tolerance, [0.02, 0.0008])


def test_a_profile_is_complete_and_keeps_the_joints_own_slowdown_rate():
    careful = {"profiles.careful.max_rate": 0.5, "profiles.careful.b.max_rate": 1}
    values = VELOCITY | MODES | careful | {"limits.b.max_slowdown_rate": 7}
    profile = apir_settings(values).profiles["careful"]
    assert (profile.max_rate.tolist(), profile.upper.tolist()) == ([0.5, 1], [1, 1])
    assert profile.max_slowdown_rate.tolist() == [2, 7]


def test_inputs_may_share_joints_across_modes_or_a_topic_across_joints():
    apart = {"inputs.one.modes": ["work"], "inputs.two.modes": ["careful"]}
    assert len(apir_settings(VELOCITY | MODES | TWO_INPUTS | apart).inputs) == 2
    assert len(apir_settings(VELOCITY | {f"inputs.{j}.joints": [j] for j in "ab"}).inputs) == 2


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (without(POSITION, "joints"), "joints is required"),
        (without(POSITION, "interface"), "interface is required"),
        (without(POSITION, "command_mode"), "command_mode is required. Use direct for a policy"),
        (without(POSITION, "upper"), "limits.a.upper is required"),
        (without(POSITION, "max_rate"), "limits.a.max_rate is required.*rated speed"),
        (without(POSITION, "max_tracking_error"), "limits.a.max_tracking_error is required"),
        (without(EFFORT, "stop_value"), "limits.a.stop_value is required.*drops an arm"),
        (POSITION | {"limits.b.upper": np.nan}, "limits.b.upper is nan"),
        (POSITION | {"limits.b.lower": 2}, "joint 'b': lower is 2, but must be below upper"),
        (POSITION | {"limits.b.p1": -1}, "limits.b.p1 is -1"),
        (POSITION | {"limits.b.gamma": 3}, "joint 'b': gamma is 3"),
        (POSITION | {"gamma": 2.5}, "gamma must be a whole number"),
        (POSITION | {"limits.b.max_rte": 1}, "did you mean 'limits.b.max_rate'"),
        (POSITION | {"limits.c.lower": 0}, "unknown parameter 'limits.c.lower'"),
        (POSITION | {"max_rate": True}, "max_rate must be a number; it is True"),
        (POSITION | {"max_rate": "fast"}, "max_rate must be a number"),
        (POSITION | {"interface": "torque"}, "the choices are: effort, position, velocity"),
        (POSITION | {"joints": ["a", "b", "a"]}, "joints lists 'a' twice"),
        (POSITION | {"joints": "a"}, "joints must be a list of names"),
        (POSITION | {"joints": list(map(str, range(1001)))}, "1001 joints; the limit is 1000"),
        (POSITION | {"modes": [True, False]}, "put it in quotes"),
        (POSITION | {"autostart": 1}, "autostart must be true or false"),
        (POSITION | {"output.topic": "my topic"}, "not a valid ROS topic name"),
        (POSITION | {"command_timeout": 0.005}, "less than one period"),
        (POSITION | {"mode_timeout": 2}, "the shield would be ignored"),
        (POSITION | {"stop_value": 0}, "stop_value is for effort joints"),
        (VELOCITY | {"limits.a.max_acceleration": 1}, "is for position joints"),
        (VELOCITY | {"limits.b.lower": 0.1}, "joint 'b': the velocity of a stop is 0"),
        (
            EFFORT | {"stop_value": 2},
            r"stop_value is 2, but must lie within the limits \[-0.5, 1\]",
        ),
        (EFFORT | MODES | {"profiles.careful.upper": 0.1}, "within profile 'careful'"),
        (POSITION | MODES | {"profiles.carful.upper": 0}, "did you mean 'careful'"),
        (POSITION | MODES | {"profiles.careful.b.upper": 2}, "joint 'b'.*can only tighten"),
        (POSITION | MODES | {"profiles.careful.lower": -1}, "can only tighten"),
        (POSITION | MODES | {"profiles.careful.max_rate": 3}, "can only tighten"),
        (POSITION | MODES | {"profiles.careful.upper": -0.6}, "upper is below it"),
        (POSITION | MODES | {"profiles.careful.a.p1": 3}, "unknown parameter"),
        (POSITION | TWO_INPUTS, "'one' and 'two' could both drive joint 'a'"),
        (POSITION | MODES | TWO_INPUTS | {"inputs.one.modes": ["work"]}, "in mode 'work'"),
        (POSITION | {"inputs.policy.modes": ["work"]}, "'work' is not in modes"),
        (POSITION | {"inputs.policy.joints": ["aa"]}, "did you mean 'a'"),
        (POSITION | {"inputs.policy.scale": [1.0]}, "scale has 1 values for 2 joints"),
        (POSITION | {"inputs.policy.offset": [0, np.inf]}, "offset is inf"),
        (POSITION | {"inputs.policy.topic": "actuator/command"}, "and output.topic are both"),
        (POSITION | {"inputs.policy.topic": "joint_states"}, "and measurement_topic are both"),
        (
            VELOCITY | {"inputs.p.joints": ["a"], "inputs.q.type": "sensor_msgs/msg/JointState"},
            "as different types",
        ),
        (VELOCITY | {"output.type": "geometry_msgs/msg/Twist"}, "has no axis 'a'"),
        (VELOCITY | {"output.type": "trajectory_msgs/msg/JointTrajectory"}, "interface position"),
        (TWIST | {"interface": "effort", "stop_value": 0}, "needs interface velocity"),
        (TWIST | {"scale_together": True, "command_mode": "direct"}, "bends the path"),
        (TWIST | {"scale_together": True, "limits.linear_x.p2": 5}, "bends the path"),
    ],
)
def test_a_refusal_names_the_cause(values, message):
    with pytest.raises(ConfigError, match=message):
        apir_settings(values)


def test_only_live_parameters_can_change():
    schema = apir_schema(POSITION)
    old = schema.validate(POSITION | {"qos_overrides./x.publisher.depth": 1})
    schema.require_live(old, schema.validate(POSITION | {"limits.a.upper": 2, "rate": 100.0}))
    with pytest.raises(ConfigError, match="command_mode cannot change"):
        schema.require_live(old, old | {"command_mode": "direct"})


@pytest.mark.parametrize(
    ("name", "joints"), [("fr3", 7), ("go2", 12), ("diff_drive", 2), ("effort", 1)]
)
def test_the_shipped_files_are_valid(name, joints):
    assert len(apir_settings(read_parameters(config_dir() / f"{name}.yaml")).joints) == joints


KEYS = list(apir_schema(POSITION | MODES | {"profiles.work.upper": 1}).parameters)
scalars = st.one_of(
    st.booleans(), st.integers(-(2**63), 2**63), st.floats(), st.text("ab.{}/_", max_size=4)
)


@settings(max_examples=500)
@given(
    st.sampled_from([POSITION | MODES, VELOCITY, EFFORT, TWIST, {}]),
    st.dictionaries(
        st.sampled_from([*KEYS, "inputs.x", "inputs..type", "profiles.", "limits", ""]),
        scalars | st.lists(scalars, max_size=3),
        max_size=3,
    ),
)
def test_any_values_give_a_limiter_or_a_clear_error(base, changes):
    with contextlib.suppress(ConfigError), np.errstate(all="raise", under="ignore"):
        assert ControlLoop(apir_settings(base | changes)).tick(0) is None


@pytest.mark.parametrize("values", [POSITION, VELOCITY, EFFORT])
def test_a_dump_of_the_parameters_with_their_defaults_is_valid(values):
    assert apir_settings(apir_schema(values).validate(values)).joints == ("a", "b")
