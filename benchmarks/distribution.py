"""Building, sampling, log_prob and entropy, forward and backward, against MaskableCategorical."""

import numpy as np
import torch
from _timing import median_times
from sb3_contrib.common.maskable.distributions import MaskableCategorical

from apir_shield_ros.learn import ShieldedCategorical
from apir_shield_ros.shield import Redistributor


def use(build, logits):
    def run():
        policy = build()
        loss = policy.log_prob(policy.sample()) + policy.entropy()
        torch.autograd.grad(loss.sum(), logits)

    return run


def row(batch, modes):
    logits = torch.randn(batch, modes, requires_grad=True)
    allowed = (torch.rand(batch, modes) < 0.5) | (torch.arange(modes) == 0)
    redistributor = Redistributor(abs(np.subtract.outer(range(modes), range(modes))))
    ours, *peers = median_times(
        use(lambda: ShieldedCategorical(logits, allowed, redistributor), logits),
        use(lambda: MaskableCategorical(logits=logits, masks=allowed), logits),
        use(lambda: MaskableCategorical(logits=logits, masks=allowed, validate_args=False), logits),
        rounds=200,
    )
    cells = "".join(f" {peer * 1e3:.2f} ms | {peer / ours:.1f} |" for peer in peers)
    return f"| {batch} x {modes} | {ours * 1e3:.2f} ms |{cells}"


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(
        "| batch x modes | ShieldedCategorical | MaskableCategorical | ratio | unchecked | ratio |"
    )
    print("|---|---|---|---|---|---|")
    for size in ((4096, 64), (4096, 8), (64, 8)):
        print(row(*size))


if __name__ == "__main__":
    main()
