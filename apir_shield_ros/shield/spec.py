"""A mode model as its file states it, with the units in which the solver counts."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

_DIGITS = 9  # a resource's span is from 10^9 to 10^10 units
_FAR = 1 << 50


def exact(number: float) -> Fraction:
    """The decimal that was typed, so that 0.3 s is exactly three ticks of 0.1 s."""
    return Fraction(repr(number))


@dataclass(frozen=True)
class Source:
    """Where the node finds a reading."""

    topic: str
    type: str
    field: str
    scale: float


@dataclass(frozen=True)
class Signal:
    """A boolean that the world chooses. A bound of None means that there is none."""

    name: str
    timeout: float
    drops: int | None
    drop_max: float | None
    source: Source | None


@dataclass(frozen=True)
class Resource:
    """A quantity that must not pass `limit`. Its headroom is counted from there, in units."""

    name: str
    limit: float
    best: float
    error: float
    timeout: float
    source: Source | None

    @cached_property
    def scale(self) -> Fraction:
        """Units of headroom for each unit of the resource; negative where less is better."""
        span = exact(self.best) - exact(self.limit)
        return Fraction(10) ** (_DIGITS - math.floor(math.log10(abs(span)))) * (abs(span) / span)

    @cached_property
    def full(self) -> int:
        """The headroom at `best`."""
        return math.floor((exact(self.best) - exact(self.limit)) * self.scale)

    @cached_property
    def _float_scale(self) -> float:
        return float(self.scale)

    def headroom(self, value: float) -> int:
        """A finite value as the nearest headroom."""
        return round(min(max((value - self.limit) * self._float_scale, -_FAR), _FAR))

    def value(self, headroom: int) -> float:
        """The inverse of `headroom`."""
        return float(exact(self.limit) + headroom / self.scale)

    def gains(self, rates: tuple[float, float], tick: float) -> tuple[int, int]:
        """The least and the most headroom gained in one tick, rounded outwards."""
        least, most = sorted(exact(rate) * exact(tick) * self.scale for rate in rates)
        return min(max(math.floor(least), -_FAR), _FAR), min(max(math.ceil(most), -_FAR), _FAR)

    @property
    def comparison(self) -> str:
        """How a guard or a threshold on this resource is written."""
        return ">=" if self.best > self.limit else "<="


@dataclass(frozen=True)
class Mode:
    """`enter` and `during` (the file's `while`) hold signals; `guards` holds least headrooms."""

    name: str
    to: tuple[str, ...]
    dwell: float
    enter: tuple[str, ...]
    guards: dict[str, int]
    during: tuple[str, ...]
    otherwise: str | None
    after: tuple[str, ...]
    rates: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Spec:
    """A whole model whose names are all known. `distance` holds only the pairs that were stated."""

    tick: float
    start: str
    signals: tuple[Signal, ...]
    resources: tuple[Resource, ...]
    modes: tuple[Mode, ...]
    goal_modes: tuple[str, ...]
    goal_done: tuple[str, ...]
    within: float | None
    fallback: str | None
    distance: dict[tuple[str, str], float]

    @property
    def senses(self) -> tuple[Signal | Resource, ...]:
        """Everything that needs readings."""
        return (*self.signals, *self.resources)

    def ticks(self, seconds: float) -> Fraction:
        """A time in ticks, exactly; the caller rounds it against the robot."""
        return exact(seconds) / exact(self.tick)
