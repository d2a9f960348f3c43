"""The safety nodes that one parameter file sets up, each validated as the node itself does."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import read_parameters, read_sections
from apir_shield_ros.config.sections import Section
from apir_shield_ros.config.shield import shield_settings
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.shield.settings import ShieldSettings

# A section for every node, such as `/**`, is meant for one of ours if it has this key.
_OWN_KEY = {"apir": "joints", "shield": "model"}


class System(NamedTuple):
    """None stands for a node that the file does not set up."""

    apir: Settings | None
    shield: ShieldSettings | None


def node_name(namespace: str, node: str) -> str:
    """The full name of a node, such as `/left/apir`."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise ConfigError(f"'{namespace}' is not a valid ROS namespace")
    return "/" + f"{namespace.strip('/')}/{node}".lstrip("/")


def topic_name(namespace: str, node: str, topic: str) -> str:
    """The full name of a node's absolute, relative or private (`~/`) topic."""
    if topic.startswith("/"):
        return topic
    return node_name(namespace, node + topic[1:] if topic.startswith("~") else topic)


def namespaces(sections: Sequence[Section]) -> list[str]:
    """The namespaces that the sections of our nodes name, or else one that they match."""
    paths = [s.name.strip("/").split("/") for s in sections]
    ours = [path[:-1] for path in paths if path[-1] in (*_OWN_KEY, "*", "**")]
    spelled = ("/".join(part.replace("*", "any") for part in path if part != "**") for path in ours)
    found = list(dict.fromkeys(f"/{namespace}" for namespace in spelled))
    # Beside named namespaces, a wildcard holds what they share and need not be complete.
    named = [f"/{'/'.join(path)}" for path in ours if not {"*", "**"} & set(path)]
    return [namespace for namespace in found if namespace in named] or found or ["/"]


def read_system(
    path: Path, namespace: str = "/", *, shield: bool = True, use_sim_time: bool | None = None
) -> System:
    """Without `shield`, that node is left out. `use_sim_time` overrides the file's value."""
    sections = read_sections(path)
    values = {
        node: read_parameters(path, node_name(namespace, node))
        for node in ("apir", "shield")[: 1 + shield]
        if _is_set_up(path, sections, namespace, node)
    }
    if not values:
        names = ", ".join(section.name for section in sections[:20]) or "none"
        raise ConfigError(
            f"{path}: no section sets up {node_name(namespace, 'apir')} or "
            f"{node_name(namespace, 'shield')}; its sections are: {names}. For another namespace, "
            "pass --namespace"
        )
    if use_sim_time is not None:
        values = {node: own | {"use_sim_time": use_sim_time} for node, own in values.items()}
    try:
        return System(
            apir_settings(values["apir"]) if "apir" in values else None,
            shield_settings(values["shield"], path.parent) if "shield" in values else None,
        )
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _is_set_up(path: Path, sections: Sequence[Section], namespace: str, node: str) -> bool:
    names = [section.name.rpartition("/")[2] for section in sections]
    for section, name in zip(sections, names, strict=True):
        is_meant = name == node or _OWN_KEY[node] in section.values
        if is_meant and section.matches(node_name(namespace, node)):
            return True
    for name in names:
        if name != node and get_close_matches(name.lower().removesuffix("_node"), [node], 1, 0.7):
            raise ConfigError(f"{path}: no node is called '{name}'; did you mean '{node}'?")
    return False
