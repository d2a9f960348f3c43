import numpy as np
import pytest

pytest.importorskip("rosbags")

from replay_support import (
    MODEL,
    SHIELD,
    WITH_MODES,
    array,
    clock,
    commands,
    read_outputs,
    read_topic,
    stream,
    string,
    write_bag,
    write_config,
)

from apir_shield_ros.errors import InputError
from apir_shield_ros.replay import replay
from apir_shield_ros.replay.types import new_message

INPUTS = (
    stream("/policy/mode", string("work"), 0, 1.98)
    + stream("/clear", lambda t: new_message("std_msgs/msg/Bool", data=t < 0.95), 0, 1.98)
    + commands(array(1, 1), 0, 1.98)
)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "model.yaml").write_text(MODEL)

    def run(messages, name="out", apir=WITH_MODES, **options):
        nodes = {"shield": SHIELD} | ({"apir": apir} if apir else {})
        config = write_config(tmp_path / "params.yaml", **nodes)
        return replay(
            write_bag(tmp_path / f"{name}_bag", messages), config, tmp_path / name, **options
        )

    return run


@pytest.mark.parametrize("simulated", [False, True])
def test_the_shields_modes_steer_the_limiter_and_refusals_have_reasons(run, simulated):
    ticking = stream("/clock", lambda t: clock(50 + t), 0, 1.98, 0.01) if simulated else []
    result = run([*ticking, *INPUTS, (0.51, "/policy/mode", string("dance"))])
    times, modes = read_topic(result.report.parent / "bag", "/mode")
    np.testing.assert_allclose(times, np.arange(20) / 10)
    assert [mode.data for mode in modes] == ["work"] * 10 + ["rest"] * 10
    times, outputs = read_outputs(result)
    assert outputs[times <= 1].max() > 0.99
    assert not outputs[times > 1].any()
    figures = result.summary["figures"]
    assert (figures["refused_mode_share"], figures["mean_intervention_mass"]) == (0.5, 0.5)
    assert figures["bad_messages"] == 1
    refusal = next(e for e in result.summary["events"] if e["label"].startswith("refused work"))
    [episode] = refusal["first_episodes"]
    assert episode["start_s"] == 1
    assert "clear" in episode["detail"]
    assert episode["detail"] in result.report.read_text(encoding="utf-8")


def test_a_shield_alone_is_compared_with_the_recorded_modes_in_their_step(run):
    def recorded(last_of_work):
        return stream(
            "/mode", lambda t: string("work" if t < last_of_work else "rest"), 0.07, 1.97, 0.1
        )

    exactly = {"expect": "recorded", "time_tolerance": 0, "apir": None}
    assert run(INPUTS + recorded(0.95), "same", **exactly).passed
    [failure] = run(INPUTS + recorded(1.5), "other", **exactly).failures
    assert "/mode differs" in failure
    assert "first at 0.970 s" in failure


def test_the_modes_can_come_from_the_bag_instead(run):
    messages = commands(array(1, 1), 0, 1) + stream("/mode", string("work"), 0, 1)
    with pytest.raises(InputError, match="no messages on /policy/mode"):
        run(messages, "with")
    result = run(messages, shield=False)
    assert result.passed
    assert result.summary["shield"] is None


def test_a_source_of_another_type_is_refused(run):
    messages = [message for message in INPUTS if message[1] != "/clear"]
    messages.append((1, "/clear", new_message("std_msgs/msg/Float64", data=1.0)))
    with pytest.raises(
        InputError, match="has std_msgs/msg/Float64 on /clear, where std_msgs/msg/Bool"
    ):
        run(messages)
