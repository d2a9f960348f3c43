"""When a message counts as sent."""

from typing import Any

from apir_shield_ros.clock import SECOND, nanoseconds
from apir_shield_ros.errors import MessageError

_MAX_STAMP_LEAD = SECOND  # a sender may have seen a step of /clock that we have not


def stamp_of(message: Any) -> int:
    """The header's stamp in nanoseconds, or 0 for a message without one."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return 0 if stamp is None else int(stamp.sec) * SECOND + int(stamp.nanosec)


def time_of(stamp: int, now: int, timeout: float) -> int:
    """When a message counts as sent, or a MessageError if its stamp cannot be trusted."""
    if stamp == 0:
        return now
    if now - stamp > nanoseconds(timeout):
        age = (now - stamp) / SECOND
        raise MessageError(
            "old stamp", f"the stamp is {age:.3f} s old; the timeout is {timeout:g} s"
        )
    if stamp - now > _MAX_STAMP_LEAD:
        lead = (stamp - now) / SECOND
        raise MessageError("future stamp", f"the stamp is {lead:.3f} s ahead; check use_sim_time")
    return min(stamp, now)
