"""Efforts start from a stop value that the file must state, and stop by going back to it."""

from apir_shield_ros.apir.interfaces.interface import Interface
from apir_shield_ros.apir.joint_values import value_parameter

_STOP_VALUE = value_parameter(
    "stop_value",
    "The effort to send on a timeout. An effort joint must state it, since zero torque "
    "drops an arm: use 0 only if the driver compensates gravity or the joint bears no load.",
)

INTERFACES = (
    Interface(
        name="effort",
        channel="effort",
        required=("lower", "upper", "stop_value"),
        parameters=(_STOP_VALUE,),
    ),
)
