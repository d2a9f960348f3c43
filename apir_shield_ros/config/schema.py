"""All the parameters of a node, checked as a whole."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from apir_shield_ros.config.scalars import parse_scalar
from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.parameter import Parameter

Values = Mapping[str, Any]
"""Parameters by their flat, dotted names."""

_PLACEHOLDER = re.compile(r"<(\w+)>")
_OWNED_BY_ROS = ("start_type_description_service", "qos_overrides.")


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

    def with_numbers_read(self, values: Values) -> dict[str, Any]:
        """`ros2 param` sends .inf and 1e-05 as text. Where a number belongs, they become one."""
        read = dict(values)
        for name, value in values.items():
            parameter = self.parameters.get(name)
            if isinstance(value, str) and parameter and parameter.kind in ("number", "numbers"):
                number, doubt = parse_scalar(value)
                read[name] = number if isinstance(number, float) and not doubt else value
        return read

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
