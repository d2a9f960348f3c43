import math
from types import SimpleNamespace

import pytest

MODEL = """
tick: 0.25
start: rest
signals:
  clear: {timeout: 600, source: {topic: clear, type: std_msgs/msg/Bool}}
resources:
  heat:
    limit: 80
    best: 50
    error: 5
    timeout: 600
    source: {topic: joints, type: sensor_msgs/msg/JointState, field: "effort[1]", scale: 10}
modes:
  rest: {to: [walk], rate: {heat: [-1, 0]}}
  walk: {to: [rest, run], dwell: 0.1, rate: {heat: [-1, 0]}}
  run: {to: [walk], while: [clear], else: walk, rate: {heat: [-1, 40]}}
goal: {modes: [rest]}
"""
ARRAY = "std_msgs/msg/Float64MultiArray"
STRING = "std_msgs/msg/String"


def message(kind, **fields):
    from apir_shield_ros.nodes.transport import new_message

    return new_message(kind, **fields)


def heat(degrees):
    return message("sensor_msgs/msg/JointState", effort=[0.0, degrees / 10])


def start(ros, parameters, model=MODEL):
    (ros.folder / "modes.yaml").write_text(model)
    return ros.start("shield", {"model": "modes.yaml", "input.timeout": 600, **parameters})


def robot(ros):
    ros.stream("std_msgs/msg/Bool", "clear", message("std_msgs/msg/Bool", data=True))
    modes = ros.record(STRING, "mode", lambda each: each.data)
    return SimpleNamespace(
        heat=ros.stream("sensor_msgs/msg/JointState", "joints", heat(40)),
        modes=modes,
        reaches=lambda mode: ros.wait_for(lambda: modes[-1:] == [mode], mode),
        status=ros.diagnostics("/shield"),
    )


@pytest.mark.parametrize(
    ("kind", "values", "run", "bad", "cause"),
    [
        (ARRAY, "logits", [0.0, 1.0, 9.0], [0.0, math.nan, 0.0], "not finite"),
        (ARRAY.replace("64", "32"), "probabilities", [0.0, 0.25, 0.75], [1.0], "wrong length"),
        ("std_msgs/msg/Int32", "logits", 2, -1, "unknown mode"),
        (STRING, "logits", "run", "fly", "unknown mode"),
    ],
)
def test_a_held_request_is_replaced_when_heat_crosses_its_threshold(
    ros, kind, values, run, bad, cause
):
    node = start(ros, {"assume_start": True, "input.type": kind, "input.values": values})
    world = robot(ros)
    allowed = ros.record(ARRAY, "shield/allowed", lambda each: list(each.data))
    policy = ros.stream(kind, "policy/mode", message(kind, data=run))
    world.reaches("run")
    policy.message = message(kind, data=bad)
    ros.wait_for(lambda: f"refused request: {cause}" in world.status)
    assert world.modes[-1] == "run"

    world.heat.message = heat(66)
    world.reaches("walk")
    ros.wait_for(lambda: allowed[-1:] == [[1, 1, 0]] and "refused run" in world.status)
    ros.wait_for(lambda: "refused: run needs heat <= 70.0; it is " in node.log, "the reason")
    assert node.end() == 0


def test_configuring_again_in_the_middle_of_a_mission_does_not_announce_start(ros):
    start(ros, {"assume_start": True, "input.type": STRING})
    world = robot(ros)
    policy = ros.stream(STRING, "policy/mode", message(STRING, data="run"))
    world.reaches("run")
    policy.message = None
    world.modes.clear()
    for transition in ("deactivate", "cleanup", "configure", "activate"):
        assert ros.transition("/shield", transition)
    ros.wait_for_more(world.modes, 3)
    assert set(world.modes) == {"run"}


def test_it_takes_over_in_the_reported_mode_and_is_tuned_live(ros):
    start(ros, {"mode_source": "robot/mode", "input.type": STRING, "gamma": 0})
    world = robot(ros)
    q = ros.record(ARRAY, "shield/probabilities", lambda each: list(each.data))
    ros.wait_for(lambda: world.status.get("message") == "waiting for mode_source")
    assert not world.modes
    report = ros.stream(STRING, "robot/mode", message(STRING, data="run"))
    world.reaches("run")
    report.message = None
    assert set(world.modes) == {"run"}

    world.heat.message = heat(66)
    world.reaches("walk")
    ros.stream(STRING, "policy/mode", message(STRING, data="run"))
    assert ros.set_parameters("/shield", {"beta": 3})[0].successful
    near = 1 / (1 + math.exp(-3))
    ros.wait_for(lambda: q[-1:] == [pytest.approx([1 - near, near, 0])], "the new beta")
    assert "beta is -1" in ros.set_parameters("/shield", {"beta": -1})[0].reason
    assert "cannot change" in ros.set_parameters("/shield", {"model": "other.yaml"})[0].reason

    assert ros.transition("/shield", "deactivate")
    assert ros.transition("/shield", "activate")
    ros.wait_for(lambda: world.status.get("message") == "waiting for mode_source")


@pytest.mark.parametrize(
    ("parameters", "model", "reason"),
    [
        ({}, MODEL, "exactly one of mode_source and assume_start"),
        ({"assume_start": True}, MODEL.replace("effort[1]", "efort[1]"), "did you mean 'effort'"),
        ({"mode_source": "/mode"}, MODEL, "mode_source is on /mode, which the shield publishes"),
    ],
    ids=["no start", "field", "own topic"],
)
def test_refused_settings_exit_2_with_the_reason(ros, parameters, model, reason):
    node = start(ros, parameters, model)
    assert node.wait(60) == 2
    assert reason in node.log
