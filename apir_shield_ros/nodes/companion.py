"""`sim_node` and `policy_node` both take joints and topics from the safety nodes' file."""

import sys
from pathlib import Path

from rclpy.node import Node

from apir_shield_ros.config.file import folder_stating, parameter_files, read_sections
from apir_shield_ros.config.system import System, read_system
from apir_shield_ros.nodes.middleware import udp_only
from apir_shield_ros.nodes.overrides import overrides_in_order


class CompanionNode(Node):
    """Its parameters are read once, at start-up."""

    def __init__(self, name: str) -> None:
        with udp_only():
            super().__init__(name, start_parameter_services=False)
        self.values = overrides_in_order(self)
        self._files = parameter_files(sys.argv)

    def safety_nodes(self, *, shield: bool) -> System:
        """As the last file that lists APIR's `joints` sets them up in this namespace."""
        for path in reversed(self._files):
            if any("joints" in section.values for section in read_sections(path)):
                return read_system(Path(path), self.get_namespace(), shield=shield)
        return System(None, None)

    def folder_of(self, key: str) -> Path:
        """What the path in this parameter is relative to."""
        return folder_stating(self._files, key, self.values.get(key))
