import itertools
import json
import math
import random
import tracemalloc
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("rosbags")

from apir_support import Rig
from replay_support import (
    EPOCH,
    POSITION,
    VELOCITY,
    array,
    clock,
    commands,
    read_outputs,
    read_topic,
    state,
    stream,
    string,
    write_bag,
    write_config,
)

from apir_shield_ros import APIR
from apir_shield_ros.errors import InputError
from apir_shield_ros.messages.adapters import OUTPUT_TYPES
from apir_shield_ros.messages.types import BOOL
from apir_shield_ros.replay import apir_stage, player, replay
from apir_shield_ros.replay.types import new_message, serialize
from apir_shield_ros.replay.violations import Violations
from apir_shield_ros.replay.writer import BagWriter

WAVE = commands(lambda t: array(2 * math.sin(5 * t), 0.2), 0, 2)


@pytest.fixture
def run(tmp_path):
    numbers = itertools.count()

    def run(messages, parameters=VELOCITY, **options):
        number = next(numbers)
        bag = write_bag(tmp_path / f"bag{number}", messages)
        config = write_config(tmp_path / "params.yaml", apir=parameters)
        return replay(bag, config, tmp_path / f"out{number}", **options)

    return run


def event(result, label):
    return next(each for each in result.summary["events"] if each["label"] == label)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_fast_replay_gives_the_outputs_of_the_library_at_the_policys_rate(run):
    _, outputs = read_outputs(run(WAVE, VELOCITY | {"rate": 1000, "command_mode": "direct"}))
    apir, u = APIR([-0.5] * 2, [1.0] * 2), np.zeros(2)
    assert len(outputs) == 2000
    for (_, _, message), replayed in zip(WAVE, outputs[19::20], strict=False):
        u = apir.step(u, message.data, 0.02)
        np.testing.assert_allclose(replayed, u, rtol=0, atol=1e-9)


def test_the_same_input_gives_the_same_files(tmp_path):
    bag, config = (
        write_bag(tmp_path / "bag", WAVE),
        write_config(tmp_path / "p.yaml", apir=VELOCITY),
    )
    results = [replay(bag, config, tmp_path / name) for name in ("one", "two")]
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert json.loads((tmp_path / "one/summary.json").read_text()) == results[0].summary


def test_the_figures_of_a_known_run(run):
    messages = commands(array(0.5, 0), 0, 0.98) + commands(array(3, 0), 1, 2)
    result = run(messages, VELOCITY | {"p2": math.inf, "max_rate": 10})
    a, b = result.summary["apir"]["joints"].values()
    assert (a["beyond_limits_share"], a["mean_cut"], a["largest_cut"]) == (0.5, 2, 2)
    assert a["held_back_share"] == 7 / 200  # two ramps of five ticks, less their ends
    assert (a["largest_command"], a["settles_at"], a["margin"]) == (3, 1, 0)
    assert (a["peak_rate"], a["clipping"]["peak_rate"]) == pytest.approx((10, 50))
    assert a["rms_jerk"] < a["clipping"]["rms_jerk"] == pytest.approx(5000 * math.sqrt(2 / 198))
    assert (b["intervention_share"], b["lag_s"]) == (0, None)
    assert result.summary["figures"]["intervention_share"] == 103 / 200


def test_the_lag_of_a_first_order_filter_is_its_time_constant(run):
    result = run(commands(lambda t: array(0.4 * math.sin(t), 0), 0, 10), VELOCITY | {"p2": 10})
    assert result.summary["figures"]["lag_s"] == pytest.approx(0.1, rel=0.1)


def test_timeouts_and_bad_messages_are_counted_and_placed(run):
    bad = [(0.31, "/policy/command", array(math.nan, 0)), (0.33, "/policy/command", array(1))]
    result = run(commands(array(1, 1), 0, 0.5) + bad + commands(array(1, 1), 1, 1.2))
    assert (result.summary["figures"]["timeouts"], result.summary["figures"]["bad_messages"]) == (
        1,
        2,
    )
    [episode] = event(result, "timed out")["first_episodes"]
    assert (episode["start_s"], episode["end_s"]) == (0.61, 1.01)
    assert "1 values for 2 joints" in result.report.read_text(encoding="utf-8")


def test_a_spike_between_two_ticks_of_a_long_run_is_shown(run):
    spike = [(70.001, "/policy/command", array(4e6, 0)), (70.002, "/policy/command", array(0, 0))]
    result = run(commands(array(0, 0), 0, 100, period=0.1) + spike)
    assert result.summary["apir"]["joints"]["a"]["largest_command"] == 4e6
    assert "up to 4e+06" in result.picture(["a"])
    assert "up to" not in result.picture(["b"])


