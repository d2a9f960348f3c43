"""The exact step as one autograd node, whose backward pass is two products instead of 130."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from apir_shield_ros.apir.kernel.equation import exact_step
from apir_shield_ros.apir.kernel.riccati import Passage, Riccati, Side, advance, push_of, solve
from apir_shield_ros.apir.kernel.rows import Joint


def sloped_step(joint: Joint, riccati: Riccati, command: Tensor, u: Tensor, period: float) -> Any:
    """`exact_step` for gains that need no gradient."""
    if not (u.requires_grad or command.requires_grad):
        return exact_step(joint, riccati, command, u, period)
    apply: Callable[..., Any] = _Step.apply
    return apply(u.expand_as(command), command, joint, riccati, period)[0]


def _slopes(joint: Joint, riccati: Riccati, passage: Passage, period: float) -> tuple[Any, Any]:
    """The step's derivatives by the output before it and by the command."""
    ahead, behind = riccati.ahead, riccati.behind
    far_gap, near_gap = passage.far_gap, passage.near_gap
    end = (far_gap * behind.fade).clamp(min=behind.settled)
    time = passage.crossing.clamp(max=period)
    first, first_drive = _on_side(behind, passage.divisor, far_gap, end, end / far_gap, time)
    divisor, end = 1 + ahead.settled * passage.lead, near_gap * passage.near_fade
    second, second_drive = _on_side(
        ahead, divisor, near_gap, end, passage.near_fade, -passage.near_time
    )
    return second * first, (second * first_drive + second_drive) * (joint.p1 / joint.p2)


def _on_side(
    side: Side, divisor: Tensor, start: Tensor, end: Tensor, fade: Tensor, time: Tensor
) -> tuple[Tensor, Tensor]:
    """dx1/dx0 and twice dx1/ddrive, over a `time` in which the gap goes from `start` to `end`.

    Both follow from differentiating gap(x1) = gap(x0) fade. `divisor` is 1 + q x0.
    """
    below = 1 + side.settled * end
    ratio = (1 + side.settled**2) / below  # 1 + q x1 without cancellation
    by_state = fade * (ratio / divisor) ** 2
    pull = (1 - fade) * (1 - start * end) + 2 * time * side.decay * end * side.drive
    return by_state, pull / side.stiffness**2 * (ratio / below)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(u: Tensor, command: Tensor, joint: Joint, riccati: Riccati, period: float) -> Any:
        passage = advance(joint, riccati, u, period)
        return passage.output, *_slopes(joint, riccati, passage, period)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        u, command, ctx.joint, _, ctx.period = inputs
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(u, command, *output[1:])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> Any:
        u, command, by_state, by_command = ctx.saved_tensors
        joint, period, constants = ctx.joint, ctx.period, (None, None, None)
        if (gradient := gradients[0]) is None:
            return None, None, *constants
        if not torch.is_grad_enabled():
            return gradient * by_state, gradient * by_command, *constants

        # A second derivative is wanted, and the slopes have no graph.
        def step(u: Tensor, command: Tensor) -> Any:
            return advance(joint, solve(joint, push_of(joint, command), period), u, period).output

        return *torch.func.vjp(step, u, command)[1](gradient), *constants
