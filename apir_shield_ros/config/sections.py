"""The grammar of a ROS parameter file: from its bytes to its `ros__parameters` sections.

This follows rcl_yaml_param_parser. Where rcl would lose its place and silently give parameters
to the wrong name or node, the file is refused. A doubtful value spoils only its own section,
since one file often serves other people's nodes too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from apir_shield_ros.config.scalars import Scalar, parse_scalar
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import describe_yaml_error

Value = Scalar | list[bool] | list[int] | list[float] | list[str]

MAX_DEPTH = 32
MAX_KEY_LENGTH = 255
_PARAMETERS = "ros__parameters"
_NAME_PART = r"(?:[A-Za-z_]\w*|\*\*?)"
_NODE_NAME = re.compile(rf"/?(?:{_NAME_PART}/)*{_NAME_PART}", re.ASCII)
# rcl uses libyaml, which differs from PyYAML's own parser in small things such as tabs.
YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class Section:
    """One `ros__parameters` block. `doubt` says why a node that it matches must refuse it."""

    name: str
    values: dict[str, Value] = field(default_factory=dict)
    doubt: str | None = None

    def matches(self, node: str) -> bool:
        """Whether it applies to the node of this full name: `*` is one level, `**` any number."""
        levels = node.strip("/").split("/")
        reached = {0}
        for part in self.name.lstrip("/").split("/"):
            if part == "**":
                reached = set(range(min(reached, default=len(levels) + 1), len(levels) + 1))
            else:
                reached = {i + 1 for i in reached if i < len(levels) and part in ("*", levels[i])}
        return len(levels) in reached


def parse_sections(content: bytes) -> list[Section]:
    """The sections in the file's order; a ConfigError begins with the line."""
    try:
        return _Parser(content).parse()
    except yaml.YAMLError as error:
        raise ConfigError(describe_yaml_error(error)) from None


def _at(event: Any, text: str) -> str:
    return f"line {event.start_mark.line + 1}: {text}"


