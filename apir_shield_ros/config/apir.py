"""From the APIR node's parameters to the limiter's `Settings`, validated as a whole."""

import itertools
import math
from typing import Any

import numpy as np

from apir_shield_ros.apir import interfaces
from apir_shield_ros.apir.core import APIR
from apir_shield_ros.apir.interfaces.interface import Interface
from apir_shield_ros.apir.joint_values import default_neutral, require, require_within
from apir_shield_ros.apir.kernel.limits import KEYS, Limits
from apir_shield_ros.apir.settings import Input, Output, Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.config import apir_parameters as described
from apir_shield_ros.config.schema import Schema, Values, missing
from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.messages.adapters import BY_TYPE

MAX_JOINTS = 1000
MAX_MODES = 256
MAX_INPUTS = 32


def apir_schema(values: Values) -> Schema:
    """Every parameter that the node can have with these joints, modes and inputs."""
    if "joints" not in values:
        # A mistyped key is the likelier cause, so look for one first.
        top = {name: value for name, value in values.items() if "." not in name}
        Schema(described.PARAMETERS, joint=(), mode=(), input=()).validate(top)
    joints = described.JOINTS.check("joints", values["joints"])
    modes = described.MODES.check("modes", values["modes"]) if "modes" in values else ()
    inputs = _input_names(values)
    for what, names, most in (
        ("joints", joints, MAX_JOINTS),
        ("modes", modes, MAX_MODES),
        ("inputs", inputs, MAX_INPUTS),
    ):
        if len(names) > most:
            raise ConfigError(f"there are {len(names)} {what}; the limit is {most}")
    profiles = [name for name in values if name.startswith("profiles.")]
    prefixes = tuple(f"profiles.{mode}." for mode in modes)
    for name in profiles:
        if not name.startswith(prefixes):
            mode = name.split(".")[1]
            raise ConfigError(f"{name}: '{mode}' is not in modes; {suggest(mode, modes)}")
    return Schema(described.PARAMETERS, joint=joints, mode=_profiled(values, modes), input=inputs)


def apir_settings(values: Values) -> Settings:
    """The settings that flat parameters describe, or a ConfigError that names joint and key."""
    values = apir_schema(values).validate(values)
    joints, modes, interface = values["joints"], values.get("modes", ()), _interface(values)
    _check_keys(values)
    for key in ("command_timeout", "measurement_timeout", "mode_timeout"):
        needed = {"measurement_timeout": interface.holds, "mode_timeout": bool(modes)}
        if needed.get(key, True) and values[key] * values["rate"] < 1:
            raise ConfigError(f"{key} is {values[key]:g} s, which is less than one period of rate")

    def column(key: str, default: Any = math.inf) -> Floats:
        return _column(values, "limits.{}." + key, key, default)

    own: dict[str, Floats] = {}
    for name, limit in KEYS.items():
        own[name] = column(name, own[limit.defaults_to] if limit.defaults_to else math.inf)
    limits = Limits(**own)
    lower, upper = limits.lower, limits.upper
    apir = APIR(
        lower,
        upper,
        column("p1"),
        column("p2"),
        column("gamma"),
        column("neutral", default_neutral(lower, upper)),
        limits.max_rate,
        values["command_mode"],
        joints,
    )
    stop = column("stop_value", 0.0)
    profiles = {mode: _profile(values, mode, limits) for mode in _profiled(values, modes)}
    if not interface.holds:
        key = interface.stop_name
        require_within(joints, key, stop, lower, upper, "the limits")
        for mode, profile in profiles.items():
            require_within(joints, key, stop, profile.lower, profile.upper, f"profile '{mode}'")
    if values["scale_together"] and not (
        interface.channel == "velocity" and apir.command_mode == "target" and len(set(apir.p2)) == 1
    ):
        raise ConfigError(
            "scale_together needs interface velocity, command_mode target and the same p2 for "
            "every joint; anything else bends the path"
        )
    output = _output(values)
    return Settings(
        rate=values["rate"],
        interface=interface,
        joints=joints,
        apir=apir,
        limits=limits,
        profiles=profiles,
        stop_value=stop,
        start_tolerance=column("start_tolerance", 0.02 * np.minimum(upper - lower, 1.0)),
        blocked_timeout=column("blocked_timeout", 2.0),
        scale_together=values["scale_together"],
        command_timeout=values["command_timeout"],
        latch_after=values["latch_after"],
        measurement_timeout=values["measurement_timeout"],
        measurement_topic=values["measurement_topic"],
        modes=modes,
        mode_timeout=values["mode_timeout"],
        mode_topic=values["mode_topic"],
        stop_topic=values["stop_topic"],
        wait_for_watchdog=values["wait_for_watchdog"] and not interface.holds,
        inputs=_inputs(values, output),
        output=output,
        use_sim_time=values["use_sim_time"],
    )


