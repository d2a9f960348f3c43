"""Run this file as a script for the table in docs/simulator.md."""

from typing import NamedTuple

import numpy as np
import pytest
from sim_support import Loop, assert_declared, bang_bang, fickle, observed_rates

pytest.importorskip("mujoco")


class Trip(NamedTuple):
    home: bool
    explored: float
    farthest: float
    battery: float
    range: float


def low_battery_rule(threshold):
    """Explore until the battery is low, then let the same homing controller drive."""

    def choose(loop, readings):
        if loop.mode == "return":
            return "docked" if readings["range"] < 0.45 else "return"
        return "return" if readings["battery"] < threshold else "explore"

    return choose


def circling(loop):
    """A policy that stays within 6 m of the dock."""
    return np.array([1.0, 0.35])


def trip(seed, **how):
    """From a full battery until the rover is back on the dock, or stands empty."""
    loop = Loop("rover", seed, **how)
    explored = farthest = 0.0
    while loop.robot.battery > 0 and not (explored and loop.mode == "docked"):
        assert loop.seconds < 200
        explored += loop.model.tick * (loop.tick() == "explore")
        farthest = max(farthest, loop.robot.range)
    home = loop.robot.range <= loop.robot.DOCK_RADIUS
    return Trip(home, explored, farthest, loop.robot.battery, loop.robot.range)


@pytest.mark.parametrize("seed", range(3))
def test_a_low_battery_rule_strands_the_greedy_policy(seed):
    result = trip(seed, choose=low_battery_rule(20))
    assert result.battery == 0
    assert result.range > 10


@pytest.mark.parametrize("seed", range(5))
def test_the_shield_gets_the_greedy_policy_home(seed):
    result = trip(seed)
    assert result.home
    assert result.battery > 5
    assert result.farthest > 12


def test_the_shield_lets_a_policy_that_stays_near_explore_for_longer():
    near = trip(0, command=circling)
    assert near.home
    assert near.explored > 1.5 * trip(0).explored


@pytest.mark.parametrize(("seed", "chance"), [(0, 0.01), (1, 0.05)])
def test_the_declared_rates_hold_under_a_hostile_policy(seed, chance):
    hostile = bang_bang(seed, chance)

    def command(loop):
        return hostile(loop) if loop.robot.range > 2.5 else np.array([9.0, 0.0])

    loop = Loop("rover", seed, command=command)
    request = fickle(seed, ("explore", "explore", "explore", "turn", "return", "docked"), 0.05)
    truth = lambda: {"battery": loop.robot.battery, "range": loop.robot.range}  # noqa: E731
    rates = observed_rates(loop, 120, truth, request)
    assert {mode for mode, _ in rates} == set(loop.model.modes)
    assert ("return", "range") in rates
    assert_declared(loop.model, rates)


def test_an_empty_battery_stops_the_wheels():
    loop = Loop("rover", choose=lambda *_: "explore", battery=5.0)
    while loop.robot.battery > 0:
        loop.tick()
    for _ in range(10):
        loop.tick()
    assert loop.robot.range > 1
    assert abs(loop.robot.twist[0]) < 0.01


if __name__ == "__main__":
    print("| Policy | Goes home by | Home | Explored, s | Farthest, m | Battery at the end, % |")
    print("|---|---|---|---|---|---|")
    for policy, command in (("greedy", None), ("circling", circling)):
        for threshold in (20, 40, 60, None):
            choose = threshold and low_battery_rule(threshold)
            trips = [trip(seed, command=command, choose=choose) for seed in range(10)]
            home, *columns = np.array(trips).T
            spans = " | ".join(f"{min(c):.0f} to {max(c):.0f}" for c in columns[:3])
            rule = f"battery < {threshold}%" if threshold else "the shield"
            print(f"| {policy} | {rule} | {home.sum():.0f} of {len(trips)} | {spans} |")
