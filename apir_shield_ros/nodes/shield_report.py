"""The shield node's entry on `/diagnostics`, and its log."""

from typing import Any

from apir_shield_ros.nodes.base import Report, log
from apir_shield_ros.shield.mode_shield import Decision
from apir_shield_ros.shield.runner import ShieldRunner


class ShieldReporter:
    """A decision never changes once it is made, so `report` needs no lock."""

    def __init__(self, logger: Any, runner: ShieldRunner) -> None:
        self._logger = logger
        self._runner = runner
        self._seen: Decision | None = None
        self._logged: set[tuple[str, ...]] = set()
        self._refused = self._takeovers = 0

    def log_changes(self) -> bool:
        """Log what a new decision says that the last did not, and return whether there was any."""
        decision = self._runner.decision
        if decision is self._seen or decision is None:
            return False
        self._seen = decision
        # Keyed by cause, since the figures in a reason move on every tick.
        lines: dict[tuple[str, ...], tuple[str, str]] = {
            (text,): (level, text) for level, text in _findings(decision)
        }
        for mode, cause in decision.causes.items() if decision.ready else ():
            key = (mode, cause, "requested") if mode == decision.requested else (mode, cause)
            if key in self._logged:
                lines[key] = ("", "")
            elif mode == decision.requested:
                lines[key] = ("warn", f"refused: {decision.reasons[mode]}")
            else:
                lines[key] = ("ok", decision.reasons[mode])
        for key, (level, text) in lines.items():
            if key not in self._logged:
                log(self._logger, level, text)
        changed, self._logged = self._logged != set(lines), set(lines)
        return changed

    def report(self) -> Report:
        """The latest decision with its reasons, and the counters."""
        runner, decision = self._runner, self._runner.decision
        values: dict[str, object] = {
            "missed ticks": runner.missed_ticks,
            "takeovers": runner.takeovers,
            **runner.refusals.figures(),
        }
        if decision is None:
            source = runner.settings.mode_source
            findings = [("warn", f"waiting for {source or 'the clock'}")]
        else:
            findings = _findings(decision)
            if decision.ready and decision.requested in decision.reasons:
                findings.append(("ok", f"refused: {decision.reasons[decision.requested]}"))
            values |= {
                "mode": decision.mode if decision.ready else "none",
                "requested": decision.requested or "none",
                "allowed": ", ".join(decision.allowed),
                "at goal": decision.at_goal,
                "intervention": f"{decision.intervention:.3f}",
                "correction": f"{decision.correction:.3f}",
            }
            values |= {f"estimate {name}": f"{x:.6g}" for name, x in decision.estimates.items()}
            values |= {f"reason {mode}": reason for mode, reason in decision.reasons.items()}
        news = []
        if (refused := runner.refusals.total()) > self._refused:
            news.append(("warn", f"refused {runner.refusals.last}"))
        if runner.takeovers > self._takeovers:
            news.append(
                ("warn", "the robot stayed in another mode, and the shield went on from it")
            )
        self._refused, self._takeovers = refused, runner.takeovers
        for level, text in news:
            log(self._logger, level, text)
        return Report.of(findings + news, values)


def _findings(decision: Decision) -> list[tuple[str, str]]:
    findings = [("ok", f"mode {decision.mode}" if decision.ready else "waiting")]
    if decision.recovering:
        findings.append(("error", "the goal is no longer certain; taking the best way back"))
    if decision.ready and decision.requested is None and not decision.at_goal:
        findings.append(("warn", "the policy is silent; heading for the goal"))
    return findings + [("warn", problem) for problem in decision.problems]
