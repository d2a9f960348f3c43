"""The APIR node as a torch module, which gradients pass through."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from apir_shield_ros.apir.joint_values import MAX_GAIN, MIN_GAIN
from apir_shield_ros.apir.kernel.action import act
from apir_shield_ros.apir.kernel.equation import exact_step
from apir_shield_ros.apir.kernel.memory import memory_of, read, write
from apir_shield_ros.apir.kernel.rows import Command, Motion
from apir_shield_ros.apir.kernel.step import at_rest
from apir_shield_ros.arrays import dtype_and_device, is_tracing, require_joints
from apir_shield_ros.errors import ConfigError, InputError
from apir_shield_ros.files import PathLike
from apir_shield_ros.learn.configuration import APIRConfiguration, APIRSource
from apir_shield_ros.learn.layer_state import TICKS_KEY, LayerState, fit_saved_state
from apir_shield_ros.learn.plan import Constants, Plan, in_mode
from apir_shield_ros.learn.slopes import sloped_step

Mode = str | int | Tensor | None


class APIRLayer(nn.Module):
    """Turns a policy's actions, one every `dt` seconds, into what the APIR node would send.

    `source` is the node's parameter file, its flat values, or an `APIR`. Actions are shaped
    (..., joints) in the order and units of the input `input`; outputs are in the node's order, in
    float64 for float64 actions and otherwise in float32. Without `every_tick`, the limits
    act once a step and not at the node's own rate, which is quicker and gives other numbers.
    """

    def __init__(
        self,
        source: APIRSource,
        dt: float,
        *,
        learn_gains: bool = False,
        every_tick: bool = True,
        input: str | None = None,
        node: str = "/apir",
    ) -> None:
        super().__init__()
        self.configuration = APIRConfiguration(source, dt, node)
        self.plan = Plan(self.configuration.settings, dt, input, every_tick)
        self.joints, self.action_joints = self.plan.joints, self.plan.input.joints
        self.modes = self.configuration.settings.modes
        self.log_gains = nn.ParameterDict()
        apir = self.plan.apir
        if learn_gains:
            if np.isinf(apir.p2).any():
                raise ConfigError("an infinite p2 cannot be learned; start from a finite one")
            for key in ("p1", "p2") if apir.command_mode == "direct" else ("p2",):
                self.log_gains[key] = torch.tensor(np.log(getattr(apir, key)).tolist())
        for name in LayerState._fields:
            self.register_buffer(name, torch.empty(0))
        self.register_buffer(TICKS_KEY, torch.tensor(self.plan.ticks))
        self._constants: dict[tuple[Any, Any], Constants] = {}
        self.register_load_state_dict_pre_hook(_adopt_shapes)  # type: ignore[no-untyped-call]
        self._prepare_constants()

    def forward(self, action: Tensor, mode: Mode = None, measured: Tensor | None = None) -> Tensor:
        """Advance the state by one action, and return the output.

        `mode` is a name or each environment's index in `modes`; it is required if there are any.
        Without `measured` positions, the robot is taken to follow exactly. An action with a NaN or
        an infinity is ignored, as in the node: the last one holds until `command_timeout`.
        """
        state = self.step(self.state, action, mode, measured)
        self.state = state
        output: Tensor = state.output.clone()  # the caller may change it in place
        return output

    def step(
        self,
        state: LayerState | None,
        action: Tensor,
        mode: Mode = None,
        measured: Tensor | None = None,
    ) -> LayerState:
        """`forward` as a pure function. A state of None is the default start."""
        dtype = torch.promote_types(action.dtype, torch.float32)
        action = action.to(dtype)
        plan, constants = self.plan, self._constants_like(action)
        require_joints(action, "the action", len(self.joints))
        if state is None:
            state = self._start(action)
        elif state.output.ndim > 1 and state.output.shape != action.shape:
            raise InputError(
                f"the action is shaped {tuple(action.shape)}, but the state is "
                f"{tuple(state.output.shape)}; call reset() to change the batch"
            )
        state = LayerState._make([field.to(action) for field in state])
        gains = {key: _gain(value.to(dtype)) for key, value in self.log_gains.items()}
        memory = memory_of(
            *plan.flags(is_measured=measured is not None),
            constants.joint._replace(**gains),
            *in_mode(constants, self._mode_index(mode, tuple(action.shape[:-1]))),
            Motion(state.output, state.change, state.floor, state.ceiling, state.max_acceleration),
            Command(state.command, state.age),
        )
        if measured is not None:
            write(memory, plan.window(constants.own, measured.to(action)), 0)
        has_slopes = not gains and torch.is_grad_enabled() and not torch.compiler.is_compiling()
        action = action if plan.order is None else action[..., plan.order]
        act(memory, action, plan.period, plan.ticks, sloped_step if has_slopes else exact_step)
        return _layer_state(read(memory, Motion, 0), read(memory, Command, 0))

    def sequence(
        self,
        actions: Tensor,
        mode: Mode = None,
        resets: Tensor | None = None,
        truncate: int | None = None,
    ) -> Tensor:
        """The outputs for actions shaped (steps, ..., joints).

        `resets`, shaped (steps, ...), marks the environments that start afresh before that step,
        and a tensor `mode` has that shape too. No gradient crosses a multiple of `truncate` steps.
        """
        if actions.ndim < 2 or not len(actions):
            raise InputError(f"actions must be (steps, ..., joints); it is {tuple(actions.shape)}")
        if truncate is not None and truncate < 1:
            raise InputError(f"truncate must be at least 1 step; it is {truncate}")
        outputs = []
        for index, action in enumerate(actions.unbind()):
            if truncate and index % truncate == 0:
                self.detach()
            if resets is not None:
                self.reset(resets[index])
            outputs.append(self(action, mode[index] if isinstance(mode, Tensor) else mode))
        return torch.stack(outputs)

    def reset(self, mask: Tensor | None = None, start: Tensor | None = None) -> None:
        """Start afresh where the boolean `mask`, shaped (...), is true; by default everywhere.

        `start` is the measured pose, shaped (..., joints) for the whole batch. Without one,
        positions start at neutral, and velocities and efforts at their stop value.
        """
        state = None if mask is None else self.state
        if state is None and start is None:
            self.state = None
            return
        device = self.get_buffer("output").device
        template = torch.as_tensor(start, device=device) if state is None else state.output
        template = template.to(torch.promote_types(template.dtype, torch.float32))
        pose = None if start is None else torch.as_tensor(start).to(template)
        fresh = self._start(template, pose)
        if mask is not None:
            state = self._start(template) if state is None else state
            chosen = torch.as_tensor(mask, device=template.device)
            if state.output.ndim > 1 and chosen.shape != state.output.shape[:-1]:
                batch = tuple(state.output.shape[:-1])
                raise InputError(f"mask must be shaped {batch}; it is {tuple(chosen.shape)}")
            if chosen.dtype != torch.bool:
                raise InputError(f"mask must hold booleans, not {chosen.dtype} indices")
            pairs = zip(fresh, state, strict=True)
            fresh = LayerState._make([torch.where(chosen[..., None], *pair) for pair in pairs])
        self.state = fresh

    def detach(self) -> None:
        """Keep the state and cut its gradient, as truncated backpropagation does after updates."""
        if (state := self.state) is not None:
            self.state = LayerState._make([field.detach() for field in state])

    @property
    def state(self) -> LayerState | None:
        """What the layer remembers; None while it is at the default start."""
        state = LayerState._make([getattr(self, name) for name in LayerState._fields])
        return state if state.output.shape != (0,) else None

    @state.setter
    def state(self, state: LayerState | None) -> None:
        fields = state or [self.get_buffer("output").new_empty(0)] * len(LayerState._fields)
        for name, field in zip(LayerState._fields, fields, strict=True):
            self._buffers[name] = field

    def learned_parameters(self) -> dict[str, float]:
        """The learned gains under the names that they have in a parameter file."""
        return {
            f"limits.{joint}.{key}": gain
            for key, value in self.log_gains.items()
            for joint, gain in zip(self.joints, _gain(value.cpu().double()).tolist(), strict=True)
        }

    def write_parameters(self, path: PathLike, changes: Mapping[str, Any] | None = None) -> None:
        """Write the source back as a parameter file, with the learned gains and `changes`."""
        self.configuration.write(path, changes or {}, self.learned_parameters())

    def extra_repr(self) -> str:
        plan = self.plan
        return f"joints={len(self.joints)}, dt={plan.dt:g}, {plan.apir.command_mode}"

    def __getstate__(self) -> dict[str, Any]:
        # A tensor that is part of a graph cannot be copied.
        buffers = {name: buffer.detach() for name, buffer in self.named_buffers("", False, False)}
        return {**super().__getstate__(), "_buffers": buffers}  # type: ignore[no-untyped-call]

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "APIRLayer":
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._prepare_constants()
        return self

    def _prepare_constants(self) -> None:
        """They are made with numpy, which must not happen inside a compiled graph."""
        device = self.get_buffer("output").device
        dtypes = {"meta": [], "mps": [torch.float32]}
        for dtype in dtypes.get(device.type, [torch.float32, torch.float64]):
            self._constants_like(torch.empty(0, dtype=dtype, device=device))

    def _constants_like(self, template: Tensor) -> Constants:
        if (key := dtype_and_device(template)) not in self._constants:
            self._constants[key] = self.plan.constants(template)
        return self._constants[key]

    def _start(self, template: Tensor, pose: Tensor | None = None) -> LayerState:
        """At rest with no command."""
        constants = self._constants_like(template)
        output = self.plan.start(constants.joint, pose)
        never = torch.full_like(output[..., :1], torch.inf)
        command = Command(constants.joint.neutral, never)
        return _layer_state(at_rest(output.clone(), constants.own), command)

    def _mode_index(self, mode: Mode, batch: tuple[int, ...]) -> Any:
        if mode is None or isinstance(mode, str) or not self.modes:
            return self.plan.mode_index(None if mode is None else str(mode))
        if not is_tracing(torch):
            indices = torch.as_tensor(mode)
            if indices.dtype not in (torch.int32, torch.int64) or indices.shape not in ((), batch):
                raise InputError(f"mode must be a name, an index, or indices shaped {batch}")
            if ((indices < 0) | (indices >= len(self.modes))).any():
                raise InputError(f"a mode's index must be from 0 to {len(self.modes) - 1}")
        return mode


def _layer_state(state: Motion, command: Command) -> LayerState:
    """With each field as large as the batch, so that environments can be reset one by one."""
    *fields, value = (field.expand_as(state.output) for field in (*state, command.value))
    return LayerState._make([*fields, value, command.age.expand_as(state.output[..., :1])])


def _gain(logarithm: Tensor) -> Tensor:
    # exp is kept from overflowing, where its gradient would be NaN.
    return logarithm.clamp(max=30).exp().clamp(MIN_GAIN, MAX_GAIN)


def _adopt_shapes(layer: APIRLayer, saved: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A saved state has the batch that it was saved with."""
    fit_saved_state(saved, prefix, layer.plan)
    for name in LayerState._fields:
        if prefix + name in saved:
            device = layer.get_buffer(name).device
            layer.register_buffer(name, saved[prefix + name].new_empty(0, device=device))
            layer.get_buffer(name).resize_(saved[prefix + name].shape)
