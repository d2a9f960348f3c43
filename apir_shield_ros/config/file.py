"""Read and write ROS parameter files, without ROS and with exactly the values that ROS sees."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from apir_shield_ros.config.scalars import format_scalar
from apir_shield_ros.config.sections import Section, Value, parse_sections
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import PathLike, read_limited


def read_sections(path: PathLike) -> list[Section]:
    """Every `ros__parameters` section of the file, in order."""
    content = read_limited(path)
    try:
        return parse_sections(content)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def read_parameters(path: PathLike, node: str = "/apir") -> dict[str, Value]:
    """The parameters that ROS would give the node of this full name, under flat dotted names.

    Where several sections match, the later one wins, however specific the earlier one is.
    """
    sections = read_sections(path)
    matching = [section for section in sections if section.matches(node)]
    if not matching:
        names = ", ".join(section.name for section in sections[:20])
        raise ConfigError(
            f"{path}: no section matches the node {node} ('/**/{node.rpartition('/')[2]}' would, "
            f"in any namespace); its sections are: {names or 'none'}"
        )
    values: dict[str, Value] = {}
    for section in matching:
        if section.doubt:
            raise ConfigError(f"{path}: {section.doubt}")
        values.update(section.values)
    return values


def parameter_options(argv: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each `--params-file` and `--param` that a node's command line passes to ROS, in order."""
    among_ros_arguments = False
    arguments = iter(argv)
    for argument in arguments:
        if argument in ("--ros-args", "--"):
            among_ros_arguments = argument == "--ros-args"
        elif among_ros_arguments and argument in ("--params-file", "--param", "-p"):
            yield "--param" if argument == "-p" else argument, next(arguments, "")


def parameter_files(argv: Iterable[str]) -> list[str]:
    """The files that a node's command line passes with `--ros-args --params-file`."""
    return [given for option, given in parameter_options(argv) if option == "--params-file"]


def stated_parameters(argv: Iterable[str], node: str) -> dict[str, Value]:
    """What a command line that ROS has accepted gives this node. The later value wins.

    ROS itself merges sections of one name where the first of them stood, so that an earlier
    section of another name can win over a later file.
    """
    values: dict[str, Value] = {}
    for option, given in parameter_options(argv):
        sections = [_rule(given)] if option == "--param" else read_sections(given)
        for section in sections:
            if section.matches(node):
                values.update(section.values)
    return values


def _rule(text: str) -> Section:
    """`name:=value`, for one node if `node:` comes before it."""
    target, _, value = text.partition(":=")
    node, _, name = target.rpartition(":")
    indented = "\n      ".join(["", *value.splitlines()])
    try:
        (parsed,) = parse_sections(f"any:\n  ros__parameters:\n    value:{indented}".encode())
    except ConfigError as error:
        raise ConfigError(f"--param {text:.80}: {str(error).partition(': ')[2]}") from None
    values = {name + key.removeprefix("value"): each for key, each in parsed.values.items()}
    return Section(node or "/**", values)


def folder_stating(paths: Iterable[PathLike], name: str, value: object) -> Path:
    """What a path is relative to: the last file that states it, or else the working folder."""
    for path in reversed(list(paths)):
        if any(name in s.values and s.values[name] == value for s in read_sections(path)):
            return Path(path).parent
    return Path()


def check_parameter_files(paths: Iterable[PathLike], node: str) -> None:
    """Refuse any file that ROS would silently ignore or misread for this node.

    Each file must match by itself: the wildcard files that launch adds would otherwise hide a
    mistyped section, and so would a base file under one with tighter limits.
    """
    for path in paths:
        read_parameters(path, node)


def format_value(value: object) -> str:
    """A scalar, sequence or array as YAML that ROS reads back; mixed numbers become floats."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return format_scalar(value)
    items = [item.item() if isinstance(item, np.generic) else item for item in value]
    if {type(item) for item in items} == {int, float}:
        items = [float(item) for item in items]
    if len({type(item) for item in items}) != 1:
        raise ConfigError(f"a ROS parameter cannot be an empty or mixed list: {value!r}")
    return f"[{', '.join(map(format_scalar, items))}]"


def format_parameters(values: Mapping[str, object], node: str = "/**/apir") -> str:
    """One section as text. The sections of several nodes can be joined into one file."""
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *groups, key = name.split(".")
        branch: Any = tree
        for group in groups:
            branch = branch.setdefault(group, {}) if isinstance(branch, dict) else branch
        if not isinstance(branch, dict) or key in branch:
            raise ConfigError(f"'{name}': one name cannot be both a value and a group")
        try:
            branch[key] = format_value(value)
        except ConfigError as error:
            raise ConfigError(f"'{name}': {error}") from None
    text = "".join(_lines({node: {"ros__parameters": tree or "{}"}}, ""))
    parse_sections(text.encode())  # refuses a name that ROS would not take
    return text


def _lines(tree: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, branch in tree.items():
        if isinstance(branch, str):
            yield f"{indent}{format_scalar(key)}: {branch}\n"
        else:
            yield f"{indent}{format_scalar(key)}:\n"
            yield from _lines(branch, indent + "  ")


def write_parameters(path: PathLike, values: Mapping[str, object], node: str = "/**/apir") -> None:
    """Write flat dotted values as a file from which ROS and `read_parameters` get them back."""
    Path(path).write_text(format_parameters(values, node), encoding="utf-8")
