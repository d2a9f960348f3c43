"""config/twist_mux.yaml, with the real twist_mux in front of the APIR node."""

import numpy as np
from launch_support import launch, require, wait_until_at

from apir_shield_ros.messages.types import TWIST, TWIST_STAMPED
from apir_shield_ros.share import config_dir

FILE = config_dir() / "twist_mux.yaml"


def test_the_base_ramps_when_a_joystick_takes_over_and_when_it_lets_go(ros):
    from ament_index_python import get_package_prefix
    from geometry_msgs.msg import Twist, Vector3
    from ros_support import NodeProcess

    require("twist_mux")
    mux = [f"{get_package_prefix('twist_mux')}/lib/twist_mux/twist_mux", "--ros-args"]
    ros.processes.append(NodeProcess([*mux, "--params-file", FILE], ros.folder / "mux.log"))
    launch(ros, "hardware.launch.py", params_file=FILE)
    sent = ros.record(TWIST_STAMPED, "diff_drive_controller/cmd_vel", lambda m: [m.twist.linear.x])
    ros.stream(TWIST, "policy/cmd_vel", Twist(linear=Vector3(x=0.6)))
    joystick = ros.stream(TWIST, "joystick/cmd_vel")
    wait_until_at(ros, sent, [0.6])
    joystick.message = Twist()
    wait_until_at(ros, sent, [0.0])
    joystick.message, released = None, len(sent)
    wait_until_at(ros, sent, [0.6])
    assert np.diff(sent[released - 1 :], axis=0).max() <= 2 * 0.8 / 50 + 1e-9  # one may be lost
