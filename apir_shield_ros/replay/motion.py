"""Speed, jerk and lag of a signal that arrives in blocks, in constant memory."""

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.arrays import Floats

# Jerk is the third derivative of a position and the second of a velocity. An effort sets an
# acceleration, so its first derivative stands for jerk.
JERK_ORDER = {"position": 3, "velocity": 2, "effort": 1}

_LAGS = np.concatenate([[0], np.geomspace(1e6, 2e9, 128)]).astype(np.int64)
# Every seventh tick is enough for the lag, and seldom in step with a policy.
_LAG_STRIDE = 7


class Smoothness:
    """The fastest change and the RMS jerk of each column. A NaN marks a gap, which is skipped."""

    def __init__(self, columns: int, order: int) -> None:
        self._order = order
        self._times = np.empty(0, np.int64)
        self._values: Floats = np.empty((0, columns))
        self._squares = np.zeros(columns)
        self._count = np.zeros(columns)
        self.peak_rate: Floats = np.full(columns, np.nan)

    def add(self, times: NDArray[np.int64], values: Floats) -> None:
        times, values = np.concatenate([self._times, times]), np.concatenate([self._values, values])
        self._times, self._values = times[-self._order :], values[-self._order :]
        for order in range(1, self._order + 1):
            # Divided differences, since ticks on a coarse /clock are not evenly spaced.
            seconds = (times[order:] - times[:-order]) * (1e-9 / order)
            values = np.diff(values, axis=0) / seconds[:, None]
            if order == 1:
                fastest = np.fmax.reduce(np.abs(values), initial=np.nan)
                self.peak_rate = np.fmax(self.peak_rate, fastest)
        self._squares += np.nansum(values**2, axis=0)
        self._count += (~np.isnan(values)).sum(axis=0)

    def rms_jerk(self) -> Floats:
        return np.sqrt(self._squares / np.where(self._count, self._count, np.nan))


class Lag:
    """The delay, up to 2 s and to about 3%, at which each output best matches its goal."""

    def __init__(self, columns: int) -> None:
        self._times = np.empty(0, np.int64)
        self._goals: Floats = np.empty((0, columns))
        self._errors = np.zeros((len(_LAGS), columns))

    def add(self, times: NDArray[np.int64], goals: Floats, outputs: Floats) -> None:
        if not len(times):
            return
        known = np.concatenate([self._times, times])
        goals = np.concatenate([self._goals, goals])
        times, outputs = times[::_LAG_STRIDE], outputs[::_LAG_STRIDE]
        for errors, lag in zip(self._errors, _LAGS, strict=True):
            # A tick's goal held through the period that ended with that tick.
            miss = outputs - goals[np.searchsorted(known, times - lag)]
            errors += np.einsum("ij,ij->j", miss, miss)
        first = np.searchsorted(known, known[-1] - _LAGS[-1])
        self._times, self._goals = known[first:], goals[first:]

    def seconds(self) -> Floats:
        """NaN where the goal never changed, or no delay in the range fits."""
        best = self._errors.argmin(axis=0)
        is_found = self._errors.min(axis=0) < self._errors[-1] * (1 - 1e-9)
        return np.where(is_found, _LAGS[best] * 1e-9, np.nan)
