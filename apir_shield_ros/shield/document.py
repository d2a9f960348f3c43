"""YAML as plain mappings, lists and text, and checked access to its parts.

Every scalar stays text until its key says what it is. So `1e-3` is a number where one is expected,
and a mode may be called `on` or `off`.
"""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import yaml

from apir_shield_ros.errors import ModelError, suggest
from apir_shield_ros.files import describe_yaml_error

MAX_DEPTH = 12
MAX_NODES = 30_000
LARGEST = 1e12

_NAME = re.compile(r"\w[\w-]{0,63}")
_NOTHING = (None, "", "~", "null")


class _Loader(yaml.BaseLoader):
    """Aliases are shared and never expanded, and the reader visits only what the format has."""

    _depth = _nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        self._nodes += 1
        if self._depth > MAX_DEPTH or self._nodes > MAX_NODES:
            raise ModelError(
                f"line {self.line + 1}: past the limit of {MAX_DEPTH} levels or {MAX_NODES} values"
            )
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            where = f"line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise ModelError(f"{where}: a key must be a name")
            if key.value in seen:
                raise ModelError(f"{where}: {key.value!r:.80} appears twice")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_document(content: bytes | str) -> Any:
    """The one YAML document in `content`."""
    try:
        return yaml.load(content, Loader=_Loader)
    except yaml.YAMLError as error:
        raise ModelError(describe_yaml_error(error)) from None
    except (ValueError, OverflowError) as error:  # PyYAML's own, for an escape or a directive
        if isinstance(error, ModelError):
            raise
        raise ModelError(f"not valid YAML: {error}") from None


def wrong(where: str, expected: str, value: Any) -> ModelError:
    """The error for a value of the wrong kind. It never prints a container, which may be vast."""
    if isinstance(value, Mapping):
        found = "a mapping"
    elif isinstance(value, list | tuple):
        found = f"a list of {len(value)}"
    else:
        found = "empty" if value in _NOTHING else f"{value!r:.80}"
    return ModelError(f"{where} must be {expected}; it is {found}")


def mapping(
    where: str, value: Any, keys: Collection[str] | None = None, required: Collection[str] = ()
) -> Mapping[str, Any]:
    """A mapping whose keys are among `keys`, or are any names if that is None."""
    if value in _NOTHING:
        value = {}
    if not isinstance(value, Mapping):
        raise wrong(where, "a mapping", value)
    for key in value:
        if keys is None:
            if not isinstance(key, str) or not _NAME.fullmatch(key):
                raise wrong(f"a name in {where}", "up to 64 letters, digits, _ and -", key)
        elif key not in keys:
            raise ModelError(f"{where}: unknown key {key!r:.80}; {suggest(key, keys)}")
    for key in required:
        if key not in value:
            raise ModelError(f"{where}: '{key}' is required")
    return value


def text(where: str, value: Any) -> str:
    """Text that is not empty."""
    if not isinstance(value, str) or not 0 < len(value) <= 256:
        raise wrong(where, "text of up to 256 characters", value)
    return value


def texts(where: str, value: Any) -> tuple[str, ...]:
    """A list of text, without repeats; a single item needs no brackets."""
    if value in _NOTHING:
        return ()
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(text(f"an item of {where}", item) for item in items))


def known(where: str, value: Any, kind: str, names: Collection[str]) -> str:
    """One of `names`."""
    if text(where, value) not in names:
        raise ModelError(f"{where}: unknown {kind} {value!r:.80}; {suggest(value, names)}")
    return str(value)


def number(where: str, value: Any, low: float = -LARGEST, high: float = LARGEST) -> float:
    """A number from `low` to `high`."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not low <= result <= high:
        raise wrong(where, f"a number from {low:g} to {high:g}", value)
    return result
