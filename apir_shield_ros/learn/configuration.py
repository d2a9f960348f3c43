"""One node's parameters as training sees them, and their way back into a parameter file."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from apir_shield_ros.apir.core import APIR
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import format_parameters, read_parameters, read_sections
from apir_shield_ros.config.sections import Section
from apir_shield_ros.config.shield import shield_settings
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import PathLike
from apir_shield_ros.shield import ModeModel, Redistributor, ShieldBatch

APIRSource: TypeAlias = APIR | PathLike | Mapping[str, Any]
ShieldSource: TypeAlias = ModeModel | PathLike | Mapping[str, Any]

# An `APIR` says nothing of these. They let it run in training, and are never written.
_WITHOUT_A_NODE = {"interface": "position", "max_tracking_error": math.inf}
_USUAL_RATE, _USUAL_TIMEOUT, _TIMEOUT_STEPS = 500, 0.1, 5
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
        if self.path is not None:
            for section in sections:
                _keep_references(section.values, self.path.parent, Path(path).absolute().parent)
        if changes:
            self._own_section(sections).values.update(changes)
        text = "".join(format_parameters(section.values, section.name) for section in sections)
        Path(path).write_text(text, encoding="utf-8")

    def _own_section(self, sections: list[Section]) -> Section:
        """The section that has the last word for this node, made so that no other reads it."""
        # A node without a namespace stands for that node in any.
        name = self.node if "/" in self.node[1:] else f"/**/{self.node.lstrip('/')}"
        matching = [section for section in sections if section.matches(self.node)]
        if matching[-1].name == name or "*" not in matching[-1].name:
            return matching[-1]
        final = {key: value for section in matching for key, value in section.values.items()}
        keys = [key for section in sections if section.name == name for key in section.values]
        own = Section(name, {key: final[key] for key in keys})
        sections[:] = [*(section for section in sections if section.name != name), own]
        return own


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

    def write(
        self, path: PathLike, changes: Mapping[str, Any], learned: Mapping[str, float] | None = None
    ) -> None:
        """A change that is stated for all joints replaces their own values too."""
        stated = {*self.values, *(learned or {})}
        spread = {
            name: value
            for key, value in changes.items()
            for joint in self.settings.joints
            if (name := f"limits.{joint}.{key}") in stated
        }
        changes = {**(learned or {}), **spread, **changes}
        apir_settings(self.values | changes)  # never a file that the node would refuse
        super().write(path, changes)


class ShieldConfiguration(Configuration):
    """The shield node's parameters. A bare `ModeModel` stands for the node's defaults."""

    def __init__(self, source: ShieldSource, node: str) -> None:
        super().__init__({} if isinstance(source, ModeModel) else source, node)
        if isinstance(source, ModeModel):
            self.model, self.redistributor = source, Redistributor(source.distance)
            self.samples = False
        else:
            settings = shield_settings(self.values, self.path.parent if self.path else ".")
            self.model, self.samples = settings.model, settings.selection == "sample"
            self.redistributor = Redistributor(self.model.distance, settings.beta, settings.gamma)

    def write(self, path: PathLike, changes: Mapping[str, Any]) -> None:
        folder = Path(path).parent if "model" in changes else self.model
        shield_settings(self.values | dict(changes), folder)
        super().write(path, changes)


def load_shield(
    source: ShieldSource, environments: int, node: str = "/shield"
) -> tuple[ShieldBatch, Redistributor]:
    """The allowed sets of that many environments, and the rest for `ShieldedCategorical`."""
    configuration = ShieldConfiguration(source, node)
    return ShieldBatch(configuration.model, environments), configuration.redistributor


def _keep_references(values: dict[str, Any], old: Path, new: Path) -> None:
    """A file that is named relative to the parameter file must still be found from its copy."""
    for key in _FILE_KEYS:
        name = values.get(key)
        if isinstance(name, str) and not os.path.isabs(name) and (old / name).is_file():
            values[key] = os.path.relpath(old.resolve() / name, new.resolve())


def _rounded_up(count: float) -> int:
    return math.ceil(count * (1 - 1e-9))


def _values_of(apir: APIR, dt: float) -> dict[str, Any]:
    joints = [f"joint{name}" if name.isdigit() else name for name in apir.names]
    values: dict[str, Any] = {
        "command_mode": apir.command_mode,
        # The node's defaults, raised to whole ticks in a step and whole steps in a timeout.
        "rate": _rounded_up(_USUAL_RATE * dt) / dt,
        "command_timeout": max(_rounded_up(_USUAL_TIMEOUT / dt), _TIMEOUT_STEPS) * dt,
        "joints": joints,
    }
    for key in ("lower", "upper", "neutral", "max_rate", "p1", "p2", "gamma"):
        for joint, value in zip(joints, getattr(apir, key).tolist(), strict=True):
            values[f"limits.{joint}.{key}"] = int(value) if key == "gamma" else value
    return values
