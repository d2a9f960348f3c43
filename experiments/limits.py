"""Does a policy that is trained through APIR move more smoothly, at no cost in return?"""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from apir_shield_ros import APIR
from experiments import pendulum, plots, protocol, tracking
from experiments.actuators import ARMS, LOWER, UPPER, Trial
from experiments.protocol import Plan, grid, interval, mean_text, ratio_text, table

TASKS = {"Pendulum-v1": pendulum.run, "tracking": tracking.run}
_RANGES = np.log([Trial(rate=0.003, gain=0.5, lag=0.5), Trial(rate=0.03, gain=30.0, lag=16.0)])
TRIALS = [
    Trial(*row) for row in np.exp(qmc.scale(qmc.Sobol(3, seed=0).random(16), *_RANGES)).tolist()
]
TOLERANCE = 0.05
CHOICES = ("best return", "smoothest")


def measure(plan: Plan) -> dict:
    """Of the same trials, each arm gets its best, and its smoothest within `TOLERANCE` of that."""
    results: dict = {task: {} for task in TASKS}
    for task, train in TASKS.items():
        for arm in ARMS:
            run = partial(train, arm, effort=plan.effort)
            tuning = grid(run, TRIALS, plan.tuning_seeds)
            returns, jerks = tuning["return"].mean(1), tuning["jerk"].mean(1)
            near = returns >= returns.max() - TOLERANCE * abs(returns.max())
            chosen = [TRIALS[returns.argmax()], TRIALS[np.where(near, jerks, np.inf).argmin()]]
            results[task][arm] = grid(run, chosen, plan.seeds)
            results[task][arm] |= {"trials": chosen, "tuning": [returns, jerks]}
    return results


def report(results: dict, folder: Path) -> str:
    _plot(results, folder)
    tables = []
    for task, arms in results.items():
        style, clip = ".0f" if task == "Pendulum-v1" else ".3f", arms["clip"]
        rows = [
            {
                "arm": arm,
                "tuned for": choice,
                "return": mean_text(own["return"][index], style),
                "return less clip's": mean_text(
                    np.subtract(own["return"][index], clip["return"][0]), "+" + style
                ),
                "jerk": mean_text(own["jerk"][index], ".0f"),
                "jerk over clip's": ratio_text(own["jerk"][index], clip["jerk"][0]),
                "tracking error": mean_text(own["tracking error"][index], ".4f"),
                "gradient norm": mean_text(np.median(own["gradient norms"][index], 1), ".4f"),
                "largest": f"{np.max(own['gradient norms'][index]):.2f}",
                "violations": int(np.sum(own["violations"][index])),
                "rate, gain, lag": ", ".join(
                    f"{value:.2g}" for value in own["trials"][index][: 3 if arm in ARMS[2:] else 2]
                ),
            }
            for arm, own in arms.items()
            for index, choice in enumerate(CHOICES)
        ]
        tables.append(table(task, rows))
    return "\n".join([*tables, _gains(folder)])


def _plot(results: dict, folder: Path) -> None:
    figure, axes = plots.panels(len(results), 3)
    for row, (task, arms) in enumerate(results.items()):
        learning, trade, gradients = axes[3 * row : 3 * row + 3]
        for (arm, own), colour in zip(arms.items(), plots.COLOURS, strict=True):
            updates = np.arange(1, len(own["curve"][0][0]) + 1)
            plots.band(learning, updates, own["curve"][0], arm, colour)
            norms = np.median(own["gradient norms"][0], 0)
            gradients.plot(updates, norms, color=colour, linewidth=0.8)
            trade.scatter(*own["tuning"][::-1], color=colour, s=10, alpha=0.45, linewidth=0)
            (jerk, across), (value, up) = (
                interval(np.transpose(own[k])) for k in ("jerk", "return")
            )
            trade.errorbar(jerk, value, up, across, "o", color=colour, capsize=2)
        best = max(np.mean(own["return"][0]) for own in arms.values())
        learning.set(title=task, xlabel="iteration", ylabel="return in training")
        learning.set_ylim(3.5 * best, 0.7 * best)
        roughest = np.mean(arms["clip"]["jerk"][0]) * 1.6
        trade.set(
            xlabel="jerk", ylabel="return", xlim=(0, roughest), ylim=(1.6 * best, 0.88 * best)
        )
        gradients.set(xlabel="iteration", ylabel="median gradient norm")
        gradients.set_ylim(0, 2 * max(np.median(own["gradient norms"]) for own in arms.values()))
    axes[0].legend(frameon=False)
    axes[1].set_title("tuning trials, and those chosen")
    plots.save(figure, folder / "limits.png")


def _gains(folder: Path) -> str:
    """How p1 and p2 move the lag and the steady state, for a small command and a large one."""
    p1, p2 = np.array([(20, 20), (80, 20), (5, 20), (20, 80), (20, 5), (80, 80)], float).T
    apir, commands = APIR(LOWER, UPPER, p1, p2), np.array([[0.1], [1.0]]) * np.ones_like(p1)
    times = np.arange(0, 1, 5e-4)
    paths = np.array([apir.step(0 * commands, commands, time) for time in times])
    settled = apir.equilibrium(commands)
    rise = times[(paths >= 0.9 * settled).argmax(0)]
    figure, axes = plots.panels(1, 2)
    rows = [{"p1": f"{a:g}", "p2": f"{b:g}"} for a, b in zip(p1, p2, strict=True)]
    for index, (panel, command) in enumerate(zip(axes, commands[:, 0], strict=True)):
        panel.plot(times, paths[:, index], label=[f"p1 {r['p1']}, p2 {r['p2']}" for r in rows])
        panel.set(title=f"command {command:g}", xlabel="seconds", ylabel="output", xlim=(0, 0.4))
        for row, value, seconds in zip(rows, settled[index], rise[index], strict=True):
            row[f"command {command:g}: settles at"] = f"{value:.3f}"
            row[f"command {command:g}: 90% after, ms"] = f"{seconds * 1e3:.0f}"
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    plots.save(figure, folder / "gains.png")
    return table("The gains", rows)


if __name__ == "__main__":
    protocol.main("limits", measure, report, seeds=12)
