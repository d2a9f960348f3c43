"""The exact step as one autograd node, whose backward pass is two products instead of 130."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from apir_shield_ros.apir.core import APIR
from apir_shield_ros.apir.flow import Flow, Joints


class SlopedFlow:
    """`APIR.flow` for direct mode, gamma = 2 and fixed gains."""

    def __init__(self, apir: APIR, joints: Joints, command: Tensor, dt: float) -> None:
        self._flow: Callable[[Tensor], Flow] = lambda command: apir.flow(joints, command, dt)
        self._command = command

    def __call__(self, u: Tensor) -> Any:
        if not (u.requires_grad or self._command.requires_grad):
            return self._flow(self._command)(u)
        apply: Callable[..., Any] = _Step.apply
        return apply(self._flow, u.expand_as(self._command), self._command)[0]

    def equilibrium(self) -> Any:
        return self._flow(self._command).equilibrium()


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(flow: Callable[[Tensor], Any], u: Tensor, command: Tensor) -> Any:
        return flow(command).with_slopes(u)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.flow = inputs[0]
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs[1:], *output[1:])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> Any:
        u, command, by_state, by_command = ctx.saved_tensors
        if (gradient := gradients[0]) is None:
            return None, None, None
        if torch.is_grad_enabled():  # a second derivative is wanted, and the slopes have no graph
            pull_back = torch.func.vjp(lambda u, command: ctx.flow(command)(u), u, command)[1]
            return None, *pull_back(gradient)
        return None, gradient * by_state, gradient * by_command
