"""A real node whose wall clock is stepped while it moves a joint."""

import signal
import sys
import time

import numpy as np
from apir_support import POSITION
from launch_support import array

from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.messages.types import FLOAT64_ARRAY, JOINT_STATE

STEPPED = """
import signal, time
true_time, steps, offsets = time.time_ns, iter([-2_000_000, 200_000_000, -200_000_000]), [0]
signal.signal(signal.SIGUSR1, lambda *_: offsets.append(offsets[-1] + next(steps)))
time.time_ns = lambda: true_time() + offsets[-1]
from apir_shield_ros.nodes.apir_node import main
main()
"""


def test_a_step_of_the_wall_clock_changes_only_the_stamps(ros, tmp_path):
    from ros_support import NodeProcess
    from sensor_msgs.msg import JointState

    slow = {
        "max_rate": 0.1,
        "max_acceleration": 0.5,
        "command_timeout": 1,
        "output.type": JOINT_STATE,
    }
    write_parameters(tmp_path / "arm.yaml", POSITION | slow | {"measurement_timeout": 1})
    command = [sys.executable, "-c", STEPPED, "--ros-args", "--params-file", tmp_path / "arm.yaml"]
    ros.processes.append(node := NodeProcess(command, tmp_path / "node.log"))

    def read(message):
        stamp = message.header.stamp
        return message.position[0], stamp.sec + stamp.nanosec / 1e9 - time.time()

    def state():
        message = JointState(name=["a", "b"], position=[0.0, 0.0])
        message.header.stamp = ros.node.get_clock().now().to_msg()
        return message

    sent = ros.record(JOINT_STATE, "actuator/command", read)
    ros.stream(JOINT_STATE, "joint_states", state)
    ros.stream(FLOAT64_ARRAY, "policy/command", array(1, 1))
    ros.wait_for_more(sent, 40)
    for _ in range(3):
        node.send_signal(signal.SIGUSR1)
        ros.wait_for_more(sent, 40)
    positions, leads = np.array(sent[30:]).T
    ticks = np.diff(positions) / 0.001  # more than one where a message was lost
    np.testing.assert_allclose(ticks, np.clip(ticks.round(), 1, None), atol=1e-6)
    assert 0.15 < leads.max() < 0.21
