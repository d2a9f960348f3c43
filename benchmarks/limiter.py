"""`Limiter` beside Ruckig, and `APIR.step` and the Gymnasium wrapper beside their own yardsticks.

The limiter and Ruckig move the same joints under the same rate and acceleration limits, towards
the same random targets, of which a new one comes every 20 ticks of 1 ms.
"""

import math

import gymnasium
import numpy as np
import ruckig
from _timing import median_times

from apir_shield_ros import APIR, Limiter
from apir_shield_ros.learn import APIRWrapper

PERIOD, HOLD, COMMANDS, CALLS = 0.001, 20, 200, 1000
TICKS = HOLD * COMMANDS
LIMITS = {"lower": -0.5, "upper": 1.0, "max_rate": 2.0, "max_acceleration": 10.0}


def parameters(joints, command_mode):
    return LIMITS | {
        "joints": [f"j{index}" for index in range(joints)],
        "interface": "position",
        "command_mode": command_mode,
        "rate": 1 / PERIOD,
        "max_tracking_error": math.inf,
    }


def ruckig_loops(targets):
    """Ruckig's `update` and the hand-over of its state: with its position read, and without."""
    joints, rows = targets.shape[1], targets.tolist()
    generator = ruckig.Ruckig(joints, PERIOD)
    given, result = ruckig.InputParameter(joints), ruckig.OutputParameter(joints)
    given.max_velocity = [LIMITS["max_rate"]] * joints
    given.max_acceleration = [LIMITS["max_acceleration"]] * joints
    given.max_jerk = [math.inf] * joints  # its quickest case, and the problem that we solve

    def reading():
        for row in rows:
            given.target_position = row
            for _ in range(HOLD):
                generator.update(given, result)
                result.new_position  # noqa: B018
                result.pass_to_input(given)

    def bare():
        for row in rows:
            given.target_position = row
            for _ in range(HOLD):
                generator.update(given, result)
                result.pass_to_input(given)

    return reading, bare


def limiter_loops(targets, command_mode, compiled):
    """Tick by tick, and all ticks in one call."""
    limiters = [
        Limiter(parameters(targets.shape[1], command_mode), compiled=compiled) for _ in range(2)
    ]
    for limiter in limiters:
        limiter.measure(0.0, np.zeros(targets.shape[1]))
    ticks, rows = [0, 0], list(targets)

    def tick_by_tick():
        limiter, tick = limiters[0], ticks[0]
        for row in rows:
            limiter.command(tick * PERIOD, row)
            for _ in range(HOLD):
                limiter.tick(tick * PERIOD)
                tick += 1
        ticks[0] = tick
        assert str(limiter.status()) == "driving"

    def in_one_call():
        limiters[1].run(ticks[1] * PERIOD, targets, HOLD * PERIOD)
        ticks[1] += TICKS
        assert str(limiters[1].status()) == "driving"

    return tick_by_tick, in_one_call


def compare_with_ruckig():
    print("| Microseconds a tick | Ruckig | Unread | `tick` | Ratios | `run` | Ratios |")
    print("|---|---|---|---|---|---|---|")
    cases = [(12, True), (2, True), (120, True), (12, False)]
    for joints, compiled in cases:
        targets = np.random.default_rng(joints).uniform(-0.5, 1, (COMMANDS, joints))
        for command_mode in ("target", "direct"):
            loops = *ruckig_loops(targets), *limiter_loops(targets, command_mode, compiled)
            times = median_times(*loops, rounds=30 if compiled else 3, warm_up=1)
            peer, bare, *ours = (time / TICKS * 1e6 for time in times)
            name = f"{joints} joints, {command_mode}" + ("" if compiled else ", without numba")
            cells = "".join(
                f" {time:.2f} | {time / peer:.2f}, {time / bare:.2f} |" for time in ours
            )
            print(f"| {name} | {peer:.2f} | {bare:.2f} |{cells}")


def repeated(function, *arguments):
    def loop():
        for _ in range(CALLS):
            function(*arguments)

    return loop


def compare_the_step():
    def euler(u, command, dt):
        for _ in range(round(dt / PERIOD)):
            u = u + PERIOD * 20 * (command * (1 - (u / np.where(u >= 0, 1.0, -0.5)) ** 2) - u)
        return u

    print("\n| Microseconds for 20 ms | `APIR.step` | Euler in 1 ms steps | ratio |")
    print("|---|---|---|---|")
    apir, rng = APIR([-0.5] * 12, 1.0), np.random.default_rng(0)
    for shape in ((12,), (64, 12)):
        arguments = rng.uniform(-0.5, 1, shape), rng.normal(size=shape), 0.02
        rivals = repeated(apir.step, *arguments), repeated(euler, *arguments)
        ours, peer = (time / CALLS * 1e6 for time in median_times(*rivals, rounds=9, warm_up=1))
        print(f"| shaped {shape} | {ours:.1f} | {peer:.1f} | {ours / peer:.3f} |")


def compare_the_wrapper():
    print("\n| Microseconds a step | Pendulum | `APIRWrapper` adds | ratio |\n|---|---|---|---|")
    for name, source in {
        "the equation alone": APIR(-0.5, 1.0),
        "50 ticks under rate and acceleration limits": parameters(1, "direct"),
    }.items():
        envs = gymnasium.make("Pendulum-v1"), APIRWrapper(gymnasium.make("Pendulum-v1"), source)
        for env in envs:
            env.reset(seed=0)
        rivals = (repeated(env.step, np.ones(1, np.float32)) for env in envs)
        bare, wrapped = (time / CALLS * 1e6 for time in median_times(*rivals, rounds=30))
        print(f"| {name} | {bare:.1f} | {wrapped - bare:.1f} | {wrapped / bare - 1:.2f} |")


if __name__ == "__main__":
    compare_with_ruckig()
    compare_the_step()
    compare_the_wrapper()
