"""The demo's nodes, as processes that cannot outlive it."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from apir_shield_ros.demo import tether

_LOG_LINES_SHOWN = 15


class NodeDiedError(RuntimeError):
    """A node ended before it was told to."""


@contextmanager
def running(nodes: Mapping[str, Sequence[str]], logs: Path) -> Iterator[Callable[[], None]]:
    """Start each node with its ROS arguments. Yields a check that raises if one has ended."""
    children: dict[str, subprocess.Popen[bytes]] = {}

    def check() -> None:
        for name, child in children.items():
            if child.poll() is not None:
                lines = (logs / f"{name}.log").read_text(errors="replace").splitlines()
                tail = "\n".join(lines[-_LOG_LINES_SHOWN:])
                raise NodeDiedError(f"{name}_node ended with code {child.returncode}:\n{tail}")

    try:
        for name, arguments in nodes.items():
            module = f"apir_shield_ros.nodes.{name}_node"
            with (logs / f"{name}.log").open("wb") as log:
                children[name] = subprocess.Popen(
                    [sys.executable, "-m", tether.__name__, module, "--ros-args", *arguments],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                    start_new_session=True,  # Ctrl-C is for the demo, which then ends the nodes
                )
        yield check
    finally:
        for child in children.values():
            assert child.stdin is not None
            child.stdin.close()
        for child in children.values():
            try:
                child.wait(2 * tether.GRACE)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
