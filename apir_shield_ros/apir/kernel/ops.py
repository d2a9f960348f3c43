"""The kernel's operations on numpy arrays and torch tensors. `compiled` has them for numbers.

In float64 on a CPU, all three give the same bits. That matters because an acceleration limit that
binds under noisy commands can grow a difference in the last bit to a part of the range in 30 s.
"""

import math
import sys
from collections.abc import Callable

import numpy as np

from apir_shield_ros.arrays import Array, is_tracing

UNLIMITED = 1e30
"""Stands for an infinite limit or gain, which would give NaN when multiplied by zero."""


def where(condition: Array, chosen: Array, other: Array) -> Array:
    """`chosen` where the condition holds, and `other` elsewhere."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, other)
    return sys.modules["torch"].where(condition, chosen, other)


def at_least(value: Array, lower: Array) -> Array:
    """At the bound the gradient still passes, which `torch.maximum` would halve."""
    return np.maximum(value, lower) if isinstance(value, np.ndarray) else value.clamp(min=lower)


def at_most(value: Array, upper: Array) -> Array:
    """The mirror image of `at_least`."""
    return np.minimum(value, upper) if isinstance(value, np.ndarray) else value.clamp(max=upper)


def clip(value: Array, lower: Array, upper: Array) -> Array:
    """`value` kept between two arrays or two numbers."""
    if isinstance(value, np.ndarray):
        return np.minimum(np.maximum(value, lower), upper)  # several times faster than np.clip
    return value.clamp(lower, upper)


def positive_part(value: Array) -> Array:
    """`at_least(value, 0)`, but with no gradient at zero."""
    return np.maximum(value, 0.0) if isinstance(value, np.ndarray) else value.relu()


def indicator(condition: Array, template: Array) -> Array:
    """1 where the condition holds and 0 elsewhere, in the template's dtype."""
    if isinstance(condition, np.ndarray):
        return condition.astype(template.dtype)
    return condition.to(template.dtype)


def sqrt(value: Array) -> Array:
    if isinstance(value, np.ndarray):
        return np.sqrt(value)
    return _as_in_c(math.sqrt, value, value.sqrt())  # torch's is not always correctly rounded


def exp(value: Array) -> Array:
    return _as_in_c(
        math.exp, value, np.exp(value) if isinstance(value, np.ndarray) else value.exp()
    )


def log1p(value: Array) -> Array:
    result = np.log1p(value) if isinstance(value, np.ndarray) else value.log1p()
    return _as_in_c(math.log1p, value, result)


def round_down(value: Array) -> Array:
    return np.floor(value) if isinstance(value, np.ndarray) else value.floor()


def is_finite(value: Array) -> Array:
    if isinstance(value, np.ndarray):
        return np.isfinite(value)
    return value.detach().abs() < math.inf  # several times faster than isfinite


def least_of_joints(value: Array) -> Array:
    """The least over a lane's joints, shaped (..., 1)."""
    return value.min(-1)[..., None] if isinstance(value, np.ndarray) else value.amin(-1, True)


def in_all_joints(condition: Array) -> Array:
    """Whether it holds in all of a lane's joints, shaped (..., 1)."""
    return condition.all(-1)[..., None]


def may_hold(condition: Array) -> bool:
    """False only if it holds nowhere. It may guard only work that then changes nothing."""
    if isinstance(condition, np.ndarray):
        return bool(np.count_nonzero(condition))
    # A graph cannot branch on data, and an accelerator would have to wait for the answer.
    return is_tracing(sys.modules["torch"]) or not condition.is_cpu or _any(condition)


def _as_in_c(function: Callable[[float], float], value: Array, result: Array) -> Array:
    """`result` with the last bit of the C library's function, which compiled code calls."""
    if isinstance(value, np.ndarray):
        is_one_robot = value.ndim == 1 and value.dtype == np.float64
        return np.array(list(map(function, value.tolist()))) if is_one_robot else result
    torch = sys.modules["torch"]
    if value.dtype != torch.float64 or not value.is_cpu or is_tracing(torch):
        return result
    try:
        numbers = value.detach().flatten().tolist()
    except RuntimeError:  # under torch.func.vmap a tensor has no numbers of its own
        return result
    wanted = torch.tensor(list(map(function, numbers)), dtype=value.dtype).view(value.shape)
    return result + (wanted - result.detach())


def _any(condition: Array) -> bool:
    try:
        return bool(condition.any())
    except RuntimeError:  # under torch.func.vmap a tensor has no numbers of its own
        return True
