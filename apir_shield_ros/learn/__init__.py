"""Training through both safety layers, with the functions that the nodes use."""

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
