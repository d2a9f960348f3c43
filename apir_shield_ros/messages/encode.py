"""A vector as the serialized message that a driver expects."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.messages.adapters import BY_TYPE
from apir_shield_ros.messages.adapters.adapter import MessageFactory

_CDR_HEADER = 4  # bytes; fields are aligned from its end
_STAMP = struct.Struct("=iI")
_MARKER = 0x7E_FE_FF_FE_FF_00_00_00  # a finite double, and bytes that no UTF-8 name contains


def build_message(new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    """The message for values in the order of `output.joints`, at a time in nanoseconds."""
    return BY_TYPE[output.type].build(new, output, values, stamp)


class Encoder:
    """Serializes one message, then writes each tick's numbers into those bytes.

    Building and converting a message costs more than all of a tick's mathematics. The serializer
    stays the only judge of the layout: marker values show where it puts each number.
    """

    def __init__(
        self, output: Output, new: MessageFactory, serialize: Callable[[Any], bytes]
    ) -> None:
        markers = (np.arange(len(output.joints), dtype=np.uint64) + np.uint64(_MARKER)).view(float)
        data = serialize(build_message(new, output, markers, 0))
        places = {bits: place for place, bits in enumerate(_doubles(data).view(np.uint64).tolist())}
        self._places = np.array([places[bits] for bits in markers.view(np.uint64).tolist()])
        adapter = BY_TYPE[output.type]
        if adapter.bytes_after_values:  # strict readers refuse what rclpy adds after those
            end = _CDR_HEADER + 8 * (int(self._places.max()) + 1)
            data = data[: end + adapter.bytes_after_values(output)]
        self._bytes = bytearray(data)
        self._doubles = _doubles(self._bytes)
        self._stamped = adapter.is_stamped

    def encode(self, values: Floats, stamp: int) -> bytes:
        """The bytes of `build_message` for these values and this time."""
        self._doubles[self._places] = values
        if self._stamped:  # the stamp is the header's first field, and the header the message's
            _STAMP.pack_into(self._bytes, _CDR_HEADER, *divmod(stamp, SECOND))
        return bytes(self._bytes)


def _doubles(data: bytes | bytearray) -> Floats:
    return np.frombuffer(data, np.float64, (len(data) - _CDR_HEADER) // 8, _CDR_HEADER)
