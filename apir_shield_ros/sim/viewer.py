"""MuJoCo's own viewer, on a running world."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from apir_shield_ros.errors import ConfigError
from apir_shield_ros.sim.world import World

_FRAME_PERIOD = 1 / 30


@contextmanager
def viewing(world: World, wanted: bool) -> Iterator[Callable[[], bool]]:
    """A function to call between steps, which returns False once the window was closed."""
    if not wanted:
        yield lambda: True
        return
    import glfw
    import mujoco.viewer

    # The viewer would try this in a thread of its own, and end the process without our cleanup.
    if not glfw.init():
        raise ConfigError("the viewer cannot open a display; set DISPLAY, or leave the viewer off")
    before = set(threading.enumerate())
    window = mujoco.viewer.launch_passive(
        world.model, world.data, show_left_ui=False, show_right_ui=False
    )
    if world.floating_body is not None:
        with window.lock():
            window.cam.type = mujoco.mjtCamera.mjCAMERA_TRACKING
            window.cam.trackbodyid = world.floating_body
    due = 0.0

    def show() -> bool:
        nonlocal due
        if time.monotonic() >= due:
            window.sync()
            due = time.monotonic() + _FRAME_PERIOD
        return bool(window.is_running())

    try:
        yield show
    finally:
        window.close()
        # Python would end GLFW under the thread that is still drawing.
        for thread in set(threading.enumerate()) - before:
            thread.join(10)
