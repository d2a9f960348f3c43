"""The shield node's parameters, and the settings that they describe."""

from pathlib import Path

from apir_shield_ros.config.schema import NODE_PARAMETERS, Schema, Values
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import PathLike
from apir_shield_ros.messages.fields import Field
from apir_shield_ros.messages.types import FLOAT64_ARRAY, REQUEST_TYPES, STRING
from apir_shield_ros.parameter import Parameter
from apir_shield_ros.shield.mode_shield import SELECTIONS
from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.redistribution import MAX_BETA, MAX_GAMMA
from apir_shield_ros.shield.settings import OUTPUTS, ShieldSettings
from apir_shield_ros.shield.spec import Resource, Signal, Source

_INPUT_TOPIC = Parameter("input.topic", "text", "Where requests arrive.", default="policy/mode")


def _weight(name: str, description: str, most: float) -> Parameter:
    return Parameter(name, "number", description, default=1.0, low=0, high=most, live=True)


def _timeout(name: str, description: str) -> Parameter:
    description += " By default 1 s, or two ticks if that is longer; .inf means for ever."
    return Parameter(name, "number", description, "s", low=1e-3, live=True)


PARAMETERS = (
    Parameter(
        "model",
        "text",
        "The mode model's file. A relative path starts at the parameter file's folder.",
        required=True,
    ),
    Parameter(
        "assume_start",
        "boolean",
        "Take the robot to be in the model's start mode whenever this node starts.",
        default=False,
    ),
    Parameter("mode_source", "text", "A String topic on which the robot keeps reporting its mode."),
    _timeout(
        "mode_source_timeout", "How long the robot may report another mode than the shield's."
    ),
    _weight("beta", "How strongly a refused mode's probability goes to nearby modes.", MAX_BETA),
    _weight("gamma", "How strongly it goes to modes that the policy prefers.", MAX_GAMMA),
    Parameter("selection", "text", "How the mode is picked.", default="argmax", choices=SELECTIONS),
    Parameter("seed", "integer", "Seeds the sampling.", default=0, low=0, high=2**31 - 1),
    _INPUT_TOPIC,
    Parameter(
        "input.type",
        "text",
        "The requests' message type: an array in the model's order, an index or a name.",
        default=FLOAT64_ARRAY,
        choices=REQUEST_TYPES,
    ),
    Parameter(
        "input.values",
        "text",
        "What an array holds.",
        default="logits",
        choices=("logits", "probabilities"),
    ),
    _timeout("input.timeout", "How long a request is held before the shield heads for the goal."),
    *NODE_PARAMETERS,
)
SCHEMA = Schema(PARAMETERS)


def shield_settings(values: Values, folder: PathLike | ModeModel = ".") -> ShieldSettings:
    """The settings that flat parameters describe.

    `folder` is where a relative `model` path starts, or else the model itself if it is solved.
    """
    values = SCHEMA.validate(values)
    mode_source = values.get("mode_source")
    if values["assume_start"] == (mode_source is not None):
        raise ConfigError(
            "exactly one of mode_source and assume_start is required. Set mode_source to a topic "
            "on which the robot reports its mode, or assume_start: true only if this node can "
            "never start in the middle of a mission"
        )
    if isinstance(folder, ModeModel):
        model = folder
    else:
        model = ModeModel.load(Path(folder) / Path(values["model"]).expanduser())
    sources = {each.name: _source("signals", each) for each in model.spec.signals}
    sources |= {each.name: _source("resources", each) for each in model.spec.resources}
    heard = [("input.topic", values["input.topic"], values["input.type"])]
    if mode_source:
        _INPUT_TOPIC.check("the mode_source topic", mode_source)
        heard.append(("mode_source", mode_source, STRING))
    heard += [(f"the source of {name}", s.topic, s.type) for name, (s, _) in sources.items()]
    _check_topics(heard)
    timeout = max(1.0, 2 * model.tick)
    if values.get("input.timeout", timeout) < model.tick:
        raise ConfigError(f"input.timeout is less than the model's tick of {model.tick:g} s")
    return ShieldSettings(
        model=model,
        sources=sources,
        mode_source=mode_source,
        mode_source_timeout=values.get("mode_source_timeout", timeout),
        beta=values["beta"],
        gamma=values["gamma"],
        selection=values["selection"],
        seed=values["seed"],
        input_topic=values["input.topic"],
        input_type=values["input.type"],
        input_values=values["input.values"],
        input_timeout=values.get("input.timeout", timeout),
        use_sim_time=values["use_sim_time"],
    )


def _source(group: str, reading: Signal | Resource) -> tuple[Source, Field]:
    where, source = f"{group}.{reading.name}.source", reading.source
    if source is None:
        raise ConfigError(f"the model needs {where}: {{topic, type, field}} to run in the node")
    _INPUT_TOPIC.check(f"{where}.topic", source.topic)
    if source.type.split("/")[1:-1] != ["msg"]:
        raise ConfigError(f"{where}.type '{source.type}' is not of the form package/msg/Name")
    try:
        return source, Field(source.field)
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}") from None


def _check_topics(heard: list[tuple[str, str, str]]) -> None:
    first: dict[str, tuple[str, str]] = {}
    for what, topic, kind in heard:
        if topic in OUTPUTS:
            raise ConfigError(f"{what} is '{topic}', which the shield itself publishes")
        other, other_kind = first.setdefault(topic, (what, kind))
        if other_kind != kind or (other != what and other == "input.topic"):
            raise ConfigError(f"{other} and {what} cannot share the topic '{topic}'")
