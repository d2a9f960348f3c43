"""Does the shield speed up learning, and is that from look-ahead or from redistribution?"""

import itertools
from functools import partial
from pathlib import Path

import numpy as np

from experiments import battery, plots, protocol, scheduler
from experiments.protocol import Plan, grid, interval, mean_text, ratio_text, table
from experiments.scheduler import ARMS, SAMPLES_PER_ITERATION, Trial

TRIALS = [Trial(*pair) for pair in itertools.product((0.003, 0.01, 0.03), (0.0, 0.01, 0.03))]
SCALES = (0.25, 1.0, 4.0)
TARGET = 0.95


def measure(plan: Plan) -> dict:
    """Each arm is tuned under the medium cap at scale 1, for the area under its learning curve."""
    results = {}
    for arm in ARMS:
        runs = {
            name: partial(scheduler.run, arm, cap, effort=plan.effort)
            for name, cap in battery.CAPS.items()
        }
        areas = grid(runs["medium"], TRIALS, plan.tuning_seeds)["curve"].mean((1, 2))
        best = TRIALS[areas.argmax()]
        swept = [best._replace(scale=scale) for scale in SCALES]
        results[arm] = {name: grid(run, swept, plan.seeds) for name, run in runs.items()}
        results[arm] |= {"trial": best, "tuning": areas}
    return results


def samples_needed(curves: list) -> tuple[np.ndarray, np.ndarray]:
    """Samples until a rollout's mean return reaches `TARGET`, or the budget; and which did."""
    reached = np.asarray(curves) >= TARGET
    iterations = np.where(reached.any(-1), reached.argmax(-1) + 1, reached.shape[-1])
    return iterations * SAMPLES_PER_ITERATION, reached.any(-1)


def report(results: dict, folder: Path) -> str:
    _plot(results, folder)
    arms, ratios = [], []
    for cap, (index, scale) in itertools.product(battery.CAPS, enumerate(SCALES)):
        needed = {}
        for arm in ARMS:
            figures = {name: values[index] for name, values in results[arm][cap].items()}
            needed[arm], reached = samples_needed(figures["curve"])
            if scale == 1:
                missed = "" if reached.all() else f" ({(~reached).sum()} not there)"
                arms.append(
                    {
                        "cap": cap,
                        "arm": arm,
                        "violations": mean_text(figures["violations"], ".0f"),
                        "dead ends": mean_text(figures["dead ends"], ".0f"),
                        "final return": mean_text(figures["return"], ".3f"),
                        "failed days, %": mean_text(
                            np.multiply(figures["failed days"], 100), ".1f"
                        ),
                        "samples, thousands": mean_text(needed[arm] / 1000, ".1f") + missed,
                    }
                )
        ratios.append(
            {
                "cap": cap,
                "logit scale": f"{scale:g}",
                "both": ratio_text(needed["redistribution"], needed["one-step mask"]),
                "look-ahead": ratio_text(needed["recursive mask"], needed["one-step mask"]),
                "redistribution": ratio_text(needed["redistribution"], needed["recursive mask"]),
            }
        )
    totals = [
        {"arm": arm, "rate, entropy bonus": results[arm]["trial"][:2]}
        | {
            name: int(sum(np.sum(results[arm][cap][name]) for cap in battery.CAPS))
            for name in ("violations", "dead ends")
        }
        for arm in ARMS
    ]
    titles = ("At logit scale 1", "Ratios of the samples needed", "Over the whole sweep")
    return "\n".join(map(table, titles, (arms, ratios, totals)))


def _plot(results: dict, folder: Path) -> None:
    figure, axes = plots.panels(2, len(battery.CAPS), sharey="row")
    for cap, top, bottom in zip(battery.CAPS, axes, axes[len(battery.CAPS) :], strict=False):
        for arm, colour in zip(ARMS, plots.COLOURS, strict=True):
            curves = np.array(results[arm][cap]["curve"])
            samples = np.arange(1, curves.shape[-1] + 1) * SAMPLES_PER_ITERATION / 1000
            plots.band(top, samples, curves[SCALES.index(1)], arm, colour)
            needed = samples_needed(curves)[0].T / 1000
            bottom.errorbar(SCALES, *interval(needed), color=colour, marker="o", capsize=3)
        top.axhline(TARGET, color="black", linewidth=0.6, linestyle=":")
        top.set(title=f"{cap} cap", xlabel="samples, thousands", ylim=(0.5, 1.01))
        bottom.set(xlabel="logit scale", xscale="log")
        bottom.set_xticks(SCALES, [f"{scale:g}" for scale in SCALES])
        bottom.minorticks_off()
    axes[0].set_ylabel("return in training")
    axes[len(battery.CAPS)].set_ylabel(f"samples to {TARGET}, thousands")
    axes[0].legend(frameon=False)
    plots.save(figure, folder / "scheduling.png")


if __name__ == "__main__":
    protocol.main("scheduling", measure, report, seeds=8)
