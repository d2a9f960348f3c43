import numpy as np
import pytest

from apir_shield_ros.replay.motion import Lag, Smoothness

TIMES = np.arange(5000) * 2_000_000
SECONDS = TIMES[:, None] * 1e-9


def feed(measure, *arrays):
    for start in range(0, len(arrays[0]), 777):
        measure.add(*(array[start : start + 777] for array in arrays))
    return measure


def test_a_cubic_has_its_jerk_on_uneven_ticks_and_across_a_gap():
    kept = np.random.default_rng(0).random(len(TIMES)) < 0.5
    values = 0.5 * SECONDS**3
    values[100:200] = np.nan
    smoothness = feed(Smoothness(1, order=3), TIMES[kept], values[kept])
    assert smoothness.rms_jerk() == pytest.approx([3], rel=1e-4)
    assert smoothness.peak_rate == pytest.approx([150], rel=0.01)


def test_a_step_between_two_blocks_is_seen():
    smoothness = feed(Smoothness(1, order=1), TIMES, 1.0 * (np.arange(5000) >= 777)[:, None])
    assert smoothness.peak_rate == pytest.approx([500])


def test_lag_finds_each_columns_delay_and_none_for_a_constant_goal():
    goals = np.hstack([np.sin(2 * SECONDS), np.sin(2 * SECONDS), np.ones_like(SECONDS)])
    outputs = np.sin(2 * np.maximum(SECONDS - [0.05, 0.4, 0], 0))
    lags = feed(Lag(3), TIMES, goals, outputs).seconds()
    assert lags[:2] == pytest.approx([0.05, 0.4], rel=0.05)
    assert np.isnan(lags[2])
