import math

import numpy as np
import pytest
from apir_support import equation_alone
from hypothesis import given
from hypothesis import strategies as st

from apir_shield_ros import APIR
from apir_shield_ros.apir.tables import joint_row
from apir_shield_ros.errors import InputError

RANGES = [(-0.5, 1.0), (-3.0421, -0.1518), (0.0, 0.8), (-0.8, 0.0), (0.1, 0.3), (-1e-3, 87.0)]
LOWER, UPPER = np.array(RANGES).T
SPAN = UPPER - LOWER


def slope(apir, u, command):
    """The equation, written out afresh."""
    x = u - apir.neutral
    limit = np.where(x >= 0, apir.upper, apir.lower) - apir.neutral
    return apir.p1 * (command - apir.neutral) * (1 - (x / limit) ** apir.gamma) - apir.p2 * x


def solve(apir, u, command, dt):
    solve_ivp = pytest.importorskip("scipy.integrate").solve_ivp
    return solve_ivp(
        lambda _, y: slope(apir, y, command),
        (0, dt),
        u,
        "DOP853",
        rtol=1e-12,
        atol=1e-13,
        first_step=1e-6,
    ).y[:, -1]


@pytest.mark.parametrize(
    ("gamma", "dt", "ranges", "tolerance"),
    [
        (2, 0.001, 50, 1e-8),
        (2, 0.02, 10, 1e-8),
        (2, 0.7, 3, 1e-8),
        (4, 0.02, 3, 1e-3),
        (8, 0.02, 3, 4e-3),
        (16, 0.02, 3, 1e-2),
    ],
)
def test_the_step_follows_an_ode_solver(gamma, dt, ranges, tolerance):
    rng = np.random.default_rng(gamma)
    gains = {} if gamma > 2 else {"p1": rng.uniform(2, 60, 40), "p2": rng.uniform(2, 60, 40)}
    lower, upper = np.repeat([[-0.5, -3.04], [1.0, -0.15]], 20, axis=1)
    apir = APIR(lower, upper, gamma=gamma, **gains)
    for _ in range(5):
        u = np.clip(rng.uniform(lower - 0.1, upper + 0.1), lower, upper)
        command = apir.neutral + rng.uniform(-ranges, ranges, 40) * (upper - lower)
        error = abs(apir.step(u, command, dt) - solve(apir, u, command, dt)) / (upper - lower)
        assert error.max() < tolerance


def test_euler_leaves_the_limits_where_we_do_not():
    apir, rng = APIR([-0.5], [1.0], gamma=4), np.random.default_rng(0)
    u, command = rng.uniform(-0.5, 1, (300, 1)), rng.normal(0, 10, (300, 1))
    euler = u + 0.02 * slope(apir, u, command)
    assert ((euler < -0.5) | (euler > 1)).sum() > 150
    unclamped = equation_alone(apir, u, command, 0.02)
    assert ((unclamped >= -0.5) & (unclamped <= 1)).all()


@given(
    dtype=st.sampled_from([np.float32, np.float64]),
    gamma=st.sampled_from([2, 2, 4, 16]),
    mode=st.sampled_from(["direct", "direct", "target"]),
    p1=st.sampled_from([1e-3, 20, 1e9]),
    p2=st.sampled_from([1e-3, 20, 1e9]),
    dt=st.sampled_from([0, 1e-30, 1e-9, 1e-3, 0.02, 5, 1e12]),
    place=st.floats(0, 1),
)
def test_the_limits_hold_without_the_last_clamp(dtype, gamma, mode, p1, p2, dt, place):
    apir = APIR(LOWER, UPPER, p1, p2, gamma, command_mode=mode)
    info = np.finfo(dtype)
    sizes = np.array([0, info.tiny, 1e-20, 1e-9, 0.3, 10, 1e4, 1e8, 1e16, 1e30, info.max], dtype)
    commands = np.concatenate([sizes, -sizes])[:, None, None] + apir.neutral.astype(dtype)
    joints = joint_row(apir, apir.neutral, commands)
    inside = (LOWER + place * SPAN).astype(dtype).clip(joints.lower, joints.upper)
    u = np.stack([joints.lower, joints.upper, joints.neutral, inside])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        unclamped = equation_alone(apir, u, commands, dt)
        result = apir.step(u, commands, dt)
    rounding = 4 * info.eps * np.maximum(abs(LOWER), abs(UPPER))
    assert ((unclamped >= LOWER - rounding) & (unclamped <= UPPER + rounding)).all()
    assert result.dtype == dtype
    assert ((result.astype(float) >= LOWER) & (result.astype(float) <= UPPER)).all()


