"""Messages and the time in, decisions out. The node and replay both drive this, and only this."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import BACKLOG_TIME, NEVER, SECOND, TickGrid, time_of
from apir_shield_ros.errors import MessageError, Refusals
from apir_shield_ros.messages.stamps import stamp_of
from apir_shield_ros.messages.types import FLOAT32_ARRAY, FLOAT64_ARRAY, STRING
from apir_shield_ros.shield.mode_shield import Decision, ModeShield, request_logits
from apir_shield_ros.shield.settings import OUTPUTS, ShieldSettings

_SUM_TOLERANCE = 0.02  # of probabilities, which may have been rounded to half precision


class Subscription(NamedTuple):
    """`receive(message, now)` returns the error if it refused the message, and never raises."""

    name: str
    topic: str
    type: str
    receive: Callable[[Any, int], MessageError | None]


class ShieldRunner:
    """Times are in nanoseconds. Call `tick` at `next_tick`, or after messages while it is None."""

    decision: Decision | None
    _grid: TickGrid | None
    _request: Floats | None
    _reported: int | None

    def __init__(self, settings: ShieldSettings) -> None:
        self.settings = settings
        self.refusals = Refusals()
        self.missed_ticks = 0
        self._offset = self._latest = self.stamp_offset = 0
        """How far the clock of the stamps is ahead of the one that `tick` is given."""
        self._timeouts = {each.name: each.timeout for each in settings.model.spec.senses}
        handlers = [("request", settings.input_topic, settings.input_type, self._on_request)]
        if settings.mode_source:
            handlers.append(("mode_source", settings.mode_source, STRING, self._on_report))
        for name, (source, _) in settings.sources.items():
            handlers.append((name, source.topic, source.type, partial(self._on_reading, name)))
        self.subscriptions = [
            Subscription(name, topic, kind, partial(self._receive, name, handler))
            for name, topic, kind, handler in handlers
        ]
        self._begin(None)

    def retune(self, settings: ShieldSettings) -> None:
        """Put new weights and timeouts into force between two ticks."""
        self._shield.tune(settings.beta, settings.gamma)
        self.settings = settings

    def restart(self, last_mode: str | None) -> None:
        """Forget all but the last mode that was sent, since a pause does not bring a robot home."""
        self._begin(last_mode if last_mode in self.settings.model.modes else None)

    @property
    def next_tick(self) -> int | None:
        """When a decision is due; None until the first, which is made as soon as it can be."""
        return None if self._grid is None else self._grid.due - self._offset

    def waiting_for(self) -> list[str]:
        """What has to be heard before anything is published."""
        if self._grid is not None:
            return []
        missing = self._shield.mission.senses.missing(self._latest)
        if self.settings.mode_source and not self._report_is_fresh(self._latest):
            missing.append("mode_source")
        return missing

    def tick(self, now: int) -> Decision | None:
        """The decision to publish, if one is due. After a stall, one covers the missed ticks."""
        now = self._steady(now)
        mission = self._shield.mission
        if self._grid is None:
            # Simulated time reads 0 until /clock is first heard.
            if self.waiting_for() or (self.settings.use_sim_time and not now):
                return None
            if self._reported is not None:
                mission.adopt(self._reported)
            self._grid = TickGrid(1 / self.settings.model.tick, now)
            self._began = self._changed_at = now
        ticks = self._grid.advance(now)
        if not ticks:
            return None
        self.missed_ticks += len(ticks) - 1
        now = self._grid.time(ticks[-1])
        self._follow_the_robot(now)
        before = mission.position.mode
        self.decision = self._shield.decide(self._logits(now), now, len(ticks))
        if mission.position.mode != before:
            self._changed_at = self._left_at[before] = now
        return self.decision

    @staticmethod
    def outputs(decision: Decision) -> list[tuple[str, str, Any]]:
        """The topic, the type and the `data` field of each message to publish."""
        values = (
            decision.mode,
            decision.probabilities,
            decision.mask.astype(np.float64),
            decision.intervention,
            decision.correction,
        )
        return [(*output, value) for output, value in zip(OUTPUTS.items(), values, strict=True)]

    def _begin(self, mode: str | None) -> None:
        given = self.settings
        self._shield = ModeShield(
            given.model, given.beta, given.gamma, given.selection, given.seed, mode
        )
        self.decision = None
        self.disagreement = ""
        """Set while the robot does not follow the shield's mode."""
        self._grid = None
        self._request = self._reported = None
        self._requested_at = self._reported_at = self._reported_since = 0
        self._began = self._changed_at = 0
        self._left_at: dict[int, int] = {}
        self._request_expired = self._report_is_unprompted = False
        self._backlog_since = self._backlog_until = NEVER

    def _steady(self, now: int) -> int:
        """A time that never goes back. A simulation that rewinds was reset; a robot was not."""
        if now + self._offset < self._latest:
            if self.settings.use_sim_time:
                self._begin(None)
            else:
                self._offset = self._latest - now
        now += self._offset
        if self._grid is not None and not self.settings.use_sim_time:
            missed_a_tick = now - self._grid.due >= self.settings.model.tick * SECOND
            if missed_a_tick and now - self._latest > BACKLOG_TIME:
                self._backlog_since, self._backlog_until = self._latest, now + BACKLOG_TIME
        self._latest = now
        return now

    def _sent(self, now: int) -> int:
        """When a message without a stamp counts as sent. Just after a stall, that is its start."""
        return self._backlog_since if now < self._backlog_until else now

    def _receive(
        self, name: str, handler: Callable[[Any, int], None], message: Any, now: int
    ) -> MessageError | None:
        try:
            handler(message, self._steady(now))
        except MessageError as error:
            return self.refusals.note(name, error)
        return None

    def _on_request(self, message: Any, now: int) -> None:
        settings, request = self.settings, message.data
        arrays = settings.input_type in (FLOAT64_ARRAY, FLOAT32_ARRAY)
        if arrays and settings.input_values == "probabilities":
            request = np.array(request, dtype=np.float64)
            valid = (request >= 0).all() and abs(request.clip(0, 2).sum() - 1) <= _SUM_TOLERANCE
            if not valid and len(request) == len(settings.model.modes):
                raise MessageError("not probabilities", "they must be at least 0 and sum to 1")
            with np.errstate(divide="ignore", invalid="ignore"):
                request = np.log(request)
        self._request = request_logits(settings.model, request)
        self._requested_at, self._request_expired = self._sent(now), False

    def _on_report(self, message: Any, now: int) -> None:
        mode = int(request_logits(self.settings.model, message.data).argmax())
        if mode != self._reported:
            self._reported_since = now
            age = now - self._left_at.get(mode, NEVER)
            self._report_is_unprompted = age > self.settings.mode_source_timeout * SECOND
        self._reported, self._reported_at = mode, self._sent(now)
        self._report_is_unprompted &= self._grid is not None and not self._agrees()

    def _on_reading(self, name: str, message: Any, now: int) -> None:
        source, field = self.settings.sources[name]
        senses, clock = self._shield.mission.senses, now - self._offset + self.stamp_offset
        try:
            value = field.read(message) * source.scale
            stamp = stamp_of(message)
            age = clock - time_of(stamp, clock, self._timeouts[name])
        except MessageError:
            senses.hear(name, math.nan, now)  # it may have been bad news
            raise
        senses.hear(name, value, now - age if stamp else self._sent(now))
        if not math.isfinite(value):
            raise MessageError("not finite", f"{field.path} is {value}")

    def _logits(self, now: int) -> Floats | None:
        """The held request. Before the first, the policy is given time to come up."""
        timeout = self.settings.input_timeout * SECOND
        if self._request is not None:
            self._request_expired |= now - self._requested_at > timeout  # a retune cannot undo it
            return None if self._request_expired else self._request
        mode, model = self._shield.mode, self.settings.model
        if mode == model.spec.start or now - self._began <= timeout:
            return request_logits(model, mode)
        return None

    def _report_is_fresh(self, now: int) -> bool:
        timeout = self.settings.mode_source_timeout * SECOND
        return self._reported is not None and now - self._reported_at <= timeout

    def _follow_the_robot(self, now: int) -> None:
        """Adopt a mode that the robot took by itself. One that is merely slow is only reported."""
        self.disagreement = ""
        reported, timeout = self._reported, self.settings.mode_source_timeout * SECOND
        if reported is None:
            return
        if not self._report_is_fresh(now):
            self.disagreement = "the robot has stopped reporting its mode"
        elif self._agrees():
            self._report_is_unprompted = False
        elif now - self._reported_since < timeout:
            return
        elif self._report_is_unprompted or self._reported_since > self._changed_at:
            self._shield.mission.adopt(reported)
            self._changed_at = now
        elif now - self._left_at.get(reported, self._changed_at) >= timeout:
            self.disagreement = f"the robot still reports {self.settings.model.modes[reported]}"

    def _agrees(self) -> bool:
        return self._reported == self._shield.mission.position.mode
