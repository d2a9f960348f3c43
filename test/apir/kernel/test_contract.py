"""What the tick promises, asked of each way to run it: numpy, numba and torch."""

import itertools
import math

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, VELOCITY
from edge_cases import EDGE_CASES

from apir_shield_ros import Limiter
from apir_shield_ros.apir.audit import Audit
from apir_shield_ros.config.apir import apir_settings

PERIOD, START = 0.01, np.array([0.1, -0.2])
AT_ONCE = {"p2": math.inf, "max_rate": math.inf}
MODES = {"modes": ["work", "careful"], "profiles.careful.upper": 0.3}
CAREFUL = MODES | {"profiles.careful.max_rate": 0.8}
SETUPS = {
    "free": POSITION | {"max_rate": math.inf},
    "rate": POSITION | CAREFUL,
    "acceleration": POSITION | CAREFUL | {"max_acceleration": 20},
    "gentler": POSITION | MODES | {"max_acceleration": 50, "profiles.careful.max_acceleration": 2},
    "tracking": POSITION | CAREFUL | {"max_tracking_error": 0.15, "limits.a.max_acceleration": 30},
    "steep": POSITION | {"gamma": 4, "limits.a.gamma": 2, "max_acceleration": 20},
    "velocity": VELOCITY | CAREFUL | {"max_slowdown_rate": 7},
    "effort": EFFORT | CAREFUL,
}
EVERY_SETUP = {
    f"{name}, {mode}": values | {"command_mode": mode}
    for (name, values), mode in itertools.product(SETUPS.items(), ("direct", "target"))
} | {"together": VELOCITY | CAREFUL | {"scale_together": True, "limits.b.max_rate": 1}}


def through_limiter(values, ticks, compiled):
    limiter, holds = Limiter(values, compiled=compiled), values["interface"] == "position"
    outputs = []
    for index, (command, mode, pose) in enumerate([ticks[0]] * holds + ticks):
        t = index * PERIOD
        if mode:
            limiter.select_mode(t, mode)
        limiter.measure(t, START if index == 0 else pose)
        limiter.command(t - PERIOD, command)  # as in training, it came just after the last tick
        outputs.append(getattr(limiter.tick(t), values["interface"]))
    return np.array(outputs[holds:])


def through_torch(values, ticks):
    torch = pytest.importorskip("torch")
    from apir_shield_ros.learn import APIRLayer

    layer = APIRLayer(values, PERIOD)
    if values["interface"] == "position":
        layer.reset(start=torch.tensor(START))
    return np.array([layer(torch.tensor(c), m, torch.tensor(p)).numpy() for c, m, p in ticks])


@pytest.fixture(params=["numpy", "numba", "torch"])
def drive(request):
    """One output for each command; `modes` and measured `poses` go with the commands."""
    if request.param == "numba":
        pytest.importorskip("numba")

    def drive(values, commands, modes=None, poses=START, backend=request.param):
        commands = np.asarray(commands, float)
        modes = modes or ["work" if "modes" in values else None] * len(commands)
        ticks = list(zip(commands, modes, np.broadcast_to(poses, commands.shape), strict=True))
        if backend == "torch":
            return through_torch(values, ticks)
        return through_limiter(values, ticks, compiled=backend == "numba")

    return drive


