"""One node's parameters as training sees them, and their way back into a parameter file."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from apir_shield_ros.apir.core import APIR
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import PathLike, format_parameters, read_parameters, read_sections
from apir_shield_ros.config.sections import Section
from apir_shield_ros.errors import ConfigError

APIRSource: TypeAlias = APIR | PathLike | Mapping[str, Any]

# An `APIR` says nothing of these. They let it run in training, and are never written.
_WITHOUT_A_NODE = {"interface": "position", "rate": 1000, "max_tracking_error": math.inf}
_TIMEOUT_STEPS = 5
_FILE_KEYS = ("model", "policy")


class Configuration:
    """The flat parameters of the node of this full name, from a file or a mapping."""

    def __init__(self, source: PathLike | Mapping[str, Any], node: str) -> None:
        self.node = node
        self.path: Path | None = None
        if isinstance(source, Mapping):
            self.values = dict(source)
            self._sections = [Section(f"/**/{node.rpartition('/')[2]}", dict(source))]
        elif isinstance(source, str | os.PathLike):
            self.path = Path(source).absolute()
            self.values = read_parameters(source, node)
            self._sections = read_sections(source)
        else:
            raise ConfigError(f"expected a parameter file or its values, not {source!r:.80}")

    def write(self, path: PathLike, changes: Mapping[str, Any]) -> None:
        """Every section that was read, with `changes` made for this node alone."""
        sections = [Section(each.name, dict(each.values), each.doubt) for each in self._sections]
        if doubts := [section.doubt for section in sections if section.doubt]:
            raise ConfigError(f"{self.path} cannot be written back unchanged: {doubts[0]}")
        if changes:
            last = [section for section in sections if section.matches(self.node)][-1]
            if last.name.endswith("*"):  # other nodes read that section too
                sections.append(last := Section(self.node))
            last.values.update(changes)
        if self.path is not None:
            for section in sections:
                _keep_references(section.values, self.path.parent, Path(path).absolute().parent)
        text = "".join(format_parameters(section.values, section.name) for section in sections)
        Path(path).write_text(text, encoding="utf-8")


class APIRConfiguration(Configuration):
    """The APIR node's parameters, for a policy that acts every `dt` seconds."""

    def __init__(self, source: APIRSource, dt: float, node: str) -> None:
        if not 0 < dt < math.inf:
            raise ConfigError(f"dt must be a positive number of seconds; it is {dt}")
        bare = isinstance(source, APIR)
        super().__init__(_values_of(source, dt) if isinstance(source, APIR) else source, node)
        self.settings: Settings = apir_settings((_WITHOUT_A_NODE if bare else {}) | self.values)
        if dt > self.settings.command_timeout:
            raise ConfigError(
                f"dt is {dt:g} s, but command_timeout is {self.settings.command_timeout:g} s: "
                "the node would stop between two commands"
            )

    def write(self, path: PathLike, changes: Mapping[str, Any]) -> None:
        apir_settings(self.values | dict(changes))  # never a file that the node would refuse
        super().write(path, changes)


def _keep_references(values: dict[str, Any], old: Path, new: Path) -> None:
    """A file that is named relative to the parameter file must still be found from its copy."""
    for key in _FILE_KEYS:
        name = values.get(key)
        if isinstance(name, str) and not os.path.isabs(name) and (old / name).is_file():
            values[key] = os.path.relpath(old.resolve() / name, new.resolve())


def _values_of(apir: APIR, dt: float) -> dict[str, Any]:
    joints = [f"joint{name}" if name.isdigit() else name for name in apir.names]
    values: dict[str, Any] = {
        "command_mode": apir.command_mode,
        "command_timeout": max(0.1, _TIMEOUT_STEPS * dt),
        "joints": joints,
    }
    for key in ("lower", "upper", "neutral", "max_rate", "p1", "p2", "gamma"):
        for joint, value in zip(joints, getattr(apir, key).tolist(), strict=True):
            values[f"limits.{joint}.{key}"] = int(value) if key == "gamma" else value
    return values
