"""An environment for ROS processes that must never reach a robot on the same network."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

# These domains use ports below Linux's ephemeral range, and lie far from the ones people choose.
_DOMAINS = range(60, 102)
_DISCOVERY_PORT, _PORTS_PER_DOMAIN, _FIRST_PARTICIPANT = 7400, 250, 10
_WAYS_PAST_LOOPBACK = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "CYCLONEDDS_URI",
)
_OBEY_THE_DISCOVERY_RANGE = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")


def loopback_environment() -> dict[str, str]:
    """A copy of `os.environ` with discovery on loopback only."""
    environment = {key: os.environ[key] for key in os.environ if key not in _WAYS_PAST_LOOPBACK}
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    # Zenoh would join the router that reaches the robot. Without Fast DDS, ROS refuses to start.
    if environment.get("RMW_IMPLEMENTATION") not in _OBEY_THE_DISCOVERY_RANGE:
        environment["RMW_IMPLEMENTATION"] = _OBEY_THE_DISCOVERY_RANGE[0]
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    environment["SKIP_DEFAULT_XML"] = "1"  # Fast DDS would read a profile from the working folder
    return environment


@contextmanager
def isolated_environment() -> Iterator[dict[str, str]]:
    """That environment, in a domain that nobody else uses. It is reserved until the block ends."""
    environment = loopback_environment()
    for domain in _DOMAINS:
        first_port = _DISCOVERY_PORT + _PORTS_PER_DOMAIN * domain
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as reservation:
            try:
                # Holding the domain's last port tells other runs; the kernel frees it if we die.
                reservation.bind(("127.0.0.1", first_port + _PORTS_PER_DOMAIN - 1))
                with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", first_port + _FIRST_PARTICIPANT))
            except OSError:
                continue
            yield environment | {"ROS_DOMAIN_ID": str(domain)}
            return
    raise OSError(f"no ROS domain from {_DOMAINS[0]} to {_DOMAINS[-1]} is free")
