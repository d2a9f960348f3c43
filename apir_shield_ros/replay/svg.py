"""The report's plots, as SVG text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from apir_shield_ros.arrays import Floats

WIDTH, LEFT, RIGHT = 1000, 150, 16
PLOT_HEIGHT, LANE_HEIGHT, AXIS_HEIGHT, LEGEND_HEIGHT = 124, 18, 24, 28
_SPAN = WIDTH - LEFT - RIGHT
# How far beyond its limits, in ranges, a plot follows a command before it marks it as off scale.
_REACH = 0.4
_LONGEST_LABEL = 22

STYLE = """
text{font:12px system-ui,sans-serif;fill:#57606a}
text.name{fill:#1f2328;font-weight:600}
text.off{fill:#9a5b00;paint-order:stroke;stroke:#fff;stroke-width:3px}
.grid{stroke:#d8dee4;stroke-width:.6}
.outside{fill:#f6e4e2}.inside{fill:#fff}.row{fill:#f3f5f7}
.trace{stroke-linejoin:round;stroke-linecap:round}
.limit{stroke:#c9372c;fill:#c9372c;stroke-width:1}
.command{stroke:#e8a33d;fill:#e8a33d;fill-opacity:.45;stroke-width:.8}
.output{stroke:#0b5cad;fill:#0b5cad;stroke-width:1.4}
.beyond{fill:#9a5b00}
rect.good{fill:#0b5cad}rect.mode{fill:#2a8c7a}rect.idle{fill:#8c959f}
rect.warn{fill:#e8a33d}rect.bad{fill:#c9372c}
"""


@dataclass(frozen=True)
class Band:
    """A trace's least and greatest value in each bin of time."""

    bin_seconds: float
    low: Floats
    high: Floats


@dataclass(frozen=True)
class JointPlot:
    name: str
    lower: float
    upper: float
    command: Band
    output: Band
    lower_in_force: Band
    upper_in_force: Band


@dataclass(frozen=True)
class Lane:
    label: str
    style: str
    spans: Sequence[tuple[float, float]]


def figure(
    duration: float,
    lanes: Sequence[Lane] = (),
    joints: Sequence[JointPlot] = (),
    alone: bool = False,
) -> str:
    """Lanes above joints on one time axis. With `alone`, it is a file of its own."""
    scale = _SPAN / (duration or 1.0)
    rows: list[tuple[Iterable[str], int]] = [(_legend(), LEGEND_HEIGHT)] if joints else []
    rows += [(_lane(lane, scale), LANE_HEIGHT) for lane in lanes]
    rows += [((), 8)] if lanes and joints else []
    for index, joint in enumerate(joints, 1):
        rows.append((_joint(joint, duration, scale), PLOT_HEIGHT + 10))
        if index % 4 == 0 and index < len(joints) - 1:
            rows.append((_axis(duration, scale), AXIS_HEIGHT))
    rows.append((_axis(duration, scale), AXIS_HEIGHT))
    body, top = [], 4
    for parts, height in rows:
        body.append(f'<g transform="translate({LEFT} {top})">{"".join(parts)}</g>\n')
        top += height
    own = f'<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>' if alone else ""
    size = f' width="{WIDTH}" height="{top}"' if alone else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}"{size} role="img" '
        f'aria-label="{"Commands, outputs and limits" if joints else "Events"} over time">'
        f"{own}\n{''.join(body)}</svg>"
    )


def _text(x: float, y: float, text: str, anchor: str = "start", style: str = "") -> str:
    shown = "".join(char if char.isprintable() else "?" for char in text)
    full = ""
    if x < 0 and len(shown) > _LONGEST_LABEL:
        full = f"<title>{escape(shown)}</title>"
        shown = f"{shown[:9]}…{shown[10 - _LONGEST_LABEL :]}"
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" class="{style}">'
        f"{escape(shown)}{full}</text>"
    )


def _legend() -> Iterator[str]:
    for index, name in enumerate(("command", "output", "limit")):
        yield f'<path class="{name}" d="M{index * 110} 9h22v2h-22z"/>'
        yield _text(index * 110 + 28, 14, name)
    yield '<path class="beyond" d="M330 13h8l-4-7z"/>' + _text(344, 14, "command off scale")


def _times(duration: float) -> list[float]:
    if duration <= 0:
        return [0.0]
    power = 10.0 ** math.floor(math.log10(duration / 10))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if duration / (power * factor) <= 12)
    return [index * step for index in range(int(duration / step) + 1)]


def _axis(duration: float, scale: float) -> Iterator[str]:
    for time in _times(duration):
        yield _text(time * scale, 12, f"{time:g} s", "middle")


def _lane(lane: Lane, scale: float) -> Iterator[str]:
    yield _text(-8, 12, lane.label, "end")
    yield f'<rect class="row" y="1" width="{_SPAN}" height="14"/>'
    for start, end in lane.spans:
        yield (
            f'<rect class="{lane.style}" x="{start * scale:.1f}" y="1" '
            f'width="{max((end - start) * scale, 1.5):.1f}" height="14">'
            f"<title>{start:.3f} to {end:.3f} s</title></rect>"
        )


def _joint(joint: JointPlot, duration: float, scale: float) -> Iterator[str]:
    span = joint.upper - joint.lower or 1.0
    least = float(np.fmin.reduce(joint.command.low, initial=joint.lower))
    most = float(np.fmax.reduce(joint.command.high, initial=joint.upper))
    bottom = max(least, joint.lower - _REACH * span) - 0.08 * span
    top = min(most, joint.upper + _REACH * span) + 0.08 * span

    def xs(band: Band) -> Floats:
        return np.minimum((np.arange(len(band.low)) + 0.5) * band.bin_seconds * scale, _SPAN)

    def y(values: Floats) -> Floats:
        return (top - np.clip(values, bottom, top)) * (PLOT_HEIGHT / (top - bottom))

    y_upper, y_lower = y(np.array([joint.upper, joint.lower]))
    yield f'<rect class="outside" width="{_SPAN}" height="{PLOT_HEIGHT}"/>'
    yield (
        f'<rect class="inside" y="{y_upper:.1f}" width="{_SPAN}" height="{y_lower - y_upper:.1f}"/>'
    )
    grid = "".join(f"M{time * scale:.1f} 0v{PLOT_HEIGHT}" for time in _times(duration))
    yield f'<path class="grid" d="{grid}"/>'
    yield _text(-8, (y_upper + y_lower) / 2 + 4, joint.name, "end", "name")
    yield _text(-8, y_upper + 4, f"{joint.upper:.4g}", "end")
    yield _text(-8, y_lower + 4, f"{joint.lower:.4g}", "end")
    for style, band in (
        ("command", joint.command),
        ("limit", joint.lower_in_force),
        ("limit", joint.upper_in_force),
        ("output", joint.output),
    ):
        yield f'<path class="trace {style}" d="{_outline(xs(band), y(band.low), y(band.high))}"/>'
    for off, edge, point, label_y, extreme in (
        (joint.command.high > top, 7, -7, 18, f"up to {most:.3g}"),
        (joint.command.low < bottom, PLOT_HEIGHT - 7, 7, PLOT_HEIGHT - 10, f"down to {least:.3g}"),
    ):
        if off.any():
            places = np.unique(np.round(xs(joint.command)[off] / 2) * 2)
            marks = "".join(f"M{x - 3:.0f} {edge}h6l-3 {point}z" for x in places)
            yield f'<path class="beyond" d="{marks}"/>'
            yield _text(_SPAN - 4, label_y, extreme, "end", "off")


def _outline(xs: Floats, lows: Floats, highs: Floats) -> str:
    """One closed shape for each stretch with values: out along the highs, back along the lows."""
    edges = np.flatnonzero(np.diff(np.isfinite(lows), prepend=False, append=False))
    shapes = []
    for start, end in edges.reshape(-1, 2):
        x = np.concatenate([xs[start:end], xs[start:end][::-1]])
        y = np.round(np.concatenate([highs[start:end], lows[start:end][::-1]]), 1)
        keep = np.ones(len(y), bool)
        keep[1:-1] = (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:]) | (x[1:-1] == xs[end - 1])
        points = zip(x[keep].tolist(), y[keep].tolist(), strict=True)
        shapes.append("M" + " ".join([f"{a:.1f} {b:g}" for a, b in points]) + "z")
    return "".join(shapes)
