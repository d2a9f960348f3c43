"""Decode JointState messages without reading the same names a thousand times a second."""

import struct
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

_LITTLE_ENDIAN_CDR = b"\x00\x01"
_CDR_HEADER = 4  # bytes; fields are aligned from its end
_STAMP = struct.Struct("<iI")
_LAYOUTS_REMEMBERED = 32


class _Layout(NamedTuple):
    names: list[str]
    frame_id: str
    fixed: list[tuple[int, bytes]]
    """Where the bytes that are neither stamp nor number lie, and what they are."""
    arrays: list[slice]
    """Where position, velocity and effort lie among the message's doubles."""


class JointStateDecoder:
    """A message that differs from an earlier one only in stamp and numbers takes its layout."""

    def __init__(self, decode: Callable[[bytes], Any]) -> None:
        self._decode = decode
        self._layouts: dict[int, list[_Layout]] = {}
        self._count = 0

    def __call__(self, data: bytes) -> Any:
        for layout in self._layouts.get(len(data), ()):
            for offset, expected in layout.fixed:
                if not data.startswith(expected, offset):
                    break
            else:
                return _fill(layout, data)
        message = self._decode(data)
        if data.startswith(_LITTLE_ENDIAN_CDR):
            if self._count == _LAYOUTS_REMEMBERED:
                self._layouts, self._count = {}, 0
            self._layouts.setdefault(len(data), []).append(_layout_of(message, data))
            self._count += 1
        return message


def _layout_of(message: Any, data: bytes) -> _Layout:
    def after_count(offset: int) -> int:
        return offset + -offset % 4 + 4

    start = _CDR_HEADER + _STAMP.size
    offset = after_count(after_count(start) + len(message.header.frame_id.encode()) + 1)
    for name in message.name:
        offset = after_count(offset) + len(name.encode()) + 1
    fixed, arrays = [(0, _LITTLE_ENDIAN_CDR)], []
    for values in (message.position, message.velocity, message.effort):
        offset = after_count(offset)
        fixed.append((start, data[start:offset]))
        if len(values):
            offset += -(offset - _CDR_HEADER) % 8
        first = (offset - _CDR_HEADER) // 8
        arrays.append(slice(first, first + len(values)))
        start = offset = offset + 8 * len(values)
    return _Layout(message.name, message.header.frame_id, fixed, arrays)


def _fill(layout: _Layout, data: bytes) -> Any:
    sec, nanosec = _STAMP.unpack_from(data, _CDR_HEADER)
    doubles = np.frombuffer(data, "<f8", (len(data) - _CDR_HEADER) // 8, _CDR_HEADER)
    position, velocity, effort = layout.arrays
    stamp = SimpleNamespace(sec=sec, nanosec=nanosec)
    return SimpleNamespace(
        header=SimpleNamespace(stamp=stamp, frame_id=layout.frame_id),
        name=layout.names,
        position=doubles[position],
        velocity=doubles[velocity],
        effort=doubles[effort],
    )
