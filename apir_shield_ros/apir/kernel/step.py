"""The tick: the equation, and then each limit in its turn."""

from apir_shield_ros.apir.kernel.equation import ExactStep, aim_at, exact_step, follow
from apir_shield_ros.apir.kernel.limits import Limits, Stated
from apir_shield_ros.apir.kernel.limits.acceleration import limit_acceleration
from apir_shield_ros.apir.kernel.limits.bounds import Envelope, feasible_envelope, limits_are_new
from apir_shield_ros.apir.kernel.limits.rate import (
    limit_both_rates,
    limit_rate,
    limit_rate_unless_braking,
)
from apir_shield_ros.apir.kernel.limits.together import Wish, least_share, move_together
from apir_shield_ros.apir.kernel.limits.tracking import Window, limit_tracking_error, window_around
from apir_shield_ros.apir.kernel.memory import Memory, lanes, pick, place, read, write
from apir_shield_ros.apir.kernel.ops import at_least, at_most, clip, indicator, may_hold, where
from apir_shield_ros.apir.kernel.rows import Aim, Command, Goal, Joint, Motion, Options
from apir_shield_ros.arrays import Array, Floats


def at_rest(output: Array, own: Limits) -> Motion:
    """The state of an output that stands still, inside the joints' own limits or not."""
    floor, ceiling = at_most(own.lower, output), at_least(own.upper, output)
    return Motion(output, output - output, floor, ceiling, own.max_acceleration)


def hold(memory: Memory, period: float) -> None:
    """Work out what is constant while the commands, gains and limits stay as they are."""
    options, stated = read(memory, Options, 0), read(memory, Stated, 0)
    share: Array = 1.0
    if options.together:
        for lane in range(lanes(memory)):
            command, limits = read(memory, Command, lane), read(memory, Limits, lane)
            wanted = where(command.age < options.timeout_ticks, command.value, 0.0)
            share = least_share(wanted, clip(wanted, limits.lower, limits.upper), share)
    for lane in range(lanes(memory)):
        value = read(memory, Command, lane).value
        value = value * share if options.together else value
        aim_at(memory, lane, value, period, stated.max_acceleration)


def step(memory: Memory, period: float, tick: int, exact: ExactStep) -> None:
    """Advance `Motion` by one period. The commands have aged by `tick` ticks since `hold`."""
    for lane in range(lanes(memory)):
        write(memory, _goal(memory, lane, period, tick, exact), lane)
    for lane in range(lanes(memory)):
        write(memory, _limited(memory, lane, period, tick), lane)
    if read(memory, Options, 0).together:
        move_together(memory)


def advance_into(memory: Memory, period: float, output: Floats) -> None:
    """One tick under commands that do not age. `output` gets its output."""
    step(memory, period, 0, exact_step)
    for lane in range(lanes(memory)):
        place(output, read(memory, Motion, lane).output, lane)


def run_commands(memory: Memory, commands: Floats, period: float, outputs: Floats) -> None:
    """Fill `outputs` tick by tick, under each row of `commands` for an equal part of it."""
    ticks = len(outputs) // len(commands)
    for row in range(len(commands)):
        for lane in range(lanes(memory)):
            write(memory, Command(pick(commands[row], lane), read(memory, Command, lane).age), lane)
        hold(memory, period)
        for tick in range(row * ticks, (row + 1) * ticks):
            advance_into(memory, period, outputs[tick])


def _goal(memory: Memory, lane: int, period: float, tick: int, exact: ExactStep) -> Goal:
    options, joint = read(memory, Options, lane), read(memory, Joint, lane)
    u = read(memory, Motion, lane).output
    inside = clip(u, joint.lower, joint.upper)
    goal = Goal(follow(memory, lane, inside, period, exact), read(memory, Aim, lane).settles_at)
    # The equation has no meaning outside a retuned range, so it waits for the way back.
    if options.limits_change and may_hold(inside != u):
        goal = _replaced(goal, inside != u, u)
    stopped = _is_stopped(memory, lane, tick)
    if may_hold(stopped):
        goal = _replaced(goal, stopped, u if options.holds else joint.stop_value)
    return goal


def _is_stopped(memory: Memory, lane: int, tick: int) -> Array:
    return read(memory, Command, lane).age >= read(memory, Options, lane).timeout_ticks - tick


def _replaced(goal: Goal, condition: Array, other: Array) -> Goal:
    return Goal(where(condition, other, goal.next), where(condition, other, goal.last))


def _limited(memory: Memory, lane: int, period: float, tick: int) -> Motion:
    """The state after a tick towards `Goal`, within each limit that the file states."""
    options, stated = read(memory, Options, lane), read(memory, Stated, lane)
    state, limits = read(memory, Motion, lane), read(memory, Limits, lane)
    goal, u = read(memory, Goal, lane), state.output

    envelope = Envelope(limits.lower, limits.upper, limits.max_acceleration, limits.max_rate)
    if options.limits_change and may_hold(limits_are_new(state, envelope)):
        envelope = feasible_envelope(state, envelope, period)

    allowed = Window(limits.lower, limits.upper)
    if options.brakes_only:
        allowed = Window(envelope.floor, envelope.ceiling)
    elif stated.max_tracking_error and options.unmeasured:
        allowed = limit_tracking_error(allowed, window_around(u, limits.max_tracking_error), u)
    elif stated.max_tracking_error:
        allowed = limit_tracking_error(allowed, read(memory, Window, lane), u)
    output = clip(goal.next, allowed.low, allowed.high)
    if options.together:
        is_outside = indicator((u < limits.lower) | (u > limits.upper), u)
        write(memory, Wish(u, output, is_outside), lane)

    if stated.max_acceleration:
        change = limit_acceleration(
            output - u,
            state.change,
            abs(clip(goal.last, allowed.low, allowed.high) - u),
            envelope.max_rate * period,
            envelope.max_acceleration * (period * period),
        )
        output = clip(u + change, envelope.floor, envelope.ceiling)  # against rounding only
    else:
        max_step = limits.max_rate * period
        if stated.max_slowdown_rate:
            output = limit_both_rates(u, output, max_step, limits.max_slowdown_rate * period)
        elif options.brakes_at_own_rate:
            inside = clip(u, limits.lower, limits.upper)
            brakes_to = where(_is_stopped(memory, lane, tick), output, inside)
            own_step = read(memory, Joint, lane).max_rate * period
            output = limit_rate_unless_braking(u, output, max_step, brakes_to, own_step)
        elif stated.max_rate:
            output = limit_rate(u, output, max_step)
        change = output - u
    return Motion(output, change, envelope.floor, envelope.ceiling, envelope.max_acceleration)