def test_recorded_modes_select_profiles(run):
    parameters = VELOCITY | {"modes": ["work", "slow"], "profiles.slow.upper": 0.25}
    modes = stream("/mode", lambda t: string("work" if t < 1 else "slow"), 0, 2, period=0.25)
    result = run(modes + commands(array(0.75, 0), 0, 2), parameters)
    times, outputs = read_outputs(result)
    assert outputs[times > 1, 0].max() == 0.25 < outputs[:, 0].max()
    assert result.summary["figures"]["largest_cut"] == 0.5
    assert event(result, "mode slow")["duration_s"] == 1


@pytest.mark.parametrize("output_type", OUTPUT_TYPES)
def test_every_output_type_is_written_and_can_be_expected(run, output_type):
    parameters = POSITION | {"output.type": output_type}
    if "Twist" in output_type:
        parameters = VELOCITY | {"output.type": output_type, "joints": ["linear_x", "angular_z"]}
    messages = stream("/joint_states", state(0.1, 0.2), 0, 2) + WAVE
    first = run(messages, parameters).report.parent
    assert read_topic(first / "bag")[1][0].__msgtype__ == output_type
    assert run(messages, parameters, expect=first).passed
    assert not run(messages, parameters | {"upper": 0.9}, expect=first).passed


def simulated(speed, step):
    """One simulated second from 100 s, whose stamps are nothing like the times of recording."""
    return [
        ((time - 100) / speed, topic, message)
        for time, topic, message in stream("/clock", clock, 100, 101, step)
        + stream("/joint_states", lambda t: state(0.1, 0.2, stamp=t), 100, 101, 0.1)
        + commands(lambda t: array(math.sin(9 * t), 1), 100, 101, 0.1)
    ]


def test_simulated_time_gives_one_path_at_any_speed_and_rate_of_the_clock(run):
    fine, coarse = run(simulated(1, 0.01), POSITION), run(simulated(0.1, 0.1), POSITION)
    assert (coarse.summary["clock"], coarse.summary["duration_s"]) == ("sim", 1)
    assert coarse.summary["figures"] == fine.summary["figures"]
    times, outputs = read_outputs(coarse)
    np.testing.assert_array_equal(outputs, read_outputs(fine)[1][9::10])
    assert times.tolist() == list(range(1, 11))  # beside the inputs, in a viewer


def test_stamps_on_another_clock_fail_with_advice_that_works(run):
    messages = [message for message in simulated(1, 0.1) if message[1] != "/clock"]
    [failure] = run(messages, POSITION).failures
    assert "sent nothing" in failure
    assert "--clock" in failure
    assert run(messages, POSITION, clock="stamps").passed


def test_a_run_that_never_starts_fails_with_what_it_was_still_waiting_for(run):
    messages = stream("/joint_states", state(0, 0), 0, 1) + commands(array(1), 0, 1)
    [failure] = run(messages, POSITION).failures
    assert "waiting (no fresh command from policy)" in failure
    assert "1 values for 2 joints" in failure


def test_a_clock_that_goes_back_restarts_from_the_measured_pose(run):
    first = simulated(1, 0.01)
    result = run(first + [(time + 1.01, *rest) for time, *rest in first], POSITION)
    assert result.passed
    assert event(result, "went back")["count"] == 1
    outputs = read_outputs(result)[1]
    np.testing.assert_array_equal(outputs[:100], outputs[100:])


def test_years_of_silence_are_not_played(run, monkeypatch):
    monkeypatch.setattr(player, "MAX_SILENCE", 10**9)
    result = run(commands(array(1, 1), 0, 1) + commands(array(-1, -1), 1e8, 1e8 + 1))
    assert event(result, "silence skipped")["count"] == 1
    assert result.summary["duration_s"] == pytest.approx(4, abs=0.01)
    assert read_outputs(result)[1][-1] == pytest.approx([-0.5, -0.5])


def test_topics_follow_the_namespace_and_remappings(run):
    messages = stream("/walker/action", array(1, 1), 0, 0.2)
    with pytest.raises(InputError, match=r"(?s)no messages on /policy/command.*/walker/action"):
        run(messages)
    with pytest.raises(InputError, match="did you mean 'policy/command'"):
        run(messages, remap={"policy/comand": "/walker/action"})
    result = run(messages, namespace="walker", remap={"policy/command": "action"})
    assert len(read_outputs(result, "/walker/actuator/command")[1]) == 20