class _Parser:
    def __init__(self, content: bytes) -> None:
        self._events: Iterator[Any] = yaml.parse(content, Loader=YAML_LOADER)
        self._sections: dict[str, Section] = {}
        self._groups: set[str] = set()
        # rcl leaves a nested key by cutting its path at the last separator, so after a key that
        # itself holds one, the following keys get a wrong path.
        self._derailed_by: Any = None

    def parse(self) -> list[Section]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                root = self._next()
                if not isinstance(root, yaml.MappingStartEvent):
                    raise ConfigError(_at(root, f"expected a node's name, then '{_PARAMETERS}:'"))
                self._nodes("", 0)
        return list(self._sections.values())

    def _next(self) -> Any:
        event = next(self._events)
        if isinstance(event, yaml.AliasEvent):
            raise ConfigError(
                _at(event, f"ROS cannot read the alias *{event.anchor}; spell it out")
            )
        return event

    def _entries(self, depth: int) -> Iterator[tuple[Any, Any]]:
        """Each key of the mapping that has begun, with the first event of its value."""
        while not isinstance(key := self._next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent) or not key.value or "\0" in key.value:
                raise ConfigError(_at(key, "a key must be a name"))
            if depth > MAX_DEPTH or len(key.value) > MAX_KEY_LENGTH:
                limits = f"{MAX_DEPTH} levels of keys with {MAX_KEY_LENGTH} characters each"
                raise ConfigError(_at(key, f"past the limit of {limits}"))
            if depth > 0 and (culprit := self._derailed_by):
                raise ConfigError(
                    _at(culprit, f"ROS misplaces the keys after '{culprit.value}'")
                    + "; write each part of that name as a level of its own, as in a: {b: ...}"
                )
            self._derailed_by = None
            yield key, self._next()

    def _nodes(self, name: str, depth: int) -> None:
        has_section = False
        for key, value in self._entries(depth):
            if has_section:
                raise ConfigError(_at(key, f"'{key.value}' must be indented under {_PARAMETERS}"))
            if not isinstance(value, yaml.MappingStartEvent):
                expected = "parameters" if key.value == _PARAMETERS else f"'{_PARAMETERS}:'"
                raise ConfigError(
                    _at(key, f"expected {expected} indented under '{key.value}'")
                    + f"; a parameter file has a node's name, then {_PARAMETERS}, then the values"
                )
            if key.value.startswith(_PARAMETERS):
                self._section(name, key)
                has_section = True
                continue
            joint = "/" if name and not name.endswith("/") else ""
            self._nodes(name + joint + key.value, depth + 1)
            if depth > 0 and "/" in name[-1] + key.value:
                self._derailed_by = key

    def _section(self, name: str, key: Any) -> None:
        if key.value != _PARAMETERS:
            raise ConfigError(_at(key, f"ROS takes '{key.value}' for {_PARAMETERS}; rename it"))
        if not _NODE_NAME.fullmatch(name) or len(name) > MAX_KEY_LENGTH:
            raise ConfigError(_at(key, f"{_PARAMETERS} needs a node's name above it, not '{name}'"))
        if name in self._sections:
            raise ConfigError(_at(key, f"the section '{name}' appears twice; merge the two"))
        self._sections[name] = Section(name)
        self._groups.clear()
        self._parameters(self._sections[name], "", 0)
        self._derailed_by = None

    def _parameters(self, section: Section, prefix: str, depth: int) -> int:
        keys: set[str] = set()
        for key, value in self._entries(depth):
            name = prefix + key.value
            is_group = isinstance(value, yaml.MappingStartEvent)
            if (
                key.value in keys
                or name in section.values
                or (name in self._groups and not is_group)
            ):
                self._doubt(section, key, f"'{name}' is given twice")
            keys.add(key.value)
            if is_group:
                self._groups.add(name)
                if not self._parameters(section, name + ".", depth + 1):
                    raise ConfigError(_at(key, f"ROS cannot read the empty '{name}'; remove it"))
                if depth > 0 and "." in key.value:
                    self._derailed_by = key
            elif isinstance(value, yaml.SequenceStartEvent):
                section.values[name] = self._list(section, name, value)
            else:
                section.values[name] = self._scalar(section, name, value)
        return len(keys)

    def _list(self, section: Section, name: str, start: Any) -> list[Any]:
        items: list[Scalar] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise ConfigError(_at(event, f"'{name}': a list can hold only plain values"))
            items.append(item := self._scalar(section, name, event))
            if type(item) is not type(items[0]):
                fix = (
                    "write every number with a decimal point"
                    if {type(item), type(items[0])} == {int, float}
                    else "quote names that ROS takes for numbers or booleans (y, n, on, off)"
                )
                mixture = f"ROS refuses a list that mixes {items[0]!r} and {item!r}"
                raise ConfigError(_at(event, f"'{name}': {mixture}; {fix}"))
        if not items:
            self._doubt(section, start, f"'{name}': ROS takes an empty list for no value at all")
        return items

    def _scalar(self, section: Section, name: str, event: Any) -> Scalar:
        text: str = event.value
        quoted = event.style in ("'", '"')
        if not text and not quoted:
            raise ConfigError(_at(event, f"'{name}' has no value"))
        is_text = event.tag == "tag:yaml.org,2002:str"
        value, doubt = (text, None) if quoted or is_text else parse_scalar(text)
        if event.tag and not is_text:
            doubt = f"ROS ignores the tag {event.tag}; write the plain value"
        if "\0" in text:
            doubt = "ROS cuts text off at a NUL character"
        if doubt:
            self._doubt(section, event, f"'{name}': {doubt}")
        return value

    @staticmethod
    def _doubt(section: Section, event: Any, text: str) -> None:
        section.doubt = section.doubt or _at(event, text)
