"""`sim_node` and `policy_node` both take joints and topics from the safety nodes' file."""

import sys
from pathlib import Path

from rclpy.node import Node

from apir_shield_ros.config.file import parameter_files, read_sections
from apir_shield_ros.config.system import System, read_system


class CompanionNode(Node):
    """Its parameters are read once, at start-up."""

    def __init__(self, name: str) -> None:
        super().__init__(name, start_parameter_services=False)
        self.values = {key: given.value for key, given in self._parameter_overrides.items()}
        self._files = {Path(path): read_sections(path) for path in parameter_files(sys.argv)[::-1]}

    def safety_nodes(self, *, shield: bool) -> System:
        """As the last file that lists APIR's `joints` sets them up in this namespace."""
        for path, sections in self._files.items():
            if any("joints" in section.values for section in sections):
                return read_system(path, self.get_namespace(), shield=shield)
        return System(None, None)

    def folder_of(self, key: str) -> Path:
        """What a path is relative to: the file that states it, or else the working folder."""
        for path, sections in self._files.items():
            if key in self.values and any(s.values.get(key) == self.values[key] for s in sections):
                return path.parent
        return Path()
