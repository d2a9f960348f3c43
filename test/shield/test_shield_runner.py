import math
from types import SimpleNamespace as Message

import numpy as np
import pytest
from shield_support import EXAMPLES, example

from apir_shield_ros.clock import nanoseconds
from apir_shield_ros.config.shield import shield_settings
from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.messages.fields import Field
from apir_shield_ros.shield import ModeModel
from apir_shield_ros.shield.runner import ShieldRunner
from apir_shield_ros.shield.senses import Flag, Gauge

DRONE = example("drone")
BY_NAME = {"model": "drone.yaml", "input.type": "std_msgs/msg/String"}


class Flight:
    def __init__(self, **parameters):
        start = {} if "mode_source" in parameters else {"assume_start": True}
        self.runner = ShieldRunner(shield_settings(BY_NAME | start | parameters, DRONE))
        self.receivers = {each.name: each.receive for each in self.runner.subscriptions}

    def send(self, seconds, **values):
        for name, value in values.items():
            self.receivers[name](Message(data=value, percentage=value), nanoseconds(seconds))

    def tick(self, seconds, **values):
        self.send(seconds, **{"link": True, "battery": 0.6, "range": 100.0} | values)
        return self.runner.tick(nanoseconds(seconds))

    def modes(self, start, end, **values):
        return [self.tick(half / 2, **values).mode for half in range(2 * start, 2 * end)]


def test_nothing_is_published_until_every_reading_and_the_mode_are_in():
    flight = Flight(mode_source="robot/mode")
    assert flight.tick(1, battery=math.nan, mode_source="flying") is None
    assert (flight.runner.waiting_for(), flight.runner.next_tick) == (
        ["battery", "mode_source"],
        None,
    )
    assert set(flight.runner.refusals) == {"battery: not finite", "mode_source: unknown mode"}
    decision = flight.tick(1.2, mode_source="hover")
    assert [data for _, _, data in flight.runner.outputs(decision)][::3] == ["hover", 0]
    assert (flight.runner.waiting_for(), flight.runner.next_tick) == ([], nanoseconds(1.7))
    assert flight.tick(1.6) is None


def test_a_policy_that_never_speaks_leaves_a_landed_drone_and_brings_back_a_flying_one():
    assert set(Flight().modes(1, 5)) == {"landed"}
    assert Flight(mode_source="m").modes(1, 3, mode_source="hover") == ["hover"] * 3 + ["return"]


def test_bad_requests_are_counted_and_do_not_hold_off_the_timeout():
    flight = Flight(mode_source="m")
    flight.tick(0.5, mode_source="hover", request="hover")
    assert flight.modes(1, 3, request="hovr") == ["hover", "hover", "return", "return"]
    assert flight.runner.refusals == {"request: unknown mode": 4}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([0, 1, 0, 0, 0, 0, 0], None),
        ([0, 2, -1, 0, 0, 0, 0], "not probabilities"),
        ([0, 3, 1, 0, 0, 0, 0], "not probabilities"),
        ([0, 1, math.nan, 0, 0, 0, 0], "not probabilities"),
        ([0, -1], "wrong length"),
    ],
)
def test_probabilities(data, cause):
    flight = Flight(
        **{"input.type": "std_msgs/msg/Float32MultiArray", "input.values": "probabilities"}
    )
    assert flight.tick(1, request=np.float32(data)).mode == ("landed" if cause else "takeoff")
    assert list(flight.runner.refusals) == [f"request: {cause}"] * bool(cause)


def test_a_signal_that_failed_or_lapsed_between_two_ticks_is_false():
    for between in ({1.2: False}, {}):
        flight = Flight(mode_source="m")
        flight.tick(1, mode_source="survey", request="survey")
        for seconds, value in between.items():
            flight.send(seconds, link=value)
        assert flight.tick(1.5 if between else 2.5, request="survey").mode == "hover"


def test_an_old_reading_is_advanced_to_the_tick():
    flight = Flight(mode_source="m")
    flight.send(1, link=True, battery=0.6, range=100, mode_source="dash")
    assert flight.runner.tick(nanoseconds(1.2)).estimates == {"battery": 57.976, "range": 105}


