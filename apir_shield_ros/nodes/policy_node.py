"""`policy_node`: runs an example policy or an ONNX file, in step with `joint_states`."""

import array
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.messages.types import JOINT_STATE
from apir_shield_ros.nodes.companion import CompanionNode
from apir_shield_ros.nodes.process import ros_context
from apir_shield_ros.nodes.transport import Inbox, listening_qos, message_class, new_message
from apir_shield_ros.sim.policy_runner import PolicyRunner, mode_request


class PolicyNode(CompanionNode):
    """Feeds one input of the APIR node and, if there is one, the shield."""

    def __init__(self) -> None:
        super().__init__("policy")
        apir, self._shield = self.safety_nodes(shield=True)
        if apir is None:
            raise ConfigError("pass the APIR node's file with --params-file; it names the joints")
        modes = self._shield.model.modes if self._shield else ()
        self._runner = runner = PolicyRunner(self.values, apir, modes, self.folder_of("policy"))
        source = runner.source
        self._form = Output(source.topic, source.type, source.joints, apir.interface.channel)
        self._commands = self.create_publisher(message_class(source.type), source.topic, 1)
        if self._shield:
            kind, topic = self._shield.input_type, self._shield.input_topic
            self._requests = self.create_publisher(message_class(kind), topic, 1)
        self._inboxes = [(Inbox(self, apir.output.type, apir.output.topic), runner.on_output)]
        if runner.is_mobile:
            self._inboxes.append((Inbox(self, "nav_msgs/msg/Odometry", "odom"), runner.on_odometry))
        self.create_subscription(
            message_class(JOINT_STATE), apir.measurement_topic, self._act, listening_qos(4)
        )

    def _act(self, state: Any) -> None:
        for inbox, receive in self._inboxes:
            for message in inbox.take():
                receive(message)
        stamp = state.header.stamp
        now = stamp.sec * SECOND + stamp.nanosec or self.get_clock().now().nanoseconds
        try:
            action = self._runner.on_joint_state(state, now)
        except MessageError as error:
            self.get_logger().warning(str(error), throttle_duration_sec=5)
            return
        if action is not None:
            self._commands.publish(build_message(new_message, self._form, action.command, now))
            if self._shield and action.logits is not None:
                data = mode_request(self._shield, action.logits)
                self._requests.publish(_with_data(self._requests.msg_type, data))


def _with_data(kind: Any, data: Floats | str | int) -> Any:
    message = kind()
    if isinstance(data, np.ndarray):
        message.data = array.array(message.data.typecode, data.tolist())
    else:
        message.data = data
    return message


def main() -> None:
    """The `policy_node` executable."""
    with ros_context() as ending:
        node = PolicyNode()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not ending.requested:
                executor.spin_once(0.05)
        finally:
            node.destroy_node()


if __name__ == "__main__":
    main()
