"""Per-joint asymmetric limits: the kernel, the supervisor and the limiter around them."""

from apir_shield_ros.apir.core import APIR

__all__ = ["APIR"]
