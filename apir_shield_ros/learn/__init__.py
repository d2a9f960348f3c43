"""Training through both safety layers, with the functions that the nodes use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from apir_shield_ros.learn.apir_wrapper import APIRWrapper
    from apir_shield_ros.learn.configuration import load_shield
    from apir_shield_ros.learn.distribution import ShieldedCategorical
    from apir_shield_ros.learn.export import export_onnx
    from apir_shield_ros.learn.feasibility import FeasibilitySearch
    from apir_shield_ros.learn.layer import APIRLayer
    from apir_shield_ros.learn.shield_wrapper import OracleWrapper, ShieldWrapper

__all__ = [
    "APIRLayer",
    "APIRWrapper",
    "FeasibilitySearch",
    "OracleWrapper",
    "ShieldWrapper",
    "ShieldedCategorical",
    "export_onnx",
    "load_shield",
]
_HOMES = {
    "APIRLayer": "layer",
    "APIRWrapper": "apir_wrapper",
    "FeasibilitySearch": "feasibility",
    "OracleWrapper": "shield_wrapper",
    "ShieldWrapper": "shield_wrapper",
    "ShieldedCategorical": "distribution",
    "export_onnx": "export",
    "load_shield": "configuration",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the wrappers need no torch and the layers no Gymnasium.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
