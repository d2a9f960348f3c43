"""`apir_shield tune`: give a running node its own sections of a parameter file, and no others."""

from argparse import Namespace
from importlib.util import find_spec

from apir_shield_ros.cli.text import printable
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.config.system import node_name
from apir_shield_ros.errors import ConfigError, InputError


def run(arguments: Namespace) -> int:
    node = node_name(arguments.node, "").rstrip("/")
    if not node:
        raise ConfigError("--node must be a node's full name, such as /left/apir")
    values = read_parameters(arguments.file, node)
    if find_spec("rclpy") is None:
        raise InputError("tune needs ROS: source a ROS 2, or install the jazzy extra")
    from apir_shield_ros.nodes.tuning_client import set_all_or_none

    accepted, remarks = set_all_or_none(node, values)
    if not accepted:
        raise ConfigError(f"{node} refused {arguments.file}, and changed nothing: {remarks}")
    print(f"{node} took {len(values)} values from {arguments.file}.")
    for remark in filter(None, remarks.split("; ")):
        print(f"  note: {printable(remark)}")
    return 0
