"""Corners of the tick that random runs seldom reach. Each takes `compiled` and asserts."""

import math

import numpy as np
from apir_support import EFFORT, POSITION, VELOCITY, Rig

from apir_shield_ros.apir.kernel.action import Shown
from apir_shield_ros.apir.kernel.rows import Command
from apir_shield_ros.apir.kernel.runner import new_runner
from apir_shield_ros.apir.kernel.step import at_rest
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.learn.plan import Plan

BOTH_WAYS = ((1, "upper"), (-1, "lower"))
WIDE = {"lower": -1, "p2": math.inf}


def a_limit_in_front_of_a_moving_joint_is_overrun_and_not_hit(compiled):
    for sign, key in BOTH_WAYS:
        values = POSITION | WIDE | {"joints": ["a"], "max_acceleration": 10}
        rig = Rig(values, pose=[0], compiled=compiled)
        before = rig.run(0.21, [sign])
        rig.retune({key: sign * 0.25})
        path = sign * np.concatenate([before, rig.run(1, [sign])])[:, 0]
        np.testing.assert_allclose([path.max(), path[-1]], [0.4, 0.25])
        assert abs(np.diff(path, 2)).max() <= 10 * 0.01**2 + 1e-12


def outside_a_retuned_range_only_that_joint_waits(compiled):
    for sign, key in BOTH_WAYS:
        values = POSITION | WIDE | {"max_acceleration": 10}
        rig = Rig(values, pose=[sign, 0], compiled=compiled)
        rig.run(0.01, [0, 1])
        rig.retune({f"limits.a.{key}": sign * 0.5})
        np.testing.assert_allclose(rig.run(0.02, [-sign, 1])[-1], [sign * 0.997, 0.003])
    rig = Rig(POSITION | {"joints": ["a"], "max_rate": math.inf}, pose=[1], compiled=compiled)
    rig.run(0.01, [0])
    rig.retune({"upper": 0.5})
    assert rig.run(0.01, [0]).tolist() == [[0.5]]


def a_stall_on_the_way_back_does_not_make_a_joint_leap(compiled):
    for sign, key in BOTH_WAYS:
        values = POSITION | WIDE | {"joints": ["a"], "max_acceleration": 10}
        rig = Rig(values, pose=[sign], compiled=compiled)
        rig.run(0.01, [sign])
        rig.retune({key: sign * 0.5})
        rig.now += 10**10
        np.testing.assert_allclose(rig.run(0.01), [[sign * 0.999]])


def a_slow_axis_does_not_hold_up_the_way_back_of_another(compiled):
    for sign, key in BOTH_WAYS:
        together = {"scale_together": True, "limits.b.max_rate": 0.1}
        rig = Rig(VELOCITY | WIDE | together, compiled=compiled)
        rig.run(1, [sign, 0])
        rig.retune({f"limits.a.{key}": sign * 0.4})
        np.testing.assert_allclose(rig.run(0.3, [sign * 0.4, 0.5])[-1], [sign * 0.4, 0.03])


def a_measurement_holds_the_output_back_and_never_draws_it(compiled):
    rig = Rig(POSITION | WIDE | {"max_tracking_error": 0.1}, pose=[0, 0], compiled=compiled)
    rig.run(0.01, [0, 0])
    assert not rig.run(0.1, [1, -1], pose=[-0.15, 0.15]).any()
    assert not rig.run(0.2, pose=[-0.15, 0.15]).any()


def an_effort_brakes_at_its_own_rate_as_far_as_it_must_and_no_further(compiled):
    slow = {"max_rate": 0.1, "lower": -0.47, "upper": 0.47}
    profile = {f"profiles.slow.{key}": value for key, value in slow.items()}
    rig = Rig(EFFORT | WIDE | profile | {"modes": ["free", "slow"]}, compiled=compiled)
    rig.run(0.4, [0.5, -0.5], mode_name="free")
    path = rig.run(0.03, [0, 0], mode_name="slow")
    np.testing.assert_allclose(path, np.outer([0.48, 0.47, 0.469], [1, -1]))
    np.testing.assert_allclose(rig.run(0.11, mode_name="slow")[-1], [0.439, -0.439])


def an_action_times_out_within_a_step_and_is_shown_within_its_bounds(compiled):
    together = {"scale_together": True, "command_timeout": 0.08}
    plan = Plan(apir_settings(VELOCITY | WIDE | together), 0.05, None, every_tick=True)
    runner, zero = new_runner(2, compiled), np.zeros(2)
    joint, own, source, *_ = plan.constants(zero)
    shown = Shown(np.full(2, -0.05), np.ones(2), np.array([9.0, 1.0]))
    start = at_rest(zero, own), Command(zero, np.full(1, np.inf))
    for row in (plan.options, plan.stated, joint, own, source, shown, *start):
        runner.store(row)
    for action, output, way in (([1.0, -1.0], 0.1, 1), ([0.0, math.nan], 0.12, -1)):
        result = runner.act_and_show(np.array(action), plan.period, plan.ticks)
        np.testing.assert_allclose(result, [[output, -0.05], [2 * way, -way]])


EDGE_CASES = [
    a_limit_in_front_of_a_moving_joint_is_overrun_and_not_hit,
    outside_a_retuned_range_only_that_joint_waits,
    a_stall_on_the_way_back_does_not_make_a_joint_leap,
    a_slow_axis_does_not_hold_up_the_way_back_of_another,
    a_measurement_holds_the_output_back_and_never_draws_it,
    an_effort_brakes_at_its_own_rate_as_far_as_it_must_and_no_further,
    an_action_times_out_within_a_step_and_is_shown_within_its_bounds,
]
