"""The safety layer between a learned policy and a robot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from apir_shield_ros.apir import APIR
    from apir_shield_ros.apir.limiter import Limiter
    from apir_shield_ros.shield import ModeModel, ModeShield, redistribute

__all__ = ["APIR", "Limiter", "ModeModel", "ModeShield", "redistribute"]
_HOMES = {"APIR": "apir", "Limiter": "apir.limiter"}


def __getattr__(name: str) -> Any:
    # On first use, so that each node and command loads only the half that it needs.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'shield')}"), name)
