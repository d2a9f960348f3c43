"""What the shield believes about each signal and resource, from readings that age."""

import math
from collections.abc import Iterator

from apir_shield_ros.clock import nanoseconds
from apir_shield_ros.errors import InputError, suggest
from apir_shield_ros.shield.rules import Headroom, Rules
from apir_shield_ros.shield.spec import Resource, Signal, exact

GOOD_READINGS = 3
"""Good news must come this many times in a row, and last for the resource's timeout."""


class Flag:
    """A signal: true only if it was true and fresh at every moment since the last tick."""

    def __init__(self, signal: Signal) -> None:
        self._timeout = nanoseconds(signal.timeout)
        self._heard: int | None = None
        self._latest = self._failed = False
        self.problem = ""

    def hear(self, value: float, now: int, sampled: bool) -> None:
        """A `sampled` value speaks for the whole time since the last one."""
        holds = value != 0 and math.isfinite(value)
        self._failed |= not holds or (not sampled and (self._stale(now) or not self._latest))
        if self._heard is None or now >= self._heard:  # it may have been overtaken on its way
            self._heard, self._latest = now, holds

    def ready(self, now: int) -> bool:
        """Whether it was ever heard."""
        return self._heard is not None

    def settle(self, now: int, first: bool) -> bool:
        """The value for this tick. What happened before the `first` tick is of no concern."""
        stale = self._stale(now)
        value = self._latest and not stale and (first or not self._failed)
        self._failed = False
        self.problem = "is stale, and counts as false" if stale else ""
        return value

    def _stale(self, now: int) -> bool:
        return self._heard is None or now - self._heard > self._timeout


class Gauge:
    """A resource: an interval of headroom that holds the truth while the model does.

    Only the bad end is cut off at `best`. A motor may be cooler than `best` and stay so for a
    while under load, which is no contradiction.
    """

    def __init__(self, resource: Resource, tick: int, extremes: tuple[int, int]) -> None:
        """`extremes` are the worst and the best gain of any mode."""
        self._resource, self._tick, self._extremes = resource, tick, extremes
        self._timeout = nanoseconds(resource.timeout)
        self._error = math.ceil(exact(resource.error) * abs(resource.scale))
        self._heard: int | None = None
        self._unused: float | None = None
        self._good_since = self._good_count = self._good_low = 0
        self.low = self.high = 0
        self.problem = ""
        self.windfall = 0
        """The headroom that good news added on this tick."""

    def hear(self, value: float, now: int, sampled: bool) -> None:
        """A value that is not finite, or older than the last, is no reading."""
        if math.isfinite(value) and (self._heard is None or now >= self._heard):
            self._unused, self._heard = value, now

    def ready(self, now: int) -> bool:
        """Whether there is a fresh reading."""
        return self._heard is not None and now - self._heard <= self._timeout

    def settle(self, now: int, ticks: int, worst: int, best: int) -> None:
        """Advance by `ticks` at these gains, 0 on the first tick, and take in a new reading."""
        full = self._resource.full
        self.low, self.high = min(self.low + worst * ticks, full), self.high + best * ticks
        self._good_low = min(self._good_low + worst * ticks, full)
        self.windfall = 0
        if self._unused is None or self._heard is None:
            if not self.ready(now):
                self.problem = "is stale, and drains at its worst rate"
            return
        value, self._unused = self._unused, None
        reading, age = self._resource.headroom(value), max(now - self._heard, 0)
        low, high = min(reading - self._error, full), reading + self._error
        # Before the previous tick, the robot may have been in any mode.
        recent = min(age, ticks * self._tick) if ticks else age
        for (least, most), time in ((self._extremes, age - recent), ((worst, best), recent)):
            low = min(low + least * time // self._tick, full)
            high -= -most * time // self._tick
        self.problem = ""
        if ticks and low > self.high:
            self._take_good_news(low, high, now)
            return
        self._good_count = 0
        if ticks and high >= self.low:
            low, high = max(low, self.low), min(high, self.high)
        elif ticks:
            self.problem = "reads worse than the model's rates allow, and is believed"
        self.low, self.high = low, high

    def _take_good_news(self, low: int, high: int, now: int) -> None:
        if not self._good_count:
            self._good_since, self._good_low = now, low
        self._good_count += 1
        self._good_low = min(self._good_low, low)
        self.problem = "reads better than the model's rates allow, and is believed if that lasts"
        if self._good_count >= GOOD_READINGS and now - self._good_since >= self._timeout:
            self.windfall = self._good_low - self.low
            self.low, self.high, self._good_count = self._good_low, high, 0


class Senses:
    """All of a model's signals and resources. Times are in nanoseconds."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        spec = rules.spec
        self._flags = {signal.name: Flag(signal) for signal in spec.signals}
        self.gauges = {
            resource.name: Gauge(resource, nanoseconds(spec.tick), extremes)
            for resource, extremes in zip(spec.resources, rules.extreme_gains, strict=True)
        }
        self._all: dict[str, Flag | Gauge] = {**self._flags, **self.gauges}

    def hear(self, name: str, value: float, now: int, sampled: bool = False) -> None:
        """Take a reading, which counts from the next `settle`."""
        self.check_name(name)
        self._all[name].hear(value, now, sampled)

    def check_name(self, name: str) -> None:
        """Refuse a name that the model does not have."""
        if name not in self._all:
            raise InputError(f"unknown signal or resource {name!r:.80}; {suggest(name, self._all)}")

    def missing(self, now: int) -> list[str]:
        """The names that keep the first tick waiting."""
        return [name for name, sense in self._all.items() if not sense.ready(now)]

    def settle(self, now: int, mode: int, ticks: int) -> tuple[int, Headroom]:
        """The signals and the least headroom, after `ticks` in `mode`."""
        signals = 0
        for place, flag in enumerate(self._flags.values()):
            signals |= flag.settle(now, not ticks) << place
        gains = self._rules.worst_gain[mode], self._rules.best_gain[mode]
        for gauge, worst, best in zip(self.gauges.values(), *gains, strict=True):
            gauge.settle(now, ticks, worst, best)
        return signals, tuple([gauge.low for gauge in self.gauges.values()])

    def problems(self) -> Iterator[str]:
        """What is wrong with the readings, in words that do not change from tick to tick."""
        return (f"{name} {sense.problem}" for name, sense in self._all.items() if sense.problem)