@pytest.mark.parametrize("gamma", [2, 4])
def test_one_long_step_equals_many_short_ones(gamma):
    apir, rng = APIR(LOWER, UPPER, gamma=gamma), np.random.default_rng(1)
    u = start = rng.uniform(LOWER, UPPER, (200, 6))
    command = rng.normal(0, 5, (200, 6))
    for _ in range(20):
        u = apir.step(u, command, 0.001)
    assert (abs(u - apir.step(start, command, 0.02)) / SPAN).max() < 1e-13


@pytest.mark.parametrize("dt", [0.02, 3.0, 1e300, math.inf])
def test_a_zero_command_decays_and_never_crosses_neutral(dt):
    u = APIR([-0.5] * 3, 1.0).step([-0.5, 0.0, 1.0], [0, 0, 0], dt)
    np.testing.assert_allclose(u, np.array([-0.5, 0, 1]) * math.exp(-20 * dt), atol=1e-17)
    assert u[0] <= u[1] == 0 <= u[2]


def test_a_huge_command_leaves_the_far_limit_on_time():
    # From the far limit, neutral is reached after log(2 b / h) / (2 b), for b much above h.
    b, h = 20 * 1e11 / 0.5, 10
    u = APIR([-0.5], [1.0]).step([-0.5], [1e11], math.log(2 * b / h) / (2 * b))
    assert abs(u[0]) < 1e-9


@pytest.mark.parametrize("gamma", [2, 4, 16, [2, 4, 6, 8, 10, 16]])
def test_equilibria_solve_the_equation_and_are_where_the_step_settles(gamma):
    apir = APIR(LOWER, UPPER, p1=30, gamma=gamma)
    commands = apir.neutral + np.array([-1e6, -3, -0.7, 0, 0.01, 0.66, 1, 40])[:, None] * SPAN
    settled = apir.equilibrium(commands)
    np.testing.assert_allclose(apir.step(settled, commands, 0.5), settled, atol=1e-12)
    np.testing.assert_allclose(apir.step(LOWER, commands, 100), settled, atol=1e-8)
    two_sided = APIR([-0.5], [1.0], p1=30, gamma=np.max(gamma))
    commands = np.linspace(-3, 3, 61)[:, None]
    assert abs(slope(two_sided, two_sided.equilibrium(commands), commands)).max() < 1e-11


def test_the_equilibrium_of_nan_is_refused():
    with pytest.raises(InputError, match="command contains NaN"):
        APIR(-1, 1).equilibrium([np.nan])


def test_plain_numbers_describe_one_joint():
    assert APIR(-1, 1).step([0], [0], 1).shape == (1,)


def test_a_command_at_the_limit_settles_at_62_percent():
    assert APIR([-0.5], [1.0]).equilibrium([1.0])[0] == pytest.approx((math.sqrt(5) - 1) / 2)


def test_neutral_is_zero_or_the_middle_and_may_lie_on_a_limit():
    apir = APIR(LOWER, UPPER)
    np.testing.assert_allclose(apir.neutral, [0, -1.59695, 0, 0, 0.2, 0])
    gripper = APIR([0.0], [0.8])
    assert gripper.step([0.4], [-5.0], 1.0)[0] == 0
    assert gripper.step([0.0], [0.8], 10.0)[0] == pytest.approx(0.8 * 0.618034)


