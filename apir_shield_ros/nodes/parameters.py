"""A lifecycle node whose parameters follow a `Schema` and change all at once or not at all."""

import array
import math
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.lifecycle import LifecycleNode
from rclpy.parameter import Parameter

from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.errors import InputError


class DescribedNode(LifecycleNode):
    """Parameters are left undeclared, since which exist depends on others, such as `joints`."""

    def __init__(self, name: str) -> None:
        super().__init__(name, allow_undeclared_parameters=True)
        self.schema: Schema | None = None
        """Set while the node is configured."""
        self.values: dict[str, Any] = {}
        """The parameters that the user has stated."""
        self._shown: dict[str, Any] = {}
        # rclpy has no public way to read the overrides without declaring each with a fixed type.
        self.store(_plain(list(self._parameter_overrides.values())))
        # `ros2 param load` calls this service, which would set and judge one parameter at a time.
        for service in self.services:
            if service.srv_name.endswith("/set_parameters"):
                service.callback = self._set_all_or_none

    def describe(self, values: Values) -> Schema:
        """The schema that these values must follow."""
        raise NotImplementedError

    def retune(self, values: Values) -> Values:
        """Put changed values into force, or raise InputError. Returns the values to keep."""
        raise NotImplementedError

    def store(self, values: Values) -> None:
        """Make these the values that ROS shows, with the schema's defaults for those left out."""
        shown = dict(values) if self.schema is None else self.schema.validate(values)
        changes = [
            Parameter(name, value=list(value) if isinstance(value, tuple) else value)
            for name, value in (dict.fromkeys(self._shown) | shown).items()
            if repr(value) != repr(self._shown.get(name)) and name != "use_sim_time"  # 3 is not 3.0
        ]
        self.values, self._shown = dict(values), shown
        super().set_parameters_atomically(changes)

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        changes = _plain(parameter_list)
        values: Values = {k: v for k, v in (self.values | changes).items() if v is not None}
        try:
            if values.get("use_sim_time", False) != self.values.get("use_sim_time", False):
                raise InputError("use_sim_time cannot change; restart the node")
            # An unconfigured node takes anything, so that a whole can be built up in steps.
            if self.schema is not None:
                schema = self.describe(values)
                schema.require_live(self.schema.validate(self.values), schema.validate(values))
                values = self.retune(values)
                self.schema = schema
        except InputError as error:
            self.get_logger().warning(f"parameters refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.store(values)
        return SetParametersResult(successful=True)

    def describe_parameter(self, name: str) -> ParameterDescriptor:
        described = self.schema.parameters.get(name) if self.schema else None
        if described is None:
            return super().describe_parameter(name)
        unit = f" [{described.unit}]" if described.unit else ""
        fixed = "" if described.live else "fixed while the node is configured"
        descriptor = ParameterDescriptor(
            name=name,
            type=self.get_parameter(name).type_.value,
            description=described.description + unit,
            additional_constraints="; ".join(filter(None, (described.constraint, fixed))),
            dynamic_typing=True,
        )
        low, high = described.low, described.high
        if described.kind == "number" and math.isfinite(high - low):
            span = FloatingPointRange(from_value=float(low), to_value=float(high))
            descriptor.floating_point_range = [span]
        elif described.kind == "integer" and math.isfinite(high - low):
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
        return descriptor

    def _set_all_or_none(self, request: Any, response: Any) -> Any:
        parameters = [Parameter.from_parameter_msg(message) for message in request.parameters]
        response.results = [self.set_parameters_atomically(parameters)] * len(parameters)
        return response


def _plain(parameters: list[Parameter]) -> dict[str, Any]:
    """None stands for a parameter that is being deleted."""
    return {
        p.name: p.value.tolist() if isinstance(p.value, array.array) else p.value
        for p in parameters
    }
