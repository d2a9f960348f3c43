"""One 20 ms step of `APIRLayer` for 4096 x 12, forward and backward, against Euler sub-steps."""

import math

import torch
from _timing import median_times

from apir_shield_ros import APIR
from apir_shield_ros.learn import APIRLayer

BATCH, JOINTS, DT, SUB_STEPS, FUSED = 4096, 12, 0.02, 20, 5
LOWER, UPPER, GAIN = torch.full((JOINTS,), -0.5), torch.full((JOINTS,), 1.0), 20.0


def plain_euler(u, command, count=SUB_STEPS):
    """The equation as it is printed."""
    for _ in range(count):
        limit = torch.where(u >= 0, UPPER, LOWER)
        u = u + DT / SUB_STEPS * (GAIN * command * (1 - (u / limit) ** 2) - GAIN * u)
    return u


def tuned_euler(u, command):
    """The same, with all that is constant taken out of the loop. It takes minutes to compile."""
    step = DT / SUB_STEPS
    push, keep = command * (GAIN * step), 1 - GAIN * step
    for _ in range(SUB_STEPS):
        x = u / torch.where(u >= 0, UPPER, LOWER)
        u = keep * u + push * (1 - x * x)
    return u


def compiled_in_parts(euler):
    """Compiling all the sub-steps as one graph takes minutes."""
    part = torch.compile(euler)

    def step(u, command):
        for _ in range(SUB_STEPS // FUSED):
            u = part(u, command, FUSED)
        return u

    return step


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    layer = APIRLayer(APIR(LOWER, UPPER, GAIN, GAIN), DT)
    u = (LOWER + (UPPER - LOWER) * torch.rand(BATCH, JOINTS)).requires_grad_()
    command = torch.randn(BATCH, JOINTS, requires_grad=True)
    layer.reset(start=u.detach())
    state = layer.state

    def exact(u, command):
        return layer.step(state._replace(output=u), command).output

    def both_ways(step):
        return lambda: torch.autograd.grad(step(u, command).sum(), (u, command))

    print("| 4096 x 12, 20 ms | APIRLayer | Euler in 1 ms steps | ratio | tuned Euler | ratio |")
    print("|---|---|---|---|---|---|")
    for name, steps in (
        ("eager", (exact, plain_euler, tuned_euler)),
        ("compiled", (torch.compile(exact), compiled_in_parts(plain_euler))),
    ):
        ours, *peers = median_times(*map(both_ways, steps))
        cells = "".join(f" {peer * 1e3:.2f} ms | {peer / ours:.1f} |" for peer in peers)
        print(f"| {name} | {ours * 1e3:.2f} ms |{cells}" + " | |" * (2 - len(peers)))
    error = (exact(u, command) - plain_euler(u, command)).abs().max()
    print(f"\nEuler is off by up to {error:.2f}. It is compiled {FUSED} sub-steps to a graph.")
    under_limits()


def under_limits():
    """What the node's own numbers cost where limits act at each of its ticks."""
    values = {"interface": "position", "command_mode": "target", "p2": math.inf, "rate": 500}
    values |= {"joints": [f"j{index}" for index in range(JOINTS)], "lower": -0.5, "upper": 1.0}
    values |= {"max_rate": 2, "max_acceleration": 10, "max_tracking_error": math.inf}
    print("\n| Rate and acceleration limits, 500 Hz | The default | `every_tick=False` | ratio |")
    print("|---|---|---|---|")
    for batch in (BATCH, 64):
        action = torch.randn(batch, JOINTS, requires_grad=True)

        def both_ways(every_tick, action=action):
            layer = APIRLayer(values, DT, every_tick=every_tick)
            return lambda: torch.autograd.grad(layer.step(None, action).output.sum(), action)

        exact, coarse = median_times(both_ways(True), both_ways(False), rounds=20)
        cells = f"{exact * 1e3:.2f} ms | {coarse * 1e3:.2f} ms | {exact / coarse:.1f}"
        print(f"| {batch} x {JOINTS} | {cells} |")


if __name__ == "__main__":
    main()
