"""`apir_shield check`: validate a file as the node would, and say what it means."""

import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import yaml

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.cli.explain_limits import explain_limits
from apir_shield_ros.cli.explain_model import explain_model, explain_shield
from apir_shield_ros.cli.text import printable
from apir_shield_ros.config.file import read_parameters, read_sections
from apir_shield_ros.config.notes import apir_notes, shield_notes
from apir_shield_ros.config.sections import MAX_DEPTH, YAML_LOADER
from apir_shield_ros.config.system import namespaces, node_name, read_system, topic_name
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import read_limited
from apir_shield_ros.shield import ModeModel
from apir_shield_ros.shield.settings import ShieldSettings

_MODEL_KEYS = ("tick", "start", "goal", "signals", "resources")


def run(arguments: Namespace) -> int:
    path: Path = arguments.file
    if not math.isfinite(arguments.command or 0):
        raise ConfigError(f"--command must be a finite number, not {arguments.command}")
    if _is_model(path):
        lines = ["Mode model", *explain_model(ModeModel.load(path)), ""]
    else:
        lines = list(_explain_parameters(path, arguments.namespace, arguments.command))
    print(*map(printable, lines), f"{path} is valid.", sep="\n")
    return 0


def _is_model(path: Path) -> bool:
    """By its top-level keys, so that even a broken file gets the errors of its own kind."""
    depth = 0
    with suppress(yaml.YAMLError):
        for event in yaml.parse(read_limited(path), Loader=YAML_LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            word = getattr(event, "value", None)
            if word == "ros__parameters" or depth > MAX_DEPTH:
                break
            if depth == 1 and word in _MODEL_KEYS:
                return True
    return False


def _explain_parameters(path: Path, namespace: str | None, command: float | None) -> Iterator[str]:
    sections = read_sections(path)
    nodes = []
    for each in namespaces(sections) if namespace is None else [namespace]:
        system = read_system(path, each)
        if system.apir:
            nodes.append(node_name(each, "apir"))
            _refuse_feedback(path, system.apir, each)
            yield f"Node {nodes[-1]}"
            yield from explain_limits(system.apir, command)
            yield from (f"  note: {note}" for note in apir_notes(read_parameters(path, nodes[-1])))
            yield ""
        if system.shield:
            nodes.append(node_name(each, "shield"))
            yield f"Node {nodes[-1]}"
            yield from explain_shield(system.shield, system.apir)
            notes = shield_notes(read_parameters(path, nodes[-1]))
            yield from (f"  note: {note}" for note in notes)
            yield from _check_message_types(path, system.shield)
            yield ""
    if others := [s.name for s in sections if not any(map(s.matches, nodes))]:
        yield f"Not checked, being for other nodes: {', '.join(others)}"


def _refuse_feedback(path: Path, settings: Settings, namespace: str) -> None:
    """Two spellings can name one topic, which shows only in a given namespace."""
    topic = topic_name(namespace, "apir", settings.output.topic)
    for source in settings.inputs:
        if topic_name(namespace, "apir", source.topic) == topic:
            raise ConfigError(f"{path}: input '{source.name}' and the output are both on {topic}")


def _check_message_types(path: Path, shield: ShieldSettings) -> Iterator[str]:
    if find_spec("rclpy") is None:
        yield "  note: without ROS, the sources' message types and fields were not checked"
        return
    from apir_shield_ros.nodes.transport import message_class

    for name, (source, field) in shield.sources.items():
        try:
            field.check(message_class(source.type)())
        except ConfigError as error:
            raise ConfigError(f"{path}: the source of {name}: {error}") from None
