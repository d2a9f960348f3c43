"""What a user should hear about valid parameters: keys without effect, and limits that widen."""

from collections.abc import Iterable, Iterator

import numpy as np

from apir_shield_ros.apir import interfaces
from apir_shield_ros.apir.kernel.limits import KEYS, Limits
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.config.apir import apir_schema
from apir_shield_ros.config.apir_parameters import JOINT_PARAMETERS, PROFILE_KEYS
from apir_shield_ros.config.schema import Values
from apir_shield_ros.config.shield import SCHEMA as SHIELD_SCHEMA
from apir_shield_ros.errors import listed
from apir_shield_ros.messages.adapters import BY_TYPE
from apir_shield_ros.messages.types import FLOAT32_ARRAY, FLOAT64_ARRAY, TRAJECTORY

_MOST_NAMED = 5


def apir_notes(stated: Values) -> list[str]:
    """One sentence for each reason why some of the APIR node's keys have no effect."""
    return _worded(stated, _idle_apir_keys(stated, apir_schema(stated).validate(stated)))


def shield_notes(stated: Values) -> list[str]:
    """The same for the shield's node."""
    values, idle = SHIELD_SCHEMA.validate(stated), []
    if "mode_source" not in values:
        idle.append((["mode_source_timeout"], "there is no mode_source"))
    if values["selection"] == "argmax":
        idle.append((["seed"], "selection is argmax"))
    if values["input.type"] not in (FLOAT64_ARRAY, FLOAT32_ARRAY):
        idle.append((["input.values"], "input.type is not an array"))
    return _worded(stated, idle)


def widened(old: Settings, new: Settings) -> list[str]:
    """In words, each limit that lets more through in `new`."""
    own = list(_wider(old.joints, old.limits, new.limits))
    changes = [f"widened {change}" for change in own]
    for mode in old.profiles:
        in_mode = _wider(old.joints, old.limits_in(mode), new.limits_in(mode))
        changes += [f"in mode {mode}, widened {change}" for change in in_mode if change not in own]
    return changes


def _wider(joints: tuple[str, ...], old: Limits, new: Limits) -> Iterator[str]:
    for name, key in KEYS.items():
        before, after = getattr(old, name), getattr(new, name)
        is_wider = after < before if key.is_lower_bound else after > before
        if leader := key.defaults_to:  # a key that only follows another is no news
            is_wider &= (before != getattr(old, leader)) | (after != getattr(new, leader))
        if len(found := np.flatnonzero(is_wider)):
            spans = [f"'{joints[i]}' from {before[i]:g} to {after[i]:g}" for i in found]
            yield f"{name} of {listed(spans, _MOST_NAMED)}"


def _idle_apir_keys(stated: Values, values: Values) -> Iterator[tuple[list[str], str]]:
    joints = values["joints"]

    def at_every_level(*keys: str) -> list[str]:
        return [name for key in keys for name in (key, *(f"limits.{j}.{key}" for j in joints))]

    if values["command_mode"] == "target":
        yield at_every_level("p1", "gamma", "neutral"), "command_mode is target"
    if not interfaces.BY_NAME[values["interface"]].holds:
        yield ["measurement_timeout"], "only positions are measured"
    else:
        windows = (values.get(f"limits.{j}.max_tracking_error") for j in joints)
        untracked = [
            f"limits.{joint}.blocked_timeout"
            for joint, window in zip(joints, windows, strict=True)
            if (window or values.get("max_tracking_error")) == np.inf
        ]
        shared = ["blocked_timeout"] if len(untracked) == len(joints) else []
        yield shared + untracked, "max_tracking_error is .inf"
    if "modes" not in values:
        yield ["mode_timeout", "mode_topic"], "there are no modes"
    if len(joints) == 1:
        yield ["scale_together"], "there is one joint"
    kind = values["output.type"]
    if kind != TRAJECTORY:
        yield ["output.time_from_start"], "the output is not a trajectory"
        if not BY_TYPE[kind].is_stamped:
            yield ["output.frame_id"], "the output has no header"
    groups = [("", "limits.", [parameter.name for parameter in JOINT_PARAMETERS])]
    for mode in values.get("modes", ()):
        groups.append((f"profiles.{mode}.", f"profiles.{mode}.", list(PROFILE_KEYS)))
    for shared_prefix, own_prefix, keys in groups:
        overridden = [k for k in keys if all(f"{own_prefix}{j}.{k}" in stated for j in joints)]
        yield [shared_prefix + key for key in overridden], "every joint states its own"


def _worded(stated: Values, idle: Iterable[tuple[list[str], str]]) -> list[str]:
    notes = []
    for names, why in idle:
        if found := [name for name in names if name in stated]:
            verb = "have" if found[1:] else "has"
            notes.append(f"{listed(found, _MOST_NAMED)} {verb} no effect, since {why}")
    return notes
