"""Training through both safety layers, with the functions that the nodes use."""

from apir_shield_ros.learn.apir_wrapper import APIRWrapper
from apir_shield_ros.learn.distribution import ShieldedCategorical
from apir_shield_ros.learn.export import export_onnx
from apir_shield_ros.learn.feasibility import FeasibilitySearch
from apir_shield_ros.learn.layer import APIRLayer

__all__ = [
    "APIRLayer",
    "APIRWrapper",
    "FeasibilitySearch",
    "ShieldedCategorical",
    "export_onnx",
]
