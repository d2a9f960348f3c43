"""One description of a parameter gives its validation, its ROS descriptor and its reference row."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from apir_shield_ros.errors import ConfigError, suggest

Kind = Literal["number", "integer", "boolean", "text", "names", "numbers", "integers"]
Values = Mapping[str, Any]
"""Parameters by their flat, dotted names."""

_PLACEHOLDER = re.compile(r"<(\w+)>")
_TOPIC = re.compile(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_OWNED_BY_ROS = ("start_type_description_service", "qos_overrides.")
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


class Schema:
    """A node's parameters, with each placeholder filled in by every name given for it."""

    def __init__(self, parameters: Iterable[Parameter], **names: Sequence[str]) -> None:
        self.parameters: dict[str, Parameter] = {}
        for parameter in parameters:
            template = _PLACEHOLDER.sub("{}", parameter.name)
            fillers = (names[key] for key in _PLACEHOLDER.findall(parameter.name))
            for filled in itertools.product(*fillers):
                self.parameters[template.format(*filled)] = parameter

    def validate(self, values: Values) -> dict[str, Any]:
        """The given values in their proper types, with the defaults of those left out."""
        checked = {}
        for name, value in values.items():
            if name in self.parameters:
                checked[name] = self.parameters[name].check(name, value)
            elif not name.startswith(_OWNED_BY_ROS):
                raise ConfigError(f"unknown parameter '{name}'; {suggest(name, self.parameters)}")
        for name, parameter in self.parameters.items():
            if name not in checked and parameter.required:
                raise missing(name, parameter)
            if parameter.default is not None:
                checked.setdefault(name, parameter.default)
        return checked

    def require_live(self, old: Values, new: Values) -> None:
        """Refuse a change, between two validated sets, to what is fixed while the node runs."""
        for name in {**old, **new}:
            parameter = self.parameters.get(name)
            if old.get(name) != new.get(name) and not (parameter and parameter.live):
                raise ConfigError(
                    f"{name} cannot change while the node is configured; "
                    "restart the node, or deactivate it and clean it up first"
                )


def missing(name: str, parameter: Parameter) -> ConfigError:
    """The error for a required parameter that was left out."""
    return ConfigError(f"{name} is required. {parameter.description}")


def reference_table(parameters: Iterable[Parameter]) -> str:
    """The parameters as a Markdown table."""
    rows = ["| Name | Type | Default | Valid | Live | Meaning |", "|---|---|---|---|---|---|"]
    for parameter in parameters:
        default = parameter.default
        shown = f"{default:g}" if isinstance(default, float) else str(default)
        shown = shown.lower() if isinstance(default, bool) else shown.replace("inf", ".inf")
        cells = (
            f"`{parameter.name}`",
            parameter.kind + (f", {parameter.unit}" if parameter.unit else ""),
            "required" if parameter.required else "" if default is None else f"`{shown}`",
            parameter.constraint,
            "yes" if parameter.live else "",
            parameter.description,
        )
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


NODE_PARAMETERS = (
    Parameter("autostart", "boolean", "Configure and activate at start-up.", default=True),
    Parameter("use_sim_time", "boolean", "Take the time from `/clock`.", default=False),
    Parameter(
        "realtime_priority",
        "integer",
        "SCHED_FIFO priority of the node's loop; 0 leaves it to the ordinary scheduler.",
        default=0,
        low=0,
        high=99,
    ),
    Parameter("cpus", "integers", "The CPUs to which the node's loop is pinned.", low=0, high=4095),
)
"""What both safety nodes have. Each node's schema includes these."""
