"""The checker, on paths that are written down here and owe nothing to the limiter."""

import math

import numpy as np
import pytest
from apir_support import POSITION, VELOCITY

from apir_shield_ros.apir.audit import RULES, Audit
from apir_shield_ros.apir.kernel.limits import KEYS
from apir_shield_ros.config.apir import apir_settings

ONE = {"joints": ["a"], "modes": ["work", "careful"], "profiles.careful.upper": 0.4}
ARM = POSITION | ONE | {"max_acceleration": 10}
GENTLE = ARM | {"profiles.careful.max_acceleration": 1, "profiles.careful.max_rate": 0.5}
UP = np.arange(1, 21) * 0.001
"""The steps of full acceleration up to `max_rate`, which cover 0.21."""


def audited(values, start, *stretches, block=1000, measured=np.nan, **options):
    """The rules broken by stretches that are each a mode and the steps taken in it."""
    settings, last = apir_settings(values), start
    audit = Audit(settings, **options)
    audit.restart([start])
    for mode, steps in stretches:
        path = last + np.cumsum(steps)
        audit.use(settings, mode)
        for first in range(0, len(path), block):
            audit.check(path[first : first + block, None], measured=measured)
        last = path[-1]
    return {rule for rule, count in audit.counts.items() if count}


def test_every_limit_that_a_file_can_state_has_a_rule():
    assert sorted(key for keys in RULES.values() for key in keys) == sorted(KEYS)


@pytest.mark.parametrize("block", [1, 7, 1000])
@pytest.mark.parametrize(
    ("values", "start", "stretches", "rules"),
    [
        (ARM, 0.0, [("work", [*UP, *UP[::-1]])], set()),
        (ARM, 1.0, [("work", [0, 1e-15, 0])], {"range"}),
        (ARM, -0.5, [("work", [0, -1e-15, 0])], {"range"}),
        (ARM, 0.0, [("work", [*UP, 0.02 + 1e-9])], {"rate"}),
        (ARM, 0.0, [("work", UP * (1 + 1e-6))], {"rate", "acceleration"}),
        (ARM, 0.0, [("work", [*UP, 0.018])], {"acceleration"}),
        (ARM, 0.0, [("work", [0, math.nan])], set(RULES)),
        # A profile lands in front of the joint, which must brake through it and come back.
        (ARM, 0.15, [("work", UP), ("careful", [*UP[-2::-1], 0, *-UP[:13], *-UP[11::-1]])], set()),
        (ARM, 0.15, [("work", UP), ("careful", [*UP[-2::-1], *[0] * 80])], {"way back"}),
        (ARM, -0.005, [("work", UP), ("careful", [0.02, *UP[-2::-1]])], {"range"}),
        (ARM, 0.2, [("work", UP), ("careful", [0.019, 0.019, *UP[-3::-1]])], {"range"}),
        (ARM, 0.5, [("careful", [0, 0.001, 0])], {"range"}),
        (ARM, 0.401, [("careful", [-0.001, 0, 0.001, 0])], {"range"}),
        # It may brake as hard as before only while it could not stop in time otherwise.
        (GENTLE, -0.1, [("work", UP), ("careful", UP[-2:12:-1])], set()),
        (GENTLE, -0.1, [("work", UP), ("careful", UP[-2::-1])], {"acceleration"}),
        (GENTLE, -0.5, [("work", UP[:8]), ("careful", [0.008])], {"rate"}),
        (GENTLE, -0.5, [("work", UP[:8]), ("careful", [0.0079, 0.0078])], set()),
        (GENTLE, 0.0, [("careful", [0, 0.0001, 0.0361])], {"rate", "acceleration"}),
    ],
)
def test_positions(values, start, stretches, rules, block):
    assert audited(values, start, *stretches, block=block) == rules


@pytest.mark.parametrize(
    ("start", "step", "legal"),
    [
        (0.5, -0.1, True),
        (0.5, -0.101, False),
        (0.5, 0.02, True),
        (0.5, 0.021, False),
        (0.05, -0.06, True),
        (0.05, -0.061, False),
        (-0.05, 0.06, True),
        (0.0, -0.021, False),
    ],
)
def test_a_velocity_has_its_own_rate_towards_zero(start, step, legal):
    values = VELOCITY | ONE | {"max_slowdown_rate": 10}
    assert audited(values, start, ("work", [step])) == (set() if legal else {"rate"})


def test_beyond_its_window_an_output_may_only_brake_hold_or_come_back():
    values = ARM | {"max_tracking_error": 0.1}
    assert not audited(values, 0.0, ("work", [*UP[:10], *UP[8::-1]]), measured=0.0)
    assert audited(values, 0.0, ("work", UP[:14]), measured=0.0) == {"tracking"}
    assert audited(values, 0.0, ("work", -UP[:14]), measured=0.0) == {"tracking"}
    assert not audited(values, 0.0, ("work", [*UP[:12], *UP[10::-1], 0, -0.001]), measured=0.0)


def test_a_window_excuses_a_late_way_back_for_as_long_as_the_caller_says():
    values, stays = ARM | {"max_tracking_error": 0.1}, ("careful", np.zeros(100))
    assert not audited(values, 0.5, stays)
    assert audited(values, 0.5, stays, tracking_delay=0.25) == {"way back"}


def test_a_stop_need_not_walk_back_and_an_empty_block_is_none():
    audit = Audit(settings := apir_settings(ARM))
    audit.use(settings, "careful", walks_back=False)
    assert audit.check([])["range"].shape == (0, 1)
    audit.check(np.full((500, 1), 0.9))
    assert not audit.counts.total()


def test_lost_outputs_neither_cause_nor_hide_a_violation():
    kept = np.flatnonzero(np.random.default_rng(0).random(400) < 0.4)
    for amplitude, violated in ((0.39, False), (0.42, True)):
        audit = Audit(apir_settings(ARM))
        audit.check(amplitude * np.sin(kept / 20)[:, None], np.diff(kept, prepend=-1) / 100)
        assert bool(audit.counts["rate"]) == bool(audit.counts["acceleration"]) == violated
