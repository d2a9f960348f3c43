"""Keeps Fast DDS from holding up a stop. Nothing here changes which processes are discovered.

To send through shared memory, a publisher opens each listener's port and checks its health. For a
listener that was killed or has just started, that takes a third of a second or more, during which
no listener gets anything. And over UDP, packets for a computer that is gone can fill the one
socket through which all are sent.

A profile could see to both, but not under ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST, where ROS adds
transports of its own. To build that range from a profile instead would multicast on any mistake.
"""

import os
import re
import resource
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

SEND_BUFFER_BYTES = 4 * 2**20
"""More than Linux queues for a link or a host, so that it drops a packet before it blocks us."""
_SEGMENT_BYTES = 512 * 1024
_USERS_VARIABLES = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)
_PROFILES_IN_THE_WORKING_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_EXPECTED_COMPLAINT = re.compile(rb"Failed to create segment (\w+)|RTPS_MSG_OUT|Register SHM")


@contextmanager
def udp_only() -> Iterator[None]:
    """Wrap the making of a process's first node in this; Fast DDS is set up at that moment."""
    if sys.platform != "linux" or "fastrtps" not in get_rmw_implementation_identifier():
        yield
    elif choice := _users_choice():
        print(
            f"note: Fast DDS is set up by {choice}. If that leaves shared memory on, a listener "
            "that restarts can hold up the stop; see The middleware in docs/stopping.md.",
            file=sys.stderr,
        )
        yield
    else:
        before = _open_sockets()
        with _no_room_for_shared_memory():
            yield
        for descriptor, _ in _open_sockets() - before:
            with socket.socket(fileno=os.dup(descriptor)) as opened:
                # The kernel grants up to twice net.core.wmem_max.
                opened.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)


def _users_choice() -> str | None:
    """The variable or file by which the user has set up Fast DDS's transports, if any."""
    given = [*filter(os.environ.get, _USERS_VARIABLES)]
    if os.environ.get("SKIP_DEFAULT_XML") != "1":
        given += filter(os.path.exists, _PROFILES_IN_THE_WORKING_FOLDER)
    return given[0] if given else None


def _open_sockets() -> set[tuple[int, str]]:
    """Each one's descriptor, and a name that is its own."""
    links = set()
    for path in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # that of the listing itself
            links.add((int(path.name), os.readlink(path)))
    return {link for link in links if link[1].startswith("socket:")}


@contextmanager
def _no_room_for_shared_memory() -> Iterator[None]:
    """Fast DDS does without if it cannot make its segment, as where /dev/shm is full."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with _without_its_complaints(1), _without_its_complaints(2):  # it varies with the release
        if not 0 <= limits[0] < _SEGMENT_BYTES:
            resource.setrlimit(resource.RLIMIT_FSIZE, (_SEGMENT_BYTES - 1, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def _without_its_complaints(stream: int) -> Iterator[None]:
    """Fast DDS prints three errors about the segment, and leaves an empty file of that name."""
    with tempfile.TemporaryFile() as printed, open(os.dup(stream), "wb") as output:
        os.dup2(printed.fileno(), stream)
        try:
            yield
        finally:
            os.dup2(output.fileno(), stream)
            printed.seek(0)
            for line in printed:
                if not (complaint := _EXPECTED_COMPLAINT.search(line)):
                    output.write(line)
                elif segment := complaint[1]:
                    Path("/dev/shm", segment.decode()).unlink(missing_ok=True)
