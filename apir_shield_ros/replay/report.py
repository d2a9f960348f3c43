"""The report: one HTML page that needs no other file, no network and no script."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from apir_shield_ros.replay import svg

Summary = Mapping[str, Any]

CLOCK_NAMES = {"bag": "the time of recording", "sim": "/clock", "stamps": "the header stamps"}
HEADLINES = {
    "violations": "outputs beyond a limit",
    "intervention_share": "of ticks cut back",
    "beyond_limits_share": "of ticks with a command out of range",
    "timeouts": "timeouts",
    "latches": "latched stops",
    "bad_messages": "bad messages",
    "refused_mode_share": "of mode requests refused",
    "recovery_ticks": "ticks outside the guarantee",
}
_CUTS = {
    "lower": "Lower",
    "upper": "Upper",
    "beyond_limits_share": "Beyond the limits",
    "mean_cut": "Mean cut",
    "largest_cut": "Largest cut",
    "held_back_share": "Held back",
    "largest_command": "Largest command",
    "settles_at": "It settles at",
}
_VERSUS = {"margin": "Margin", "lag_s": "Lag, s", "peak_rate": "Peak rate", "rms_jerk": "RMS jerk"}
_COMPARED = {
    "expected_messages": "Expected messages",
    "replayed_messages": "Replayed",
    "differing": "Differing",
    "largest_difference": "Largest difference",
    "tolerance": "Tolerance",
    "time_tolerance_s": "In time, s",
}
_JERK = {
    "position": "the position's third derivative",
    "velocity": "the velocity's second derivative",
    "effort": "the effort's first derivative",
}


def format_figure(name: str, value: float | None) -> str:
    if value is None:
        return "n/a"
    if name.endswith("_share"):
        return "<0.1%" if 0 < value < 0.001 else f"{value:.1%}"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e5 else f"{value + 0.0:.3g}"


def render_report(
    summary: Summary, lanes: Sequence[svg.Lane], plots: Sequence[svg.JointPlot]
) -> str:
    title = escape(f"Replay of {summary['bag']}")
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width,initial-scale=1">',
        f"<title>{title}</title><style>{style}{svg.STYLE}</style></head><body><main>",
        f"<h1>{title}</h1>",
        *_overview(summary),
        "<h2>Over time</h2>",
        _note(
            "Each trace covers the least and the greatest value of its moment, so no spike is "
            "lost. A gap in the command is a timeout; a gap in the output is silence. When a "
            "mode's profile narrows the limits, the output walks back inside at its rate limit."
        ),
        f'<div class="wide">{svg.figure(summary["duration_s"], lanes, plots)}</div>',
        *(_joint_tables(summary["apir"]) if summary["apir"] else ()),
        *_events(summary["events"]),
        *_tests(summary),
        "</main></body></html>\n",
    ]
    return "\n".join(parts)


def _overview(summary: Summary) -> Iterator[str]:
    facts = [
        f"{summary['duration_s']:,.1f} s by {CLOCK_NAMES[summary['clock']]}",
        summary["config"],
    ]
    if apir := summary["apir"]:
        facts.append(f"{apir['interface']} at {apir['rate']:g} Hz, {apir['command_mode']} commands")
    if shield := summary["shield"]:
        facts.append(f"shield every {shield['tick_s']:g} s")
    yield _note(" · ".join(facts))
    if summary["failures"]:
        items = "".join(f"<li>{escape(failure)}</li>" for failure in summary["failures"])
        yield f'<div class="verdict failed"><b>Failed.</b><ul>{items}</ul></div>'
    else:
        met = ["Every output kept its joint's range and rate."] if apir else []
        met += ["Every threshold was met."] if summary["thresholds"] else []
        met += ["The outputs match the expected ones."] if summary["comparisons"] else []
        yield f'<div class="verdict passed"><b>Passed.</b> {" ".join(met)}</div>'
    yield '<div class="tiles">'
    for name, label in HEADLINES.items():
        if name in summary["figures"]:
            value = escape(format_figure(name, summary["figures"][name]))
            yield f"<div><b>{value}</b><span>{label}</span></div>"
    yield "</div>"


def _joint_tables(apir: Summary) -> Iterator[str]:
    joints = apir["joints"].items()
    yield "<h2>How often and how far the policy was cut back</h2>"
    yield _note(
        "Shares are of the ticks with a command. A cut is the distance from a command to the "
        "limits in force. Held back means that a rate, acceleration, tracking or profile limit "
        "changed the output. The largest command is the farthest from neutral."
    )
    yield _table(
        ["Joint", *_CUTS.values()],
        ([name, *(format_figure(key, joint[key]) for key in _CUTS)] for name, joint in joints),
    )
    yield "<h2>Against plain clipping</h2>"
    yield _note(
        "The margin is what the largest command, if held, leaves to the nearer limit. The lag is "
        "the delay at which the output best matches where its commands settle. Jerk is "
        f"{_JERK[apir['interface']]}."
    )
    yield _table(
        ["Joint", *("APIR", "Clipping") * len(_VERSUS)],
        (
            [
                name,
                *(
                    format_figure(k, side[k])
                    for k in _VERSUS
                    for side in (joint, joint["clipping"])
                ),
            ]
            for name, joint in joints
        ),
        pairs=list(_VERSUS.values()),
    )


def _events(events: Sequence[Summary]) -> Iterator[str]:
    yield "<h2>Modes, refusals, timeouts and bad messages</h2>"
    heads = _cells("th", ["Node", "Event", "Times", "Seconds"], 2) + _cells("th", ["When and why"])
    yield f'<div class="wide"><table><thead><tr>{heads}</tr></thead><tbody>'
    for event in events:
        first, *others = [escape(_episode(episode)) for episode in event["first_episodes"]]
        if unlisted := event["count"] - len(event["first_episodes"]):
            others.append(f"and {unlisted:,} more")
        items = "".join(f"<li>{other}</li>" for other in others)
        when = f"<details><summary>{first}</summary><ul>{items}</ul></details>" if others else first
        seconds = f"{event['duration_s']:,.2f}" if event["duration_s"] else ""
        cells = _cells("td", [event["source"], event["label"], f"{event['count']:,}", seconds], 2)
        yield f'<tr>{cells}<td class="long">{when}</td></tr>'
    yield "</tbody></table></div>"


def _episode(episode: Summary) -> str:
    start, end = episode["start_s"], episode["end_s"]
    when = f"{start:.3f} to {end:.3f} s" if end > start else f"{start:.3f} s"
    return f"{when}: {episode['detail']}" if episode["detail"] else when


def _tests(summary: Summary) -> Iterator[str]:
    if summary["thresholds"]:
        yield "<h2>Thresholds</h2>"
        yield _table(
            ["Figure", "Value", "At most"],
            (
                [name, f"{summary['figures'][name]:.4g}", f"{most:g}"]
                for name, most in summary["thresholds"].items()
            ),
        )
    if summary["comparisons"]:
        yield "<h2>Against the expected outputs</h2>"
        yield _table(
            ["Topic", *_COMPARED.values()],
            (
                [c["topic"], *(format_figure(k, c[k]) for k in _COMPARED)]
                for c in summary["comparisons"]
            ),
        )
    read = ", ".join(f"{topic} ({count:,})" for topic, count in summary["topics_read"].items())
    yield "<h2>Topics</h2>"
    yield _note(f"Read: {read}. Written: {', '.join(summary['topics_written'])}.")


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], pairs: Sequence[str] = ()) -> str:
    """`pairs` are the titles above each two columns after the first."""
    body = "\n".join(f"<tr>{_cells('td', row)}</tr>" for row in rows)
    titles = "".join(f'<th colspan="2">{escape(title)}</th>' for title in pairs)
    above = f'<tr class="pairs"><th></th>{titles}</tr>' if pairs else ""
    head = f"<thead>{above}<tr>{_cells('th', heads)}</tr></thead>"
    return f'<div class="wide"><table>{head}<tbody>{body}</tbody></table></div>'


def _cells(tag: str, texts: Sequence[str], text_columns: int = 1) -> str:
    return "".join(
        f'<{tag} class="{"text" if index < text_columns else "number"}">{escape(text)}</{tag}>'
        for index, text in enumerate(texts)
    )
