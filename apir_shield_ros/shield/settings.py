"""Everything that the running shield is set up with."""

from dataclasses import dataclass

from apir_shield_ros.messages.fields import Field
from apir_shield_ros.messages.types import FLOAT64, FLOAT64_ARRAY, STRING
from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.spec import Source

OUTPUTS = {
    "mode": STRING,
    "shield/probabilities": FLOAT64_ARRAY,
    "shield/allowed": FLOAT64_ARRAY,
    "shield/intervention": FLOAT64,
    "shield/correction": FLOAT64,
}
"""The topics that are published on every tick, with their types."""


@dataclass(frozen=True)
class ShieldSettings:
    """`mode_source` is None where `start` is assumed. Times are in seconds."""

    model: ModeModel
    sources: dict[str, tuple[Source, Field]]
    mode_source: str | None
    mode_source_timeout: float
    beta: float
    gamma: float
    selection: str
    seed: int
    input_topic: str
    input_type: str
    input_values: str
    input_timeout: float
    use_sim_time: bool
