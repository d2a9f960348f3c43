"""The description of each parameter of the APIR node."""

import math
from dataclasses import replace

from apir_shield_ros.apir import interfaces
from apir_shield_ros.apir.core import COMMAND_MODES
from apir_shield_ros.apir.joint_values import (
    MAX_GAIN,
    MAX_GAMMA,
    MAX_LIMIT,
    MIN_GAIN,
    value_parameter,
)
from apir_shield_ros.apir.kernel.limits import KEYS
from apir_shield_ros.config.schema import NODE_PARAMETERS
from apir_shield_ros.messages.adapters import INPUT_TYPES, OUTPUT_TYPES
from apir_shield_ros.messages.types import FLOAT64_ARRAY
from apir_shield_ros.parameter import Parameter


def _timeout(name: str, description: str, default: float) -> Parameter:
    return Parameter(name, "number", description, "s", default, low=1e-4, high=3600, live=True)


JOINTS = Parameter("joints", "names", "The joints, in the output's order.", required=True)
MODES = Parameter("modes", "names", "Every mode that the shield may send. Leave out without one.")
STOP_TOPIC = Parameter(
    "stop_topic",
    "text",
    "A Bool that latches the stop when true. If you name another topic than the default, the node "
    "does not start until it has heard a value there.",
    default="stop",
)

GENERAL_PARAMETERS = (
    JOINTS,
    Parameter(
        "interface",
        "text",
        f"What the driver takes: {' or '.join(interfaces.BY_NAME)}.",
        required=True,
        choices=tuple(interfaces.BY_NAME),
    ),
    Parameter(
        "command_mode",
        "text",
        "Use direct for a policy that was trained through APIR, and target for any other source.",
        required=True,
        choices=COMMAND_MODES,
    ),
    Parameter("rate", "number", "How often the output is sent.", "Hz", 500.0, low=1, high=10_000),
    _timeout("command_timeout", "How long a command is obeyed.", 0.1),
    Parameter(
        "latch_after",
        "number",
        "How long a timeout may last before the stop latches.",
        "s",
        math.inf,
        low=0,
        live=True,
    ),
    _timeout("measurement_timeout", "How long a measured position counts as fresh.", 0.25),
    Parameter("measurement_topic", "text", "Where positions are measured.", default="joint_states"),
    MODES,
    _timeout("mode_timeout", "How long a mode counts as fresh; a few of the shield's ticks.", 1.5),
    Parameter("mode_topic", "text", "Where the shield sends the mode.", default="mode"),
    STOP_TOPIC,
    Parameter(
        "wait_for_watchdog",
        "boolean",
        "Velocities and efforts: do not start until a watchdog has answered. "
        "The launch files set it when they start one.",
        default=False,
    ),
    Parameter(
        "scale_together",
        "boolean",
        "Cut all velocities by one factor, which keeps a path's curvature. "
        "Needs command_mode target and one p2.",
        default=False,
        live=True,
    ),
)

JOINT_PARAMETERS = (
    *(key.parameter for key in KEYS.values()),
    value_parameter(
        "neutral",
        "Where a direct command has no effect. By default 0 if the range has it, else its middle.",
    ),
    Parameter(
        "p1",
        "number",
        "The command's gain; direct mode only.",
        "1/s",
        20.0,
        low=MIN_GAIN,
        high=MAX_GAIN,
        live=True,
    ),
    Parameter(
        "p2",
        "number",
        "The pull towards neutral, or towards the target; 1/p2 is the lag. "
        "In target mode .inf means no lag.",
        "1/s",
        20.0,
        low=MIN_GAIN,
        live=True,
    ),
    Parameter(
        "gamma",
        "integer",
        "Even; the higher, the later a direct command is compressed.",
        default=2,
        low=2,
        high=MAX_GAMMA,
        live=True,
    ),
    *dict.fromkeys(key for each in interfaces.BY_NAME.values() for key in each.parameters),
)
"""Each stands under `limits.<joint>`, or at the top for every joint that does not state it."""

PROFILE_KEYS = tuple(name for name, key in KEYS.items() if key.in_profiles)

INPUT_PARAMETERS = (
    Parameter("inputs.<input>.topic", "text", "Where commands arrive.", default="policy/command"),
    Parameter(
        "inputs.<input>.type",
        "text",
        "The commands' message type.",
        default=FLOAT64_ARRAY,
        choices=INPUT_TYPES,
    ),
    Parameter(
        "inputs.<input>.joints", "names", "The joints that it drives, in its order. By default all."
    ),
    *(
        Parameter(
            f"inputs.<input>.{key}",
            "numbers",
            "The command is offset + scale * value. One number, or one for each of its joints.",
            default=default,
            low=-MAX_LIMIT,
            high=MAX_LIMIT,
        )
        for key, default in (("scale", 1.0), ("offset", 0.0))
    ),
    Parameter("inputs.<input>.modes", "names", "The modes in which it is obeyed. By default all."),
)

OUTPUT_PARAMETERS = (
    Parameter("output.topic", "text", "The driver's command topic.", default="actuator/command"),
    Parameter(
        "output.type",
        "text",
        "The driver's message type.",
        default=FLOAT64_ARRAY,
        choices=OUTPUT_TYPES,
    ),
    Parameter("output.frame_id", "text", "The header's frame, for types that have one."),
    Parameter(
        "output.time_from_start",
        "number",
        "When a JointTrajectory's one point is due. By default two periods. For a controller "
        "that does not interpolate, the node makes it 0.",
        "s",
        low=1e-6,
        high=10,
    ),
    Parameter(
        "output.silent_when_stopped",
        "boolean",
        "Send nothing once a timeout's stop is complete, so that twist_mux can give way.",
        default=False,
    ),
)

PARAMETERS = (
    *GENERAL_PARAMETERS,
    *JOINT_PARAMETERS,
    *(replace(key, name=f"limits.<joint>.{key.name}", default=None) for key in JOINT_PARAMETERS),
    *(
        replace(key, name=f"profiles.<mode>.{joint}{key.name}")
        for key in JOINT_PARAMETERS
        if key.name in PROFILE_KEYS
        for joint in ("", "<joint>.")
    ),
    *INPUT_PARAMETERS,
    *OUTPUT_PARAMETERS,
    *NODE_PARAMETERS,
)
