"""Everything that the limiter is told, already validated. `config.apir` builds it."""

from collections.abc import Mapping
from dataclasses import dataclass

from apir_shield_ros.apir.core import APIR
from apir_shield_ros.apir.motion import Limits, Motion
from apir_shield_ros.arrays import Array, Floats
from apir_shield_ros.messages.encode import Output


@dataclass(frozen=True)
class Input:
    """One source of commands. The command is `offset + scale * value`, in the order of `joints`."""

    name: str
    topic: str
    type: str
    joints: tuple[str, ...]
    scale: Floats
    offset: Floats
    modes: tuple[str, ...]
    """The modes in which it is obeyed; empty when modes are not in use."""


@dataclass(frozen=True)
class Settings:
    """Times are in seconds, and arrays are in the order of `joints`."""

    rate: float
    interface: str
    joints: tuple[str, ...]
    apir: APIR
    limits: Limits
    profiles: Mapping[str, Limits]
    """Complete limits for each mode that has a profile."""
    stop_value: Floats | None
    """None for positions, which hold."""
    max_tracking_error: Floats
    start_tolerance: Floats
    scale_together: bool
    command_timeout: float
    measurement_timeout: float
    measurement_topic: str
    modes: tuple[str, ...]
    mode_timeout: float
    mode_topic: str
    inputs: tuple[Input, ...]
    output: Output
    use_sim_time: bool

    def limits_in(self, mode: str | None) -> Limits:
        """The mode's profile, or the joints' own limits if it has none."""
        return self.profiles.get(mode or "", self.limits)

    def motion(self, mode: str | None, dt: float | None = None, template: Array = None) -> Motion:
        """`limits_in(mode)` for ticks of `dt`, by default one period, in `template`'s dtype."""
        dt = 1 / self.rate if dt is None else dt
        return Motion.of(self.limits_in(mode), dt, together=self.scale_together, template=template)
