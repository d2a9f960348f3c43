"""Sets the parameters of a running node in one request."""

import os

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from apir_shield_ros.config.schema import Values
from apir_shield_ros.errors import InputError
from apir_shield_ros.nodes.middleware import udp_only

PATIENCE = 10.0  # seconds


def set_all_or_none(target: str, values: Values) -> tuple[bool, str]:
    """Whether the node of this full name took them, and what it said."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    with udp_only():
        node = rclpy.create_node(f"_tune_{os.getpid()}", context=context)
    try:
        client = node.create_client(SetParametersAtomically, f"{target}/set_parameters_atomically")
        if not client.wait_for_service(PATIENCE):
            names = [
                f"{ns.rstrip('/')}/{name}" for name, ns in node.get_node_names_and_namespaces()
            ]
            others = ", ".join(sorted(name for name in names if "/_" not in name)[:20]) or "none"
            raise InputError(f"no node {target} answers; the nodes that run are: {others}")
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        answer = client.call_async(SetParametersAtomically.Request(parameters=parameters))
        executor = SingleThreadedExecutor(context=context)
        rclpy.spin_until_future_complete(node, answer, executor, PATIENCE)
        executor.shutdown()
        if not answer.done():
            raise InputError(f"{target} did not answer, and may or may not have taken the values")
        return answer.result().result.successful, answer.result().result.reason
    finally:
        node.destroy_node()
        context.try_shutdown()
