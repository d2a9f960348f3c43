"""The rules of one tick: the world sets the signals, then the shield picks a mode.

The solver and the running shield both play by this one copy. Sets of signals and of modes are
bit masks in the file's order.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from apir_shield_ros.shield.spec import Signal, Spec

Headroom = tuple[int, ...]
"""For each resource, the units between its bad end and its limit."""
Drops = tuple[tuple[int, int], ...]
"""For each bounded signal, the drops so far and the ticks that the present one has lasted."""
Obstacle = Literal["else", "dwell", "to", "after", "signal"]

NO_GUARD = -(1 << 60)


class Position(NamedTuple):
    """The discrete state between two ticks. `left` counts the ticks of dwell still to serve."""

    mode: int
    left: int
    done: int
    drops: Drops


class Move(NamedTuple):
    """One tick in `position.mode`. `guarded` if that mode's resource guards must hold first."""

    position: Position
    guarded: bool


class Rules:
    """A model in whole ticks and units, rounded against the robot."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        modes, signals, resources = spec.modes, [s.name for s in spec.signals], spec.resources
        self.names = names = tuple(mode.name for mode in modes)
        self.index = index = {name: place for place, name in enumerate(names)}
        self.to = [tuple(index[name] for name in mode.to) for mode in modes]
        self.dwell = [math.ceil(spec.ticks(mode.dwell)) for mode in modes]
        self.during = [_mask(mode.during, signals) for mode in modes]
        self.entry = [_mask(mode.during + mode.enter, signals) for mode in modes]
        self.after = [_mask(mode.after, names) for mode in modes]
        self.guards = [tuple(m.guards.get(r.name, NO_GUARD) for r in resources) for m in modes]
        gains = [
            [r.gains(m.rates.get(r.name, (0, 0)), spec.tick) for r in resources] for m in modes
        ]
        self.worst_gain = [tuple(least for least, _ in row) for row in gains]
        self.best_gain = [tuple(most for _, most in row) for row in gains]
        self.extreme_gains = [
            (min(least for least, _ in column), max(most for _, most in column))
            for column in zip(*gains, strict=True)
        ]
        self.full: Headroom = tuple(resource.full for resource in resources)
        self.deadline = None if spec.within is None else math.floor(spec.ticks(spec.within))
        self.all_signals = (1 << len(signals)) - 1
        self._otherwise = [index[mode.otherwise or mode.name] for mode in modes]
        self._goal_modes = _mask(spec.goal_modes, names)
        self._goal_done = _mask(spec.goal_done, names)
        # Remembering only the tasks that something waits for keeps the positions few.
        self._tasks = _mask([*spec.goal_done, *(n for m in modes for n in m.after)], names)
        used = {name for mode in modes for name in mode.during + mode.enter}
        self.bounds = [
            (1 << place, signal.drops, self._longest_drop(signal))
            for place, signal in enumerate(spec.signals)
            if signal.name in used and (signal.drops, signal.drop_max) != (None, None)
        ]
        self._no_drops: Drops = ((0, 0),) * len(self.bounds)

    def first_position(self, mode: int) -> Position:
        """In `mode` with nothing seen yet: no dwell served, no task done, every drop to come."""
        return Position(mode, self.dwell[mode], 0, self._no_drops)

    def is_met(self, position: Position) -> bool:
        """Whether the goal is met."""
        return bool(self._goal_modes >> position.mode & 1) and not self._goal_done & ~position.done

    def obstacle(self, position: Position, signals: int, mode: int) -> Obstacle | None:
        """What forbids `mode` on this tick, resources aside."""
        if self.during[position.mode] & ~signals:
            return None if mode == self.running(position.mode, signals) else "else"
        if mode == position.mode:
            return None
        if mode not in self.to[position.mode]:
            return "to"
        if position.left:
            return "dwell"
        if self.after[mode] & ~self.carried(position):
            return "after"
        return "signal" if self.entry[mode] & ~signals else None

    def moves(self, position: Position, signals: int) -> list[Move]:
        """The legal moves, resources aside. The first is to stay, or else the forced one."""
        drops = self.count_drops(position.drops, signals)[0]
        moves = [Move(self._after(position, self.running(position.mode, signals), drops), False)]
        if not position.left:
            for mode in self.to[position.mode]:
                if mode != moves[0].position.mode and not self.obstacle(position, signals, mode):
                    moves.append(Move(self._after(position, mode, drops), True))
        return moves

    def last_resort(self, position: Position, signals: int) -> Position:
        """Where a tick leads when no move has a plan: to `fallback`, once the dwell is served."""
        mode = self.running(position.mode, signals)
        if self.spec.fallback and mode == position.mode and not position.left:
            mode = self.running(self.index[self.spec.fallback], signals)
        return self._after(position, mode, self.count_drops(position.drops, signals)[0])

    def running(self, mode: int, signals: int) -> int:
        """`mode`, or where its chain of `else` ends under these signals."""
        while self.during[mode] & ~signals:
            mode = self._otherwise[mode]
        return mode

    def carried(self, position: Position) -> int:
        """The tasks that stay done on leaving this mode: none once the goal was met."""
        return 0 if self.is_met(position) else position.done

    def count_drops(self, drops: Drops, signals: int) -> tuple[Drops, int]:
        """The counters after a tick, held at their bounds, and the signals that broke those."""
        if not drops:
            return drops, 0
        counted, broken = [], 0
        for (used, length), (bit, most, longest) in zip(drops, self.bounds, strict=True):
            if signals & bit:
                length = 0
            elif not length:
                length = 1
                broken |= bit if used == most else 0
                used += most is not None and used < most
            elif length == longest:
                broken |= bit
            else:
                length += longest is not None
            counted.append((used, length))
        return tuple(counted), broken

    def serve(self, position: Position, ticks: int) -> Position:
        """After more ticks in the same mode."""
        mode, left, done, drops = position
        left = max(left - ticks, 0)
        # A task that was taken over without its predecessors does not count.
        if not left and not self.after[mode] & ~done:
            done |= self._tasks & 1 << mode
        if self._goal_modes >> mode & 1 and not self._goal_done & ~done:
            return Position(mode, left, self._goal_done, self._no_drops)
        return Position(mode, left, done, drops)

    def advance(self, headroom: Headroom, mode: int, ticks: int = 1) -> Headroom:
        """The least headroom after some ticks in `mode`."""
        columns = zip(headroom, self.worst_gain[mode], self.full, strict=True)
        return tuple([min(have + gain * ticks, full) for have, gain, full in columns])

    def signal_choices(self, mode: int, dwelling: bool) -> Iterator[int]:
        """Every setting of the signals that can make a difference in `mode`."""
        matter = sum(bit for bit, _, _ in self.bounds)
        for other in () if dwelling else self.to[mode]:
            matter |= self.entry[other]
        for other in {mode, self.index.get(self.spec.fallback or "", mode)}:
            while self.during[other]:
                matter |= self.during[other]
                other = self._otherwise[other]
        failing = 0
        while True:
            yield self.all_signals & ~failing
            failing = (failing - matter) & matter
            if not failing:
                return

    def _after(self, position: Position, mode: int, drops: Drops) -> Position:
        if mode == position.mode:
            return self.serve(Position(mode, position.left, position.done, drops), 1)
        return self.serve(Position(mode, self.dwell[mode], self.carried(position), drops), 1)

    def _longest_drop(self, signal: Signal) -> int | None:
        if signal.drop_max is None:
            return None
        # A drop on a topic does not begin on a tick, so it is seen on one tick more.
        return math.ceil(self.spec.ticks(signal.drop_max)) + (signal.source is not None)


def members(mask: int, names: Sequence[str]) -> list[str]:
    """The names in a bit mask."""
    return [name for place, name in enumerate(names) if mask >> place & 1]


def _mask(chosen: Iterable[str], names: Sequence[str]) -> int:
    return sum(1 << names.index(name) for name in set(chosen))