def hostile(values, ticks=600):
    rng = np.random.default_rng(0)
    commands = rng.normal(size=(ticks // 20, 2)) * rng.choice([0.3, 1, 9, 1e300], (ticks // 20, 1))
    commands = commands.repeat(20, axis=0)
    commands[150:180, 0] = commands[305, 1] = np.nan
    modes = (
        rng.choice(values["modes"], ticks // 50).repeat(50).tolist() if "modes" in values else None
    )
    return commands, modes, START + rng.normal(0, 0.02, (ticks, 2)).cumsum(axis=0)


def broken_rules(values, outputs, modes=None, poses=START):
    settings = apir_settings(values)
    audit = Audit(settings)
    audit.restart(START if settings.interface.holds else settings.stop_value)
    poses = np.broadcast_to(poses, outputs.shape)
    for output, mode, pose in zip(outputs, modes or [None] * len(outputs), poses, strict=True):
        audit.use(settings, mode)
        audit.check([output], measured=pose)
    return {rule for rule, count in audit.counts.items() if count}


@pytest.mark.parametrize("name", EVERY_SETUP)
def test_a_hostile_run_breaks_no_limit_and_gives_the_same_bits(drive, name):
    values = EVERY_SETUP[name]
    commands, modes, poses = hostile(values)
    outputs = drive(values, commands, modes, poses)
    assert np.ptp(outputs, axis=0).min() > 0.3
    assert not broken_rules(values, outputs, modes, poses)
    expected = drive(values, commands, modes, poses, backend="numpy")
    np.testing.assert_array_equal(outputs, expected)


@pytest.mark.parametrize(
    ("base", "limit", "rule"),
    [
        (POSITION, {"upper": 0.6}, "range"),
        (POSITION, {"lower": -0.3}, "range"),
        (POSITION, {"max_rate": 3}, "rate"),
        (POSITION, {"max_acceleration": 40}, "acceleration"),
        (POSITION, {"max_tracking_error": 0.2}, "tracking"),
        (VELOCITY, {"max_slowdown_rate": 3}, "rate"),
        (EFFORT, {"max_rate": 3}, "rate"),
    ],
)
def test_each_limit_is_broken_without_its_key_and_kept_with_it(drive, base, limit, rule):
    commands, free = np.repeat([[9, -9], [-9, 9], [0, 0]], 40, axis=0), base | AT_ONCE
    assert broken_rules(free | limit, drive(free, commands)) == {rule}
    assert not broken_rules(free | limit, drive(free | limit, commands))


def test_a_command_at_or_just_inside_a_limit_passes_and_one_beyond_is_cut_to_it(drive):
    edges = np.array([-0.5, 1.0])
    inside, beyond = np.nextafter(edges, 0), np.nextafter(edges, 2 * edges)
    commands = [edges, inside, beyond, edges * 1.7e308, [0.0, 5e-324]]
    outputs = drive(POSITION | AT_ONCE, commands)
    assert outputs.tolist() == np.array([edges, inside, edges, edges, [0.0, 5e-324]]).tolist()


@pytest.mark.parametrize("share", [0.5, 1 - 1e-9, 1 + 1e-9, 2])
def test_a_ramp_passes_unchanged_up_to_the_rate_and_no_further(drive, share):
    steps = np.arange(1, 11)[:, None] * [1, -1] * 2.0 * PERIOD
    outputs = drive(POSITION | {"p2": math.inf}, START + share * steps)
    np.testing.assert_allclose(outputs, START + min(share, 1) * steps, rtol=0, atol=1e-15)


@pytest.mark.parametrize("distance", [1e-9, 0.001, 0.002, 0.0021, 0.006, 0.3, 0.9])
def test_a_step_arrives_without_overshoot_in_the_least_time(drive, distance):
    values = POSITION | {"p2": math.inf, "max_acceleration": 20}
    path = drive(values, [[START[0] + distance, START[1]]] * 70)[:, 0] - START[0]
    assert path.max() <= distance + 1e-15
    least = distance / 2 + 2 / 20 if distance > 2**2 / 20 else 2 * math.sqrt(distance / 20)
    assert abs(path[math.ceil(least / PERIOD) :] - distance).max() < 1e-14


@pytest.mark.parametrize(("values", "stop"), [(VELOCITY, 0.0), (EFFORT, 0.25)])
def test_silence_ends_in_exactly_the_stop_value(drive, values, stop):
    outputs = drive(values | {"p2": math.inf}, [[0.7, -0.4]] * 60 + [[math.nan, 0]] * 60)
    assert outputs[68].tolist() == [0.7, -0.4]
    assert outputs[69].tolist() == pytest.approx([0.68, -0.38])
    assert outputs[-1].tolist() == [stop, stop]


@pytest.mark.parametrize("compiled", [None, False])
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_cases(case, compiled):
    case(compiled)


def test_a_robot_that_follows_exactly_is_still_slowed_by_braking_for_its_window():
    torch = pytest.importorskip("torch")
    from apir_shield_ros.learn import APIRLayer

    values = POSITION | {"p2": math.inf, "max_acceleration": 10, "max_tracking_error": 0.055}
    path = APIRLayer(values, PERIOD).sequence(torch.ones(40, 2, dtype=torch.float64))
    assert path.diff(dim=0).max().item() == pytest.approx(0.01)  # 0.01 + 0.009 + ... = 0.055


def test_silence_brakes_a_position_and_holds_it(drive):
    values = POSITION | {"max_acceleration": 20, "p2": math.inf}
    path = drive(values, [[1, START[1]]] * 15 + [[math.inf, 0]] * 40)[:, 0]
    assert np.diff(path)[[22, 23, 31]] == pytest.approx([0.02, 0.018, 0.002])
    assert (path[33:] == path[-1]).all()