def keep_neutrals(values: Values, running: Settings) -> dict[str, Any]:
    """Retuned parameters, with each default neutral that they would move stated as it stands."""
    checked, kept = apir_schema(values).validate(values), dict(values)
    if running.apir.command_mode == "direct" and "neutral" not in values:
        lower = _column(checked, "limits.{}.lower", "lower", math.nan)
        upper = _column(checked, "limits.{}.upper", "upper", math.nan)
        defaults = default_neutral(lower, upper)
        for joint, old, new in zip(running.joints, running.apir.neutral, defaults, strict=True):
            if old != new:
                kept.setdefault(f"limits.{joint}.neutral", float(old))
    return kept


def require_effect(old: Values, new: Values) -> None:
    """Refuse a retune of a key for all joints that each of them overrides."""
    for parameter in described.JOINT_PARAMETERS:
        key = parameter.name
        changed = key in new and new[key] != old.get(key, parameter.default)
        if changed and all(f"limits.{joint}.{key}" in new for joint in new["joints"]):
            raise ConfigError(
                f"{key} would change nothing, since every joint states its own; "
                f"set limits.<joint>.{key}"
            )


def _column(values: Values, own_key: str, shared_key: str, default: Any) -> Floats:
    """For each joint its own value, else the one stated for all joints, else the default."""
    joints = values["joints"]
    fallbacks = np.broadcast_to(values.get(shared_key, default), len(joints))
    head, _, tail = own_key.rpartition("{}")
    pairs = zip(joints, fallbacks, strict=True)
    return np.array([values.get(head + joint + tail, other) for joint, other in pairs], float)


def _check_keys(values: Values) -> None:
    """Refuse a joint's key that is missing, or that its interface would ignore."""
    interface = _interface(values)
    for key in dict.fromkeys(name.rpartition(".")[2] for name in values):
        users = [each.name for each in interfaces.BY_NAME.values() if _has_key(each, key)]
        if users and interface.name not in users:
            name = next(name for name in values if name.rpartition(".")[2] == key)
            raise ConfigError(
                f"{name} is for {' or '.join(users)} joints, but interface is {interface.name}"
            )
    for parameter in described.GENERAL_PARAMETERS:
        name = parameter.name
        if name.startswith("mode_") and "modes" not in values and values[name] != parameter.default:
            raise ConfigError(f"{name} is set but modes is not, so the shield would be ignored")
    for parameter in described.JOINT_PARAMETERS:
        if parameter.name in interface.required and parameter.name not in values:
            for joint in values["joints"]:
                if (name := f"limits.{joint}.{parameter.name}") not in values:
                    raise missing(name, parameter)


def _interface(values: Values) -> Interface:
    return interfaces.BY_NAME[values["interface"]]


def _has_key(interface: Interface, key: str) -> bool:
    """Whether it has this limit, or declares this key as its own."""
    if key in KEYS:
        return KEYS[key].applies_to(interface.channel)
    return any(parameter.name == key for parameter in interface.parameters)


def _profiled(values: Values, modes: tuple[str, ...]) -> list[str]:
    names = [name for name in values if name.startswith("profiles.")]
    return [mode for mode in modes if any(name.startswith(f"profiles.{mode}.") for name in names)]


