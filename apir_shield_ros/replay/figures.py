"""Each joint's figures and traces, gathered from blocks of ticks."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.replay.motion import JERK_ORDER, Lag, Smoothness
from apir_shield_ros.replay.svg import Band, JointPlot
from apir_shield_ros.replay.traces import Envelope

_ROUNDING = 1e-9  # of a joint's range


class Block(NamedTuple):
    """Consecutive ticks. All but `times` and `sent` are shaped (ticks, joints)."""

    times: NDArray[np.int64]
    sent: Flags
    commands: Floats
    """NaN where no command was in force."""
    outputs: Floats
    """NaN where nothing was sent."""
    lower: Floats
    """With `upper`: the limits in force."""
    upper: Floats


class JointFigures:
    def __init__(self, settings: Settings, violations: NDArray[np.int64]) -> None:
        """`violations` are each joint's count, which somebody else keeps up to date."""
        self._settings, self._violations = settings, violations
        count, order = len(settings.joints), JERK_ORDER[settings.interface.channel]
        self._slack = _ROUNDING * (settings.limits.upper - settings.limits.lower)
        self._traces = {
            name: Envelope(count, math.ceil(SECOND / settings.rate))
            for name in ("commands", "outputs", "lower", "upper")
        }
        self._ours, self._clipped = Smoothness(count, order), Smoothness(count, order)
        self._lag = Lag(count)
        self._equation = settings.apir.with_changes(max_rate=None)
        self._previous: Floats = np.full((1, count), np.nan)
        self._sums = {
            name: np.zeros(count)
            for name in ("commanded", "beyond", "held_back", "intervened", "cut", "squared_error")
        }
        self._largest_cut: Floats = np.zeros(count)
        self._commanded_ticks = self._intervened_ticks = self._beyond_ticks = 0

    def add(self, block: Block) -> None:
        for name, envelope in self._traces.items():
            envelope.add(block.times, getattr(block, name))
        outputs = block.outputs
        previous = np.concatenate([self._previous, outputs[:-1]])
        self._previous = outputs[-1:].copy()

        apir, rate = self._settings.apir, self._settings.rate
        active = ~np.isnan(block.commands + outputs)
        commands = np.where(active, block.commands, apir.neutral)
        clipped = np.clip(commands, block.lower, block.upper)
        cut = np.where(active, abs(commands - clipped), 0.0)
        # Whatever sets the output apart from the equation alone is a limit at work.
        free = self._equation.step(
            np.where(np.isnan(previous), apir.neutral, previous), commands, 1 / rate
        )
        held_back = active & ~np.isnan(previous) & (abs(outputs - free) > self._slack)
        beyond = cut > self._slack
        goals = np.where(
            active, np.clip(apir.equilibrium(commands), block.lower, block.upper), outputs
        )
        for name, values in (
            ("commanded", active),
            ("beyond", beyond),
            ("held_back", held_back),
            ("intervened", beyond | held_back),
            ("cut", cut),
            ("squared_error", np.where(active, outputs - clipped, 0.0) ** 2),
        ):
            self._sums[name] += values.sum(axis=0)
        self._largest_cut = np.maximum(self._largest_cut, cut.max(axis=0))
        self._commanded_ticks += int(active.any(axis=1).sum())
        self._beyond_ticks += int(beyond.any(axis=1).sum())
        self._intervened_ticks += int((beyond | held_back).any(axis=1).sum())
        self._ours.add(block.times, np.where(active, outputs, np.nan))
        self._clipped.add(block.times, np.where(active, clipped, np.nan))
        self._lag.add(block.times[block.sent], goals[block.sent], outputs[block.sent])

    def add_commands(self, times: NDArray[np.int64], commands: Floats) -> None:
        """Commands that were replaced before a tick could obey them, but were seen all the same."""
        self._traces["commands"].add(times, commands)

    def totals(self) -> dict[str, float]:
        """Shares are of the ticks with a command, and count a tick if any joint does."""
        ticks = self._commanded_ticks or 1
        return {
            "violations": int(self._violations.sum()),
            "intervention_share": self._intervened_ticks / ticks,
            "beyond_limits_share": self._beyond_ticks / ticks,
            "largest_cut": float(self._largest_cut.max()),
            "lag_s": float(np.fmax.reduce(self._lag.seconds(), initial=0.0)),
            "rms_jerk": float(np.fmax.reduce(self._ours.rms_jerk(), initial=0.0)),
        }

    def by_joint(self) -> dict[str, dict[str, Any]]:
        settings, sums = self._settings, self._sums
        apir, lower, upper = settings.apir, settings.limits.lower, settings.limits.upper
        ticks = np.where(sums["commanded"], sums["commanded"], np.nan)
        least, most = self._extremes("commands")
        largest = np.where(most - apir.neutral >= apir.neutral - least, most, least)
        unseen = np.isnan(largest)
        settled = np.where(unseen, np.nan, apir.equilibrium(np.nan_to_num(largest)))
        lag = self._lag.seconds()

        def margin(values: Floats) -> Floats:
            return np.asarray(np.minimum(values - lower, upper - values))

        shared = {
            "lower": lower,
            "upper": upper,
            "least_output": self._extremes("outputs")[0],
            "greatest_output": self._extremes("outputs")[1],
            "violations": self._violations,
            "intervention_share": sums["intervened"] / ticks,
            "beyond_limits_share": sums["beyond"] / ticks,
            "held_back_share": sums["held_back"] / ticks,
            "mean_cut": sums["cut"] / np.maximum(sums["beyond"], 1),
            "largest_cut": self._largest_cut,
            "largest_command": largest,
            "settles_at": settled,
            "margin": margin(settled),
            "rms_difference_from_clipping": np.sqrt(sums["squared_error"] / ticks),
            "lag_s": lag,
            "peak_rate": self._ours.peak_rate,
            "rms_jerk": self._ours.rms_jerk(),
        }
        clipping = {
            "margin": margin(np.clip(largest, lower, upper)),
            "lag_s": np.where(unseen, np.nan, 0.0),  # a clamp has no state
            "peak_rate": self._clipped.peak_rate,
            "rms_jerk": self._clipped.rms_jerk(),
        }
        return {
            name: {**_pick(shared, index), "clipping": _pick(clipping, index)}
            for index, name in enumerate(settings.joints)
        }

    def plots(self) -> list[JointPlot]:
        limits = self._settings.limits
        return [
            JointPlot(
                name,
                float(limits.lower[index]),
                float(limits.upper[index]),
                *(
                    Band(trace.width / SECOND, trace.low[:, index], trace.high[:, index])
                    for trace in self._traces.values()
                ),
            )
            for index, name in enumerate(self._settings.joints)
        ]

    def _extremes(self, name: str) -> tuple[Floats, Floats]:
        return np.fmin.reduce(self._traces[name].low), np.fmax.reduce(self._traces[name].high)


def _pick(columns: dict[str, Any], index: int) -> dict[str, float | None]:
    """JSON has no NaN, so a figure that does not exist is None."""
    values = {key: column[index].item() for key, column in columns.items()}
    return {key: value if math.isfinite(value) else None for key, value in values.items()}
