"""One number out of any message, by a path such as `pose.position.z` or `effort[3]`."""

import re
from typing import Any

import numpy as np

from apir_shield_ros.errors import ConfigError, MessageError, suggest

_PART = r"[A-Za-z]\w*(\[\d{1,9}\])?"
_PATH = re.compile(rf"{_PART}(\.{_PART})*", re.ASCII)


class Field:
    """Reads rclpy and rosbags messages alike."""

    def __init__(self, path: str) -> None:
        if not _PATH.fullmatch(path):
            raise ConfigError(f"field '{path}' is not a path like pose.position.z or effort[3]")
        self.path = path
        self._steps = [int(s) if s.isdigit() else s for s in re.findall(r"\w+", path)]

    def read(self, message: Any) -> float:
        """The value, with true as 1. It may be NaN."""
        value = message
        for step in self._steps:
            try:
                value = value[step] if isinstance(step, int) else getattr(value, step)
            except IndexError:
                detail = f"{self.path} is past the end of {len(value)} values"
                raise MessageError("too short", detail) from None
            except (AttributeError, TypeError):
                names: Any = getattr(value, "get_fields_and_field_types", dict)()
                hint = f"; {suggest(step, names)}" if names else ""
                raise MessageError("no such field", f"there is no {self.path}{hint}") from None
        if isinstance(value, bytes) and len(value) == 1:  # rclpy's form of `byte`
            return float(value[0])
        if not isinstance(value, int | float | np.number | np.bool_):
            raise MessageError("no such field", f"{self.path} is not a number or a boolean")
        return float(value)

    def check(self, blank: Any) -> None:
        """Refuse a path that no message like this default one can have."""
        try:
            self.read(blank)
        except MessageError as error:
            if error.cause != "too short":
                raise ConfigError(str(error)) from None
