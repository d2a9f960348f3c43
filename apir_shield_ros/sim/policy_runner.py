"""Every decision of `policy_node`: which policy runs, on what observation, and when."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Input, Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND, TickGrid
from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.errors import ConfigError, MessageError, suggest
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.types import INT32, JOINT_STATE, STRING, TWIST, TWIST_TYPES
from apir_shield_ros.shield.settings import ShieldSettings
from apir_shield_ros.sim import policies
from apir_shield_ros.sim.onnx_policy import OnnxPolicy
from apir_shield_ros.sim.parameters import POLICY_PARAMETERS
from apir_shield_ros.sim.policies import Action, Observation, Policy, Pose


class PolicyRunner:
    """`values` are the node's parameters, with an ONNX file relative to `folder`.

    `modes` are the mode model's, and empty without a shield.
    """

    def __init__(self, values: Values, apir: Settings, modes: Sequence[str], folder: Path) -> None:
        values = Schema(POLICY_PARAMETERS).validate(values)
        self.source = _source(values.get("input"), apir)
        """The APIR input that the commands are for."""
        self._policy = _policy(values, apir, self.source, len(modes), folder)
        self._request: Floats | None = None
        if modes and "mode" in values:
            if values["mode"] not in modes:
                raise ConfigError(
                    f"unknown mode '{values['mode']}'; {suggest(values['mode'], modes)}"
                )
            self._request = policies.demand(list(modes).index(values["mode"]), len(modes))
        self.is_mobile = apir.output.type in TWIST_TYPES
        """Whether the joints are a Twist's axes, which odometry measures."""
        self._apir, self._rate = apir, values["rate"]
        self._measured = {
            field: Decoder(JOINT_STATE, apir.joints, field) for field in ("position", "velocity")
        }
        self._outputs = Decoder(apir.output.type, apir.joints, apir.interface.channel)
        self._start_afresh(0)

    def _start_afresh(self, now: int) -> None:
        unknown = np.full(len(self._apir.joints), np.nan)
        positions = np.zeros_like(unknown) if self.is_mobile else unknown.copy()
        self._state = {"position": positions, "velocity": unknown.copy()}
        self._last_output = unknown
        self._pose: Pose | None = None
        self._now, self._grid = now, TickGrid(self._rate, now)

    def on_joint_state(self, message: Any, now: int) -> Action | None:
        """What to send, if anything is due. A policy that hears no robot is silent."""
        if self._now - now > SECOND // 10:  # several publishers do not stamp quite in order
            self._start_afresh(now)
        self._now = now
        for field, decoder in self._measured.items():
            with suppress(MessageError):  # it may be another publisher's, or lack the field
                _take(decoder, message, self._state[field])
        positions = self._state["position"]
        if np.isnan(positions).any() or not self._grid.advance(now):
            return None
        rest = positions if self._apir.interface.holds else self._apir.stop_value
        last = np.where(np.isnan(self._last_output), rest, self._last_output)
        velocities = self._state["velocity"].copy()
        action = self._policy(
            Observation(now / SECOND, positions.copy(), velocities, last, self._pose)
        )
        if action is not None and action.logits is None:
            return Action(action.command, self._request)
        return action

    def on_output(self, message: Any) -> None:
        """A message from the actuator topic."""
        with suppress(MessageError):
            _take(self._outputs, message, self._last_output)

    def on_odometry(self, message: Any) -> None:
        """An Odometry whose origin is the dock."""
        place, q = message.pose.pose.position, message.pose.pose.orientation
        self._pose = Pose.of(place.x, place.y, (q.w, q.x, q.y, q.z))
        decoder = Decoder(TWIST, self._apir.joints, "velocity")
        _take(decoder, message.twist.twist, self._state["velocity"])


def mode_request(shield: ShieldSettings, logits: Floats) -> Floats | str | int:
    """Logits as the data that the shield takes: an array, a mode's index or its name."""
    if shield.input_type == INT32:
        return int(logits.argmax())
    if shield.input_type == STRING:
        return shield.model.modes[logits.argmax()]
    if shield.input_values == "logits":
        return logits
    weights = np.exp(logits - logits.max())
    return np.asarray(weights / weights.sum())


def _take(decoder: Decoder, message: Any, into: Floats) -> None:
    slots, values, _ = decoder.decode(message)
    into[slots] = np.where(np.isfinite(values), values, into[slots])


def _source(name: str | None, apir: Settings) -> Input:
    inputs = {source.name: source for source in apir.inputs}
    name = name or (apir.inputs[0].name if len(inputs) == 1 else "policy")
    if name not in inputs:
        raise ConfigError(f"input: APIR has no input '{name}'; {suggest(name, inputs)}")
    return inputs[name]


def _policy(values: Values, apir: Settings, source: Input, modes: int, folder: Path) -> Policy:
    name, seed = values["policy"], values["seed"]
    if name.lower().endswith(".onnx"):
        path = folder / Path(name).expanduser()
        return OnnxPolicy(path, len(apir.joints), len(source.joints), modes)
    examples: dict[str, Callable[[], Policy]] = {
        "sweep": lambda: policies.Sweep(apir, source),
        "bad": lambda: policies.Bad(apir, source, modes, seed),
        "greedy": lambda: policies.Greedy(apir, source, seed),
        "homing": lambda: policies.Homing(apir, source),
    }
    if name not in examples:
        raise ConfigError(
            f"policy '{name}' is no .onnx file and no example; {suggest(name, examples)}"
        )
    return examples[name]()
