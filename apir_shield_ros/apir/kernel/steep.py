"""The APIR equation for gamma above 2, as exact steps of gamma = 2 under the command c s(x).

s = 1 + x^2 + ... + x^(gamma-2), so that (1 - x^2) s = 1 - x^gamma. It is taken at each sub-step's
midpoint, which keeps the limits and the equilibria at any step length.
"""

import math

from apir_shield_ros.apir.kernel.ops import at_least, at_most, clip, indicator, where
from apir_shield_ros.apir.kernel.riccati import advance, solve
from apir_shield_ros.apir.kernel.rows import Joint
from apir_shield_ros.arrays import Array

SUB_STEP = 1e-3
"""The longest sub-step in seconds, up to `MAX_SUB_STEPS` of them."""
MAX_SUB_STEPS = 100
_NEWTON_STEPS = 10


def advance_steep(joint: Joint, push: Array, u: Array, period: float, max_gamma: int) -> Array:
    """One tick from `u`, for a command that is measured from neutral."""
    count = min(max(math.ceil(period / SUB_STEP - 1e-6), 1), MAX_SUB_STEPS)
    whole, half = period / count, period / count / 2
    for index in range(count):
        if index:  # rounding must not carry the next sub-step's start past a limit
            u = clip(u, joint.lower, joint.upper)
        first = solve(joint, push * _boost(joint, u, max_gamma), half)
        midpoint = advance(joint, first, u, half).output
        second = solve(joint, push * _boost(joint, midpoint, max_gamma), whole)
        u = advance(joint, second, u, whole).output
    return u


def steep_equilibrium(drive: Array, gamma: Array, max_gamma: int) -> Array:
    """The x at which drive (1 - x^gamma) = 2x, by Newton's method from above."""
    x = at_most(drive / 2.0, 1.0)
    for _ in range(_NEWTON_STEPS):
        power = x
        for lower_gamma in range(
            2, max_gamma, 2
        ):  # pow() differs between libraries in its last bit
            power = where(gamma > lower_gamma, power * x * x, power)
        x = x - (drive * (power * x - 1.0) + 2.0 * x) / (drive * gamma * power + 2.0)
    return x


def _boost(joint: Joint, u: Array, max_gamma: int) -> Array:
    offset = clip(u - joint.neutral, -joint.below, joint.above)
    x = at_least(offset, 0.0) / joint.above + at_most(offset, 0.0) / joint.below
    square = x * x
    series = 0.0 * square
    for power in range(max_gamma - 2, 0, -2):
        series = (series + indicator(joint.gamma > power, x)) * square
    return 1.0 + series
