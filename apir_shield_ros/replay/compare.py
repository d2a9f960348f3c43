"""Compare the messages of one topic in two bags, within a tolerance in value and in time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.replay.reader import BagReader

_BLOCK = 4096


class Series(NamedTuple):
    times: NDArray[np.int64]
    values: Floats

    def during(self, span: slice) -> "Series":
        """The rows from the time `span.start` to before `span.stop`; None leaves an end open."""
        ends = (
            None if t is None else np.searchsorted(self.times, t) for t in (span.start, span.stop)
        )
        rows = slice(*ends)
        return Series(self.times[rows], self.values[rows])


def read_series(
    bag: BagReader, topic: str, vector: Callable[[Any], Floats], columns: int, scratch: Path
) -> Series:
    """A topic's messages as rows of a file at `scratch`, to keep a long bag out of memory."""
    if not bag.holds(topic):
        return Series(np.empty(0, np.int64), np.empty((0, columns)))
    decode = bag.decoder(topic)
    paths = scratch.with_suffix(".times"), scratch.with_suffix(".values")
    with paths[0].open("wb") as times, paths[1].open("wb") as values:
        for _, time, data in bag.messages([topic]):
            times.write(np.int64(time).tobytes())
            values.write(vector(decode(data)).tobytes())
    rows = np.asarray(np.memmap(paths[1], np.float64, "r")).reshape(-1, columns)
    return Series(np.asarray(np.memmap(paths[0], np.int64, "r")), rows)


@dataclass
class Comparison:
    """Times are in seconds of recording from `origin`."""

    topic: str
    columns: Sequence[str]
    tolerance: Floats
    window: int
    origin: int
    compared: dict[str, int] = field(default_factory=dict)
    """How many messages of each side."""
    differing: int = 0
    largest_difference: float = 0.0
    first: tuple[float, str] | None = None

    def check(self, series: Series, other: Series, names: tuple[str, str]) -> None:
        """Each row of `series` must lie among the values that `other` has about that time."""
        self.compared[names[0]] = len(series.times)
        for start in range(0, len(series.times), _BLOCK):
            rows = slice(start, start + _BLOCK)
            times, values = series.times[rows], series.values[rows]
            low, high, alone = self._range_about(times, other)
            distance = np.maximum(low - values, values - high)
            wrong = alone[:, None] | ~(distance <= self.tolerance)
            self.differing += int(wrong.any(axis=1).sum())
            largest = np.max(distance, initial=0.0, where=np.isfinite(distance))
            self.largest_difference = max(self.largest_difference, float(largest))
            if not wrong.any():
                continue
            row, column = np.argwhere(wrong)[0]
            nearest = np.fmin(np.fmax(values[row, column], low[row, column]), high[row, column])
            what = (
                f"{names[0]} has a message and {names[1]} has none"
                if alone[row]
                else f"{self.columns[column]} is {values[row, column]:.10g} in {names[0]} "
                f"and {nearest:.10g} in {names[1]}"
            )
            found = (int(times[row]) - self.origin) / SECOND, what
            if self.first is None or found[0] < self.first[0]:
                self.first = found

    def _range_about(
        self, times: NDArray[np.int64], other: Series
    ) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        firsts = np.searchsorted(other.times, times - self.window)
        ends = np.searchsorted(other.times, times + self.window, "right")
        # reduceat needs a row at every index that it is given.
        padding = np.full((1, len(self.columns)), np.nan)
        near = np.concatenate([other.values[firsts[0] : ends[-1]], padding])
        bounds = np.column_stack([firsts, ends]).ravel() - firsts[0]
        alone = firsts == ends
        low, high = (
            np.where(alone[:, None], np.nan, extreme.reduceat(near, bounds)[::2])
            for extreme in (np.fmin, np.fmax)
        )
        return low, high, alone
