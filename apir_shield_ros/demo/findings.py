"""From the demo's bag to its table and its verdict."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.clock import SECOND
from apir_shield_ros.demo import audit
from apir_shield_ros.messages.types import JOINT_STATE, STRING
from apir_shield_ros.replay.reader import BagReader
from apir_shield_ros.shield.settings import ShieldSettings

DIAGNOSTICS = "/diagnostics"


def topics_of(apir: Settings, shield: ShieldSettings) -> dict[str, str]:
    """Every topic that the findings and the replay need, with its type."""
    sources = {source.topic: source.type for source, _ in shield.sources.values()}
    relative = {
        apir.measurement_topic: JOINT_STATE,
        apir.mode_topic: STRING,
        shield.input_topic: shield.input_type,
        apir.inputs[0].topic: apir.inputs[0].type,
        apir.output.topic: apir.output.type,
        **sources,
    }
    return {
        audit.CLOCK: "rosgraph_msgs/msg/Clock",
        DIAGNOSTICS: "diagnostic_msgs/msg/DiagnosticArray",
        **{f"/{topic}": kind for topic, kind in relative.items()},
    }


class Findings:
    """What a recording of the simulated arm shows."""

    def __init__(self, bag: Path, apir: Settings, shield: ShieldSettings) -> None:
        self._apir, self._shield = apir, shield
        self._heard: dict[str, list[tuple[int, Any]]] = {t: [] for t in topics_of(apir, shield)}
        with BagReader(bag) as reader:
            decoders = {
                topic: reader.decoder(topic) for topic in self._heard if reader.holds(topic)
            }
            for topic, time, data in reader.messages(decoders):
                self._heard[topic].append((time, decoders[topic](data)))
        sent = self._on(apir.output.topic)
        self._outputs = outputs = audit.Outputs(
            [time for time, _ in sent],
            np.array([audit.seconds_of(message.header.stamp) for _, message in sent]),
            np.array([message.position for _, message in sent]).reshape(-1, len(apir.joints)),
        )
        self._modes = self._on(apir.mode_topic, "data")
        spec = shield.model.spec
        self._readings = {
            name: self._on(source.topic, source.field)
            for name, (source, _) in shield.sources.items()
        }
        self.silent = [topic for topic, heard in self._heard.items() if not heard]
        """The topics on which nothing came."""
        self.flowed = not self.silent and bool(np.diff(outputs.values, axis=0).any())
        self.violations = audit.output_violations(outputs, self._modes, apir) if self.flowed else {}
        if self.flowed:
            self.violations |= audit.mode_violations(self._modes, self._readings, spec)

    def table(self) -> str:
        """For a run in which something `flowed`."""
        return "\n".join([*self._joint_rows(), "", *(f"{k:<12}{v}" for k, v in self._summary())])

    def _on(self, topic: str, field: str = "") -> list[tuple[int, Any]]:
        heard = self._heard[f"/{topic}"]
        return [(time, getattr(message, field)) for time, message in heard] if field else heard

    def _usable_commands(self) -> tuple[list[Any], Counter[str]]:
        usable, faults = [], Counter[str]()
        for _, data in self._on(self._apir.inputs[0].topic, "data"):
            if len(data) != len(self._apir.joints):
                faults["of the wrong length"] += 1
            elif not np.isfinite(data).all():
                faults["with NaN or infinity"] += 1
            else:
                usable.append(data)
        return usable, faults

    def _joint_rows(self) -> Iterator[str]:
        limits, sent = self._apir.limits, self._outputs.values
        asked = np.array(self._usable_commands()[0] or [np.full(sent.shape[1], np.nan)])
        fastest = abs(self._outputs.velocities).max(axis=0)
        row = "{:<10}{:>24}{:>17}{:>17}{:>17}".format
        yield row("rad", "the policy asked for", "sent", "limits", "top speed")
        for i, joint in enumerate(self._apir.joints):
            yield row(
                joint,
                f"{asked[:, i].min():.3g} to {asked[:, i].max():.3g}",
                f"{sent[:, i].min():.2f} to {sent[:, i].max():5.2f}",
                f"{limits.lower[i]:.2f} to {limits.upper[i]:5.2f}",
                f"{fastest[i]:.2f} of {limits.max_rate[i]:.2f}",
            )

    def _summary(self) -> Iterator[tuple[str, str]]:
        apir, outputs = self._apir, self._outputs
        usable, faults = self._usable_commands()
        times = [time for time, _ in self._on(apir.inputs[0].topic)]
        silence = np.diff(np.interp(times, outputs.sent, outputs.stamps)).max(initial=0)
        bad = "".join(f", {count} {fault}" for fault, count in faults.items())
        yield "commands", f"{len(usable) + faults.total()}{bad}; longest silence {silence:.1f} s"
        span, count = outputs.stamps[-1] - outputs.stamps[0], len(outputs.stamps)
        speed = span * SECOND / (outputs.sent[-1] - outputs.sent[0])
        yield (
            "rate held",
            (
                f"{(count - 1) / span:.1f} of {apir.rate:g} Hz in simulated time, "
                f"which ran at {speed:.2f} x real time"
            ),
        )
        ticks = Counter(mode for _, mode in self._modes)
        tick = self._shield.model.tick
        yield "modes", ", ".join(f"{mode} {n * tick:.1f} s" for mode, n in ticks.items())
        for place, reason in enumerate(self._refusals()):
            yield "" if place else "refused", reason
        for resource in self._shield.model.spec.resources:
            values = [value for _, value in self._readings[resource.name]]
            worst = max(values) if resource.limit > resource.best else min(values)
            yield resource.name, f"{worst:.1f} at worst; the limit is {resource.limit:g}"
        kinds = ", ".join(f"{kind} {n}" for kind, n in self.violations.items())
        yield "violations", f"{sum(self.violations.values())} in {count} outputs ({kinds})"

    def _refusals(self) -> list[str]:
        """The shield's own words on the modes that were requested, once for each kind."""
        reasons: dict[str, str] = {}
        for _, array in self._heard[DIAGNOSTICS]:
            for status in array.status:
                values = {pair.key: pair.value for pair in status.values}
                reason = values.get(f"refused {values.get('requested')}")
                if reason:
                    reasons.setdefault(re.sub(r"[\d.]+", "", reason), reason)
        return list(reasons.values()) or ["none"]
