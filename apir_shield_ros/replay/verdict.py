"""Whether a replay passes, and if not, why."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from apir_shield_ros.errors import ConfigError, suggest

APIR_FIGURES = (
    "intervention_share",
    "beyond_limits_share",
    "largest_cut",
    "lag_s",
    "rms_jerk",
    "timeouts",
    "latches",
)
SHIELD_FIGURES = ("refused_mode_share", "mean_intervention_mass", "recovery_ticks")
SHARED_FIGURES = ("bad_messages",)


def check_thresholds(thresholds: Mapping[str, float], has_apir: bool, has_shield: bool) -> None:
    known = APIR_FIGURES * has_apir + SHIELD_FIGURES * has_shield + SHARED_FIGURES
    for figure, most in thresholds.items():
        if figure not in known:
            raise ConfigError(f"--max: this replay has no '{figure}'; {suggest(figure, known)}")
        highest = 1 if figure.endswith(("_share", "_mass")) else math.inf
        if not 0 <= most <= highest:
            raise ConfigError(f"--max {figure} must be from 0 to {highest}, not {most:g}")


def failures(summary: Mapping[str, Any], allows_latches: bool) -> Iterator[str]:
    figures = summary["figures"]
    if figures.get("violations"):
        yield f"{figures['violations']} output values broke a limit"
    if figures.get("latches") and not allows_latches:
        yield f"the stop latched {figures['latches']} times{_why_latched(summary)}"
    for node in ("apir", "shield"):
        # With no output, every other test would pass.
        if summary[node] and not summary[node]["outputs"]:
            yield f"the {node} node sent nothing{_why_silent(summary, node)}"
    for figure, most in summary["thresholds"].items():
        if figures[figure] > most:
            yield f"{figure} is {figures[figure]:.6g}, above the threshold of {most:g}"
    for comparison in summary["comparisons"]:
        expected, replayed = comparison["expected_messages"], comparison["replayed_messages"]
        if not expected:
            yield f"no expected message of {comparison['topic']} is left to compare"
        elif comparison["differing"]:
            # Far fewer expected messages show that a live node missed ticks, and so fell behind.
            yield (
                f"{comparison['topic']} differs in {comparison['differing']} messages, of "
                f"{expected} expected and {replayed} replayed; first at "
                f"{comparison['first_s']:.3f} s, where {comparison['first']}"
            )


def _why_latched(summary: Mapping[str, Any]) -> str:
    episodes = next(e for e in summary["events"] if e["label"] == "latched")["first_episodes"]
    reasons = dict.fromkeys(
        episode["detail"].removesuffix("; reset to go on") for episode in episodes
    )
    return f" ({'. '.join(list(reasons)[:2])}); --max latches=N allows that"


def _why_silent(summary: Mapping[str, Any], node: str) -> str:
    events = [e for e in summary["events"] if e["source"] == node and e["severity"] != "mode"]
    reasons = [f"{e['label']} ({e['first_episodes'][-1]['detail']})" for e in events]
    if any(event["label"].endswith(" stamp") for event in events):
        reasons.append("if the stamps are on another clock than the bag, see --clock")
    return ": " + "; ".join(reasons) if reasons else ""
