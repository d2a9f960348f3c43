"""From a mode model's document to its `Spec`. Each error names the mode and the key."""

import math
import re
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from apir_shield_ros.errors import ModelError
from apir_shield_ros.shield.document import known, mapping, number, text, texts, wrong
from apir_shield_ros.shield.redistribution import MAX_DISTANCE
from apir_shield_ros.shield.spec import Mode, Resource, Signal, Source, Spec, exact

MAX_COUNTS = {"modes": 100, "signals": 16, "resources": 8}
MAX_SECONDS = 1e7

_TOP_KEYS = ("tick", "start", "signals", "resources", "modes", "goal", "fallback", "distance")
_MODE_KEYS = ("to", "dwell", "enter", "while", "else", "after", "rate")
_GUARD = re.compile(r"([\w-]+)\s*([<>]=?)\s*(\S+)")


def read_spec(document: Any) -> Spec:
    """The model that a document describes, with every name resolved."""
    top = mapping("the model", document, _TOP_KEYS, ("tick", "start", "modes", "goal"))
    tick = number("tick", top["tick"], 1e-3, 3600)
    parts = {key: mapping(key, top.get(key)) for key in MAX_COUNTS}
    for key, most in MAX_COUNTS.items():
        if len(parts[key]) > most:
            raise ModelError(f"there are {len(parts[key])} {key}; the limit is {most}")
    for name in parts["signals"]:
        if name in parts["resources"]:
            raise ModelError(f"'{name}' is both a signal and a resource")
    names = parts["modes"]
    if "all" in names:
        raise ModelError("modes: 'all' cannot be a mode's name, since 'to: all' means every mode")
    timeout = max(1.0, 2 * tick)
    signals = {name: _signal(name, body, timeout) for name, body in parts["signals"].items()}
    resources = {name: _resource(name, body, timeout) for name, body in parts["resources"].items()}
    modes = {name: _mode(name, names, signals, resources) for name in names}
    goal = mapping("goal", top["goal"], ("modes", "done", "within"), ("modes",))
    spec = Spec(
        tick=tick,
        start=known("start", top["start"], "mode", names),
        signals=tuple(signals.values()),
        resources=tuple(resources.values()),
        modes=tuple(modes.values()),
        goal_modes=_all_known("goal.modes", goal["modes"], "mode", names),
        goal_done=_all_known("goal.done", goal.get("done"), "mode", names),
        within=number("goal.within", goal["within"], tick, MAX_SECONDS)
        if "within" in goal
        else None,
        fallback=known("fallback", top["fallback"], "mode", names) if "fallback" in top else None,
        distance=_distance(top.get("distance", "hops"), names),
    )
    if not spec.goal_modes:
        raise ModelError("goal.modes must name at least one mode")
    _check_order(modes, spec.fallback)
    return spec


def _all_known(where: str, value: Any, kind: str, names: Collection[str]) -> tuple[str, ...]:
    return tuple(known(where, name, kind, names) for name in texts(where, value))


def _source(where: str, body: Mapping[str, Any]) -> Source | None:
    if "source" not in body:
        return None
    where += ".source"
    keys = mapping(where, body["source"], ("topic", "type", "field", "scale"), ("topic", "type"))
    scale = number(f"{where}.scale", keys.get("scale", 1))
    if scale == 0:
        raise ModelError(f"{where}.scale must not be 0")
    topic, kind, field = (
        text(f"{where}.{key}", keys.get(key, "data")) for key in ("topic", "type", "field")
    )
    return Source(topic, kind, field, scale)


def _timeout(where: str, body: Mapping[str, Any], default: float) -> float:
    return number(f"{where}.timeout", body.get("timeout", default), 1e-4, MAX_SECONDS)


def _signal(name: str, value: Any, timeout: float) -> Signal:
    where = f"signals.{name}"
    body = mapping(where, value, ("timeout", "drops", "drop_max", "source"))
    drops = drop_max = None
    if "drops" in body:
        count = number(f"{where}.drops", body["drops"], 0, 1e6)
        if count % 1:
            raise wrong(f"{where}.drops", "a whole number", count)
        drops = int(count)
    if "drop_max" in body:
        drop_max = number(f"{where}.drop_max", body["drop_max"], 1e-4, MAX_SECONDS)
    return Signal(name, _timeout(where, body, timeout), drops, drop_max, _source(where, body))


def _resource(name: str, value: Any, timeout: float) -> Resource:
    where = f"resources.{name}"
    body = mapping(where, value, ("limit", "best", "error", "timeout", "source"), ("limit", "best"))
    limit, best = (number(f"{where}.{key}", body[key]) for key in ("limit", "best"))
    if abs(best - limit) <= max(1e-6 * abs(limit), 1e-12):
        raise ModelError(f"{where}: limit and best must differ, since they give the direction")
    error = number(f"{where}.error", body.get("error", 0), 0, abs(best - limit))
    return Resource(name, limit, best, error, _timeout(where, body, timeout), _source(where, body))


