"""Message definitions for a bag's topics: its own, the user's, or the standard ones."""

from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection, MessageDefinitionFormat, Msgdef
from rosbags.interfaces.typing import Typesdict
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from apir_shield_ros.files import read_limited

_SPARE_BYTES = 32
_IDL_SEPARATOR = "=" * 80 + "\nIDL: "


@cache
def standard_types() -> Typestore:
    """Humble's messages: bags have carried their own definitions since the release after it."""
    return get_typestore(Stores.ROS2_HUMBLE)


def new_message(type_name: str, /, **fields: Any) -> Any:
    return standard_types().types[type_name](**fields)


def serialize(message: Any) -> bytes:
    return bytes(standard_types().serialize_cdr(message, message.__msgtype__))


def deserialize(data: bytes, type_name: str) -> Any:
    return standard_types().deserialize_cdr(data, type_name)


def decode_cdr(store: Typestore, definition: Msgdef[object], data: bytes) -> Any:
    """Unlike `deserialize_cdr`, and like ROS, it accepts the spare bytes that rclpy leaves."""
    readers = {b"\0\0": definition.deserialize_cdr_be, b"\0\1": definition.deserialize_cdr_le}
    if (read := readers.get(data[:2])) is None:
        raise ValueError("it is not plain CDR")
    message, used = read(data[4:], 0, definition.cls, store)
    if (spare := len(data) - 4 - used) > max(_SPARE_BYTES, used // 2):
        raise ValueError(f"{spare} bytes are left over, so the definition is not the sender's")
    return message


def types_for(connection: Connection, folder: Path | None) -> Typestore:
    """A store that can decode this topic, if any definition of its type is to be had."""
    definitions = _embedded(connection)
    if not definitions and folder:
        definitions = _from_folder(folder, connection.msgtype)
    standard = standard_types()
    if all(_same(fields, standard.fielddefs.get(name)) for name, fields in definitions.items()):
        return standard
    store = get_typestore(Stores.EMPTY)
    store.register({**standard.fielddefs, **definitions})
    return store


def _same(ours: tuple[object, object], theirs: tuple[object, object] | None) -> bool:
    return theirs is not None and ours[1] == theirs[1]


def _embedded(connection: Connection) -> Typesdict:
    text = connection.msgdef.data
    if not text:
        return {}
    if connection.msgdef.format == MessageDefinitionFormat.MSG:
        return get_types_from_msg(text, connection.msgtype)
    first, *others = text.split(_IDL_SEPARATOR)
    parts = [part.partition("\n")[2] for part in others] or [first]
    return {name: fields for part in parts for name, fields in get_types_from_idl(part).items()}


def _from_folder(folder: Path, wanted: str) -> Typesdict:
    """The wanted type and those that it uses: a workspace holds many more."""
    files = {"/".join(path.with_suffix("").parts[-3:]): path for path in _message_files(folder)}
    definitions: Typesdict = {}
    pending = [wanted]
    while pending:
        if (path := files.pop(name := pending.pop(), None)) is not None:
            definitions |= get_types_from_msg(read_limited(path).decode("utf-8-sig"), name)
            fields = repr(definitions[name][1])
            pending += [other for other in files if repr(other) in fields]
    return definitions


def _message_files(folder: Path) -> list[Path]:
    return sorted(folder.resolve().glob("**/msg/*.msg"))
