"""Deliver a bag's messages to the nodes' logic, and tick it, as ROS would have."""

from collections.abc import Callable, Sequence
from typing import Any

from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.messages.types import JOINT_STATE, TWIST_STAMPED
from apir_shield_ros.replay.events import Kind
from apir_shield_ros.replay.reader import BagError, BagReader
from apir_shield_ros.replay.stage import Log, Stage, Subscription
from apir_shield_ros.replay.topics import Topics
from apir_shield_ros.replay.types import deserialize
from apir_shield_ros.replay.writer import BagWriter

CLOCKS = ("auto", "bag", "sim", "stamps")
CLOCK_TOPIC = "/clock"
MAX_SILENCE = 600 * SECOND
"""Of a longer gap between messages only this much is played: one stray time could ask for years."""
_CLOCK_TYPE = "rosgraph_msgs/msg/Clock"
_MESSAGES_BETWEEN_REPORTS = 1024


def choose_clock(asked: str, bag: BagReader, topics: Topics) -> str:
    """In a bag from a simulator, stamps and rates are in the time of /clock."""
    if asked not in CLOCKS:
        raise ConfigError(f"unknown clock '{asked}'; {suggest(asked, CLOCKS)}")
    if asked != "auto":
        return asked
    return "sim" if bag.holds(topics.resolve(CLOCK_TOPIC, "")) else "bag"