def test_a_stamp_dates_a_reading_and_an_old_one_is_refused():
    flight = Flight(mode_source="m")

    def send(name, value, stamp, now):
        header = Message(stamp=Message(sec=0, nanosec=nanoseconds(stamp)))
        message = Message(header=header, data=value, percentage=value)
        return flight.receivers[name](message, nanoseconds(now))

    flight.send(1, link=True, battery=0.6, range=100, mode_source="survey")
    flight.runner.tick(nanoseconds(1))
    flight.runner.tick(nanoseconds(1.5))
    assert send("battery", 0.5, 1.25, 1.9) is None
    assert send("battery", 0.1, 1.2, 1.9) is None
    assert send("link", True, 0.5, 1.9).cause == "old stamp"
    decision = flight.runner.tick(nanoseconds(2))
    # A quarter second at the worst rate of any mode, and then one tick of survey.
    assert (decision.mode, decision.estimates["battery"]) == ("hover", 47.93)


def test_a_stall_gives_one_decision_that_counts_all_the_time():
    flight = Flight(mode_source="m", **{"input.timeout": math.inf})
    flight.tick(1, mode_source="takeoff", request="hover")
    decision = flight.runner.tick(nanoseconds(21.1))
    assert (decision.mode, decision.estimates["battery"]) == ("hover", 56.2)
    assert (flight.runner.missed_ticks, flight.runner.next_tick) == (39, nanoseconds(21.5))


def test_a_rewind_restarts_a_simulation_but_never_lands_a_real_drone():
    simulated, real = Flight(use_sim_time=True), Flight()
    assert simulated.tick(0) is None
    for flight in (simulated, real):
        assert flight.tick(100, request="takeoff").mode == "takeoff"
    assert simulated.tick(3).mode == "landed"
    assert real.tick(3) is None
    assert real.runner.next_tick == nanoseconds(3.5)
    assert real.tick(3.5).mode == "takeoff"
    real.runner.restart("takeoff")
    assert real.tick(60).mode == "takeoff"


def test_a_mode_that_the_robot_took_itself_is_adopted_and_a_slow_robot_is_reported():
    flight = Flight(mode_source="m")
    flight.modes(1, 2, mode_source="hover", request="hover")
    assert flight.modes(2, 4, mode_source="land", request="hover") == ["hover"] * 2 + ["land"] * 2
    slow = Flight(mode_source="m")
    assert set(slow.modes(1, 4, mode_source="hover", request="survey")) == {"survey"}
    assert slow.runner.disagreement == "the robot still reports hover"


def test_a_retune_moves_q_and_keeps_the_mission():
    flight = Flight()
    assert flight.tick(1, request="landed").mode == "landed"
    flight.runner.retune(shield_settings(BY_NAME | {"assume_start": True, "beta": 0}, DRONE))
    assert list(flight.tick(1.5, request="dash").probabilities[:2]) == [0.5, 0.5]


@pytest.mark.parametrize(
    ("parameters", "old", "new", "message"),
    [
        ({"mode_source": "m"}, "", "", "exactly one of mode_source and assume_start"),
        ({"input.timeout": 0.05}, "", "", "less than the model's tick"),
        ({"input.topic": "mode"}, "", "", "which the shield itself publishes"),
        ({"input.topic": "battery"}, "", "", "cannot share the topic 'battery'"),
        ({}, "source: {topic: up", "#", "needs signals.upright.source"),
        ({}, "topic: upright", "topic: up right", "not a valid ROS topic name"),
        ({}, "std_msgs/msg/Bool", "std_msgs/Bool", "package/msg/Name"),
        ({}, "field: temperature", "field: a..b", "resources.heat.source: field 'a..b' is not"),
    ],
)
def test_wrong_settings(parameters, old, new, message):
    model = ModeModel.parse((EXAMPLES / "quadruped.yaml").read_text().replace(old, new))
    with pytest.raises(ConfigError, match=message):
        shield_settings(BY_NAME | {"assume_start": True} | parameters, model)


def test_the_model_is_found_in_the_given_folder():
    assert shield_settings(BY_NAME | {"assume_start": True}, EXAMPLES).model.modes == DRONE.modes


