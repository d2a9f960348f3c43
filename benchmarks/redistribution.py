"""Redistribution for 4096 x 64, forward and backward, beside the literal formula."""

import torch
from _timing import median_times

from apir_shield_ros import redistribute

BATCH, MODES = 4096, 64


def literal(logits, allowed, distance, beta, gamma):
    """The definition as it reads, with a weight for every pair of modes in every row."""
    policy = logits.softmax(-1)
    weights = (-beta * distance).exp() * (policy**gamma * allowed)[:, None, :]
    weights = weights / weights.sum(-1, keepdim=True)
    return policy * allowed + ((policy * ~allowed)[:, :, None] * weights).sum(1)


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    logits = torch.randn(BATCH, MODES, requires_grad=True)
    allowed, upstream = torch.rand(BATCH, MODES) < 0.5, torch.randn(BATCH, MODES)
    places = torch.arange(float(MODES))
    distance = (places[:, None] - places).abs()
    print("| beta, gamma | Literal | Ours | Ratio | Literal is finite |\n" + "|---" * 5 + "|")
    for beta, gamma, rounds in ((1, 1, 15), (1, 2, 9), (3, 1, 9), (500, 1, 3)):
        arguments = logits, allowed, distance, beta, gamma
        expected = literal(*arguments)
        finite = bool(expected.isfinite().all())
        if finite:
            torch.testing.assert_close(redistribute(*arguments), expected, atol=1e-5, rtol=0)

        def run(function, arguments=arguments):
            return lambda: torch.autograd.grad(function(*arguments), logits, upstream)

        # The literal formula empties the caches, so ours runs twice and the second one counts.
        rivals = run(literal), run(redistribute), run(redistribute)
        theirs, _, ours = median_times(*rivals, rounds=rounds, warm_up=1)
        times = f"{theirs * 1e3:.0f} ms | {ours * 1e3:.1f} ms | {theirs / ours:.1f}x"
        print(f"| {beta}, {gamma} | {times} | {'yes' if finite else 'no'} |")


if __name__ == "__main__":
    main()
