"""The running shield: a request and readings in, an allowed mode out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.clock import nanoseconds
from apir_shield_ros.errors import ConfigError, InputError, MessageError, suggest
from apir_shield_ros.shield.mission import Mission
from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.reasons import Situation
from apir_shield_ros.shield.redistribution import Redistributor
from apir_shield_ros.shield.rules import members

SELECTIONS = ("argmax", "sample")
_TIE = 1 - 1e-12


@dataclass(frozen=True, eq=False)
class Decision:
    """One tick's outcome. Arrays are in the order of the model's modes."""

    mode: str
    requested: str | None
    """The policy's likeliest mode; None if it was silent."""
    mask: Flags
    probabilities: Floats
    intervention: float
    """The policy's mass on refused modes."""
    correction: float
    """The expected distance from the request to its replacement."""
    recovering: bool
    """Outside the winning set: the goal is no longer certain, and `mode` is the best try."""
    at_goal: bool
    problems: tuple[str, ...]
    """Readings that are missing, stale or against the model."""
    _situation: Situation = field(repr=False)

    @property
    def ready(self) -> bool:
        """False until every signal and resource has had a first reading."""
        return not self._situation.missing

    @property
    def allowed(self) -> tuple[str, ...]:
        """The names in `mask`."""
        return tuple(self._situation.rules.names[mode] for mode in np.flatnonzero(self.mask))

    @cached_property
    def causes(self) -> dict[str, str]:
        """For each refused mode, the kind of its reason."""
        return {name: self._situation.cause(mode) for mode, name in self._refused()}

    @cached_property
    def reasons(self) -> dict[str, str]:
        """For each refused mode, a sentence on why."""
        return {name: self._situation.reason(mode) for mode, name in self._refused()}

    @property
    def estimates(self) -> dict[str, float]:
        """The bad end of each resource, on which the decision was made."""
        pairs = zip(self._situation.rules.spec.resources, self._situation.headroom, strict=False)
        return {resource.name: resource.value(headroom) for resource, headroom in pairs}

    def _refused(self) -> list[tuple[int, str]]:
        return [each for each in enumerate(self._situation.rules.names) if not self.mask[each[0]]]


