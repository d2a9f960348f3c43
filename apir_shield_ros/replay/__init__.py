"""Run recorded bags through the nodes' own logic, without ROS. It needs the `replay` extra."""

from apir_shield_ros.replay.run import Result, replay

__all__ = ["Result", "replay"]