class Player:
    """At equal times, ticks come before messages, and the stages tick in their order."""

    def __init__(
        self, bag: BagReader, stages: Sequence[Stage], topics: Topics, clock: str, log: Log
    ) -> None:
        self._bag, self._stages, self._log = bag, stages, log
        self._names = {
            stage.name: {topic: topics.resolve(topic, stage.name) for topic in stage.publications}
            for stage in stages
        }
        self.written = {
            self._names[stage.name][topic]: type_name
            for stage in stages
            for topic, type_name in stage.publications.items()
        }
        self._recorded: dict[str, list[Subscription]] = {}
        self._forwarded: dict[str, list[Subscription]] = {}
        for stage in stages:
            for subscription in stage.subscriptions:
                topic = topics.resolve(subscription.topic, stage.name)
                if subscription.is_optional and not bag.holds(topic):
                    continue
                is_own = topic in self._names[stage.name].values()
                is_replayed = self.written.get(topic) == subscription.type and not is_own
                routes = self._forwarded if is_replayed else self._recorded
                routes.setdefault(topic, []).append(subscription)
        self._clock_topic = self._find_clock(clock, topics)
        topics.refuse_unused()
        self._check_topics()
        self.read = sorted(filter(bag.holds, {*self._recorded, self._clock_topic or ""}))
        self._decoders = {topic: bag.decoder(topic) for topic in self.read}
        self._now = self.recording_start = 0

    @property
    def elapsed(self) -> int:
        return self._now - self._log.origin

    def time_of_first(self, topic: str) -> int | None:
        """The nodes' time when a topic's first message was recorded, if it has any."""
        first = next(self._bag.messages([topic]), None)
        return None if first is None else self._time_at(first[1])

    def play(self, out: BagWriter, progress: Callable[[float], None] | None) -> None:
        for topic, type_name in self.written.items():
            out.add_topic(topic, type_name)
        self._out = out
        clock_topic = self._clock_topic
        total = sum(self._bag.topics[topic].count for topic in self.read)
        for count, (topic, time, data) in enumerate(self._bag.messages(self.read)):
            if count == 0:
                self.recording_start = time
                self._now = self._log.origin = self._time_at(time if clock_topic is None else -1)
                self._tick_all(time)
            message = None
            if clock_topic is None:
                self._run_until(time)
            elif topic == clock_topic:
                message = self._decoders[topic](data)
                self._set_clock(_time_in(message), time)
            for subscription in self._recorded.get(topic, ()):
                if subscription.is_wanted is None or subscription.is_wanted():
                    if message is None:
                        message = self._decoders[topic](data)
                    subscription.receive(message, self._now)
            if clock_topic is not None:
                for stage in self._stages:
                    if stage.next_tick <= self._now:
                        self._tick(stage, time)
            if progress and count % _MESSAGES_BETWEEN_REPORTS == 0:
                progress(count / total)
        if clock_topic is None:
            self._run_until(min(self._bag.end, self._now + MAX_SILENCE))
        self._log.events.finish(self.elapsed)

    def _find_clock(self, clock: str, topics: Topics) -> str | None:
        if clock == "sim":
            topic = topics.resolve(CLOCK_TOPIC, "")
            advice = "Without it, pass --clock stamps or --clock bag."
            self._bag.require(topic, _CLOCK_TYPE, advice)
            return topic
        if clock == "stamps":
            stamped = [
                topic
                for topic, subscriptions in self._recorded.items()
                if subscriptions[0].type in (JOINT_STATE, TWIST_STAMPED) and self._bag.holds(topic)
            ]
            if not stamped:
                raise BagError("--clock stamps needs a JointState or TwistStamped topic to read")
            return max(stamped, key=lambda topic: self._bag.topics[topic].count)
        return None

    def _check_topics(self) -> None:
        # An input may have stayed silent, but its topic shows that it was being recorded.
        may_be_empty = any(map(self._bag.holds, self._recorded))
        for topic, subscriptions in self._recorded.items():
            if may_be_empty and topic in self._bag.topics and not self._bag.holds(topic):
                continue
            for wanted in subscriptions:
                advice = f"To read another topic, pass --remap {wanted.topic}:=TOPIC."
                self._bag.require(topic, wanted.type, advice)

    def _time_at(self, recorded_at: int) -> int:
        """What came before the clock's first message counts as received with it."""
        if (topic := self._clock_topic) is None:
            return recorded_at
        ticks = self._bag.messages([topic])
        latest = next(ticks)[2]
        for _, time, data in ticks:
            if time > recorded_at:
                break
            latest = data
        return _time_in(self._decoders[topic](latest))

    def _run_until(self, time: int) -> None:
        if time - self._now > MAX_SILENCE + 2 * SECOND:
            self._run_until(self._now + MAX_SILENCE)
            # To the nodes this is a stall, and they have got over it a second later.
            self._jump(time - SECOND, "silence skipped")
            self._tick_all(self._now)
        while True:
            earliest, due = None, time + 1
            for stage in self._stages:
                if (own := stage.next_tick) < due:
                    earliest, due = stage, own
            if earliest is None:
                break
            if due > self._now:
                self._now = due
            self._tick(earliest, self._now)
        self._now = time

    def _set_clock(self, time: int, recorded_at: int) -> None:
        step = time - self._now
        if self._clock_topic in self._recorded and (time == 0 or -SECOND < step < 0):
            return  # a stamp may be left out, and several publishers do not stamp in order
        if not 0 <= step <= MAX_SILENCE:
            self._jump(time, "went back" if step < 0 else "jumped")
        self._now = time
        self._tick_all(recorded_at)

    def _jump(self, time: int, label: str) -> None:
        """Move the nodes' time, and the report's axis by only a moment."""
        elapsed = self.elapsed + SECOND // 1000
        detail = f"from {self._now / SECOND:.3f} s to {time / SECOND:.3f} s"
        self._log.events.add(Kind("clock", label, "warn"), elapsed, elapsed, detail)
        self._now, self._log.origin = time, time - elapsed

    def _tick_all(self, recorded_at: int) -> None:
        for stage in self._stages:
            self._tick(stage, recorded_at)

    def _tick(self, stage: Stage, recorded_at: int) -> None:
        for name, data in stage.tick(self._now):
            topic = self._names[stage.name][name]
            self._out.write(topic, recorded_at, data)
            for subscription in self._forwarded.get(topic, ()):
                subscription.receive(deserialize(data, subscription.type), self._now)


def _time_in(message: Any) -> int:
    time = message.clock if hasattr(message, "clock") else message.header.stamp
    return int(time.sec) * SECOND + int(time.nanosec)
