"""A message's stamp."""

from typing import Any

from apir_shield_ros.clock import SECOND


def stamp_of(message: Any) -> int | None:
    """The header's stamp in nanoseconds, or None if there is none or it is zero."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return None if stamp is None else int(stamp.sec) * SECOND + int(stamp.nanosec) or None
