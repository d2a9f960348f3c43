"""A lifecycle node whose parameters follow a `Schema` and change all at once or not at all."""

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
from apir_shield_ros.nodes.middleware import udp_only
from apir_shield_ros.nodes.overrides import overrides_in_order, plain


class DescribedNode(LifecycleNode):
    """Parameters are left undeclared, since which exist depends on others, such as `joints`."""

    def __init__(self, name: str) -> None:
        with udp_only():
            super().__init__(name, allow_undeclared_parameters=True)
        self.schema: Schema | None = None
        """Set while the node is configured."""
        self.values: dict[str, Any] = {}
        """The parameters that the user has stated."""
        self._shown: dict[str, Any] = {}
        given = overrides_in_order(self)
        if given.get("use_sim_time", False) != self.get_parameter("use_sim_time").value:
            super().set_parameters_atomically(
                [Parameter("use_sim_time", value=given["use_sim_time"])]
            )
        self.store(given)
        # `ros2 param load` calls this service, which would set and judge one parameter at a time.
        for service in self.services:
            if service.srv_name.endswith("/set_parameters"):
                service.callback = self._set_all_or_none

    def describe(self, values: Values) -> Schema:
        """The schema that these values must follow."""
        raise NotImplementedError

    def notes(self, values: Values) -> list[str]:
        """In words, each of these valid values that has no effect."""
        raise NotImplementedError

    def retune(self, values: Values) -> tuple[Values, list[str]]:
        """Put changed values into force, or raise InputError.

        Returns the values to keep, and in words each limit that they have widened.
        """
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
        changes = plain(parameter_list)
        remarks: list[str] = []
        values: Values = {k: v for k, v in (self.values | changes).items() if v is not None}
        try:
            if values.get("use_sim_time", False) != self.values.get("use_sim_time", False):
                raise InputError("use_sim_time cannot change; restart the node")
            # An unconfigured node takes anything, so that a whole can be built up in steps.
            if self.schema is not None:
                schema = self.describe(values)
                values = schema.with_numbers_read(values)
                schema.require_live(self.schema.validate(self.values), schema.validate(values))
                known = self.notes(self.values)
                values, remarks = self.retune(values)
                remarks += [note for note in self.notes(values) if note not in known]
                self.schema = schema
        except InputError as error:
            self.get_logger().warning(f"parameters refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.store(values)
        for remark in remarks:
            self.get_logger().warning(remark)
        return SetParametersResult(successful=True, reason="; ".join(remarks))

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
