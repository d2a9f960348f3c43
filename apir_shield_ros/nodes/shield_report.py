"""The shield node's entry on `/diagnostics`, and its log."""

from typing import Any

from apir_shield_ros.clock import SECOND
from apir_shield_ros.nodes.diagnostics import Report, log
from apir_shield_ros.shield import Decision
from apir_shield_ros.shield.runner import ShieldRunner

_REPEAT = 10 * SECOND  # the same news is logged at most this often, however fast it flickers


class ShieldReporter:
    """Words the runner's decisions and counters."""

    def __init__(self, logger: Any, runner: ShieldRunner) -> None:
        self._logger, self._runner = logger, runner
        self._news: set[tuple[str, ...]] = set()
        self._logged: dict[tuple[str, ...], int] = {}
        self._refusals_reported = 0

    def report(self, active: bool) -> Report:
        """The latest decision with its reasons, and what has gone wrong since the last report."""
        runner = self._runner
        decision, waiting, total = runner.decision, runner.waiting_for(), runner.refusals.total()
        values = {"missed ticks": runner.missed_ticks, **runner.refusals.figures()}
        fresh, self._refusals_reported = total > self._refusals_reported, total
        if not active or decision is None:
            why = f"waiting for {', '.join(waiting) or 'the clock'}" if active else "inactive"
            return Report("warn", why, values)
        values |= {
            "mode": decision.mode,
            "requested": decision.requested or "nothing",
            "allowed": ", ".join(decision.allowed),
            "intervention": f"{decision.intervention:.3g}",
            "correction": f"{decision.correction:.3g}",
            **{f"estimate {name}": f"{value:.6g}" for name, value in decision.estimates.items()},
            **{f"refused {name}": reason for name, reason in decision.reasons.items()},
        }
        troubles = self._troubles(decision) + ([runner.refusals.last] if fresh else [])
        refusal = decision.reasons.get(decision.requested or "")
        level = "error" if decision.recovering else "warn" if troubles else "ok"
        return Report(level, "; ".join(filter(None, (decision.mode, refusal, *troubles))), values)

    def _troubles(self, decision: Decision) -> list[str]:
        troubles = [*decision.problems, self._runner.disagreement]
        if decision.recovering:
            troubles.insert(0, "the goal can no longer be forced; taking the smallest shortfall")
        if decision.requested is None and not decision.at_goal:
            troubles.append("the policy is silent; heading for the goal")
        return list(filter(None, troubles))

    def log_changes(self, decision: Decision, now: int) -> None:
        """Log each trouble, mode and reason when it begins, and not when only its figures move."""
        news: dict[tuple[str, ...], str] = {("warn", t): t for t in self._troubles(decision)}
        news["mode", decision.mode] = f"mode {decision.mode}"
        for mode, cause in decision.causes.items():
            # What follows from the mode alone is no news, unless the policy asks for it.
            if mode == decision.requested or cause not in ("to", "dwell", "else"):
                news["refused", mode, cause] = ""
        for key, text in news.items():
            recent = 0 <= now - self._logged.get(key, now + 1) < _REPEAT and key[0] != "mode"
            if key not in self._news and not recent:
                self._logged[key] = now
                log(self._logger, key[0], text or f"refused: {decision.reasons[key[1]]}")
        self._news = set(news)
