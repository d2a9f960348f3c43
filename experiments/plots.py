"""The look that the plots share."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.protocol import interval

COLOURS = ("#777777", "#E69F00", "#0072B2", "#D55E00")


def panels(rows: int, columns: int, **sharing: object) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3.7 * columns, 2.9 * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.2)
    return figure, axes


def band(axes: Axes, x: Sequence, curves: Sequence, label: str, colour: str) -> None:
    """The mean over seeds within its 95% interval."""
    mean, half = interval(curves)
    axes.plot(x, mean, color=colour, label=label, linewidth=1.3)
    axes.fill_between(x, mean - half, mean + half, color=colour, alpha=0.2, linewidth=0)


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=80)
