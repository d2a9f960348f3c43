"""Start nodes as real processes, and talk to them over real DDS."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import rclpy
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.nodes.transport import listening_qos, message_class

PATIENCE = 60.0


class NodeProcess(subprocess.Popen):
    def __init__(self, arguments, log_path):
        self.log_path = log_path
        with log_path.open("w") as log:
            environment = os.environ | {"PYTHONFAULTHANDLER": "1"}
            super().__init__(arguments, stdout=log, stderr=subprocess.STDOUT, env=environment)

    @property
    def log(self):
        return self.log_path.read_text()

    def end(self, number=signal.SIGINT):
        self.send_signal(number)
        return self.wait(PATIENCE)


class Stream:
    """Publishes `message` again and again: a message, a function that makes one, or None."""

    def __init__(self, publisher, message, period):
        self.publisher, self.message = publisher, message
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(period,))
        self._thread.start()

    def _run(self, period):
        while not self._closed.wait(period):
            if (message := self.message) is not None:
                self.publisher.publish(message() if callable(message) else message)

    def close(self):
        self._closed.set()
        self._thread.join()


class Harness:
    def __init__(self, folder):
        self.folder = folder
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("test", context=self.context, start_parameter_services=False)
        self.processes, self._streams, self._clients = [], [], {}
        self._numbers = itertools.count()
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._closed = False
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while not self._closed:
            self._executor.spin_once(0.1)

    def start(self, name, parameters=None, *ros_arguments):
        """`name` is apir, shield and so on; `parameters` is a file or a dict of dotted names."""
        stem = self.folder / f"{name}{next(self._numbers)}"
        if isinstance(parameters, dict):
            write_parameters(stem.with_suffix(".yaml"), parameters, f"/**/{name}")
            parameters = stem.with_suffix(".yaml")
        files = [] if parameters is None else ["--params-file", str(parameters)]
        module = f"apir_shield_ros.nodes.{name}_node"
        command = [sys.executable, "-m", module, "--ros-args", *files, *ros_arguments]
        self.processes.append(NodeProcess(command, stem.with_suffix(".log")))
        return self.processes[-1]

    def publisher(self, message_type, topic, qos=None):
        qos = qos or QoSProfile(depth=50)
        return self.node.create_publisher(message_class(message_type), topic, qos)

    def stream(self, message_type, topic, message=None, period=0.02, qos=None):
        self._streams.append(Stream(self.publisher(message_type, topic, qos), message, period))
        return self._streams[-1]

    def record(self, message_type, topic, convert=lambda message: message):
        """A list that grows with each message."""
        received = []
        self.node.create_subscription(
            message_class(message_type),
            topic,
            lambda message: received.append(convert(message)),
            listening_qos(10_000),
        )
        return received

    def diagnostics(self, name):
        """A dict that holds a node's latest diagnostics, with its `level` and `message`."""
        latest = {}

        def update(array):
            for status in array.status:
                if status.name == name:
                    latest.update({pair.key: pair.value for pair in status.values})
                    latest.update(level=status.level[0], message=status.message)

        self.record("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", update)
        return latest

    def wait_for(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > deadline:
                logs = "\n".join(f"--- {p.log_path.name}\n{p.log}" for p in self.processes)
                raise AssertionError(f"gave up waiting for {what}\n{logs}")
            time.sleep(0.005)
        return result

    def wait_for_more(self, received, count=1):
        target = len(received) + count
        self.wait_for(lambda: len(received) >= target, f"{count} more messages")

    def call(self, service_type, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
            self.wait_for(self._clients[name].service_is_ready, name)
        future = self._clients[name].call_async(service_type.Request(**fields))
        self.wait_for(future.done, f"an answer from {name}")
        return future.result()

    def set_parameters(self, node, values):
        """Through the service that `ros2 param set` and `ros2 param load` call."""
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results

    def get_parameter(self, node, name):
        value = self.call(GetParameters, f"{node}/get_parameters", names=[name]).values[0]
        return rclpy.parameter.parameter_value_to_python(value)

    def transition(self, node, label="", number=0):
        transition = message_class("lifecycle_msgs/msg/Transition")(id=number, label=label)
        return self.call(ChangeState, f"{node}/change_state", transition=transition).success

    def close(self):
        for stream in self._streams:
            stream.close()
        for process in self.processes:
            if process.poll() is None:
                process.send_signal(signal.SIGCONT)
                process.send_signal(signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.end(signal.SIGABRT)  # faulthandler logs where each thread is
                warnings.warn(f"{process.args} did not exit:\n{process.log[-3000:]}", stacklevel=1)
        self._closed = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
