"""What the node benchmarks share: a private ROS domain, a recorder and a process's costs."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from rclpy.qos import QoSProfile

from apir_shield_ros.isolation import isolated_environment
from apir_shield_ros.nodes.transport import Inbox, listening_qos, message_class

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "test"))
from ros_support import Harness, NodeProcess  # noqa: E402


@contextmanager
def private_ros():
    with isolated_environment() as environment, tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(environment)
        ros = Harness(Path(folder))
        try:
            yield ros
        finally:
            ros.close()


def start_peer(ros, name, *arguments):
    command = [sys.executable, str(HERE / "_peers.py"), name, *map(str, arguments)]
    ros.processes.append(NodeProcess(command, ros.folder / f"{name}{len(ros.processes)}.log"))
    return ros.processes[-1]


class Recorder:
    """Times are the middleware's at reception, so how promptly we read does not matter."""

    def __init__(self, ros, message_type, topic="actuator/command", reliable=False):
        self._type = message_class(message_type)
        qos = QoSProfile(depth=100_000) if reliable else listening_qos(100_000)
        inbox = Inbox(ros.node, message_type, topic, qos)
        self._handle = inbox.subscription.handle

    def take(self):
        times, messages = [], []
        while taken := self._handle.take_message(self._type, False):
            messages.append(taken[0])
            times.append(taken[1]["received_timestamp"])
        return times, messages


def cpu_nanoseconds(process):
    """Over all of its threads, the middleware's included."""
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def resident_megabytes(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def print_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")
