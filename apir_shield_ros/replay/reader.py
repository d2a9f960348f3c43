"""Read rosbag2 bags: MCAP or sqlite3, a folder or one file, split or compressed."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import Reader

from apir_shield_ros.errors import InputError
from apir_shield_ros.messages.joint_state_bytes import JointStateDecoder
from apir_shield_ros.messages.types import JOINT_STATE
from apir_shield_ros.replay.types import decode_cdr, standard_types, types_for

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MOST_TOPICS_LISTED = 60
_REPAIR = (
    "If the recorder was killed or the copy is incomplete, repair a copy with `mcap recover` "
    "(MCAP) or `sqlite3 FILE .recover` (sqlite3), then `ros2 bag reindex`"
)


class BagError(InputError):
    """A bag cannot be read, or lacks what is needed."""


@dataclass(frozen=True)
class Topic:
    type: str
    count: int


class BagReader:
    """An open bag. Messages stay bytes until a `decoder` is called on them."""

    def __init__(self, path: str | os.PathLike[str], types: Path | None = None) -> None:
        self.path = Path(path)
        self._types = types
        self._check_path()
        with ExitStack() as stack, self._explained():
            self._reader = stack.enter_context(Reader(self._readable_path(stack)))
            # The files' own topics, because rosbags silently skips a topic whose QoS in
            # metadata.yaml differs from that in a file.
            storage = self._reader.storage
            parts = getattr(storage, "storages", [storage])
            self._connections: list[Connection] = [c for part in parts for c in part.connections]
            self.start: int = min(part.metadata.start_time for part in parts)
            self.end: int = max(part.metadata.end_time for part in parts) - 1
            counts: Counter[str] = Counter()
            for connection in self._connections:
                counts[connection.topic] += connection.msgcount
            self.topics = {c.topic: Topic(c.msgtype, counts[c.topic]) for c in self._connections}
            self._resources = stack.pop_all()

    def __enter__(self) -> "BagReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def holds(self, topic: str) -> bool:
        return topic in self.topics and self.topics[topic].count > 0

    def require(self, topic: str, type_name: str, advice: str = "") -> None:
        """Refuse a topic that is missing, empty or of another type, and list what there is."""
        types = {c.msgtype for c in self._connections if c.topic == topic and c.msgcount}
        if types != {type_name}:
            found = f"{' and '.join(sorted(types))} on" if types else "no messages on"
            raise BagError(
                f"{self.path} has {found} {topic}, where {type_name} is needed. {advice}\n"
                + self.listing()
            )

    def listing(self) -> str:
        rows = [f"  {name}  {t.type}  {t.count}" for name, t in sorted(self.topics.items())]
        more = ["  ..."] if len(rows) > _MOST_TOPICS_LISTED else []
        return "\n".join(["The bag holds:", *(rows[:_MOST_TOPICS_LISTED] or ["  nothing"]), *more])

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Topic, time of recording in nanoseconds and bytes of each message, in time order."""
        connections = [c for c in self._connections if c.topic in topics]
        if not connections:
            return
        latest = count = 0
        with self._explained():
            for connection, time, data in self._reader.messages(connections):
                count += 1
                # The files of a split bag can overlap by a moment.
                latest = time if time > latest else latest
                if not self.start <= time <= self.end:
                    raise ValueError("a message lies outside the time that its index covers")
                yield connection.topic, latest, data
            if count < (promised := sum(c.msgcount for c in connections)):
                raise ValueError(f"its index promises {promised} messages, and {count} were found")

    def decoder(self, topic: str) -> Callable[[bytes], Any]:
        """A function from this topic's bytes to a message with the fields of the ROS one."""
        connection = max(
            (c for c in self._connections if c.topic == topic), key=lambda c: c.msgcount
        )
        type_name = connection.msgtype
        try:
            store = types_for(connection, self._types)
            definition = store.get_msgdef(type_name)
        except Exception as error:
            raise BagError(
                f"{self.path} has no usable definition of {type_name} for {topic} "
                f"({_brief(error)}); pass --types with a folder that holds {type_name}.msg"
            ) from None

        def decode(data: bytes) -> Any:
            try:
                # Without its metadata.yaml, nothing else says that a file's messages are packed.
                plain = zstd.decompress(data) if data[:4] == _ZSTD_MAGIC else data
                return decode_cdr(store, definition, plain)
            except Exception as error:
                raise BagError(
                    f"{self.path}: a message on {topic} is not a valid {type_name}: {_brief(error)}"
                ) from None

        is_standard = store is standard_types()
        return JointStateDecoder(decode) if type_name == JOINT_STATE and is_standard else decode

    def _check_path(self) -> None:
        path = self.path
        if not path.exists():
            raise BagError(f"{path}: there is no such bag")
        if path.is_dir():
            if not (path / "metadata.yaml").is_file():
                raise BagError(
                    f"{path} has no metadata.yaml. If it is a bag whose recorder was killed, "
                    "name its .mcap or .db3 file, or run `ros2 bag reindex` on it"
                )
        elif path.suffix == ".bag":
            raise BagError(f"{path} is a ROS 1 bag; convert it with `rosbags-convert`")
        elif not path.is_file() or not path.name.removesuffix(".zstd").endswith((".mcap", ".db3")):
            raise BagError(f"{path} is not a bag: expected a folder, an .mcap or a .db3 file")
        # rosbags would read the database without its log, and so lose the end of the recording.
        for log in path.glob("*.db3-wal") if path.is_dir() else [Path(f"{path}-wal")]:
            if log.is_file() and log.stat().st_size:
                raise BagError(
                    f"{path} was not closed: messages are still in {log.name}. Stop the recorder, "
                    f"or merge them with: sqlite3 {str(log)[:-4]} 'pragma wal_checkpoint'"
                )

    def _readable_path(self, stack: ExitStack) -> Path:
        path = self.path
        packed = path.suffix == ".zstd" and path.is_file()
        if not packed and not set("?#%") & set(str(path)):
            return path
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        if packed:
            plain = scratch / f"bag{Path(path.stem).suffix}"
            with zstd.open(path) as source, plain.open("wb") as target:
                shutil.copyfileobj(source, target)
            return plain
        # rosbags puts the path into an SQLite URI without quoting it.
        link = scratch / f"bag{'' if path.is_dir() else path.suffix}"
        link.symlink_to(path.resolve())
        return link

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Damaged bytes surface as almost any exception, from rosbags or a library below it."""
        try:
            yield
        except (InputError, PermissionError):
            raise
        except Exception as error:
            raise BagError(
                f"{self.path} is truncated or damaged: {_brief(error)}. {_REPAIR}"
            ) from None


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
