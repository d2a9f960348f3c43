"""The standard messages in which `sim_node` publishes its equipment's readings."""

import math
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, Temperature
from std_msgs.msg import Bool, Float64, Header

from apir_shield_ros.sim.equipment import ArmCell, Equipment, Rover


def sensor_messages(equipment: Equipment, stamp: Any) -> dict[str, Any]:
    """One message for each topic."""
    readings, header = equipment.readings(), Header(stamp=stamp)
    if isinstance(equipment, ArmCell):
        return {
            "motors/heat": Temperature(header=header, temperature=readings["heat"]),
            "cell/clear": Bool(data=bool(readings["clear"])),
        }
    if isinstance(equipment, Rover):
        unmeasured = ("voltage", "temperature", "current", "charge", "capacity", "design_capacity")
        return {
            "battery": BatteryState(
                header=header,
                percentage=readings["battery"] / 100,
                present=True,
                **dict.fromkeys(unmeasured, math.nan),
            ),
            "dock/range": Float64(data=readings["range"]),
            "odom": _odometry(equipment, stamp),
        }
    return {}


def _odometry(rover: Rover, stamp: Any) -> Any:
    message = Odometry(header=Header(stamp=stamp, frame_id="odom"), child_frame_id="base_link")
    pose, twist = message.pose.pose, message.twist.twist
    pose.position.x, pose.position.y, yaw = rover.pose
    pose.orientation.w, pose.orientation.z = math.cos(yaw / 2), math.sin(yaw / 2)
    twist.linear.x, twist.angular.z = map(float, rover.twist)
    return message
