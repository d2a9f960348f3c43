import numpy as np
import pytest
from sim_support import Loop, assert_declared, bang_bang, fickle, observed_rates

pytest.importorskip("mujoco")


def test_the_limits_lie_just_inside_the_models_ranges():
    loop = Loop("arm")
    lower, upper = loop.sim.world.model.jnt_range.T
    assert (lower[3], upper[3], lower[5], upper[5]) == (-3.0421, -0.1518, 0.5445, 4.5169)
    for margin in (loop.apir.limits.lower - lower, upper - loop.apir.limits.upper):
        assert ((margin >= 0.02) & (margin < 0.03)).all()


@pytest.mark.parametrize(("seed", "chance"), [(0, 0.01), (1, 0.04), (2, 0.2)])
def test_the_declared_heat_rates_hold_under_a_hostile_policy(seed, chance):
    loop = Loop("arm", seed, command=bang_bang(seed, chance))
    request = fickle(seed, ("work", "work", "careful", "rest"), 0.2)
    rates = observed_rates(loop, 25, lambda: {"heat": loop.robot.heat}, request)
    assert {mode for mode, _ in rates} == set(loop.model.modes)
    assert rates["work", "heat"][1] > 2.5
    assert_declared(loop.model, rates)


def hottest(loop, seconds):
    heats = []
    while loop.seconds < seconds:
        loop.tick()
        heats.append(loop.robot.heat)
    return max(heats)


def test_the_bad_policy_overheats_the_arm_only_without_the_shield():
    assert hottest(Loop("arm", policy={"policy": "bad"}, choose=lambda *_: "work"), 20) > 85
    assert 75 < hottest(Loop("arm", policy={"policy": "bad"}), 40) < 80


def test_the_example_policy_works_except_while_somebody_is_in_the_cell():
    loop = Loop("arm")
    modes, poses = {}, []
    while loop.seconds < 12:
        now = round(loop.seconds, 1)
        modes[now] = loop.tick()
        poses.append(loop.sim.world.positions)
    assert [modes[t] for t in (4.5, 5.1, 8.4, 9.0)] == ["work", "careful", "careful", "work"]
    assert (np.ptp(poses, axis=0) > 0.5).all()
    assert not loop.limiter.refusals
