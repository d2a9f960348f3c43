"""The joints of a URDF and the limits that it gives them."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.files import read_limited

MAX_URDF_BYTES = 16 * 2**20
_COMMANDED = ("revolute", "prismatic", "continuous")
_OTHER = ("fixed", "floating", "planar")


@dataclass
class Joint:
    """A joint's limits in SI units, infinite where unknown. Each source can only tighten them."""

    name: str
    kind: str = "revolute"
    left_out: str | None = None  # why it takes no command
    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf
    acceleration: float = math.inf
    deceleration: float = math.inf
    effort: float = math.inf
    min_velocity: float = -math.inf  # where the reverse direction has a limit of its own
    min_effort: float = -math.inf
    notes: list[str] = field(default_factory=list)

    def tighten(self, key: str, value: float) -> bool:
        """Take `value` for the limit `key`, unless that would widen it."""
        current: float = getattr(self, key)
        widens = value < current if key.startswith(("lower", "min_")) else value > current
        if not widens:
            setattr(self, key, value)
        return not widens


def read_urdf(path: Path) -> dict[str, Joint]:
    """Every joint by name, in the file's order."""
    content = read_limited(path, MAX_URDF_BYTES)
    try:
        robot = _parse(content)
        joints: dict[str, Joint] = {}
        for element in robot.findall("joint"):
            joint = _read_joint(element)
            if joints.setdefault(joint.name, joint) is not joint:
                raise ConfigError(f"the joint '{joint.name}' is defined twice")
        for element in robot.findall("ros2_control/joint"):
            if controlled := joints.get(element.get("name", "")):
                _read_command_interfaces(element, controlled)
    except _XacroError:
        raise ConfigError(
            f"{path}: this is a xacro; expand it first with: xacro {path} > robot.urdf"
        ) from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return joints


class _XacroError(Exception):
    pass


def _parse(content: bytes) -> ElementTree.Element:
    try:
        # ROS accepts blank lines before the XML declaration, and real files have them.
        robot = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        if "unbound prefix" in str(error) and b"<xacro:" in content:
            raise _XacroError from None
        raise ConfigError(f"not valid XML: {error}") from None
    if any("xacro" in element.tag.rpartition("}")[0] for element in robot.iter()):
        raise _XacroError
    if robot.tag != "robot":
        raise ConfigError(f"not a URDF: it begins with <{robot.tag}> and not <robot>")
    return robot


def _read_joint(element: ElementTree.Element) -> Joint:
    name, kind = element.get("name"), element.get("type", "")
    if not name:
        raise ConfigError("a <joint> has no name")
    _refuse_substitution(name + kind)
    if kind not in _COMMANDED + _OTHER:
        choices = suggest(kind, _COMMANDED + _OTHER)
        raise ConfigError(f"the joint '{name}' has the unknown type '{kind}'; {choices}")
    joint = Joint(name, kind, left_out=kind if kind in _OTHER else None)
    if not joint.left_out and (mimic := element.find("mimic")) is not None:
        joint.left_out = f"mimics {mimic.get('joint')}"
    if joint.left_out:
        return joint

    limit = _attributes(element, "limit", name)
    for key in ("velocity", "effort"):
        # Exporters write 0 where the designer gave no figure.
        joint.tighten(key, abs(limit.get(key, 0.0)) or math.inf)
    if kind == "continuous":
        return joint
    if limit:
        joint.lower, joint.upper = limit.get("lower", 0.0), limit.get("upper", 0.0)
    soft = _attributes(element, "safety_controller", name)
    if soft.get("soft_lower_limit") or soft.get("soft_upper_limit"):
        hard = joint.lower, joint.upper
        joint.tighten("lower", soft.get("soft_lower_limit", -math.inf))
        joint.tighten("upper", soft.get("soft_upper_limit", math.inf))
        if (joint.lower, joint.upper) != hard:
            joint.notes.append(f"soft limits; the hard ones are {hard[0]:g} to {hard[1]:g}")
    return joint


def _read_command_interfaces(element: ElementTree.Element, joint: Joint) -> None:
    for interface in element.findall("command_interface"):
        kind = interface.get("name")
        for parameter in interface.findall("param"):
            if (end := parameter.get("name")) not in ("min", "max"):
                continue
            value = _number(parameter.text or "", f"'{joint.name}': <ros2_control> {kind} {end}")
            if kind == "position":
                joint.tighten("lower" if end == "min" else "upper", value)
            elif kind in ("velocity", "effort"):
                joint.tighten("min_" + kind if end == "min" else kind, value)


def _attributes(joint: ElementTree.Element, tag: str, name: str) -> dict[str, float]:
    elements = joint.findall(tag)
    if len(elements) > 1:
        raise ConfigError(f"the joint '{name}' has more than one <{tag}>")
    wanted = ("lower", "upper", "velocity", "effort", "soft_lower_limit", "soft_upper_limit")
    return {
        key: _number(text, f"'{name}': <{tag}> {key}")
        for element in elements
        for key, text in element.items()
        if key in wanted
    }


def _number(text: str, where: str) -> float:
    _refuse_substitution(text)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise ConfigError(f"the joint {where} is '{text[:40]}', which is not a number")
    return value


def _refuse_substitution(text: str) -> None:
    if "${" in text or "$(" in text:
        raise _XacroError