class ModeShield:
    """Allows only the modes after which the model's goal can still be forced.

    `mode` takes over a robot in the middle of a mission. `latch=False` allows exactly the winning
    moves on every tick, at the price of chatter along the edge of the winning set.
    """

    def __init__(
        self,
        model: ModeModel,
        beta: float = 1.0,
        gamma: float = 1.0,
        selection: str = "argmax",
        seed: int = 0,
        mode: str | None = None,
        latch: bool = True,
    ) -> None:
        if selection not in SELECTIONS:
            raise ConfigError(f"unknown selection '{selection}'; {suggest(selection, SELECTIONS)}")
        self.model = model
        self._latch = latch
        self._random = np.random.default_rng(seed) if selection == "sample" else None
        self.tune(beta, gamma)
        self.reset(mode)

    @property
    def mode(self) -> str:
        """The mode that the robot is in."""
        return self.model.modes[self.mission.position.mode]

    def tune(self, beta: float, gamma: float) -> None:
        """Change how refused probability is shared out. It never changes what is allowed."""
        self._redistributor = Redistributor(self.model.distance, beta, gamma)
        self._inputs = b""

    def reset(self, mode: str | None = None) -> None:
        """Forget everything, and begin a cycle in `mode` or the model's `start`."""
        start = self.model.index(self.model.spec.start if mode is None else mode)
        self.mission = Mission(self.model, start, self._latch)
        self._now = 0

    def step(
        self, request: Any, readings: Mapping[str, Any] | None = None, ticks: int = 1
    ) -> Decision:
        """One tick, `ticks` after the last. Bad input raises an error and changes nothing.

        The request is a mode's name or index, logits, or None to head for the goal. A reading that
        is left out ages.
        """
        logits = None if request is None else request_logits(self.model, request)
        if not isinstance(ticks, int | np.integer) or ticks < 1:
            raise InputError(f"ticks must be a whole number of at least 1; it is {ticks!r}")
        values = {}
        for name, value in (readings or {}).items():
            self.mission.senses.check_name(name)
            if value is not None:
                values[name] = _reading(name, value)
        self._now += int(ticks) * nanoseconds(self.model.tick)
        for name, value in values.items():
            self.mission.senses.hear(name, value, self._now, sampled=True)
        return self.decide(logits, self._now, int(ticks))

    def decide(self, logits: Floats | None, now: int, ticks: int) -> Decision:
        """A tick at `now` ns, for a caller that has a clock and feeds `mission.senses` itself."""
        mission, rules = self.mission, self.model.rules
        mission.observe(now, ticks)
        mask = np.zeros(len(rules.names), dtype=bool)
        mask[mission.allowed] = True
        if logits is None:
            mode, intervention, correction = mission.way_home(), 0.0, 0.0
            probabilities = np.zeros(len(mask))
            probabilities[mode] = 1
        else:
            probabilities, intervention, correction = self._redistribute(logits, mask)
            mode = select(mission, probabilities, self._random)
        missing = () if mission.started else tuple(mission.senses.missing(now))
        situation = Situation(
            rules, mission.position, mission.signals, mission.headroom, mission.options, missing
        )
        problems = tuple(f"{name} has had no reading yet" for name in missing) or self._problems()
        mission.commit(mode)
        return Decision(
            mode=rules.names[mode],
            requested=None if logits is None else rules.names[logits.argmax()],
            mask=mask,
            probabilities=probabilities,
            intervention=intervention,
            correction=correction,
            recovering=mission.recovering,
            at_goal=rules.is_met(mission.position),
            problems=problems,
            _situation=situation,
        )

    def _redistribute(self, logits: Floats, mask: Flags) -> tuple[Floats, float, float]:
        """This is half of a tick's work, and a held request seldom changes it."""
        inputs = logits.tobytes() + mask.tobytes()
        if inputs != self._inputs:
            result = self._redistributor(logits, mask)
            self._inputs, self._probabilities = inputs, result.probabilities()
            self._figures = float(result.intervention()), float(result.correction())
        return self._probabilities.copy(), *self._figures

    def _problems(self) -> tuple[str, ...]:
        mission, rules = self.mission, self.model.rules
        broken = rules.count_drops(mission.position.drops, mission.signals)[1]
        names = members(broken, [signal.name for signal in rules.spec.signals]) if broken else ()
        bounds = (f"{name} fails more often or for longer than the model allows" for name in names)
        return (*mission.senses.problems(), *bounds)


def select(mission: Mission, probabilities: Floats, random: np.random.Generator | None) -> int:
    """A sample if there is a generator, else the likeliest mode; a tie goes towards the goal."""
    allowed = mission.allowed
    if len(allowed) == 1:
        return allowed[0]
    if random is not None:
        return int(random.choice(len(probabilities), p=probabilities))
    least = probabilities.max() * _TIE
    tied = [mode for mode in allowed if probabilities[mode] >= least]
    return tied[0] if len(tied) == 1 else mission.way_home(tied)


def request_logits(model: ModeModel, request: Any) -> Floats:
    """A name, an index or logits as checked logits; a MessageError says what is wrong."""
    count = len(model.modes)
    if isinstance(request, str):
        try:
            request = model.index(request)
        except InputError as error:
            raise MessageError("unknown mode", str(error)) from None
    if isinstance(request, int | np.integer) and not isinstance(request, bool):
        if not 0 <= request < count:
            raise MessageError("unknown mode", f"mode {request} is not from 0 to {count - 1}")
        logits = np.full(count, -np.inf)
        logits[request] = 0
        return logits
    try:
        logits = np.array(request.tolist() if hasattr(request, "tolist") else request, np.float64)
    except (TypeError, ValueError):
        raise MessageError("not numbers", "a request is a name, an index or logits") from None
    if logits.shape != (count,):
        found = logits.size if logits.ndim == 1 else f"an array shaped {logits.shape} of"
        raise MessageError("wrong length", f"{found} values for {count} modes")
    if not np.isfinite(logits.max()):
        raise MessageError("not finite", "the request holds NaN or +inf, or gives no mode a chance")
    return logits


def _reading(name: str, value: Any) -> float:
    try:
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"the reading of {name} must be a number or a boolean; it is {value!r:.80}")
