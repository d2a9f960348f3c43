"""Everything that the limiter is told, already validated. `config.apir` builds it."""

from collections.abc import Mapping
from dataclasses import dataclass

from apir_shield_ros.apir.core import APIR
from apir_shield_ros.apir.interfaces.interface import Interface
from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.arrays import Floats
from apir_shield_ros.errors import ConfigError, suggest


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
class Output:
    """The actuator topic and the form of its messages."""

    topic: str
    type: str
    joints: tuple[str, ...]
    channel: str
    frame_id: str = ""
    time_from_start: float = 0.0
    silent_when_stopped: bool = False


@dataclass(frozen=True)
class Settings:
    """Times are in seconds, and arrays are in the order of `joints`."""

    rate: float
    interface: Interface
    joints: tuple[str, ...]
    apir: APIR
    limits: Limits
    profiles: Mapping[str, Limits]
    """Complete limits for each mode that has a profile."""
    stop_value: Floats
    """Without meaning for an interface that holds."""
    start_tolerance: Floats
    blocked_timeout: Floats
    scale_together: bool
    command_timeout: float
    latch_after: float
    measurement_timeout: float
    measurement_topic: str
    modes: tuple[str, ...]
    mode_timeout: float
    mode_topic: str
    stop_topic: str
    wait_for_watchdog: bool
    inputs: tuple[Input, ...]
    output: Output
    use_sim_time: bool

    def input_called(self, name: str | None) -> Input:
        """None stands for the only input, or else for the one called `policy`."""
        if name is None and len(self.inputs) == 1:
            return self.inputs[0]
        name = name or "policy"
        for source in self.inputs:
            if source.name == name:
                return source
        known = [source.name for source in self.inputs]
        raise ConfigError(f"there is no input called '{name}'; {suggest(name, known)}")

    def limits_in(self, mode: str | None) -> Limits:
        """The mode's profile, or the joints' own limits if it has none."""
        return self.profiles.get(mode or "", self.limits)
