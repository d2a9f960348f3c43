"""One limit a file: the `KEYS` that state it, its inequality, and the function that keeps it."""

from collections import namedtuple
from typing import TYPE_CHECKING, Any

from apir_shield_ros.apir.kernel.limits import bounds
from apir_shield_ros.apir.kernel.limits.key import Key
from apir_shield_ros.arrays import Array
from apir_shield_ros.discovery import declared_in

KEYS: dict[str, Key] = {
    key.parameter.name: key for key in (*bounds.KEYS, *declared_in(__name__, "KEYS"))
}

if TYPE_CHECKING:

    class Limits(tuple[Array, ...]):
        """A named tuple with a field for each of `KEYS`: the joints' own limits, or a profile's."""

        def __new__(cls, *values: Array, **named: Array) -> "Limits": ...
        def __getattr__(self, key: str) -> Any: ...
        def _asdict(self) -> dict[str, Any]: ...

    class Stated(Limits):
        """For each of `KEYS`, 1 if any joint has that limit in any mode, else 0."""

        def __new__(cls, *values: float) -> "Stated": ...

else:
    Limits = namedtuple("Limits", KEYS)
    Stated = namedtuple("Stated", KEYS)
