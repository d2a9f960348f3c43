from hypothesis import given
from hypothesis import strategies as st

from apir_shield_ros.clock import SECOND, TickGrid


@given(st.floats(1, 10_000), st.lists(st.integers(0, SECOND // 10), max_size=20))
def test_each_tick_is_returned_once_and_never_early(rate, steps):
    now = 1_800_000_000 * SECOND
    grid, seen = TickGrid(rate, now), []
    for step in steps:
        now += step
        seen += grid.advance(now)
        assert grid.time(seen[-1]) <= now < grid.due == grid.time(seen[-1] + 1)
    assert seen == list(range(len(seen)))


def test_a_period_that_is_no_whole_number_does_not_drift():
    assert len(TickGrid(300, 0).advance(86_400 * SECOND)) == 300 * 86_400 + 1