def test_target_mode_is_a_first_order_lag_to_the_clipped_command():
    apir = APIR([-0.5, -0.5], 1.0, p2=[10, np.inf], command_mode="target")
    np.testing.assert_allclose(apir.step([0, 0], [7, 0.3], 0.1), [1 - math.exp(-1), 0.3])
    assert apir.step([0.5, 0.5], [1, 1], 0).tolist() == [0.5, 0.5]
    assert apir.equilibrium([-7, 0.3]).tolist() == [-0.5, 0.3]


def test_max_rate_shortens_the_step():
    apir = APIR([-1, -1, -1], 1, max_rate=[2, 2, np.inf])
    np.testing.assert_allclose(apir.step([0, 0, 0], [1e9, -1e9, 1e9], 0.1), [0.2, -0.2, 1])


def test_a_state_outside_starts_from_the_limit_and_arguments_are_left_alone():
    apir, u = APIR([-0.5], [1.0]), np.array([-9.0])
    assert apir.step(u, [1.0], 0.01) == apir.step([-0.5], [1.0], 0.01)
    assert u[0] == -9


def test_the_result_takes_the_dtype_of_the_state():
    apir = APIR([-0.1], [0.1])
    for dtype in (np.float16, np.float32):
        result = apir.step(np.zeros(1, dtype), np.array([1e300]), 1.0)
        assert result.dtype == dtype
        assert 0.0999 < float(result[0]) <= 0.1
        assert apir.step(np.zeros(1, dtype), np.array([-1e300]), 1.0) == -result
    with pytest.raises(InputError, match="too narrow to hold any float16"):
        APIR([1.0001], [1.0002]).equilibrium(np.ones(1, np.float16))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": [0, np.nan]}, "joint 'b': lower is nan, but must be a finite number"),
        ({"upper": np.inf}, "joint 'a': upper is inf"),
        ({"lower": [0, 1]}, r"joint 'b': lower is 1, but must be below upper \(1\)"),
        ({"p1": 0}, "p1 is 0, but must be from 0.001"),
        ({"p1": 2e9}, r"p1 is 2e\+09"),
        ({"p2": np.inf}, "or infinite with command_mode target"),
        ({"gamma": 3}, "gamma is 3, but must be an even number from 2 to 16"),
        ({"gamma": 18}, "gamma is 18"),
        ({"gamma": 0}, "gamma is 0"),
        ({"neutral": [0, 2]}, r"joint 'b': neutral is 2, but must lie within the limits \[-1, 1\]"),
        ({"max_rate": 0}, "max_rate is 0"),
        ({"command_mode": "traget"}, "did you mean 'target'"),
        ({"upper": [1]}, "lower has 2, upper has 1"),
        ({"lower": []}, "lower must be a number or a flat list"),
        ({"lower": [[0, 0]]}, "lower must be a number or a flat list"),
        ({"p1": "fast"}, "p1 must be a number"),
        ({"names": ["a"]}, "1 names for 2 joints"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        APIR(**{"lower": [-1, -1], "upper": 1, "names": ["a", "b"]} | arguments)


@pytest.mark.parametrize(
    ("u", "command", "dt", "message"),
    [
        ([0, 0], [0, np.nan], 1, "command contains NaN"),
        ([np.inf, 0], [0, 0], 1, "u contains NaN or infinity"),
        ([0, 0], [0], 1, r"command must be shaped \(\.\.\., 2\)"),
        (0, [0, 0], 1, "u must be shaped"),
        ([0, 0], ["a", "b"], 1, "command must be an array of numbers"),
        ([[0, 0]] * 2, [[0, 0]] * 3, 1, "unmatched shapes"),
        ([0, 0], [0, 0], -1, "dt must be"),
        ([0, 0], [0, 0], np.nan, "dt must be"),
    ],
)
def test_bad_steps_are_refused(u, command, dt, message):
    with pytest.raises(InputError, match=message):
        APIR([-1, -1], 1).step(u, command, dt)
