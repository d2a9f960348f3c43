"""The one checker of every limit. It looks at outputs alone, and shares no logic with the kernel.

New limits cannot bind at once. A joint is held to them from the first tick at which it is inside
them and able to stay so. Until then it must keep to the loosest limits since it last was, must
not go further out than braking takes it, and must be back within the time that the manual gives.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats

RULES = {
    "range": ("lower", "upper"),
    "rate": ("max_rate", "max_slowdown_rate"),
    "acceleration": ("max_acceleration",),
    "tracking": ("max_tracking_error",),
    "way back": (),
}
"""Each rule, and the keys of a parameter file that it holds the outputs against."""

_ROUNDING = 1e-13  # of the largest value that a joint may have
_SPARE_PERIODS = 3
_LARGEST_ACCELERATION = 1e100  # infinity would give NaN when multiplied by no time at all


class _Ticks(NamedTuple):
    """Shaped (ticks, joints), or (ticks, 1) for times. NaN where the past is unknown."""

    output: Floats
    before: Floats
    seconds: Floats
    """Since the output before."""
    speed: Floats
    """The signed mean over those seconds."""
    speed_before: Floats
    seconds_before: Floats


class Audit:
    """Takes a run in blocks of any length. `counts` has the values that broke each rule so far.

    A tracking window may delay the way back into a range, by at most `tracking_delay` seconds.
    `rounding` is a share of each joint's largest value; the range itself is held exactly.
    """

    def __init__(
        self, settings: Settings, tracking_delay: float = np.inf, rounding: float = _ROUNDING
    ) -> None:
        self.counts = Counter(dict.fromkeys(RULES, 0))
        self._tracking_delay, self._share = tracking_delay, rounding
        self._settings, self._limits, self._walks_back = settings, settings.limits, True
        self.restart()

    def restart(self, at: ArrayLike | None = None) -> None:
        """The next output follows one that was at rest `at`; by default it may follow anything."""
        unknown = np.full(len(self._settings.joints), np.nan)
        self._last: Floats = unknown if at is None else np.array(at, float)
        self._speed: Floats = unknown if at is None else np.zeros_like(unknown)
        self._seconds = 1 / self._settings.rate
        own = self._settings.limits
        lower, upper = np.fmin(own.lower, self._last), np.fmax(own.upper, self._last)
        self._loosest = lower, upper, own.max_acceleration
        self._begin_transition()

    def halt(self) -> None:
        """The joints have stood still since the last output, as they do through a stall."""
        self._speed = np.zeros_like(self._last)
        self._periods_left: Floats | None = None

    def use(self, settings: Settings, mode: str | None, walks_back: bool = True) -> None:
        """The limits from the next output on. Without `walks_back`, a joint outside may stay so."""
        limits = settings.limits_in(mode)
        if limits is not self._limits or walks_back != self._walks_back:
            self._settings, self._limits, self._walks_back = settings, limits, walks_back
            lower, upper, acceleration = self._loosest
            self._loosest = (
                np.minimum(lower, limits.lower),
                np.maximum(upper, limits.upper),
                np.maximum(acceleration, limits.max_acceleration),
            )
            self._begin_transition()

    def check(
        self, outputs: ArrayLike, seconds: ArrayLike | None = None, measured: ArrayLike = np.nan
    ) -> dict[str, Flags]:
        """For each rule, which values broke it. What is not finite breaks them all.

        `outputs` are shaped (ticks, joints), and so is `measured`, with NaN for no measurement.
        `seconds` pass before each output: one period, or more where some were lost or joined.
        """
        output = np.array(outputs, float).reshape(-1, len(self._settings.joints))
        if not len(output):
            return dict.fromkeys(RULES, np.zeros(output.shape, bool))
        is_finite = np.isfinite(output)
        output[~is_finite] = np.nan
        ticks = self._ticks(output, 1 / self._settings.rate if seconds is None else seconds)
        can_stop = self._can_stop(ticks)
        inside = self._excess(ticks.before) == 0
        settled = np.logical_or.accumulate(can_stop & inside) | self._settled
        broken = {
            "range": self._breaks_range(ticks, can_stop, settled),
            "rate": self._breaks_rate(ticks),
            "acceleration": self._breaks_acceleration(ticks, can_stop | settled),
            "tracking": self._breaks_tracking(ticks, np.asarray(measured, float)),
            "way back": self._is_late(ticks) & ~settled,
        }
        broken = {rule: flags | ~is_finite for rule, flags in broken.items()}
        self.counts.update({rule: int(flags.sum()) for rule, flags in broken.items()})

        self._last, self._speed, self._seconds = output[-1], ticks.speed[-1], ticks.seconds[-1, 0]
        self._settled: Flags = settled[-1]
        limits = self._limits
        now = limits.lower, limits.upper, limits.max_acceleration
        lower, upper, acceleration = np.where(self._settled, now, self._loosest)
        self._loosest = lower, upper, acceleration
        return broken

    def _begin_transition(self) -> None:
        own = self._settings.limits
        self._settled = np.zeros(len(own.lower), bool)
        self._periods_left = None
        self._acceleration = np.minimum(self._limits.max_acceleration, _LARGEST_ACCELERATION)
        self._rounding = self._share * np.maximum(abs(own.lower), abs(own.upper))

    def _ticks(self, output: Floats, spans: ArrayLike) -> _Ticks:
        before = np.vstack([self._last, output[:-1]])
        seconds = np.broadcast_to(np.asarray(spans, float), len(output))[:, None]
        speed = (output - before) / seconds
        speed_before = np.vstack([self._speed, speed[:-1]])
        seconds_before = np.vstack([self._seconds, seconds[:-1]])
        return _Ticks(output, before, seconds, speed, speed_before, seconds_before)

    def _excess(self, values: Floats) -> Floats:
        limits = self._limits
        return np.asarray(np.maximum(np.maximum(limits.lower - values, values - limits.upper), 0))

    def _braked(self, speed: Floats) -> Floats:
        """A speed after one period of full braking, which may have turned it round."""
        return np.asarray(speed - self._acceleration / self._settings.rate)

    def _beyond_braking(self, ticks: _Ticks) -> Floats:
        """How much further each tick went than full braking would have."""
        return np.asarray(
            (abs(ticks.speed) - self._braked(abs(ticks.speed_before))) * ticks.seconds
        )

    def _can_stop(self, ticks: _Ticks) -> Flags:
        """Whether full braking from the tick before ends inside, or no further out than it was."""
        period, limits = 1 / self._settings.rate, self._limits
        first, loss = (
            np.maximum(self._braked(abs(ticks.speed_before)), 0),
            self._acceleration * period,
        )
        periods = np.ceil(first / loss)
        distance = period * periods * (first - loss * (periods - 1) / 2)
        upwards = ticks.speed_before > 0
        room = np.where(upwards, limits.upper - ticks.before, ticks.before - limits.lower)
        return np.asarray((distance == 0) | (distance * (1 + 1e-6) + self._rounding < room))

    def _breaks_range(self, ticks: _Ticks, can_stop: Flags, settled: Flags) -> Flags:
        limits, (lowest, highest, _) = self._limits, self._loosest
        floor = np.where(can_stop, np.maximum(np.fmin(limits.lower, ticks.before), lowest), lowest)
        ceiling = np.where(
            can_stop, np.minimum(np.fmax(limits.upper, ticks.before), highest), highest
        )
        below = ticks.output < np.where(settled, limits.lower, floor)
        above = ticks.output > np.where(settled, limits.upper, ceiling)
        outwards = self._excess(ticks.output) > self._excess(ticks.before)
        coasts = self._beyond_braking(ticks) > self._rounding
        return np.asarray(below | above | (outwards & coasts))

    def _braking_rate(self) -> Floats:
        """Towards the stop value, or back into the range."""
        is_effort = self._settings.interface.channel == "effort"
        return np.asarray((self._settings.limits if is_effort else self._limits).max_slowdown_rate)

    def _breaks_rate(self, ticks: _Ticks) -> Flags:
        limits, braking_rate = self._limits, self._braking_rate()
        distance, to_go = abs(ticks.output - ticks.before), self._settings.stop_value - ticks.before
        inwards = np.where(ticks.speed * to_go > 0, np.minimum(distance, abs(to_go)), 0)
        needed = inwards / braking_rate + (distance - inwards) / limits.max_rate
        allowance = self._rounding / np.minimum(limits.max_rate, braking_rate)
        # A lower rate is reached by braking.
        braking = self._beyond_braking(ticks) <= self._rounding
        return np.asarray((needed > ticks.seconds * (1 + 1e-12) + allowance) & ~braking)

    def _breaks_acceleration(self, ticks: _Ticks, binds: Flags) -> Flags:
        limit = np.where(binds, self._limits.max_acceleration, self._loosest[2])
        allowed = limit * (ticks.seconds + ticks.seconds_before) / 2
        allowance = self._rounding / np.minimum(ticks.seconds, ticks.seconds_before)
        return np.asarray(abs(ticks.speed - ticks.speed_before) > allowed + allowance)

    def _breaks_tracking(self, ticks: _Ticks, measured: Floats) -> Flags:
        """Beyond its window, the output may move further away only while it brakes in full."""
        away = np.sign(ticks.output - measured)
        beyond = abs(ticks.output - measured) > self._limits.max_tracking_error + self._rounding
        allowed = np.fmax(self._braked(away * ticks.speed_before), 0)
        return np.asarray(beyond & (away * ticks.speed > allowed + self._rounding / ticks.seconds))

    def _is_late(self, ticks: _Ticks) -> Flags:
        """Counted in outputs, so that a node which a busy machine held up is not blamed."""
        if self._periods_left is None:
            limits, acceleration = self._limits, self._acceleration
            rate = np.minimum(self._braking_rate(), 1e50)
            speed = np.nan_to_num(abs(ticks.speed_before[0]))
            distance = np.fmax(self._excess(ticks.before[0]), self._excess(ticks.output[0]))
            distance = distance + speed**2 / (2 * acceleration)
            seconds = (speed + rate) / acceleration + distance / rate
            seconds += np.where(np.isfinite(limits.max_tracking_error), self._tracking_delay, 0)
            self._periods_left = seconds * self._settings.rate + _SPARE_PERIODS
        left = self._periods_left - np.arange(1, len(ticks.output) + 1)[:, None]
        self._periods_left = left[-1]
        return np.asarray((left < 0) & (self._excess(ticks.output) > 0) & self._walks_back)
