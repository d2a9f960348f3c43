"""One description of a parameter gives its validation, its ROS descriptor and its reference row."""

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any, Literal

from apir_shield_ros.errors import ConfigError, suggest

Kind = Literal["number", "integer", "boolean", "text", "names", "numbers", "integers"]

_TOPIC = re.compile(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_EXPECTED: dict[Kind, str] = {
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "text": "text",
    "names": "a list of names",
    "numbers": "a number or a list of numbers",
    "integers": "a list of whole numbers",
}


@dataclass(frozen=True)
class Parameter:
    """`name` may hold placeholders, as in `limits.<joint>.lower`."""

    name: str
    kind: Kind
    description: str
    unit: str = ""
    default: Any = None
    required: bool = False
    """Then the description is part of the error, so it should say how to choose."""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    live: bool = False
    """Whether it can change while the node is configured."""

    @property
    def constraint(self) -> str:
        """The valid values in words; empty if any value of the kind will do."""
        if self.choices:
            return " or ".join(self.choices)
        if self.high < math.inf:
            return f"from {self.low:g} to {self.high:g}"
        return f"at least {self.low:g}" if self.low > -math.inf else ""

    def check(self, name: str, value: Any) -> Any:
        """The value in this parameter's type; lists become tuples."""
        listed = isinstance(value, list | tuple)
        if self.kind in ("names", "integers") or (self.kind == "numbers" and listed):
            if not listed or not value:
                raise self._wrong_kind(name, value)
            items = tuple(self._check_item(name, item) for item in value)
            if self.kind == "names" and len(set(items)) < len(items):
                ordered = sorted(items)
                twice = next(a for a, b in itertools.pairwise(ordered) if a == b)
                raise ConfigError(f"{name} lists '{twice}' twice")
            return items
        return self._check_item(name, value)

    def _check_item(self, name: str, value: Any) -> Any:
        if self.kind == "boolean":
            if not isinstance(value, bool):
                raise self._wrong_kind(name, value)
            return value
        if self.kind in ("text", "names"):
            if not isinstance(value, str) or not value:
                raise self._wrong_kind(name, value)
            if self.choices and value not in self.choices:
                raise ConfigError(f"{name} cannot be '{value}'; {suggest(value, self.choices)}")
            if name.endswith("topic") and not _TOPIC.fullmatch(value):
                raise ConfigError(f"{name} is '{value}', which is not a valid ROS topic name")
            return value
        whole = self.kind in ("integer", "integers")
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self._wrong_kind(name, value)
        if not self.low <= value <= self.high:
            raise ConfigError(f"{name} is {value}, but must be {self.constraint or 'a number'}")
        if whole and value % 1 != 0:
            raise self._wrong_kind(name, value)
        return int(value) if whole else float(value)

    def _wrong_kind(self, name: str, value: Any) -> ConfigError:
        hint = ""
        if isinstance(value, bool) and self.kind in ("text", "names"):
            hint = " (ROS reads a bare y, n, on or off as a boolean: put it in quotes)"
        return ConfigError(f"{name} must be {_EXPECTED[self.kind]}; it is {value!r:.80}{hint}")
