"""Write a rosbag2 folder in MCAP, with the definitions that Foxglove needs."""

import os

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError

from apir_shield_ros.replay.reader import BagError
from apir_shield_ros.replay.types import standard_types


class BagWriter:
    """A new bag of serialized standard messages, such as a `raw=True` subscription gives."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            # Version 8 is the last whose QoS entries Humble can read too.
            self._writer = Writer(os.fspath(path), version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer.open()
        except WriterError as error:
            raise BagError(str(error)) from None
        self._connections: dict[str, Connection] = {}

    def add_topic(self, topic: str, type_name: str) -> None:
        """Declare a topic by its full name, with a type such as `std_msgs/msg/String`."""
        self._connections[topic] = self._writer.add_connection(
            topic, type_name, typestore=standard_types()
        )

    def write(self, topic: str, time: int, data: bytes) -> None:
        """Add one message, recorded at `time` nanoseconds."""
        self._writer.write(self._connections[topic], time, data)

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        # Also after an error, so that what was recorded until then can be read.
        self.close()
