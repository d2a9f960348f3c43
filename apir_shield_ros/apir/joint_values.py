"""The values that a joint's limits and gains may take, checked once for Python and for YAML."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.parameter import Parameter

MAX_GAMMA = 16
MAX_LIMIT = 1e12
MIN_GAIN = 1e-3
MAX_GAIN = 1e9
MIN_RATE = 1e-9
UNIT = "joint unit"


def value_parameter(name: str, description: str) -> Parameter:
    """A parameter that is a value of the output."""
    return Parameter(name, "number", description, UNIT, low=-MAX_LIMIT, high=MAX_LIMIT, live=True)


def bound_parameter(name: str, description: str, unit: str) -> Parameter:
    """A parameter that is a positive limit, which may be infinite."""
    return Parameter(name, "number", description, unit, low=MIN_RATE, live=True)


def per_joint(values: dict[str, ArrayLike]) -> dict[str, Floats]:
    """Each number or list as a read-only array with one entry for each joint."""
    arrays = {}
    for key, value in values.items():
        try:
            arrays[key] = np.atleast_1d(np.array(value, dtype=np.float64))
        except (TypeError, ValueError, OverflowError):
            raise ConfigError(f"{key} must be a number or one for each joint") from None
        if arrays[key].ndim != 1 or not arrays[key].size:
            raise ConfigError(f"{key} must be a number or a flat list with one for each joint")
    lengths = {key: len(array) for key, array in arrays.items() if np.ndim(values[key])}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{key} has {length}" for key, length in lengths.items())
        raise ConfigError(f"the lists must have one value for each joint, but {listed}")
    count = max(lengths.values(), default=1)
    return {key: np.broadcast_to(array, count) for key, array in arrays.items()}


def require(names: Sequence[str], holds: Flags, key: str, values: Floats, rule: str) -> None:
    """Raise for the first joint at which a rule does not hold."""
    if not holds.all():
        joint = int(np.argmin(holds))
        raise ConfigError(f"joint '{names[joint]}': {key} is {values[joint]:g}, but {rule}")


def require_within(
    names: Sequence[str], key: str, values: Floats, lower: Floats, upper: Floats, what: str
) -> None:
    """Raise for the first joint whose value lies outside its own range, or is NaN."""
    holds = (lower <= values) & (values <= upper)
    joint = int(np.argmin(holds))
    rule = f"must lie within {what} [{lower[joint]:g}, {upper[joint]:g}]"
    require(names, holds, key, values, rule)


def default_neutral(lower: Floats, upper: Floats) -> Floats:
    """Zero where the range contains it, else the range's middle."""
    return np.where((lower <= 0) & (upper >= 0), 0.0, (lower + upper) / 2)


def check_equation(names: Sequence[str], values: dict[str, Floats], command_mode: str) -> None:
    """Refuse limits and gains for which the equation has no safe meaning. NaN fails every rule."""
    lower, upper, gamma = values["lower"], values["upper"], values["gamma"]
    for key in ("lower", "upper"):
        rule = f"must be a finite number within +/-{MAX_LIMIT:g}"
        require(names, abs(values[key]) <= MAX_LIMIT, key, values[key], rule)
    ordered = lower < upper
    require(names, ordered, "lower", lower, f"must be below upper ({upper[np.argmin(ordered)]:g})")
    for key in ("p1", "p2"):
        gain = values[key]
        valid = (gain >= MIN_GAIN) & (gain <= MAX_GAIN)
        rule = f"must be from {MIN_GAIN:g} to {MAX_GAIN:g}"
        if key == "p2":
            valid |= (gain == np.inf) & (command_mode == "target")
            rule += ", or infinite with command_mode target"
        require(names, valid, key, gain, rule)
    even = np.isin(gamma, np.arange(2, MAX_GAMMA + 1, 2))
    require(names, even, "gamma", gamma, f"must be an even number from 2 to {MAX_GAMMA}")
    rate = values["max_rate"]
    require(names, rate >= MIN_RATE, "max_rate", rate, f"must be at least {MIN_RATE:g}")
