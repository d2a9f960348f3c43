"""What the APIR node's settings mean, in words and figures."""

from collections.abc import Iterator

import numpy as np

from apir_shield_ros.apir.analysis import longest_stop, step_response
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.cli.legs import leg_notes
from apir_shield_ros.cli.text import table

_HEADS = ("joint", "lower", "upper", "command", "settles at", "margin", "rise, s", "fastest slew")


def explain_limits(settings: Settings, command: float | None) -> Iterator[str]:
    yield (
        f"  {settings.interface.name} at {settings.rate:g} Hz, "
        f"{settings.apir.command_mode} commands, "
        f"which time out after {settings.command_timeout:g} s"
    )
    for source in settings.inputs:
        some = len(source.modes) < len(settings.modes)
        when = f", in {', '.join(source.modes)}" if some else ""
        yield f"  from {source.topic} ({source.type}){when}"
    yield f"  to   {settings.output.topic} ({settings.output.type})"
    yield ""
    yield "  Each command is held from rest at neutral. Margin: to the nearer limit. Rise: 90%."
    yield from table(_HEADS, _responses(settings, command, None))
    for mode in settings.profiles:
        yield ""
        yield f"  In mode {mode}:"
        yield from table(_HEADS, _responses(settings, command, mode))
    yield ""
    yield from _stops(settings)
    yield from leg_notes(settings)
    for mode in settings.modes:
        driven = {j for source in settings.inputs if mode in source.modes for j in source.joints}
        if not driven:
            yield f"  note: no input serves mode {mode}, so every joint stops in it"
        elif idle := [joint for joint in settings.joints if joint not in driven]:
            yield f"  note: in mode {mode}, no input drives {', '.join(idle)}"


def _stops(settings: Settings) -> Iterator[str]:
    """Modes whose stop differs from the joints' own get rows of their own."""
    stops = {"any": longest_stop(settings)}
    for mode in settings.profiles:
        if ((stop := longest_stop(settings, mode)).seconds != stops["any"].seconds).any():
            stops[f"in {mode}"] = stop
    timeout = settings.command_timeout
    rows = [
        (label, joint, start, seconds, distance, distance + start * timeout)
        for label, stop in stops.items()
        for joint, start, seconds, distance in zip(settings.joints, *stop, strict=True)
    ]
    if settings.interface.channel == "effort":
        yield "  The longest stop, counted from the timeout."
        yield from table(("mode", "joint", "over", "takes, s"), (row[:4] for row in rows))
    else:
        yield "  The longest stop. The stopping distance adds command_timeout at that speed."
        heads = ("mode", "joint", "from speed", "brakes for, s", "braking distance")
        yield from table((*heads, "stopping distance"), rows)


def _responses(
    settings: Settings, command: float | None, mode: str | None
) -> Iterator[tuple[str | float, ...]]:
    own, limits = settings.limits, settings.limits_in(mode)
    commands = (own.lower, own.upper) if command is None else (np.full_like(own.lower, command),)
    responses = [step_response(settings, values, mode) for values in commands]
    for index, joint in enumerate(settings.joints):
        lead: tuple[str | float, ...] = (joint, limits.lower[index], limits.upper[index])
        for values, response in zip(commands, responses, strict=True):
            yield (*lead, values[index], *(figure[index] for figure in response))
            lead = ("", "", "")
