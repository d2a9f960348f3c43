"""What a mode model and the shield's settings mean, in words and figures."""

from collections.abc import Iterator

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.cli.text import table
from apir_shield_ros.shield import ModeModel
from apir_shield_ros.shield.analysis import Analysis
from apir_shield_ros.shield.settings import ShieldSettings


def explain_shield(shield: ShieldSettings, apir: Settings | None) -> Iterator[str]:
    yield f"  from {shield.input_topic} ({shield.input_type})"
    for name, (source, _) in shield.sources.items():
        yield f"  {name} is {source.field} of {source.topic} ({source.type})"
    yield from explain_model(shield.model)
    if apir:
        yield from (f"  note: {note}" for note in _mismatches(shield, apir))


def _mismatches(shield: ShieldSettings, apir: Settings) -> Iterator[str]:
    """Each node would start, but the two would not work together."""
    if not apir.modes:
        yield "the APIR node has no 'modes', so it ignores the shield"
        return
    for mode in shield.model.modes:
        if mode not in apir.modes:
            yield f"no input serves mode {mode}: it is not in the APIR node's 'modes'"
    for mode in apir.modes:
        if mode not in shield.model.modes:
            yield f"the APIR node's mode {mode} is not in the model, so it is never sent"
    if apir.mode_topic != "mode":
        yield f"the APIR node listens on {apir.mode_topic}, and the shield sends on mode"
    if apir.mode_timeout <= shield.model.tick:
        yield (
            f"mode_timeout is {apir.mode_timeout:g} s and the shield ticks every "
            f"{shield.model.tick:g} s, so the joints stop before each tick"
        )


def explain_model(model: ModeModel) -> Iterator[str]:
    spec, analysis = model.spec, Analysis(model)
    goal = " or ".join(spec.goal_modes)
    goal += f", after {' and '.join(spec.goal_done)}" if spec.goal_done else ""
    goal += f", within {spec.within:g} s" if spec.within else ""
    yield f"  a tick every {spec.tick:g} s; starts in {spec.start}; the goal is {goal}"
    yield ""
    yield "  Thresholds are for a mode's earliest entry in a cycle, and for a reading's bad end."
    yield from table(
        ("index", "mode", "signals", "entering needs"),
        (
            (
                index,
                mode.name,
                ", ".join(dict.fromkeys(mode.enter + mode.during)),
                analysis.requirements(mode.name),
            )
            for index, mode in enumerate(spec.modes)
        ),
    )
    yield from (f"  note: {warning}" for warning in analysis.warnings())
    yield ""
    yield "  Diagram (Mermaid, which GitHub draws):"
    yield from (f"    {line}" for line in analysis.diagram().splitlines())
