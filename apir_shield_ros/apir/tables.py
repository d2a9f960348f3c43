"""The kernel's constant rows, in the kind, dtype and device of a template."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from apir_shield_ros.apir.kernel.limits import KEYS, Limits, Stated
from apir_shield_ros.apir.kernel.ops import UNLIMITED, at_least, clip
from apir_shield_ros.apir.kernel.riccati import TINY
from apir_shield_ros.apir.kernel.rows import Joint, Options
from apir_shield_ros.arrays import Array, Floats, like, range_like
from apir_shield_ros.errors import InputError

if TYPE_CHECKING:
    from apir_shield_ros.apir.core import APIR
    from apir_shield_ros.apir.settings import Settings

FLOAT64 = np.zeros(0)
"""The template for plain vectors."""


def options_row(settings: "Settings") -> Options:
    """For limits that may change, and commands that time out only by an infinite age."""
    interface = settings.interface
    has_slowdown_rate = KEYS["max_slowdown_rate"].applies_to(interface.channel)
    return settings.apir.options._replace(
        holds=interface.holds,
        together=settings.scale_together,
        limits_change=True,
        brakes_at_own_rate=bool(settings.profiles) and not (interface.holds or has_slowdown_rate),
    )


def joint_row(apir: "APIR", stop_value: Floats, template: Array = FLOAT64) -> Joint:
    lower, upper = inner_range(apir.lower, apir.upper, template)
    neutral = clip(like(apir.neutral, template), lower, upper)
    return Joint(
        lower=lower,
        upper=upper,
        neutral=neutral,
        below=at_least(neutral - lower, TINY),
        above=at_least(upper - neutral, TINY),
        p1=like(apir.p1, template),
        p2=like(np.minimum(apir.p2, UNLIMITED), template),
        gamma=like(apir.gamma, template),
        stop_value=clip(like(stop_value, template), lower, upper),
        max_rate=like(np.minimum(apir.max_rate, UNLIMITED), template),
    )


def limits_row(limits: Limits, template: Array = FLOAT64) -> Limits:
    """With every limit finite, and the range rounded inwards."""
    finite = {key: like(np.minimum(getattr(limits, key), UNLIMITED), template) for key in KEYS}
    finite["lower"], finite["upper"] = range_like(limits.lower, limits.upper, template)
    return Limits(**finite)


def stated_in(every_mode: Iterable[Limits]) -> Stated:
    """The limits that differ from their defaults anywhere. The tick passes over the others."""
    stated = dict.fromkeys(KEYS, 0.0)
    for limits in every_mode:
        for name, key in KEYS.items():
            default = getattr(limits, key.defaults_to) if key.defaults_to else np.inf
            stated[name] = max(stated[name], float((getattr(limits, name) != default).any()))
    return Stated(*stated.values())


def complete_limits(**stated: Floats) -> Limits:
    """A range and any other limits, with the defaults of the rest."""
    unlimited = np.full_like(stated["lower"], np.inf)
    for name, key in KEYS.items():
        stated.setdefault(name, stated[key.defaults_to] if key.defaults_to else unlimited)
    return Limits(**stated)


def inner_range(lower: Floats, upper: Floats, template: Array) -> tuple[Array, Array]:
    """A joint's range in the template's dtype, or an InputError if that has no value in it."""
    inner = range_like(lower, upper, template)
    if (inner[0] > inner[1]).any():
        raise InputError(f"a joint's range is too narrow to hold any {template.dtype} value")
    return inner
