"""The other processes of the node benchmarks: `python _peers.py NAME JOINTS [ARGUMENT]`."""

import sys
import time

import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

RATE = 1000


def plain(node, joints, tracks=""):
    """What users write today: a timer, np.clip and a low-pass filter."""
    lower, upper = np.full(joints, -0.5), np.full(joints, 1.0)
    command, output, measured = np.zeros(joints), np.zeros(joints), np.zeros(joints)
    publisher = node.create_publisher(Float64MultiArray, "actuator/command", 1)

    def on_command(message):
        command[:] = message.data

    def on_state(message):
        measured[:] = message.position

    def tick():
        goal = np.clip(command, lower, upper)
        if tracks:
            goal = np.clip(goal, measured - 2, measured + 2)
        output[:] += 20 / RATE * (goal - output)
        publisher.publish(Float64MultiArray(data=output.tolist()))

    node.create_subscription(Float64MultiArray, "policy/command", on_command, 1)
    if tracks:
        node.create_subscription(JointState, "joint_states", on_state, qos_profile_sensor_data)
    node.create_timer(1 / RATE, tick)
    rclpy.spin(node)


def hostile(node, joints, rate="50"):
    """A policy that sends noise, huge values, NaN and wrong lengths, and falls silent at times."""
    rng = np.random.default_rng(0)
    commands = node.create_publisher(Float64MultiArray, "policy/command", 10)
    modes = node.create_publisher(String, "policy/mode", 10)
    messages = []
    for scale in rng.choice([1, 1, 1, 10, 1e300, np.nan, np.inf], 1000):
        length = joints if rng.random() < 0.95 else joints - 1
        messages.append(Float64MultiArray(data=(rng.normal(size=length) * scale).tolist()))
    due = next_request = time.monotonic()
    while True:
        for message in messages:
            due += 1 / float(rate)
            if due % 10 > 0.3:
                commands.publish(message)
            if due > next_request:
                modes.publish(String(data=str(rng.choice(["work", "careful", "nonsense"]))))
                next_request = due + 0.25
            time.sleep(max(due - time.monotonic(), 0))


def listener(node, joints):
    """A reliable subscriber, for the benchmark to freeze or kill."""
    first = iter(["heard\n"])

    def on_output(_):
        print(next(first, ""), end="", flush=True)

    node.create_subscription(Float64MultiArray, "actuator/command", on_output, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    name, joints, *arguments = sys.argv[1:]
    rclpy.init(args=[])
    peer = {"plain": plain, "hostile": hostile, "listener": listener}[name]
    peer(rclpy.create_node(name), int(joints), *arguments)
