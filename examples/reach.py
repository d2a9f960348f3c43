"""Train an arm to reach a pose through both layers, export it, and run it under the real nodes.

python examples/reach.py [--out out/reach] [--train-only]
"""

import argparse
import math
import os
import sys
from pathlib import Path

import torch
from torch import nn

from apir_shield_ros.isolation import isolated_environment
from apir_shield_ros.learn import APIRLayer, ShieldedCategorical, export_onnx, load_shield

CONFIG = Path(__file__).with_name("reach.yaml")
GOAL = torch.tensor([1.0, 0.4, -0.6, -1.2, 0.5, 2.0, -0.3])
PAY = torch.tensor([0.0, 0.5, 1.0])
"""For a tick at rest, careful and at work."""
DT, SERVO_LAG, ARMS, UPDATES, TOLERANCE = 0.02, 0.06, 16, 400, 0.03


class Policy(nn.Module):
    """From what `policy_node` observes to a raw action and raw mode logits."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3 * len(GOAL), 32), nn.Tanh())
        self.action, self.mode = nn.Linear(32, len(GOAL)), nn.Linear(32, len(PAY))

    def forward(self, observation):
        features = self.body(observation / 4)
        return self.action(features), self.mode(features)


def train(out):
    """Truncated backpropagation through the limiter and a servo, one tick of the shield a time."""
    policy, layer = Policy(), APIRLayer(CONFIG, DT, learn_gains=True)
    shields, redistributor = load_shield(CONFIG, ARMS)
    steps = round(shields.model.tick / DT)
    optimizer = torch.optim.Adam([*policy.parameters(), *layer.parameters()], 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, UPDATES)
    position = velocity = torch.zeros(ARMS, len(GOAL))
    for update in range(UPDATES):
        restart = torch.rand(ARMS) < (0.02 if update else 1)
        layer.reset(restart, start=GOAL + 0.6 * torch.randn(ARMS, len(GOAL)))
        shields.reset(restart)
        output = layer.state.output
        position, velocity = output.where(restart[:, None], position), velocity * ~restart[:, None]

        allowed = shields.observe({"clear": torch.rand(ARMS) < 0.98, "heat": 55.0})
        logits = policy(torch.cat([position, velocity, output], -1))[1]
        choice = ShieldedCategorical(logits, allowed, redistributor)
        mode = choice.sample()
        shields.commit(mode)
        loss = -0.1 * (choice.probs @ PAY).mean()

        for _ in range(steps):
            action = policy(torch.cat([position, velocity, output], -1))[0]
            output = layer(action, mode, measured=position.detach())
            velocity = (output - position) * -math.expm1(-DT / SERVO_LAG) / DT
            position = position + velocity * DT
            loss = loss + (position - GOAL).abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        layer.detach()
        position, velocity = position.detach(), velocity.detach()

    print(f"In training, the median joint ends {(position - GOAL).abs().median():.3f} rad away.")
    export_onnx(policy, out / "reach.onnx", observations=3 * len(GOAL))
    layer.write_parameters(out / "reach.yaml")
    print(f"Wrote {out / 'reach.onnx'} and {out / 'reach.yaml'}.")


def run(out, seconds=6.0):
    """Start the four nodes on loopback; returns the largest joint error at the end."""
    from rclpy.serialization import deserialize_message
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String

    from apir_shield_ros.demo.processes import running
    from apir_shield_ros.demo.recorder import record

    nodes = dict.fromkeys(
        ("apir", "shield", "policy", "sim"), ("--params-file", out / "reach.yaml")
    )
    topics = {
        "/clock": "rosgraph_msgs/msg/Clock",
        "/mode": "std_msgs/msg/String",
        "/joint_states": "sensor_msgs/msg/JointState",
        "/actuator/command": "sensor_msgs/msg/JointState",
    }
    with isolated_environment() as environment:
        os.environ.clear()
        os.environ.update(environment, ROS_LOG_DIR=str(out))
        with running(nodes, out) as check:
            records = record(topics, "/actuator/command", seconds, check)

    def heard(name, kind):
        return [deserialize_message(data, kind) for _, topic, data in records if topic == name]

    error = (torch.tensor(heard("/joint_states", JointState)[-1].position) - GOAL).abs().max()
    modes = ", ".join(dict.fromkeys(message.data for message in heard("/mode", String)))
    print(f"In the simulator, the worst joint ends {error:.3f} rad away.")
    print(f"The modes that were heard: {modes}.")
    return error


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("out/reach"))
    parser.add_argument("--train-only", action="store_true", help="needs neither ROS nor MuJoCo")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    train(arguments.out)
    if not arguments.train_only and not run(arguments.out) <= TOLERANCE:
        sys.exit(f"The arm did not come within {TOLERANCE} rad of the goal.")


if __name__ == "__main__":
    main()
