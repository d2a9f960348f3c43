"""Where a held command takes the output before any limit on its motion, in either command mode.

direct:  du/dt = p1 c (1 - (u/L)^gamma) - p2 u,   with u, c and L measured from neutral
target:  du/dt = p2 (clip(c) - u)
"""

from collections.abc import Callable

from apir_shield_ros.apir.kernel.memory import Memory, read, write
from apir_shield_ros.apir.kernel.ops import clip, exp
from apir_shield_ros.apir.kernel.riccati import Riccati, advance, push_of, solve
from apir_shield_ros.apir.kernel.rows import Aim, Joint, Options
from apir_shield_ros.apir.kernel.steep import advance_steep, steep_equilibrium
from apir_shield_ros.arrays import Array

ExactStep = Callable[[Joint, Riccati, Array, Array, float], Array]
"""`exact_step`, or the same numbers with a quicker gradient."""


def exact_step(joint: Joint, riccati: Riccati, command: Array, u: Array, period: float) -> Array:
    """One tick of `direct` mode for gamma = 2. `riccati` already holds all of the command."""
    return advance(joint, riccati, u, period).output


def aim_at(memory: Memory, lane: int, command: Array, period: float, settles: float) -> None:
    """Write what `follow` needs for a command, and with `settles` where it will come to rest."""
    options, joint = read(memory, Options, lane), read(memory, Joint, lane)
    if not options.direct:
        target = clip(command, joint.lower, joint.upper)
        write(memory, Aim(target, target, exp(joint.p2 * -period)), lane)
        return
    riccati = solve(joint, push_of(joint, command), period)
    settles_at = joint.neutral
    if settles:
        share = riccati.ahead.settled
        if options.max_gamma > 2:
            share = steep_equilibrium(riccati.ahead.drive, joint.gamma, int(options.max_gamma))
        settles_at = joint.neutral + riccati.sign * share * riccati.ahead.width
    write(memory, riccati, lane)
    write(memory, Aim(command, settles_at, 0.0), lane)


def follow(memory: Memory, lane: int, u: Array, period: float, exact: ExactStep) -> Array:
    """The output one tick after `u`, which must lie within the joint's own range."""
    options, joint = read(memory, Options, lane), read(memory, Joint, lane)
    aim = read(memory, Aim, lane)
    if not options.direct:
        return aim.command + (u - aim.command) * aim.fade
    if options.max_gamma > 2:
        return advance_steep(joint, push_of(joint, aim.command), u, period, int(options.max_gamma))
    return exact(joint, read(memory, Riccati, lane), aim.command, u, period)
