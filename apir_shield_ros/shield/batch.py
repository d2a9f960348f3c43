"""One model in many environments, for a caller that picks the modes itself, as in training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.clock import nanoseconds
from apir_shield_ros.errors import InputError
from apir_shield_ros.shield.mission import Mission
from apir_shield_ros.shield.model import ModeModel


class ShieldBatch:
    """Each tick is `observe` and then `commit`. The rules are those of `ModeShield`."""

    def __init__(self, model: ModeModel, count: int, latch: bool = True) -> None:
        self.model, self._latch = model, latch
        self.missions = [self._new_mission() for _ in range(count)]
        self._observed = np.zeros(count, dtype=bool)
        self._times = [0] * count

    def reset(self, mask: Any = True) -> None:
        """Start again in the environments where `mask` is true."""
        for place in np.flatnonzero(self._column("mask", mask, bool)):
            self.missions[place] = self._new_mission()
            self._observed[place] = False

    def observe(self, readings: Mapping[str, Any] | None = None) -> Flags:
        """The allowed modes, shaped (count, modes), from readings shaped (count,).

        An environment that was already observed on this tick is left as it is, so after a `reset`
        of some, call this again for their first readings.
        """
        columns = {name: self._column(name, each, float) for name, each in (readings or {}).items()}
        for name in columns:
            self.missions[0].senses.check_name(name)
        tick = nanoseconds(self.model.tick)
        allowed = np.zeros((len(self.missions), len(self.model.modes)), dtype=bool)
        for place, mission in enumerate(self.missions):
            if not self._observed[place]:
                self._times[place] += tick
                for name, column in columns.items():
                    mission.senses.hear(name, column[place], self._times[place], sampled=True)
                mission.observe(self._times[place])
            for mode in mission.allowed:
                allowed[place, mode] = True
        self._observed[:] = True
        return allowed

    def commit(self, modes: Any) -> None:
        """Spend the tick in these modes, by index. If one is not allowed, nothing changes."""
        pairs = list(zip(self.missions, self._column("modes", modes, int), strict=True))
        if not self._observed.all():
            raise InputError("observe must come before each commit, and again after a reset")
        for place, (mission, mode) in enumerate(pairs):
            if mode not in mission.allowed:
                raise InputError(f"environment {place}: mode {mode} is not in {mission.allowed}")
        for mission, mode in pairs:
            mission.commit(mode)
        self._observed[:] = False

    @property
    def modes(self) -> NDArray[np.int64]:
        """The index of each environment's mode."""
        return np.array([mission.position.mode for mission in self.missions], dtype=np.int64)

    @property
    def at_goal(self) -> Flags:
        """Where the goal is met."""
        return np.array([self.model.rules.is_met(mission.position) for mission in self.missions])

    @property
    def recovering(self) -> Flags:
        """Where the last observation was outside the winning set."""
        return np.array([mission.recovering for mission in self.missions])

    def features(self) -> Floats:
        """The shield's state for a policy to observe, from 0 to 1, shaped (count, features).

        In order: the mode (one-hot), the tasks done (one for each mode), the share of the dwell
        that is left, the share of the deadline that is used, and each resource's headroom.
        """
        rules, count = self.model.rules, len(self.model.modes)
        rows = np.zeros((len(self.missions), 2 * count + 2 + len(rules.full)))
        for row, mission in zip(rows, self.missions, strict=True):
            mode, left, done, _ = mission.position
            row[mode] = 1
            row[count : 2 * count] = [done >> task & 1 for task in range(count)]
            row[2 * count] = left / max(rules.dwell[mode], 1)
            row[2 * count + 1] = mission.clock / rules.deadline if rules.deadline else 0
            if mission.started:
                row[2 * count + 2 :] = np.divide(mission.headroom, rules.full)
        return rows.clip(0, 1)

    def _new_mission(self) -> Mission:
        return Mission(self.model, self.model.index(self.model.spec.start), self._latch)

    def _column(self, name: str, values: Any, kind: type) -> Any:
        try:
            plain = values.tolist() if hasattr(values, "tolist") else values
            return np.broadcast_to(np.array(plain, dtype=kind), len(self.missions)).tolist()
        except (TypeError, ValueError):
            count = len(self.missions)
            raise InputError(f"{name} must be one value, or one for each of {count}") from None
