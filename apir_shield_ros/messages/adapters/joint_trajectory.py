"""JointTrajectory: one point with positions only."""

from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import nanoseconds
from apir_shield_ros.messages.adapters.adapter import (
    Adapter,
    Contents,
    MessageFactory,
    new_header,
    new_time,
)
from apir_shield_ros.messages.types import (
    TRAJECTORY,
)

_THREE_LENGTHS_AND_A_DURATION = 20  # bytes


def _read(message: Any, channel: str) -> Contents:
    return message.joint_names, message.points[0].positions if len(message.points) else ()


def _build(new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    empty = np.zeros(0)
    point = new(
        "trajectory_msgs/msg/JointTrajectoryPoint",
        positions=values,
        velocities=empty,
        accelerations=empty,
        effort=empty,
        time_from_start=new_time(new, "Duration", nanoseconds(output.time_from_start)),
    )
    # A zero stamp means "from now", whatever the controller's clock says.
    header = new_header(new, output, 0)
    return new(TRAJECTORY, header=header, joint_names=list(output.joints), points=[point])


ADAPTERS = (
    Adapter(
        TRAJECTORY,
        _read,
        _build,
        is_input=False,
        only_for="position",
        bytes_after_values=lambda output: _THREE_LENGTHS_AND_A_DURATION,
    ),
)
