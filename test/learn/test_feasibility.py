import pytest
from hypothesis import given
from hypothesis import strategies as st

from apir_shield_ros.errors import InputError, ModelError

FeasibilitySearch = pytest.importorskip("apir_shield_ros.learn").FeasibilitySearch

STATES = st.integers(0, 8)


@given(
    st.lists(st.lists(st.none() | STATES, min_size=2, max_size=2), min_size=9, max_size=9),
    st.sets(STATES, max_size=2),
    st.permutations(range(9)),
)
def test_it_agrees_with_a_fixed_point_on_graphs_with_cycles_in_any_order(edges, goals, order):
    winning = set(goals)
    for _ in edges:
        winning |= {state for state, row in enumerate(edges) if winning & set(row)}
    search = FeasibilitySearch(lambda state, action: edges[state][action], goals.__contains__, 2)
    expected = [[after in winning for after in edges[state]] for state in order]
    assert search.allowed_batch(order).tolist() == expected
    assert {state for state in order if search.is_feasible(state)} == winning


def test_a_branch_that_only_loops_back_is_no_dead_end():
    edges = {"start": ["loop", "goal"], "loop": ["start", None], "goal": [None, None]}
    search = FeasibilitySearch(lambda state, action: edges[state][action], "goal".__eq__, 2)
    assert search.is_feasible("start")
    assert search.is_feasible("loop")


def test_it_sees_a_dead_end_that_one_step_does_not():
    def drive(state, action):
        place, speed = state
        speed += action - 1
        return (place + speed, speed) if speed >= 0 and place + speed <= 10 else None

    search = FeasibilitySearch(drive, (10, 0).__eq__, 3)
    assert all(drive((4, 3), action) for action in range(3))
    assert search.allowed((4, 3)).tolist() == [True, True, False]
    assert not search.allowed((8, 4)).any()


def test_a_long_horizon_is_searched_once_and_without_recursion():
    calls = []
    search = FeasibilitySearch(lambda s, _: calls.append(s) or s + 1, (20_000).__eq__, 1)
    assert all(search.allowed(state)[0] for state in [*range(20_000), 0, 1])
    assert len(calls) < 40_000


def test_an_endless_space_is_refused_and_spoils_nothing():
    search = FeasibilitySearch(lambda s, _: s + 1, (0).__eq__, 1, max_states=100)
    with pytest.raises(ModelError, match="max_states"):
        search.is_feasible(1)
    assert search.is_feasible(-50)
    with pytest.raises(InputError, match="hashable, such as a tuple; it is a list"):
        search.allowed([1])
