"""The description of each parameter of `sim_node` and `policy_node`."""

from apir_shield_ros.parameter import Parameter

_SEED = Parameter("seed", "integer", "Seeds what is random.", default=0, low=0, high=2**32)
_SIM_TIME = Parameter("use_sim_time", "boolean", "As for any ROS node.", default=False)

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
