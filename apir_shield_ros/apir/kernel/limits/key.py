"""How a limit declares the key by which a parameter file states it."""

from dataclasses import dataclass

from apir_shield_ros.parameter import Parameter


@dataclass(frozen=True)
class Key:
    """One number for each joint. Validation, profiles, retunes and the reference follow from it."""

    parameter: Parameter
    only_for: str | None = None
    """The one commanded channel, such as position, for which it has a meaning."""
    in_profiles: bool = True
    defaults_to: str | None = None
    """An earlier key. Without one, a limit that is not stated is infinite."""
    is_lower_bound: bool = False

    def applies_to(self, channel: str) -> bool:
        return self.only_for in (None, channel)
