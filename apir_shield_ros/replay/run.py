"""One whole replay: from a bag and a parameter file to a result folder."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.system import System, read_system
from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.files import PathLike
from apir_shield_ros.messages.types import STRING
from apir_shield_ros.replay import folder, svg, verdict
from apir_shield_ros.replay.apir_stage import ApirStage
from apir_shield_ros.replay.compare import Comparison
from apir_shield_ros.replay.expect import ComparedTopic, Expectation
from apir_shield_ros.replay.player import Player, choose_clock
from apir_shield_ros.replay.reader import BagReader
from apir_shield_ros.replay.report import render_report
from apir_shield_ros.replay.shield_stage import ShieldStage
from apir_shield_ros.replay.stage import Log, Stage
from apir_shield_ros.replay.topics import Topics
from apir_shield_ros.replay.writer import BagWriter

_MODE_TOPIC = "mode"


@dataclass(frozen=True)
class Result:
    """What a replay found. `summary` is the content of summary.json."""

    failures: list[str]
    report: Path
    summary: dict[str, Any] = field(repr=False)
    _lanes: Sequence[svg.Lane] = field(repr=False)
    _plots: Sequence[svg.JointPlot] = field(repr=False)

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def picture(self, joints: Sequence[str] | None = None) -> str:
        """The report's events and the plots of these joints, or of all, as an SVG file's text."""
        plots = {plot.name: plot for plot in self._plots}
        for name in joints or ():
            if name not in plots:
                raise ConfigError(f"there is no joint '{name}'; {suggest(name, plots)}")
        chosen = [plots[name] for name in (plots if joints is None else joints)]
        return svg.figure(self.summary["duration_s"], self._lanes, chosen, alone=True)


def replay(
    bag: PathLike,
    config: PathLike,
    out: PathLike,
    *,
    force: bool = False,
    namespace: str = "/",
    remap: Mapping[str, str] | None = None,
    clock: str = "auto",
    shield: bool = True,
    types: PathLike | None = None,
    expect: PathLike | None = None,
    tolerance: float | None = None,
    time_tolerance: float | None = None,
    skip: float = 0.0,
    thresholds: Mapping[str, float] | None = None,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Run a bag through the nodes' logic, and write `bag`, summary.json and report.html to `out`.

    The arguments are the options of `apir_shield replay`. A failed test is reported in the
    result; bad input raises an InputError, and leaves `out` as it was.
    """
    bag, config, out = Path(bag), Path(config), Path(out)
    allows_latches = "latches" in (thresholds or {})
    thresholds = {name: most for name, most in (thresholds or {}).items() if most != math.inf}
    expectation = None
    if expect is not None:
        source = expect if isinstance(expect, str) else Path(expect)
        expectation = Expectation.of(source, bag, tolerance, time_tolerance, skip)
    elif tolerance is not None or time_tolerance is not None or skip:
        raise ConfigError("--tolerance, --time-tolerance and --skip need --expect")
    inputs = [bag, config, *([expectation.path] if expectation else [])]
    topics, log = Topics(namespace, remap or {}), Log()

    with BagReader(bag, Path(types) if types else None) as reader:
        clock = choose_clock(clock, reader, topics)
        system = read_system(config, namespace, shield=shield, use_sim_time=clock != "bag")
        verdict.check_thresholds(thresholds, bool(system.apir), bool(system.shield))
        apir_stage = ApirStage(system.apir, log, not system.shield) if system.apir else None
        shield_stage = ShieldStage(system.shield, log) if system.shield else None
        # A mode takes effect after the limiter's tick of the same moment, as it does over DDS.
        stages: list[Stage] = [stage for stage in (apir_stage, shield_stage) if stage]
        player = Player(reader, stages, topics, clock, log)
        if shield_stage:
            mode_topic = topics.resolve(_MODE_TOPIC, shield_stage.name)
            shield_stage.in_step_with = player.time_of_first(mode_topic)
        compared = expectation.select(_outputs(system, topics)) if expectation else []

        with folder.result_folder(out, inputs, force) as scratch:
            with BagWriter(scratch / folder.BAG) as writer:
                player.play(writer, progress)
            comparisons = (
                expectation.compare(scratch / folder.BAG, compared, player.recording_start)
                if expectation
                else ()
            )
            summary: dict[str, Any] = {
                "format": folder.FORMAT,
                "format_version": folder.FORMAT_VERSION,
                "failures": [],
                "bag": bag.resolve().name,
                "config": config.name,
                "clock": clock,
                "duration_s": player.elapsed / SECOND,
                "topics_read": {topic: reader.topics[topic].count for topic in player.read},
                "topics_written": player.written,
                "figures": {"bad_messages": log.bad_messages},
                "thresholds": thresholds,
                "comparisons": [_describe(comparison) for comparison in comparisons],
                "apir": None,
                "shield": None,
                "events": log.events.summary(),
            }
            for stage in stages:
                totals, summary[stage.name] = stage.summary()
                summary["figures"] |= totals
            summary["failures"] = list(verdict.failures(summary, allows_latches))
            lanes, plots = log.events.plots(), apir_stage.figures.plots() if apir_stage else []
            for name, text in (
                (folder.SUMMARY, json.dumps(summary, indent=2, allow_nan=False) + "\n"),
                (folder.REPORT, render_report(summary, lanes, plots)),
            ):
                (scratch / name).write_text(text, encoding="utf-8", errors="replace")
    return Result(summary["failures"], out / folder.REPORT, summary, lanes, plots)


def _outputs(system: System, topics: Topics) -> list[ComparedTopic]:
    outputs = []
    if apir := system.apir:
        topic, ranges = (
            topics.resolve(apir.output.topic, "apir"),
            apir.limits.upper - apir.limits.lower,
        )
        outputs.append(
            ComparedTopic(
                topic, apir.output.type, apir.joints, ranges, apir.output.channel, 1 / apir.rate
            )
        )
    if shield := system.shield:
        topic = topics.resolve(_MODE_TOPIC, "shield")
        outputs.append(
            ComparedTopic(topic, STRING, shield.model.modes, None, "", shield.model.tick)
        )
    return outputs


def _describe(comparison: Comparison) -> dict[str, Any]:
    expected, replayed = comparison.compared.values()
    first_s, first = comparison.first or (None, None)
    return {
        "topic": comparison.topic,
        "expected_messages": expected,
        "replayed_messages": replayed,
        "differing": comparison.differing,
        "largest_difference": comparison.largest_difference,
        "tolerance": float(comparison.tolerance.max()),
        "time_tolerance_s": comparison.window / SECOND,
        "first_s": first_s,
        "first": first,
    }