def test_fields():
    message = Message(motors=[Message(heat=np.float32(41))], ok=True, level=b"\x02", name="a")
    assert [Field(path).read(message) for path in ("motors[0].heat", "ok", "level")] == [41, 1, 2]
    Field("motors[1].heat").check(message)
    with pytest.raises(MessageError, match="past the end of 1 values"):
        Field("motors[1].heat").read(message)
    for path in ("motors", "name", "ok[0]", "other"):
        with pytest.raises(ConfigError, match=r"not a number|there is no"):
            Field(path).check(message)


def test_a_longer_timeout_does_not_revive_a_request():
    flight = Flight()
    flight.tick(0.5, request="takeoff", range=0.0)
    assert flight.modes(1, 100, range=0.0)[-1] == "landed"
    patient = BY_NAME | {"assume_start": True, "input.timeout": math.inf}
    flight.runner.retune(shield_settings(patient, DRONE))
    assert set(flight.modes(100, 102, range=0.0)) == {"landed"}


def test_a_takeover_is_seen_although_the_shield_changed_mode_meanwhile():
    flight = Flight(mode_source="m")
    flight.tick(1, mode_source="hover", request="hover")
    flight.tick(1.5, mode_source="land", request="survey")
    assert flight.modes(2, 4, mode_source="land", request="survey")[::3] == ["survey", "land"]


def test_a_robot_that_stops_reporting_is_reported():
    flight = Flight(mode_source="m")
    flight.tick(0.5, mode_source="hover")
    flight.modes(1, 3, request="hover")
    assert flight.runner.disagreement == "the robot has stopped reporting its mode"


def test_a_reading_that_queued_through_a_stall_is_as_old_as_the_stall():
    flight = Flight(mode_source="m")
    flight.tick(1, mode_source="dash", request="dash")
    decision = flight.tick(81, range=107.0, request="dash")
    assert decision.estimates["range"] > 1300
    assert decision.requested is None


def test_a_true_signal_that_was_overtaken_does_not_undo_a_false_one():
    flag = Flag(DRONE.spec.signals[0])
    flag.hear(0, 10, sampled=False)
    flag.hear(1, 9, sampled=False)
    assert [flag.settle(11, first=False), flag.settle(12, first=False)] == [False, False]


def test_a_robot_that_follows_a_little_late_is_left_alone():
    flight = Flight(mode_source="m")
    flight.modes(1, 4, mode_source="hover", request="hover")
    assert flight.modes(4, 5, mode_source="hover", request="survey") == ["survey"] * 2
    assert not flight.runner.disagreement


def test_an_array_holds_logits_by_default():
    flight = Flight(**{"input.type": "std_msgs/msg/Float64MultiArray"})
    assert flight.tick(1, request=[-3, 4, 0, 0, 0, 0, 0]).mode == "takeoff"


def test_stamps_still_count_after_the_wall_clock_steps_back():
    flight = Flight()
    flight.modes(100, 102)
    flight.tick(50)
    stamp = Message(sec=50, nanosec=400_000_000)
    reading = Message(header=Message(stamp=stamp), percentage=0.4)
    assert flight.receivers["battery"](reading, nanoseconds(50.5)) is None
    decision = flight.runner.tick(nanoseconds(50.5))
    assert decision.estimates["battery"] == pytest.approx(38, abs=0.01)
    assert not any("stale" in problem for problem in decision.problems)


@pytest.mark.parametrize(("period", "believed_at"), [(0.125, 9), (1, 3)])
def test_good_news_needs_both_three_readings_and_the_whole_timeout(period, believed_at):
    battery, step = DRONE.spec.resources[0], nanoseconds(period)
    gauge, now = Gauge(battery, step, (0, 0)), nanoseconds(100)
    gauge.hear(30, now, sampled=False)
    gauge.settle(now, 0, 0, 0)
    for level in (60, 90):
        before, lows = gauge.low, []
        for _ in range(believed_at):
            now += step
            gauge.hear(level, now, sampled=False)
            gauge.settle(now, 1, 0, 0)
            lows.append(gauge.low)
        assert lows == [before] * (believed_at - 1) + [battery.headroom(level - 2)]
        assert gauge.windfall == gauge.low - before
