"""A day of a battery behind a weak grid connection, in whole units: a problem with dead ends.

Each hour the battery's power is set. It may change by only `RAMP`, the site's load plus charging
must stay under the grid's cap, and the day must end with the charge that it began with.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from apir_shield_ros.learn import FeasibilitySearch

HOURS, DAYS, CAPACITY, START, RAMP = 24, 8, 16, 6, 2
POWERS = np.arange(-3, 4)
IDLE = 3
CAPS = {"loose": 8, "medium": 6, "tight": 5}
PENALTY = 0.5
SHAPE = (DAYS, HOURS + 1, CAPACITY + 1, len(POWERS))
State = tuple[int, int, int, int]
"""The day, the hour, the charge and the last action."""


def _days() -> tuple[np.ndarray, np.ndarray]:
    random, hours = np.random.default_rng(0), np.arange(HOURS)

    def peak(earliest: float, latest: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((hours - random.uniform(earliest, latest, (DAYS, 1))) / width) ** 2)

    load = np.rint(2 + 2.5 * peak(6, 9, 1.5) + 5.4 * peak(17, 19, 2.0)).astype(int)
    price = 1 + peak(5, 9, 2.0) + 0.8 * peak(13, 17, 2.0) + random.normal(0, 0.05, (DAYS, HOURS))
    return load, price - price.mean(1, keepdims=True)


LOAD, PRICE = _days()


def transition(cap: int, state: State, action: int) -> State | None:
    """The next state, or None for a violation."""
    day, hour, charge, last = state
    if hour == HOURS or abs(action - last) > RAMP:
        return None
    charge += int(POWERS[action])
    least = START if hour == HOURS - 1 else 0
    legal = least <= charge <= CAPACITY and LOAD[day, hour] + POWERS[action] <= cap
    return (day, hour + 1, charge, action) if legal else None


class Tables(NamedTuple):
    """The whole problem, with a row for each state in the order of `SHAPE`."""

    features: Tensor
    following: Tensor
    reward: Tensor
    legal: Tensor
    """The one-step mask."""
    allowed: Tensor
    """The recursive mask."""
    is_last: Tensor
    starts: Tensor


@cache
def tables(cap: int) -> Tables:
    """A finished day returns 0.5, plus 0.5 for the best possible profit over the worst."""
    search = FeasibilitySearch(
        lambda state, action: transition(cap, state, action),
        lambda state: state[1] == HOURS,
        len(POWERS),
    )
    states = list(np.ndindex(SHAPE))
    row = {state: index for index, state in enumerate(states)}
    following = np.array(
        [[row.get(transition(cap, s, a), -1) for a in range(len(POWERS))] for s in states]
    )
    allowed = search.allowed_batch(states)
    day, hour, charge, last = np.array(states).T
    now = np.minimum(hour, HOURS - 1)
    profit = -PRICE[day, now, None] * POWERS
    starts = np.array([row[each, 0, START, IDLE] for each in range(DAYS)])
    assert allowed[starts].any(1).all(), "a day cannot be finished under this cap"

    def most(gain: np.ndarray) -> np.ndarray:
        value = np.zeros(len(states))
        for _ in range(HOURS):
            value = np.where(allowed, gain + value[following], -1e9).max(1) * (hour < HOURS)
        return value[starts][day, None]

    best, worst = most(profit), -most(-profit)
    reward = 0.5 / HOURS + 0.5 * (profit - worst / HOURS) / (best - worst)
    ahead = np.minimum(now[:, None] + np.arange(4), HOURS - 1)
    features = np.column_stack(
        [
            np.eye(HOURS)[now] * 2,
            (charge - CAPACITY / 2) / 4,
            POWERS[last] / 2,
            (cap - LOAD[day[:, None], ahead]) / 3,
            PRICE[day[:, None], ahead] * 2,
        ]
    )
    columns = features.astype(np.float32), following, reward.astype(np.float32), following >= 0
    return Tables(*map(torch.as_tensor, (*columns, allowed, hour == HOURS - 1, starts)))
