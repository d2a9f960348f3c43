"""Runs a module, and ends it when standard input closes: `python -m ...tether MODULE ARGS`.

The kernel closes that pipe however the parent dies, SIGKILL included.
"""

import os
import runpy
import signal
import sys
import threading
import time

GRACE = 5.0
"""Seconds that a node gets to stop by itself."""


def _end_with_parent() -> None:
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
