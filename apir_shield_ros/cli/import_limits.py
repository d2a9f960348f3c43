"""`apir_shield import-limits`: a commented parameter file from a robot's description."""

import math
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from pathlib import Path

from apir_shield_ros.cli.overlay import apply_overlay
from apir_shield_ros.cli.text import printable
from apir_shield_ros.cli.urdf import Joint, read_urdf
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import format_value
from apir_shield_ros.config.sections import parse_sections
from apir_shield_ros.errors import ConfigError, suggest

# Without a figure from the user, the output may lead the joint by this long at its rated speed.
# Less would starve a PD driver of torque: a leg gives way, and an arm that sags stalls.
_LEAD_SECONDS = 0.1
# The makers' usual words. A bare `hand` is left out, since some call a wrist that.
_GRIPPER = re.compile(
    r"grip|finger|knuckle|jaw|claw|thumb|pinky|hand_(index|middle|ring|little)", re.IGNORECASE
)
_UNITS = {
    "position": ("rad", "m"),
    "velocity": ("rad/s", "m/s"),
    "effort": ("N m", "N"),
}


def run(arguments: Namespace) -> int:
    _check_options(arguments)
    joints = _read(arguments.description, arguments.overlay)
    text = "".join(f"{line}\n" for line in _lines(joints, arguments))
    apir_settings(parse_sections(text.encode())[0].values)
    if arguments.out is None:
        sys.stdout.write(text)
        return 0
    out: Path = arguments.out
    if out.exists():
        if any(
            given and out.samefile(given) for given in (arguments.description, arguments.overlay)
        ):
            raise ConfigError(f"{out} is an input; choose another --out")
        if not arguments.force:
            raise ConfigError(f"{out} exists; pass --force to replace it")
    out.write_text(text, encoding="utf-8")
    print(f"Wrote {out}. Read it, then see what it means with: apir_shield check {out}")
    return 0


def _check_options(arguments: Namespace) -> None:
    if not 0 <= arguments.margin < 0.5:
        raise ConfigError(f"--margin is a share from 0 to below 0.5, not {arguments.margin:g}")
    if arguments.interface == "effort" and arguments.stop_value is None:
        raise ConfigError(
            "--interface effort needs --stop-value, the effort to apply when commands stop: "
            "0 suits a wheel, but drops an arm whose driver does not hold it against gravity"
        )
    for option, interface in (("stop_value", "effort"), ("max_tracking_error", "position")):
        if getattr(arguments, option) is not None and arguments.interface != interface:
            raise ConfigError(f"--{option.replace('_', '-')} is only for --interface {interface}")
    if arguments.max_rate is not None and not arguments.max_rate > 0:
        raise ConfigError(f"--max-rate must be above 0, not {arguments.max_rate:g}")


def _read(description: Path, overlay: Path | None) -> dict[str, Joint]:
    is_yaml = description.suffix.lower() in (".yaml", ".yml")
    joints = apply_overlay(description, None) if is_yaml else read_urdf(description)
    return apply_overlay(overlay, joints) if overlay else joints


def _choose(joints: dict[str, Joint], names: list[str] | None) -> list[Joint]:
    for name in names or ():
        if name not in joints:
            raise ConfigError(f"--joints: there is no joint '{name}'; {suggest(name, joints)}")
        if joints[name].left_out:
            raise ConfigError(f"--joints: '{name}' takes no command ({joints[name].left_out})")
    chosen = [joints[name] for name in names or joints if not joints[name].left_out]
    if not chosen:
        raise ConfigError("the description has no joint that takes a command")
    return chosen


