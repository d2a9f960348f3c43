"""The mode shield: a model of a robot's modes, its solver, and the policy that it corrects."""

from apir_shield_ros.shield.analysis import Analysis
from apir_shield_ros.shield.batch import ShieldBatch
from apir_shield_ros.shield.mode_shield import Decision, ModeShield
from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.redistribution import Redistribution, Redistributor, redistribute

__all__ = [
    "Analysis",
    "Decision",
    "ModeModel",
    "ModeShield",
    "Redistribution",
    "Redistributor",
    "ShieldBatch",
    "redistribute",
]
