"""From the names in a parameter file to the topics of a bag, by ROS's rules."""

from collections.abc import Mapping

from apir_shield_ros.config.system import topic_name
from apir_shield_ros.errors import ConfigError, suggest


class Topics:
    """Resolves relative and private names in one namespace, then applies the remappings."""

    def __init__(self, namespace: str, remap: Mapping[str, str]) -> None:
        self._namespace = namespace
        self._remap = remap
        self._used: set[str] = set()
        self._known: set[str] = set()

    def resolve(self, topic: str, node: str) -> str:
        full = topic_name(self._namespace, node, topic)
        self._known.add(topic)
        for source, target in self._remap.items():
            if topic_name(self._namespace, node, source) == full:
                self._used.add(source)
                return topic_name(self._namespace, node, target)
        return full

    def refuse_unused(self) -> None:
        for source in self._remap:
            if source not in self._used:
                choices = suggest(source, sorted(self._known))
                raise ConfigError(f"--remap: the nodes use no topic '{source}'; {choices}")
