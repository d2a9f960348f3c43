"""The parameters that a node was started with."""

import array
import sys
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from apir_shield_ros.config.file import stated_parameters


def overrides_in_order(node: Node) -> dict[str, Any]:
    """Those that ROS gave it, except that the last of several values wins."""
    # rclpy has no public way to read the overrides without declaring each with a fixed type.
    merged = plain(list(node._parameter_overrides.values()))
    stated = stated_parameters(sys.argv, node.get_fully_qualified_name())
    return {name: stated.get(name, value) for name, value in merged.items()}


def plain(parameters: list[Parameter]) -> dict[str, Any]:
    """None stands for a parameter that is being deleted."""
    return {
        p.name: p.value.tolist() if isinstance(p.value, array.array) else p.value
        for p in parameters
    }
