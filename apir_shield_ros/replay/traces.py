"""What the plots are drawn from, in constant memory and without losing a spike."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.arrays import Floats

Label = TypeVar("Label", bound=Hashable)

BINS = 1600


class Envelope:
    """The least and greatest value of each column in each bin of time; NaN where there was none.

    Bins begin narrow, and merge in pairs whenever the run outgrows them.
    """

    def __init__(self, columns: int, width: int) -> None:
        self.width = width  # nanoseconds
        self.low: Floats = np.full((BINS, columns), np.nan)
        self.high: Floats = np.full((BINS, columns), np.nan)

    def add(self, times: NDArray[np.int64], values: Floats) -> None:
        """`times` ascend from 0, in nanoseconds, and `values` has a row for each."""
        if not len(times):
            return
        while times[-1] // self.width >= BINS:
            self.width *= 2
            for bins, merge in ((self.low, np.fmin), (self.high, np.fmax)):
                bins[: BINS // 2] = merge(bins[::2], bins[1::2])
                bins[BINS // 2 :] = np.nan
        touched, firsts = np.unique(times // self.width, return_index=True)
        for bins, merge in ((self.low, np.fmin), (self.high, np.fmax)):
            bins[touched] = merge(bins[touched], merge.reduceat(values, firsts))


class Lanes(Generic[Label]):
    """For each label, the spans of time in which it held. A single instant stays visible."""

    def __init__(self) -> None:
        self.spans: dict[Label, list[list[int]]] = {}
        self._gap = 0

    def mark(self, label: Label, start: int, end: int) -> None:
        spans = self.spans.setdefault(label, [])
        self._extend(spans, start, end)
        if len(spans) > 2 * BINS:
            # Gaps too narrow to draw are closed.
            self._gap = max(self._gap, end // BINS)
            merged: list[list[int]] = []
            self.spans[label] = merged
            for span in spans:
                self._extend(merged, *span)

    def _extend(self, spans: list[list[int]], start: int, end: int) -> None:
        if spans and start - spans[-1][1] <= self._gap:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
