"""Positions start at the measured pose, and stop by braking and holding."""

from apir_shield_ros.apir.interfaces.interface import Interface
from apir_shield_ros.apir.joint_values import MAX_LIMIT, UNIT
from apir_shield_ros.parameter import Parameter

_START_TOLERANCE = Parameter(
    "start_tolerance",
    "number",
    "Positions: how far outside its limits a joint may be measured and still start, "
    "at the limit. By default 0.02, or 2% of a range narrower than 1.",
    UNIT,
    low=0,
    high=MAX_LIMIT,
    live=True,
)
_BLOCKED_TIMEOUT = Parameter(
    "blocked_timeout",
    "number",
    "Positions: how long two joints may be held at their max_tracking_error, or one be measured "
    "at twice that, before the stop latches. By default 2; use .inf for a gripper or for "
    "contact work.",
    "s",
    low=0.05,
    live=True,
)

INTERFACES = (
    Interface(
        name="position",
        channel="position",
        required=("lower", "upper", "max_rate", "max_tracking_error"),
        holds=True,
        parameters=(_START_TOLERANCE, _BLOCKED_TIMEOUT),
    ),
)
