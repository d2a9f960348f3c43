"""One robot's way through a model: what it may do on each tick, and what it did."""

from collections.abc import Iterable

from apir_shield_ros.shield.latch import Latch
from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.options import Option, legal_options
from apir_shield_ros.shield.rules import Headroom
from apir_shield_ros.shield.senses import Senses


class Mission:
    """Each tick is `observe`, which sets `allowed`, and then `commit` of one of those modes."""

    def __init__(self, model: ModeModel, mode: int, latch: bool = True) -> None:
        self.model, self._rules = model, model.rules
        self.senses = Senses(model.rules)
        self._latch, self._latching = Latch(model.rules), latch
        self.position = model.rules.first_position(mode)
        self.clock = 0
        """The ticks of this cycle so far."""
        self.started = False
        self.recovering = False
        self.signals = 0
        self.headroom: Headroom = ()
        self.options: dict[int, Option] = {}
        self.allowed = [mode]
        self._previous: Option | None = None
        self._home: int | None = None
        self._was_home = False

    def adopt(self, mode: int) -> None:
        """Go on from a mode that something else chose, keeping only the readings and the clock."""
        self.position = self._rules.first_position(mode)
        self._previous, self._was_home = None, False
        self._latch.clear()

    def observe(self, now: int, ticks: int = 1) -> None:
        """Work out `allowed` at `now` ns, which is `ticks` after the previous tick."""
        rules, mode = self._rules, self.position.mode
        self._home = None
        if not self.started:
            if self.senses.missing(now):
                self.allowed = [mode]
                return
            self.started, ticks = True, 0
        self.signals, self.headroom = self.senses.settle(now, mode, ticks)
        if ticks > 1:
            self.clock += ticks - 1
            served = rules.serve(self.position, ticks - 1)
            # The drop counters stand still in a stall, which can give a position without plans.
            if rules.running(mode, self.signals) == mode and served in self.model.plans:
                self.position = served
        met = rules.is_met(self.position)
        if met:
            self.clock = 0
        self.options = legal_options(
            self.model, self.position, self.signals, self.headroom, self.clock
        )
        if self._latching:
            self._update_latch(ticks, met)
        self.allowed = winning = [each for each, option in self.options.items() if option.winning]
        self.recovering = not winning
        if self.recovering:
            self.allowed = [self._recover()]
        elif self._latch.barred or self._latch.homing:
            home = self.way_home()
            self.allowed = [each for each in winning if each == home or not self._latched(each)]

    def way_home(self, among: Iterable[int] | None = None) -> int:
        """The allowed mode that heads for the goal. Following it on every tick gets there."""
        if among is not None:
            return min(among, key=lambda mode: self.options[mode].ticks_home())
        if self._home is None:
            mode = self.position.mode
            if len(self.allowed) == 1:
                self._home = self.allowed[0]
            elif self._was_home and mode in self.allowed and self._is_progress(mode):
                self._home = mode  # a quicker way may open for a tick or two; do not dart into it
            else:
                self._home = self.way_home(self.allowed)
        return self._home

    def commit(self, mode: int) -> None:
        """Spend this tick in `mode`, which must be one of `allowed`."""
        if not self.started:
            return
        option = self.options[mode]
        self._latch.homing |= mode != self.position.mode and mode in self._latch.barred
        self._previous = option if option.winning else None
        self._was_home = mode == self._home
        self.position = option.position
        self.clock += 1

    def _update_latch(self, ticks: int, met: bool) -> None:
        latch = self._latch
        windfalls = (gauge.windfall for gauge in self.senses.gauges.values())
        if met or (latch.barred and any(map(int.__gt__, windfalls, latch.margins))):
            latch.clear()
        latch.advance(self.position.mode, ticks)
        latch.update(self.position.mode, self.options, self.headroom)

    def _latched(self, mode: int) -> bool:
        return mode in self._latch.barred or (self._latch.homing and not self._is_progress(mode))

    def _is_progress(self, mode: int) -> bool:
        previous = self._previous
        return previous is not None and self.options[mode].ticks_home() < previous.ticks_home()

    def _recover(self) -> int:
        """The legal move with the smallest shortfall, or else the last resort."""
        planned = [mode for mode, option in self.options.items() if option.plans.needs]
        if planned:
            return min(planned, key=lambda mode: self.options[mode].shortfall()[:3])
        position = self._rules.last_resort(self.position, self.signals)
        headroom = self._rules.advance(self.headroom, position.mode)
        option = Option(position, headroom, None, self.model.plans[position], False)
        self.options.setdefault(position.mode, option)
        return position.mode