def _profile(values: Values, mode: str, own: Limits) -> Limits:
    joints, prefix = values["joints"], f"profiles.{mode}."
    changes = {key: getattr(own, key) for key in KEYS}
    for key in described.PROFILE_KEYS:
        base = getattr(own, key)
        default = base
        # Where the key has no meaning it mirrors another. Where it has, it is the joint's brake.
        if (leader := KEYS[key].defaults_to) and not _has_key(_interface(values), key):
            default = changes[leader]
        changes[key] = _column(values, prefix + "{}." + key, prefix + key, default)
        tighter = changes[key] >= base if KEYS[key].is_lower_bound else changes[key] <= base
        rule = f"a profile can only tighten the joint's own {base[np.argmin(tighter)]:g}"
        require(joints, tighter, f"{key} in profile '{mode}'", changes[key], rule)
    ordered = changes["lower"] <= changes["upper"]
    require(joints, ordered, f"lower in profile '{mode}'", changes["lower"], "upper is below it")
    return Limits(**changes)


def _input_names(values: Values) -> list[str]:
    keys = (name.split(".") for name in values if name.startswith("inputs."))
    return sorted({key[1] for key in keys if len(key) > 2}) or ["policy"]


def _inputs(values: Values, output: Output) -> tuple[Input, ...]:
    inputs = tuple(_input(values, name) for name in _input_names(values))
    topics = {output.topic: "output.topic"}
    if _interface(values).holds:
        topics.setdefault(values["measurement_topic"], "measurement_topic")
    if "modes" in values:
        topics.setdefault(values["mode_topic"], "mode_topic")
    if values["stop_topic"] in topics:
        raise ConfigError(
            f"stop_topic and {topics[values['stop_topic']]} are both '{values['stop_topic']}'"
        )
    topics[values["stop_topic"]] = "stop_topic"
    for source in inputs:
        if source.topic in topics:
            raise ConfigError(
                f"inputs.{source.name}.topic and {topics[source.topic]} are both '{source.topic}'"
            )
    for first, second in itertools.combinations(inputs, 2):
        if first.topic == second.topic and first.type != second.type:
            raise ConfigError(
                f"inputs '{first.name}' and '{second.name}' read '{first.topic}' as different types"
            )
        joints = sorted(set(first.joints) & set(second.joints))
        modes = sorted(set(first.modes) & set(second.modes))
        if joints and (modes or not first.modes):
            when = f" in mode '{modes[0]}'" if modes else ""
            raise ConfigError(
                f"inputs '{first.name}' and '{second.name}' could both drive joint '{joints[0]}'"
                f"{when}; give them separate joints or separate modes"
            )
    return inputs


def _input(values: Values, name: str) -> Input:
    prefix = f"inputs.{name}."
    chosen = {}
    for key in ("joints", "modes"):
        known = values.get(key, ())
        chosen[key] = values.get(prefix + key, known)
        for unknown in sorted(set(chosen[key]) - set(known)):
            raise ConfigError(
                f"{prefix}{key}: '{unknown}' is not in {key}; {suggest(unknown, known)}"
            )
    joints = chosen["joints"]
    for key in ("scale", "offset"):
        numbers = values[prefix + key]
        if isinstance(numbers, tuple) and len(numbers) != len(joints):
            raise ConfigError(f"{prefix}{key} has {len(numbers)} values for {len(joints)} joints")
        chosen[key] = np.full(len(joints), numbers)
    _check_type(prefix + "type", values, joints)
    return Input(name, values[prefix + "topic"], values[prefix + "type"], **chosen)


def _output(values: Values) -> Output:
    _check_type("output.type", values, values["joints"])
    return Output(
        topic=values["output.topic"],
        type=values["output.type"],
        joints=values["joints"],
        channel=_interface(values).channel,
        frame_id=values.get("output.frame_id", ""),
        time_from_start=values.get("output.time_from_start", 2 / values["rate"]),
        silent_when_stopped=values["output.silent_when_stopped"],
    )


def _check_type(key: str, values: Values, joints: tuple[str, ...]) -> None:
    if why := BY_TYPE[values[key]].cannot_carry(_interface(values).channel, joints):
        raise ConfigError(f"{key} {why}")
