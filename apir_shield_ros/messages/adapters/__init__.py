"""One message type a file, each in that file's `ADAPTERS`."""

from apir_shield_ros.discovery import declared_in
from apir_shield_ros.messages.adapters.adapter import Adapter

BY_TYPE: dict[str, Adapter] = {each.type: each for each in declared_in(__name__, "ADAPTERS")}
INPUT_TYPES = tuple(name for name, adapter in BY_TYPE.items() if adapter.is_input)
OUTPUT_TYPES = tuple(name for name, adapter in BY_TYPE.items() if adapter.is_output)
