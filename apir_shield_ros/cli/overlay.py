"""Apply a MoveIt or ros2_control `joint_limits.yaml` to the joints of a URDF."""

import math
from pathlib import Path
from typing import Any

import yaml

from apir_shield_ros.cli.urdf import Joint
from apir_shield_ros.config.scalars import parse_scalar
from apir_shield_ros.config.sections import MAX_DEPTH, YAML_LOADER
from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.files import describe_yaml_error, read_limited

# The file's key: the limit that it sets, and the flag that can switch it off.
_LIMITS = {
    "min_position": ("lower", "has_position_limits"),
    "max_position": ("upper", "has_position_limits"),
    "soft_lower_limit": ("lower", "has_soft_limits"),
    "soft_upper_limit": ("upper", "has_soft_limits"),
    "max_velocity": ("velocity", "has_velocity_limits"),
    "max_acceleration": ("acceleration", "has_acceleration_limits"),
    "max_deceleration": ("deceleration", "has_deceleration_limits"),
    "max_effort": ("effort", "has_effort_limits"),
}
_UNUSED = ("has_jerk_limits", "max_jerk", "angle_wraparound", "k_position", "k_velocity")
_MIRRORED = ("min_velocity", "min_acceleration", "min_jerk")  # MoveIt mirrors the maxima
_KEYS = sorted({*_LIMITS, *(flag for _, flag in _LIMITS.values()), *_UNUSED, *_MIRRORED})
_UNITS = {"!degrees": math.pi / 180, "!radians": 1.0}
_MAX_ENTRIES = 1_000_000


def apply_overlay(path: Path, joints: dict[str, Joint] | None) -> dict[str, Joint]:
    """Tighten `joints` by the file. Without a URDF, the file alone defines them."""
    content = read_limited(path)
    try:
        document = _Document(content)
        entries = document.mapping(document.find_limits())
        if joints is None:
            joints = {name: Joint(name) for name in entries}
        for name, node in entries.items():
            if name not in joints:
                raise _error(node, f"the URDF has no joint '{name}'; {suggest(name, joints)}")
            _apply(document.mapping(node), joints[name])
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: {describe_yaml_error(error)}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return joints


def _apply(entry: dict[str, Any], joint: Joint) -> None:
    for key, node in entry.items():
        if key not in _KEYS:
            raise _error(node, f"'{joint.name}' has the unknown key '{key}'; {suggest(key, _KEYS)}")
        if key not in _LIMITS:
            continue
        limit, flag = _LIMITS[key]
        if flag in entry and not _flag(entry[flag], f"{joint.name}.{flag}"):
            continue
        value = _number(node, f"{joint.name}.{key}")
        if limit not in ("lower", "upper"):
            # Pilz writes decelerations as negative numbers, and MoveIt's assistant 0 for none.
            value = abs(value) or math.inf
        if not joint.tighten(limit, value) and math.isfinite(value):
            joint.notes.append(f"{key} {value:g} of the overlay is the looser limit and not used")


def _flag(node: Any, name: str) -> bool:
    value = parse_scalar(node.value)[0] if isinstance(node, yaml.ScalarNode) else None
    if not isinstance(value, bool):
        raise _error(node, f"{name} must be true or false")
    return value


def _number(node: Any, name: str) -> float:
    value, doubt = parse_scalar(node.value) if isinstance(node, yaml.ScalarNode) else ("", None)
    if isinstance(value, bool | str) or math.isnan(value) or doubt:
        raise _error(node, f"{name}: {doubt or 'expected a plain number'}")
    if node.tag.startswith("!") and node.tag not in _UNITS:
        raise _error(node, f"{name} has the unknown unit {node.tag}; {suggest(node.tag, _UNITS)}")
    return value * _UNITS.get(node.tag, 1.0)


def _error(node: Any, text: str) -> ConfigError:
    return ConfigError(f"line {node.start_mark.line + 1}: {text}")


class _Document:
    """YAML nodes, which keep their lines and tags and show duplicate keys."""

    def __init__(self, content: bytes) -> None:
        depth = 0
        for event in yaml.parse(content, Loader=YAML_LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _error(event, f"nested more than {MAX_DEPTH} levels deep")
        self._root = yaml.compose(content, Loader=YAML_LOADER)
        self._entries_read = 0

    def find_limits(self) -> Any:
        """`joint_limits` stands at the top for MoveIt, and under a node for ros2_control."""
        found, level = [], [self._root]
        for _ in range(MAX_DEPTH):
            mappings = [self.mapping(node) for node in level if isinstance(node, yaml.MappingNode)]
            found += [each.pop("joint_limits") for each in mappings if "joint_limits" in each]
            level = [node for each in mappings for node in each.values()]
        if len(found) != 1:
            raise ConfigError(f"expected one 'joint_limits' section, and found {len(found)}")
        return found[0]

    def mapping(self, node: Any, depth: int = 0) -> dict[str, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise _error(node, "expected indented keys with values")
        self._entries_read += 1 + len(node.value)
        if self._entries_read > _MAX_ENTRIES or depth > MAX_DEPTH:
            raise _error(node, "its aliases expand without end")
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _error(key, "a key must be a name")
            if key.value in own:
                raise _error(key, f"'{key.value}' is given twice")
            own[key.value] = value
        if (merged := own.pop("<<", None)) is not None:
            for base in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
                own = self.mapping(base, depth + 1) | own
        return own