def test_topics_that_are_not_needed_are_never_decoded(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.add_topic("/policy/command", "std_msgs/msg/Float64MultiArray")
        bag.add_topic("/image", "sensor_msgs/msg/Image")
        bag.write("/policy/command", EPOCH, serialize(array(1, 1)))
        bag.write("/image", EPOCH + 10**8, b"not an image")
    assert replay(
        tmp_path / "bag", write_config(tmp_path / "p.yaml", apir=VELOCITY), tmp_path / "out"
    )


def test_thresholds_fail_the_run(run):
    assert run(WAVE, thresholds={"intervention_share": 0.9, "timeouts": 0})
    [failure] = run(WAVE, thresholds={"intervention_share": 0.05}).failures
    assert "above the threshold of 0.05" in failure
    for thresholds in ({"interventions": 1}, {"intervention_share": 5}, {"timeouts": math.nan}):
        with pytest.raises(InputError, match="--max"):
            run(WAVE, thresholds=thresholds)


@pytest.mark.parametrize("fault", [1.5, math.nan, -0.5])
def test_a_limiter_that_broke_a_range_or_rate_would_fail_the_run(run, monkeypatch, fault):
    advance = apir_stage.ControlLoop.run_period

    def broken(self, time):
        output = advance(self, time)
        return np.array([0.5, fault]) if time == EPOCH + 10**9 else output

    monkeypatch.setattr(apir_stage.ControlLoop, "run_period", broken)
    result = run(commands(array(0.5, 0.5), 0, 2), VELOCITY | {"max_rate": 5})
    assert "broke a limit" in result.failures[0]


def test_a_leap_after_a_stall_would_fail_the_run_too():
    rig = Rig(POSITION | {"max_acceleration": 10, "max_tracking_error": math.inf}, pose=[0, 0])
    honest, leaping = Violations(rig.supervisor), Violations(rig.supervisor)
    outputs = []
    for row in range(20):
        rig.now += 10**10 * (row == 10)
        outputs.append(rig.run(0.01, [1, 1])[0])
        honest.observe(row), leaping.observe(row)
    honest.check(np.array(outputs), np.ones(20, bool))
    leaping.check(np.array(outputs) + 0.4 * (np.arange(20) >= 10)[:, None], np.ones(20, bool))
    assert (honest.by_joint.sum(), leaping.by_joint.min()) == (0, 2)


def test_an_earlier_result_is_matched_by_joint_name_and_within_the_tolerance(run):
    first = run(WAVE).report.parent
    reordered = VELOCITY | {"joints": ["b", "a"], "inputs.policy.joints": ["a", "b"]}
    assert run(WAVE, reordered, expect=first)
    [failure] = run(WAVE, VELOCITY | {"upper": 0.999}, expect=first).failures
    assert "first at 0.130 s, where a is " in failure
    assert run(WAVE, VELOCITY | {"upper": 0.999}, expect=first, tolerance=0.002)
    assert "has a message and the replay has none" in run(WAVE[:50], expect=first).failures[0]
    longer = WAVE + commands(array(0, 0), 2.02, 3)
    assert "the replay has a message and" in run(longer, expect=first).failures[0]


def test_recorded_outputs_may_be_late_but_not_wrong(run):
    times, outputs = read_outputs(run(WAVE))
    late = [
        (t + 0.013, "/actuator/command", array(*u)) for t, u in zip(times, outputs, strict=True)
    ]
    assert run(WAVE + late, expect="recorded")
    assert not run(WAVE + late, expect="recorded", time_tolerance=0.005)
    assert not run(WAVE + late[:50] + late[100:], expect="recorded")
    for wrong in (array(0, 0.3), array(0, math.nan), array(0)):
        assert not run([*WAVE, *late, (1.0, "/actuator/command", wrong)], expect="recorded")
    with pytest.raises(InputError, match="no messages on /actuator/command"):
        run(WAVE, expect="recorded")


def test_a_recording_from_mid_run_matches_once_the_start_is_skipped(run):
    times, outputs = read_outputs(run(WAVE))
    recorded = [(t, "/actuator/command", array(*u)) for t, u in zip(times, outputs, strict=True)]
    messages = [message for message in WAVE + recorded if message[0] >= 0.4]
    assert not run(messages, expect="recorded")
    assert run(messages, expect="recorded", skip=0.3)
    assert "left to compare" in run(messages, expect="recorded", skip=5).failures[0]


def test_nothing_is_overwritten_unasked_and_inputs_never(tmp_path):
    bag, config = (
        write_bag(tmp_path / "bag", WAVE),
        write_config(tmp_path / "p.yaml", apir=VELOCITY),
    )
    out = replay(bag, config, tmp_path / "out").report.parent
    (out / "notes.txt").write_text("mine")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/report.html").write_text("mine")
    before = contents(tmp_path)
    for target, options, message in (
        (out, {}, "pass --force"),
        (out, {"force": True, "expect": out}, "would replace the input"),
        (tmp_path, {"force": True}, "would replace the input"),
        (tmp_path / "other", {"force": True}, "not part of an earlier result"),
        (config, {"force": True}, "is a file"),
    ):
        with pytest.raises(InputError, match=message):
            replay(bag, config, target, **options)

    def interrupt(share):
        raise KeyboardInterrupt

    for target in (out, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt):
            replay(bag, config, target, force=True, progress=interrupt)
    assert not (tmp_path / "new").exists()
    replay(bag, config, out, force=True)
    assert contents(tmp_path) == before


def test_a_result_from_a_later_format_is_refused(run):
    summary = run(WAVE).report.with_name("summary.json")
    summary.write_text(summary.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(InputError, match="format version 2"):
        run(WAVE, expect=summary.parent)


def test_the_page_needs_nothing_else_and_names_stay_text(run):
    name = '<script src="x">&'
    modes = [(0, "/mode", string(name)), (1, "/mode", string("<img src=x>\x01"))]
    result = run(modes + WAVE, VELOCITY | {"joints": [name, "b"], "modes": [name]})
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(result.report.read_text(encoding="utf-8"))
    assert not {"script", "img", "link", "src", "href"} & set(tags)
    assert name in texts
    assert name in ElementTree.fromstring(result.picture()).itertext()


@pytest.mark.filterwarnings("error")
def test_damaged_messages_are_replayed_or_refused_clearly(tmp_path):
    chance, outcomes = random.Random(0), set()
    config = write_config(tmp_path / "p.yaml", apir=POSITION | {"output.type": OUTPUT_TYPES[1]})
    messages = sorted(simulated(1, 0.1), key=lambda message: message[0])
    for number in range(25):
        with BagWriter(tmp_path / str(number)) as bag:
            for topic, kind in {topic: m.__msgtype__ for _, topic, m in messages}.items():
                bag.add_topic(topic, kind)
            for index, (_, topic, message) in enumerate(messages):
                data = bytearray(serialize(message))
                if chance.random() < 0.15:
                    data[chance.randrange(4, len(data))] = chance.choice([0, 1, 127, 255])
                bag.write(topic, EPOCH + index, bytes(data))
        try:
            outcomes.add(
                replay(tmp_path / str(number), config, tmp_path / "out", force=True).passed
            )
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_memory_does_not_grow_with_the_bag(tmp_path, monkeypatch):
    monkeypatch.setattr(apir_stage, "_BLOCK_VALUES", 0)
    bag = write_bag(tmp_path / "bag", commands(array(1, 1), 0, 110, period=0.1))
    monkeypatch.setattr(BagWriter, "write", lambda *_: None)  # it fills a chunk of 1 MiB
    config = write_config(tmp_path / "p.yaml", apir=VELOCITY)
    monkeypatch.setattr(player, "_MESSAGES_BETWEEN_REPORTS", 100)
    used = []
    tracemalloc.start()
    try:
        replay(
            bag,
            config,
            tmp_path / "out",
            progress=lambda _: used.append(tracemalloc.get_traced_memory()[0]),
        )
    finally:
        tracemalloc.stop()
    assert len(used) == 12
    assert used[-1] - used[1] < 100_000  # ten bytes a tick


BLOCKED = commands(array(1, 1), 0, 5) + stream("/joint_states", state(0, 0), 0, 5)


def test_a_latch_fails_the_run_unless_it_is_allowed_and_the_run_goes_on(run):
    tight = POSITION | {"max_tracking_error": 0.2, "max_acceleration": 5}
    result = run(BLOCKED, tight)
    (failure,) = result.failures
    assert failure.startswith("the stop latched 2 times (a, b do not follow the output")
    assert event(result, "latched")["first_episodes"][0]["start_s"] == pytest.approx(2.4, abs=0.1)
    assert read_outputs(result)[0][-1] > 4.9
    for most, passes in ((1, False), (2, True), (math.inf, True)):
        assert run(BLOCKED, tight, thresholds={"latches": most}).passed == passes


def test_a_long_timeout_is_such_a_latch(run):
    messages = commands(array(1, 1), 0, 1) + commands(array(1, 1), 3, 4)
    assert run(messages).passed
    assert "for longer than latch_after" in run(messages, VELOCITY | {"latch_after": 1}).failures[0]


def test_a_recorded_stop_signal_is_obeyed_and_is_no_failure(run):
    signal = [(t, "/stop", new_message(BOOL, data=on)) for t, on in ((1, True), (2, False))]
    result = run(commands(array(1, 1), 0, 3) + signal)
    times, outputs = read_outputs(result)
    assert not outputs[(times > 1.02) & (times < 2)].any()
    assert outputs[-1] == pytest.approx([1, 1])
    assert (result.passed, result.summary["figures"]["latches"]) == (True, 0)
