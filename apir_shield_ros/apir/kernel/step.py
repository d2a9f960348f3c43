"""The tick: the equation, and then each limit in its turn."""

from apir_shield_ros.apir.kernel.equation import ExactStep, aim_at, exact_step, follow
from apir_shield_ros.apir.kernel.limits import Limits, Stated
from apir_shield_ros.apir.kernel.limits.acceleration import limit_acceleration
from apir_shield_ros.apir.kernel.limits.bounds import Envelope, enter, is_entering
from apir_shield_ros.apir.kernel.limits.rate import limit_both_rates, limit_rate
from apir_shield_ros.apir.kernel.limits.together import least_share, move_together
from apir_shield_ros.apir.kernel.limits.tracking import Window, limit_tracking_error
from apir_shield_ros.apir.kernel.memory import Memory, lanes, pick, place, read, write
from apir_shield_ros.apir.kernel.ops import at_least, at_most, clip, indicator, may_hold, where
from apir_shield_ros.apir.kernel.rows import Aim, Command, Joint, Move, Options, State
from apir_shield_ros.arrays import Array, Floats


def at_rest(output: Array, own: Limits) -> State:
    """The state of an output that stands still, inside the joints' own limits or not."""
    floor, ceiling = at_most(own.lower, output), at_least(own.upper, output)
    return State(output, output - output, floor, ceiling, own.max_acceleration)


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
    """Advance `State` by one period. The commands are `tick` ticks older than `hold` found them."""
    options, stated = read(memory, Options, 0), read(memory, Stated, 0)
    for lane in range(lanes(memory)):
        state, limits = read(memory, State, lane), read(memory, Limits, lane)
        u = state.output
        goal, settles_at = _goal(memory, lane, period, tick, exact)

        envelope = Envelope(limits.lower, limits.upper, limits.max_acceleration, limits.max_rate)
        if options.limits_change and may_hold(is_entering(state, envelope)):
            envelope = enter(state, envelope, period)
        allowed = Window(limits.lower, limits.upper)
        if options.brakes_only:
            allowed = Window(envelope.floor, envelope.ceiling)
        elif stated.max_tracking_error:
            allowed = limit_tracking_error(allowed, read(memory, Window, lane), u)
        goal = clip(goal, allowed.low, allowed.high)

        if stated.max_acceleration:
            change = limit_acceleration(
                goal - u,
                state.change,
                abs(clip(settles_at, allowed.low, allowed.high) - u),
                envelope.max_rate * period,
                envelope.max_acceleration * (period * period),
            )
            output = clip(u + change, envelope.floor, envelope.ceiling)  # against rounding only
        else:
            output = goal
            if stated.max_slowdown_rate:
                max_slowdown_step = limits.max_slowdown_rate * period
                output = limit_both_rates(u, goal, limits.max_rate * period, max_slowdown_step)
            elif stated.max_rate:
                output = limit_rate(u, goal, limits.max_rate * period)
            change = output - u

        after = State(output, change, envelope.floor, envelope.ceiling, envelope.max_acceleration)
        write(memory, after, lane)
        if options.together:
            is_outside = indicator((u < limits.lower) | (u > limits.upper), u)
            write(memory, Move(u, goal, is_outside), lane)
    if options.together:
        move_together(memory)


def run(memory: Memory, period: float, outputs: Floats) -> None:
    """One tick for each row of `outputs`, which gets that tick's output."""
    for tick in range(len(outputs)):
        step(memory, period, tick, exact_step)
        for lane in range(lanes(memory)):
            place(outputs[tick], read(memory, State, lane).output, lane)


def run_commands(memory: Memory, commands: Floats, period: float, outputs: Floats) -> None:
    """`run` under each row of `commands` in turn, for an equal part of `outputs`."""
    ticks = len(outputs) // len(commands)
    for row in range(len(commands)):
        for lane in range(lanes(memory)):
            write(memory, Command(pick(commands[row], lane), read(memory, Command, lane).age), lane)
        hold(memory, period)
        run(memory, period, outputs[row * ticks : (row + 1) * ticks])


def _goal(
    memory: Memory, lane: int, period: float, tick: int, exact: ExactStep
) -> tuple[Array, Array]:
    """Where the command or the stop takes the output in this tick, and where it will settle."""
    options, joint = read(memory, Options, lane), read(memory, Joint, lane)
    u, settles_at = read(memory, State, lane).output, read(memory, Aim, lane).settles_at
    inside = clip(u, joint.lower, joint.upper)
    goal = follow(memory, lane, inside, period, exact)
    # The equation has no meaning outside a retuned range, so it waits for the way back.
    if options.limits_change and may_hold(inside != u):
        outside = inside != u
        goal, settles_at = where(outside, u, goal), where(outside, u, settles_at)
    stopped = read(memory, Command, lane).age >= options.timeout_ticks - tick
    if may_hold(stopped):
        stop = u if options.holds else joint.stop_value
        goal, settles_at = where(stopped, stop, goal), where(stopped, stop, settles_at)
    return goal, settles_at
