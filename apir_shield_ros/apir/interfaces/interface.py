"""What the rest of the package needs to know of a kind of driver."""

from dataclasses import dataclass

from apir_shield_ros.parameter import Parameter


@dataclass(frozen=True)
class Interface:
    """A joint either `holds` when it stops, or goes to a stop value, from which it also starts."""

    name: str
    channel: str
    """What a command sets, and the driver is sent: position, velocity or effort."""
    required: tuple[str, ...]
    """The keys that each joint must state."""
    holds: bool = False
    """The output starts at the measured pose, and a stop brakes and stays. Such a driver stands
    still by itself when nothing is sent; any other goes on, and so needs the watchdog."""
    parameters: tuple[Parameter, ...] = ()
    """Each joint's keys that only this interface has."""
    stop_name: str = "stop_value"
    """What errors call the stop value, which is 0 unless `parameters` lets a file state it."""
