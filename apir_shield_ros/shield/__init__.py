"""The mode shield: a model of a robot's modes, its solver, and the policy that it corrects."""

from apir_shield_ros.shield.redistribution import Redistribution, Redistributor, redistribute

__all__ = ["Redistribution", "Redistributor", "redistribute"]
