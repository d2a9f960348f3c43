"""What lets one formula serve numpy arrays and torch tensors, without importing torch."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A numpy array or a torch tensor."""

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


def namespace(*values: object) -> Any:
    """The `torch` module if any value is a tensor, else `numpy`."""
    torch = sys.modules.get("torch")
    if torch is not None:
        for value in values:
            if isinstance(value, torch.Tensor):
                return torch
    return np


def clip(xp: Any, value: Array, lower: Array, upper: Array) -> Array:
    """`value` kept between two arrays or two numbers; at a bound the gradient still passes."""
    if xp is np:
        return np.minimum(np.maximum(value, lower), upper)  # several times faster than np.clip
    return xp.clamp(value, lower, upper)


def at_least(xp: Any, value: Array, lower: Array) -> Array:
    """The one-sided `clip`. `torch.maximum` would halve the gradient at the bound."""
    return np.maximum(value, lower) if xp is np else xp.clamp(value, min=lower)


def at_most(xp: Any, value: Array, upper: Array) -> Array:
    """The other one-sided `clip`."""
    return np.minimum(value, upper) if xp is np else xp.clamp(value, max=upper)


def positive_part(xp: Any, value: Array, zero: Array) -> Array:
    """`at_least(value, zero)`, but with no gradient at zero."""
    return np.maximum(value, zero) if xp is np else xp.relu(value)


def like(values: Floats, template: Array) -> Array:
    """Constants as an array of the template's kind, dtype and device."""
    xp = namespace(template)
    if xp is np:
        return values.astype(template.dtype)
    # A tensor made in inference mode could never be used for training afterwards.
    with xp.inference_mode(False):
        return xp.tensor(values, dtype=template.dtype, device=template.device)


def range_like(lower: Floats, upper: Floats, template: Array) -> tuple[Array, Array]:
    """A range as `like` gives it, rounded inwards so that it lies within the exact one."""
    finfo = namespace(template).finfo(template.dtype)
    eps, tiny = float(finfo.eps), float(finfo.tiny)

    def rounded(values: Floats, direction: Any) -> Array:
        values = np.clip(values, float(finfo.min), float(finfo.max))
        spacing = np.ldexp(eps, np.frexp(np.maximum(np.abs(values), tiny))[1] - 1)
        return like(direction(values / spacing) * spacing, template)

    return rounded(lower, np.ceil), rounded(upper, np.floor)


def is_tracing(xp: Any) -> bool:
    """Whether torch is recording a graph, which can neither branch nor raise on data."""
    return xp is not np and bool(xp.compiler.is_compiling() or xp.jit.is_tracing())
