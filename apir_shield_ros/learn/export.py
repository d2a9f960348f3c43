"""Writes a trained policy as the ONNX file that `policy_node` runs."""

import copy

import torch
from torch import nn

from apir_shield_ros.errors import InputError
from apir_shield_ros.files import PathLike
from apir_shield_ros.learn.layer import APIRLayer


def export_onnx(policy: nn.Module, path: PathLike, observations: int) -> None:
    """One self-contained file, for an input shaped (1, observations).

    The policy returns its raw action, or that and its raw mode logits. Neither layer belongs in
    it, since the nodes apply them on the robot.
    """
    for name, module in policy.named_modules():
        if isinstance(module, APIRLayer):
            raise InputError(
                f"the policy contains an APIRLayer ('{name}'), which the APIR node would apply a "
                "second time; export only the network in front of it"
            )
    policy = copy.deepcopy(policy).to("cpu", torch.float32).eval()
    example = torch.zeros(1, observations)
    outputs = policy(example)
    count = 1 if isinstance(outputs, torch.Tensor) else len(outputs)
    if count > 2:
        raise InputError(f"the policy must return an action and at most its logits, not {count}")
    torch.onnx.export(
        policy,
        (example,),
        str(path),
        input_names=["observation"],
        output_names=["command", "mode_logits"][:count],
        dynamo=True,
        external_data=False,
        verbose=False,
    )