def _lines(joints: dict[str, Joint], arguments: Namespace) -> Iterator[str]:
    chosen = _choose(joints, arguments.joints)
    sources = " and ".join(path.name for path in (arguments.description, arguments.overlay) if path)
    yield _comment(f"Limits from {sources}, with a margin of {arguments.margin * 100:g}%.")
    yield "# Read every line before a robot moves. `apir_shield check` shows what they mean."
    for joint in joints.values():
        if joint.left_out and joint.kind != "fixed":
            yield _comment(f"Left out: {joint.name} ({joint.left_out}).")
    yield "/**/apir:"
    yield "  ros__parameters:"
    yield f"    rate: {arguments.rate}  # Hz; match the driver's"
    yield f"    interface: {arguments.interface}"
    yield "    # direct: for a policy trained through APIR. target: for every other source."
    yield f"    command_mode: {arguments.command_mode}"
    if arguments.command_mode == "target":
        yield "    p2: .inf  # no lag; a finite p2 delays every command by 1/p2 seconds"
    yield "    # The order of the output, which must be that of the controller's `joints`."
    yield "    joints:"
    yield from (f"      - {format_value(joint.name)}" for joint in chosen)
    if arguments.interface == "position":
        yield "    # max_tracking_error is how far the output may be from the measured position."
    # ROS misreads a dotted key below the top level, so such names get their whole path.
    dotted = any("." in joint.name for joint in chosen)
    indent, prefix = ("    ", "limits.") if dotted else ("      ", "")
    if not dotted:
        yield "    limits:"
    for joint in chosen:
        unit = _UNITS[arguments.interface][joint.kind == "prismatic"]
        yield f"{indent}{format_value(prefix + joint.name)}:  # {unit}"
        yield from (f"{indent}  {_comment(note)}" for note in joint.notes)
        for key, value, why in _limits(joint, arguments):
            yield f"{indent}  {key}: {format_value(value)}  # {why}"


def _limits(joint: Joint, arguments: Namespace) -> Iterator[tuple[str, float, str]]:
    """Each key of one joint, with its value and where that comes from."""
    interface, margin = arguments.interface, arguments.margin
    lower, upper = _range(joint, interface)
    if interface == "position":
        inset = margin * (upper - lower)
        inner = lower + inset, upper - inset
    else:
        inner = (
            lower + margin * abs(lower),
            upper - margin * abs(upper),
        )
    yield "lower", _round(inner[0], ROUND_CEILING), f"the robot's is {lower:g}"
    yield "upper", _round(inner[1], ROUND_FLOOR), f"the robot's is {upper:g}"

    def reduced(key: str, limit: float, what: str) -> tuple[str, float, str]:
        return key, _round(limit * (1 - margin), ROUND_FLOOR), f"the {what} limit is {limit:g}"

    braking = min(joint.acceleration, joint.deceleration)
    rate, what = {
        "position": (min(joint.velocity, abs(joint.min_velocity) or math.inf), "velocity"),
        "velocity": (joint.acceleration, "acceleration"),
        "effort": (math.inf, ""),
    }[interface]
    max_rate = reduced("max_rate", rate, what)
    if arguments.max_rate is not None and arguments.max_rate <= max_rate[1]:
        yield (max_rate := ("max_rate", arguments.max_rate, "from --max-rate"))
    elif math.isfinite(rate):
        yield max_rate
    elif interface == "position":
        raise ConfigError(f"'{joint.name}' has no velocity limit; give one with --max-rate")

    if interface == "position":
        if math.isfinite(braking):
            yield reduced("max_acceleration", braking, "acceleration")
        if arguments.max_tracking_error is None:
            speed, what = (
                (rate, "the velocity limit") if math.isfinite(rate) else (max_rate[1], "max_rate")
            )
            error = _round(speed * _LEAD_SECONDS, ROUND_FLOOR)
            yield "max_tracking_error", error, f"a first guess: {_LEAD_SECONDS:g} s at {what}"
        else:
            yield "max_tracking_error", arguments.max_tracking_error, "from --max-tracking-error"
        if _GRIPPER.search(joint.name):
            yield "blocked_timeout", math.inf, "by its name a gripper, which a grasp blocks"
    elif interface == "effort":
        yield "stop_value", arguments.stop_value, "applied when commands stop"
    elif math.isfinite(joint.deceleration):
        yield reduced("max_slowdown_rate", joint.deceleration, "deceleration")


def _range(joint: Joint, interface: str) -> tuple[float, float]:
    if interface == "position":
        lower, upper = joint.lower, joint.upper
    else:
        upper = getattr(joint, interface)
        lower = max(-upper, getattr(joint, f"min_{interface}"))
    if not math.isfinite(upper - lower):
        turns = interface == "position" and joint.kind == "continuous"
        problem = (
            "is continuous, so its position has no bounds" if turns else f"has no {interface} limit"
        )
        raise ConfigError(
            f"'{joint.name}' {problem}; give it limits in an --overlay, "
            "choose another --interface, or leave it out with --joints"
        )
    if lower >= upper:
        raise ConfigError(f"'{joint.name}' has the empty {interface} range {lower:g} to {upper:g}")
    return lower, upper


def _round(value: float, direction: str) -> float:
    """Six digits, rounded to the safe side."""
    return float(Context(prec=6, rounding=direction).create_decimal(f"{value:.15g}"))


def _comment(text: str) -> str:
    return f"# {printable(text)}"
