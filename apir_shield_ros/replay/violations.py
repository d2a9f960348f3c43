"""Tells the audit which limits each replayed tick was under, and counts what it finds."""

from typing import NamedTuple

import numpy as np

from apir_shield_ros.apir.audit import Audit
from apir_shield_ros.apir.supervisor import Supervisor
from apir_shield_ros.arrays import Flags, Floats


class _Stretch(NamedTuple):
    first_row: int
    mode: str | None
    walks_back: bool
    starts: bool
    halts: bool


class Violations:
    """Call `observe` after each tick of a block, and `check` with the block's outputs."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._audit = supervisor, Audit(supervisor.settings)
        self.by_joint = np.zeros(len(supervisor.settings.joints), np.int64)
        """How many of each joint's outputs broke a limit."""
        self._starts, self._halts = supervisor.starts, supervisor.halts
        self._stretches: list[_Stretch] = []
        self._tracks = len(supervisor.measurements.tracked) > 0
        self._unmeasured: Floats = np.full(len(self.by_joint), np.nan)
        self._measured: list[Floats] = []

    def observe(self, row: int) -> None:
        supervisor = self._supervisor
        starts, halts = supervisor.starts != self._starts, supervisor.halts != self._halts
        rules = supervisor.mode.name, not supervisor.forced
        last = self._stretches[-1] if row else None
        if starts or halts or last is None or rules != (last.mode, last.walks_back):
            self._stretches.append(_Stretch(row, *rules, starts, halts))
            self._starts, self._halts = supervisor.starts, supervisor.halts
        if self._tracks:
            is_blind = supervisor.blind_since is not None
            pose = self._unmeasured if is_blind else supervisor.measurements.positions.copy()
            self._measured.append(pose)

    def check(self, outputs: Floats, sent: Flags) -> None:
        audit, settings = self._audit, self._supervisor.settings
        measured = np.broadcast_to(self._measured or np.nan, outputs.shape)
        ends = [*(stretch.first_row for stretch in self._stretches[1:]), len(outputs)]
        for stretch, end in zip(self._stretches, ends, strict=True):
            audit.use(settings, stretch.mode, stretch.walks_back)
            if stretch.starts:
                audit.restart(None if settings.interface.holds else settings.stop_value)
            elif stretch.halts:
                audit.halt()
            rows = stretch.first_row + np.flatnonzero(sent[stretch.first_row : end])
            broken = audit.check(outputs[rows], measured=measured[rows])
            self.by_joint += np.any(list(broken.values()), axis=0).sum(axis=0)
        self._stretches, self._measured = [], []
