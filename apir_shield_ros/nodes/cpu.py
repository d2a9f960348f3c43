"""A priority and a core for a node's loop."""

import os
from typing import Any

from apir_shield_ros.config.schema import Values


def claim_the_cpu(thread: int, values: Values, logger: Any) -> None:
    """Both options improve timing only, so the node goes on without one that is refused."""
    if priority := values["realtime_priority"]:
        try:
            os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(priority))
        except OSError as error:
            logger.warning(
                f"realtime_priority {priority} is not permitted ({error.strerror}), so the "
                "ordinary scheduler stays. Raise this user's rtprio in "
                "/etc/security/limits.conf, or give a container --cap-add=SYS_NICE."
            )
    if cpus := values.get("cpus"):
        try:
            os.sched_setaffinity(thread, cpus)
        except OSError as error:
            logger.warning(
                f"cpus {list(cpus)} cannot be used ({error.strerror}), so the loop is not "
                f"pinned. This process may use {sorted(os.sched_getaffinity(0))}."
            )
