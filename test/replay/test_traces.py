import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from apir_shield_ros.replay.traces import BINS, Envelope, Lanes


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 50_000), st.integers(500, 9000), st.integers(0, 99))
def test_each_bin_holds_the_extremes_of_its_samples_however_they_arrive(count, block, seed):
    values = np.random.default_rng(seed).standard_cauchy((count, 1))
    times = np.arange(count) * 3
    envelope = Envelope(1, width=2)
    for start in range(0, count, block):
        envelope.add(times[start : start + block], values[start : start + block])
    low, high = np.full((2, BINS), np.nan)
    np.fmin.at(low, times // envelope.width, values[:, 0])
    np.fmax.at(high, times // envelope.width, values[:, 0])
    np.testing.assert_array_equal(envelope.low[:, 0], low)
    np.testing.assert_array_equal(envelope.high[:, 0], high)


def test_a_lane_stays_small_and_covers_every_mark():
    lanes = Lanes()
    marks = [*range(0, 200_000, 2), 900_000]
    for time in marks:
        lanes.mark("refused", time, time)
    starts, ends = np.array(lanes.spans["refused"]).T
    assert len(starts) <= 2 * BINS
    assert (ends[np.searchsorted(starts, marks, "right") - 1] >= marks).all()
    assert starts[-1] == 900_000
