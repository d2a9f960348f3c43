"""What lets one formula serve numpy arrays and torch tensors, without importing torch."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.errors import InputError

Array: TypeAlias = Any
"""A numpy array or a torch tensor."""

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Slots: TypeAlias = Indices | slice
"""Some of a list of joints, by their places in it."""
EVERY_SLOT = slice(None)


def namespace(*values: object) -> Any:
    """The `torch` module if any value is a tensor, else `numpy`."""
    torch = sys.modules.get("torch")
    if torch is not None:
        for value in values:
            if isinstance(value, torch.Tensor):
                return torch
    return np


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


def all_finite(value: Array) -> bool:
    """Whether there is no NaN or infinity; always true while torch records a graph."""
    if isinstance(value, np.ndarray):
        return bool(np.count_nonzero(np.isfinite(value)) == value.size)  # quicker than all()
    # Summing zeros is much quicker than torch.isfinite.
    return bool(is_tracing(namespace(value)) or (value.detach() * 0).sum() == 0)


def as_floats(value: Any, name: str) -> Floats:
    """A numpy array in its own floating dtype, or else in float64."""
    try:
        array = np.asarray(value)
        return array if array.dtype.kind == "f" else array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None


def require_joints(value: Array, name: str, joints: int) -> None:
    """Refuse what is not shaped (..., joints)."""
    if value.ndim == 0 or value.shape[-1] != joints:
        raise InputError(
            f"{name} must be shaped (..., {joints}), one value for each joint; "
            f"it is {tuple(value.shape)}"
        )


def cast(value: Array, dtype: Any, template: Array = None) -> Array:
    """`value` in `dtype` and, if there is a template, of its kind and on its device."""
    template = value if template is None else template
    if isinstance(template, (np.ndarray, np.generic)):
        return value.astype(dtype, copy=False)
    if isinstance(value, np.ndarray):
        value = namespace(template).tensor(value)
    return value.to(template.device, dtype)


def dtype_and_device(template: Array) -> tuple[Any, Any]:
    """The key under which constants made `like` a template are kept."""
    return template.dtype, None if isinstance(template, np.ndarray) else template.device
