"""What both experiments share: the command line, the seeds, and the statistics."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import stats


class Plan(NamedTuple):
    """Tuning never sees an evaluation seed, and every arm gets the same seeds and trials."""

    tuning_seeds: list[int]
    seeds: list[int]
    effort: float
    """The share of the full length of training."""


def main(
    name: str, measure: Callable[[Plan], dict], report: Callable[[dict, Path], str], seeds: int
) -> None:
    """Measure, save every run's figures, draw the plots and print the tables."""
    parser = argparse.ArgumentParser(prog=f"python -m experiments.{name}")
    parser.add_argument("--quick", action="store_true", help="3 seeds and a tenth of the training")
    parser.add_argument("--out", type=Path, default=Path("out/experiments"), help="for the results")
    parser.add_argument("--report-only", action="store_true", help="use the results in --out")
    arguments = parser.parse_args()
    path = arguments.out / f"{name}.json"
    if not arguments.report_only:
        arguments.out.mkdir(parents=True, exist_ok=True)
        torch.set_num_threads(1)
        quick = Plan([100], [0, 1, 2], 0.1)
        results = measure(quick if arguments.quick else Plan([100, 101], list(range(seeds)), 1.0))
        path.write_text(json.dumps(results, default=lambda array: array.tolist()))
        print(f"Measured in {time.process_time() / 60:.1f} minutes of CPU.\n")
    print(report(json.loads(path.read_text()), arguments.out))


def grid(run: Callable[[list, list[int]], dict], trials: Sequence, seeds: list[int]) -> dict:
    """Every trial on every seed. Each figure comes back shaped (trials, seeds, ...)."""
    torch.manual_seed(seeds[0])
    figures = run([trial for trial in trials for _ in seeds], seeds * len(trials))
    shape = len(trials), len(seeds)
    return {name: values.unflatten(0, shape).double().numpy() for name, values in figures.items()}


def interval(values: Sequence) -> tuple[np.ndarray, np.ndarray]:
    """The mean over seeds, which are the first axis, and half its 95% Student interval."""
    return np.mean(values, 0), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values, 0)


def mean_text(values: Sequence, style: str) -> str:
    mean, half = interval(values)
    return f"{mean:{style}} ± {half:{style.lstrip('+')}}"


def ratio_text(values: Sequence, baseline: Sequence) -> str:
    """The geometric mean of the paired ratios, with its 95% interval."""
    mean, half = interval(np.log(np.divide(values, baseline)))
    return f"{np.exp(mean):.2f} ({np.exp(mean - half):.2f} to {np.exp(mean + half):.2f})"


def table(title: str, rows: list[dict[str, object]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return f"{title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