def _mode(
    name: str, modes: Mapping[str, Any], signals: Collection[str], resources: dict[str, Resource]
) -> Mode:
    where = f"modes.{name}"
    body = mapping(where, modes[name], _MODE_KEYS)
    to = texts(f"{where}.to", body.get("to"))
    to = tuple(modes) if to == ("all",) else _all_known(f"{where}.to", to, "mode", modes)
    enter = []
    guards: dict[str, int] = {}
    for condition in texts(f"{where}.enter", body.get("enter")):
        if condition in resources or set(condition) & set("<=>"):
            resource, least = _guard(f"{where}.enter", condition, resources)
            guards[resource] = max(least, guards.get(resource, least))
        else:
            enter.append(known(f"{where}.enter", condition, "signal", signals))
    during = _all_known(f"{where}.while", body.get("while"), "signal", signals)
    if during and "else" not in body:
        raise ModelError(f"{where}: 'while' needs 'else', the mode to take when a signal fails")
    if "else" in body and not during:
        raise ModelError(f"{where}: 'else' needs 'while', the signals whose failure forces it")
    rates = mapping(f"{where}.rate", body.get("rate"))
    return Mode(
        name=name,
        to=tuple(other for other in to if other != name),
        dwell=number(f"{where}.dwell", body.get("dwell", 0), 0, MAX_SECONDS),
        enter=tuple(enter),
        guards=guards,
        during=during,
        otherwise=known(f"{where}.else", body["else"], "mode", modes) if during else None,
        after=_all_known(f"{where}.after", body.get("after"), "mode", modes),
        rates={
            known(f"{where}.rate", key, "resource", resources): _rate(f"{where}.rate.{key}", value)
            for key, value in rates.items()
        },
    )


def _guard(where: str, condition: str, resources: dict[str, Resource]) -> tuple[str, int]:
    match = _GUARD.fullmatch(condition)
    if not match:
        raise wrong(f"a guard in {where}", "like 'battery >= 30' or 'heat <= 70'", condition)
    resource = resources[known(where, match[1], "resource", resources)]
    if match[2][0] != resource.comparison[0]:
        raise ModelError(
            f"{where}: '{condition}' is in the wrong direction. {resource.name} is best at "
            f"{resource.best:g}, and a guard can only ask for headroom: use {resource.comparison}"
        )
    bound = number(f"the bound on {resource.name} in {where}", match[3])
    headroom = (exact(bound) - exact(resource.limit)) * resource.scale
    least = math.ceil(headroom) if "=" in match[2] else math.floor(headroom) + 1
    if least > resource.full:
        raise ModelError(
            f"{where}: '{condition}' can never hold, since {resource.name} gets no credit "
            f"beyond its best, {resource.best:g}"
        )
    return resource.name, max(least, resource.headroom(-math.inf * resource.scale))


def _rate(where: str, value: Any) -> tuple[float, float]:
    pair = value if isinstance(value, list | tuple) else (value, value)
    if len(pair) != 2:
        raise wrong(where, "[LOW, HIGH]", value)
    low, high = (number(where, each) for each in pair)
    if low > high:
        raise ModelError(f"{where} is [{low:g}, {high:g}], but the lower rate comes first")
    return low, high


def _distance(value: Any, modes: Collection[str]) -> dict[tuple[str, str], float]:
    if value == "hops":
        return {}
    if not isinstance(value, Mapping):
        raise wrong("distance", "hops or {FROM: {TO: NUMBER}}", value)
    return {
        (source, target): number(f"distance.{source}.{target}", length, 0, MAX_DISTANCE)
        for source, row in mapping("distance", value, modes).items()
        for target, length in mapping(f"distance.{source}", row, modes).items()
    }


def _check_order(modes: dict[str, Mode], fallback: str | None) -> None:
    """Refuse loops of `else` or `after`, and forced moves that would skip a precedence."""
    forced = {name: [mode.otherwise] if mode.otherwise else [] for name, mode in modes.items()}
    after = {name: list(mode.after) for name, mode in modes.items()}
    for key, graph in (("else", forced), ("after", after)):
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            loop = error.args[1][::-1]
            raise ModelError(f"modes.{loop[0]}.{key} forms a loop: {' -> '.join(loop)}") from None
    entries = [(f"modes.{m.name}.else", m.otherwise, m.after) for m in modes.values()]
    for where, target, done in (*entries, ("fallback", fallback, ())):
        if target and not set(modes[target].after) <= set(done):
            raise ModelError(f"{where}: '{target}' has an 'after' that a forced entry could skip")
