"""The description of each parameter of `sim_node` and `policy_node`."""

import math

from apir_shield_ros.parameter import Parameter

_SEED = Parameter("seed", "integer", "Seeds what is random.", default=0, low=0, high=2**32)
_SIM_TIME = Parameter("use_sim_time", "boolean", "As for any ROS node.", default=False)


def _span(group: str, what: str) -> tuple[Parameter, ...]:
    return (
        Parameter(f"{group}.joints", "names", f"The joints {what}."),
        Parameter(f"{group}.from", "number", "When that begins, on `/clock`.", "s", 0.0, low=0),
        Parameter(f"{group}.until", "number", "When it ends.", "s", math.inf, low=0),
    )


SIM_PARAMETERS = (
    Parameter("model", "text", "The MJCF file, relative to the parameter file.", required=True),
    Parameter(
        "equipment",
        "text",
        "What is simulated beside the joints: an arm's heat and cell, or a rover's battery.",
        default="none",
        choices=("none", "arm", "rover"),
    ),
    Parameter(
        "rate",
        "number",
        "How often `/clock` and `joint_states` are sent. By default APIR's rate, up to 500.",
        "Hz",
        low=1,
        high=10_000,
    ),
    Parameter(
        "speed",
        "number",
        "The most simulated seconds each second.",
        default=1.0,
        low=0.01,
        high=100,
    ),
    Parameter("viewer", "boolean", "Open MuJoCo's viewer.", default=False),
    Parameter("wheels.joints", "names", "For a Twist: the left wheel's joint, then the right's."),
    Parameter("wheels.radius", "number", "For a Twist: their radius.", "m", low=1e-3, high=100),
    Parameter("wheels.separation", "number", "For a Twist: their track.", "m", low=1e-3, high=100),
    Parameter("battery", "number", "The rover's first charge.", "%", 100.0, low=0, high=100),
    Parameter("sag", "boolean", "Switch the model's gravity compensation off.", default=False),
    Parameter("delay", "number", "From a command to the motors.", "s", 0.0, low=0, high=10),
    Parameter(
        "noise",
        "number",
        "The standard deviation of each measured position.",
        "rad or m",
        0.0,
        low=0,
        high=10,
    ),
    *_span("blocked", "that cannot move, as under a brake"),
    *_span("encoder", "whose position is reported falsely"),
    Parameter(
        "encoder.reads",
        "text",
        "What those report.",
        default="zero",
        choices=("zero", "frozen", "nan"),
    ),
    _SEED,
    _SIM_TIME,
)

POLICY_PARAMETERS = (
    Parameter("policy", "text", "sweep, bad, greedy, homing, or an `.onnx` file.", default="sweep"),
    Parameter(
        "input", "text", "The APIR input that it feeds. By default `policy`, or the only one."
    ),
    Parameter("mode", "text", "The mode to request, unless the policy chooses one itself."),
    Parameter("rate", "number", "How often it acts.", "Hz", 50.0, low=0.1, high=10_000),
    _SEED,
    _SIM_TIME,
)
