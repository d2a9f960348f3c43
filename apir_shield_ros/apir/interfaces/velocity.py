"""Velocities start from 0, and stop by going back to exactly 0."""

from apir_shield_ros.apir.interfaces.interface import Interface

INTERFACES = (
    Interface(
        name="velocity",
        channel="velocity",
        required=("lower", "upper"),
        stop_name="the velocity of a stop",
    ),
)
