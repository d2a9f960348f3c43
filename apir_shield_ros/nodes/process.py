"""The life of a node's process: signals, exit codes, and the stop before the end."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from apir_shield_ros.config.file import check_parameter_files, parameter_files, read_sections
from apir_shield_ros.errors import InputError
from apir_shield_ros.nodes.base import SafetyNode

REFUSED = 2
"""The exit code for settings that were refused. Any other failure exits 1."""
_GIL_SWITCH_INTERVAL = 1e-4  # seconds; the default lets the executor's thread hold up five ticks


class Ending:
    """Notes a signal to end. rclpy's handlers would end ROS before the stop is sent."""

    def __init__(self) -> None:
        self.requested = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self.request)

    def request(self, *_: object) -> None:
        """Ask the loop to end."""
        self.requested = True


@contextmanager
def ros_context() -> Iterator[Ending]:
    """ROS, started from the command line. An InputError inside is printed and exits 2."""
    ending = Ending()
    try:
        for path in parameter_files(sys.argv):
            read_sections(path)  # names the line and the cause, which rcl's own error may not
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except Exception as error:  # rclpy's own classes for bad arguments share no other base
            raise InputError(f"ROS refused the command line: {error}") from None
        yield ending
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(REFUSED) from None
    finally:
        rclpy.try_shutdown()


@contextmanager
def spinning(node: Node, ending: Ending) -> Iterator[None]:
    """Serve the node's callbacks in a second thread. If one raises, the process ends with it."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    wake = node.create_guard_condition(lambda: None)  # executor.wake() does not end spin_once
    failures: list[Exception] = []
    done = False

    def spin() -> None:
        try:
            while not done:
                executor.spin_once()
        except Exception as error:
            failures.append(error)
            ending.request()

    thread = threading.Thread(target=spin, name="executor")
    thread.start()
    try:
        yield
    finally:
        done = True
        wake.trigger()
        thread.join()
    if failures:
        raise failures[0]


def run(make_node: Callable[[], SafetyNode]) -> None:
    """Run a safety node until a signal, and deactivate it before the process ends."""
    sys.setswitchinterval(_GIL_SWITCH_INTERVAL)
    with ros_context() as ending:
        node = make_node()
        try:
            check_parameter_files(parameter_files(sys.argv), node.get_fully_qualified_name())
            if node.values.get("autostart") is not False:
                for transition in (node.trigger_configure, node.trigger_activate):
                    transition()
                    if node.failure is not None:
                        if isinstance(node.failure, InputError):
                            raise SystemExit(REFUSED)  # the transition has logged it
                        raise node.failure
            with spinning(node, ending):
                try:
                    node.loop(lambda: not ending.requested)
                finally:
                    node.on_deactivate(None)
            if node.failure is not None:  # the stop could not be sent
                raise node.failure
        finally:
            node.destroy_node()
