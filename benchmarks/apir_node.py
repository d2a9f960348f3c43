"""The APIR node at 1 kHz beside a plain rclpy timer with np.clip and a low-pass filter.

The two run in turn, under a noisy 50 Hz policy. This process plays policy and robot, and records.
"""

import argparse
import os
import time

import numpy as np
from _nodes import Recorder, cpu_nanoseconds, print_row, private_ros, start_peer
from rclpy.serialization import serialize_message

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.messages import types
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.nodes.transport import new_message

COMMAND_PERIOD = 0.01973  # out of step with the ticks, so that delays sample every phase
EVERYTHING = {"max_acceleration": 200, "max_tracking_error": 2, "limits.j0.max_acceleration": 1e9}
VELOCITIES = {"interface": "velocity", "max_slowdown_rate": 30}
AXES = ["linear_x", "angular_z"]
# Name: joints, our parameters, the rate of joint_states, and whether the peer reads them too.
MAIN = {
    "12 joints": (12, {}, 100, False),
    "29 joints": (29, {}, 100, False),
    "12 joints, acceleration, tracking at 100 Hz": (12, EVERYTHING, 100, False),
    "12 joints, acceleration, both track at 1 kHz": (12, EVERYTHING, 1000, True),
    "29 velocities, with a watchdog": (29, VELOCITIES, 100, False),
}
OTHERS = {
    "12 joints, without numba": (12, {}, 100, False),
    "12 joints, acceleration, tracking, without numba": (12, EVERYTHING, 100, False),
    "12 joints, target mode": (12, {"command_mode": "target"}, 100, False),
    "12 joints, gamma = 4": (12, {"gamma": 4}, 100, False),
    "300 joints": (300, {}, 100, False),
    "12 efforts, Float32 in": (
        12,
        {"interface": "effort", "stop_value": 0, "inputs.policy.type": types.FLOAT32_ARRAY},
        100,
        False,
    ),
    "JointState in and out": (
        12,
        {"inputs.policy.type": types.JOINT_STATE, "output.type": types.JOINT_STATE},
        100,
        False,
    ),
    "JointTrajectory out": (12, {"output.type": types.TRAJECTORY}, 100, False),
    "Twist in, TwistStamped out": (
        2,
        {"interface": "velocity", "joints": AXES}
        | {"inputs.policy.type": types.TWIST, "output.type": types.TWIST_STAMPED},
        100,
        False,
    ),
}


def parameters(joints, extra):
    values = {
        "joints": [f"j{index}" for index in range(joints)],
        "interface": "position",
        "command_mode": "direct",
        "rate": 1000,
        "lower": -0.5,
        "upper": 1.0,
        "max_rate": 20,
        "inputs.policy.type": types.FLOAT64_ARRAY,
        "output.type": types.FLOAT64_ARRAY,
    }
    tracking = {} if "interface" in extra else {"max_tracking_error": np.inf}
    return values | tracking | extra


def serialized(values, message_type, numbers):
    output = Output("", message_type, tuple(values["joints"]), "position")
    return serialize_message(build_message(new_message, output, numbers, 0))


def measure(start, values, state_rate, seconds):
    """CPU a tick, ticks delivered, p99 jitter, and the median and p99 delay; times in us."""
    joints, rng = values["joints"], np.random.default_rng(0)
    numbers = rng.normal(0, 0.5, (200, len(joints)))
    numbers[:, 0] = np.resize([1, -0.5], 200)  # each command turns joint 0 round
    commands = [serialized(values, values["inputs.policy.type"], row) for row in numbers]
    state = serialized(values, types.JOINT_STATE, np.zeros(len(joints)))
    with private_ros() as ros:
        process = start(ros)
        recorder = Recorder(ros, values["output.type"])
        policy = ros.publisher(values["inputs.policy.type"], "policy/command")
        robot = ros.publisher(types.JOINT_STATE, "joint_states")
        sent = []

        def drive(duration):
            next_command = next_state = time.monotonic()
            end = next_command + duration
            while (now := time.monotonic()) < end:
                if now >= next_command:
                    sent.append(time.time_ns())
                    policy.publish(commands[(len(sent) - 1) % 200])
                    next_command += COMMAND_PERIOD
                if now >= next_state:
                    robot.publish(state)
                    next_state += 1 / state_rate
                time.sleep(max(min(next_command, next_state) - time.monotonic(), 0))

        ros.wait_for(lambda: drive(0.1) or recorder.take()[0], "the first output")
        drive(1.2)
        recorder.take()
        begin, cpu = time.time_ns(), cpu_nanoseconds(process)
        drive(seconds)
        end, cpu = time.time_ns(), cpu_nanoseconds(process) - cpu
        times, messages = recorder.take()

    decoder = Decoder(values["output.type"], joints[:1], values["interface"])
    array = values["output.type"] == types.FLOAT64_ARRAY
    path = np.array([m.data[0] if array else decoder.decode(m).values[0] for m in messages])
    times = np.array(times)
    delays = []
    for index, moment in enumerate(sent):
        turned = (times[1:] > moment) & (np.diff(path) * numbers[index % 200, 0] > 0)
        if moment > begin and turned.any():
            delays.append((times[1:][turned][0] - moment) / 1e3)
    times = times[(times >= begin) & (times < end)]
    jitter = np.percentile(abs(np.diff(times) / 1e3 - 1000), 99)
    delivered = (len(times) - 1) / round((times[-1] - times[0]) / 1e6)
    return cpu / 1e3 / len(times), 100 * delivered, jitter, *np.percentile(delays, [50, 99])


def compare(name, case, rounds, seconds):
    joints, extra, state_rate, peer_tracks = case
    ours, plain = parameters(joints, extra), parameters(joints, {})
    flags = ["tracks"] * peer_tracks

    def start_ours(ros):
        if "watchdog" in name:
            ros.start("watchdog")
        os.environ["NUMBA_DISABLE_JIT"] = str(int("without numba" in name))
        return ros.start("apir", ours)

    runs = [
        (
            measure(start_ours, ours, state_rate, seconds),
            measure(
                lambda ros: start_peer(ros, "plain", joints, *flags), plain, state_rate, seconds
            ),
        )
        for _ in range(rounds)
    ]
    a, b = np.median(runs, axis=0)
    pairs = [f"{x:.{d}f} / {y:.{d}f}" for x, y, d in zip(a, b, (0, 2, 0, 0, 0), strict=True)]
    print_row(name, pairs[0], f"{a[0] / b[0]:.2f}", *pairs[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="DDS keeps at most 4.5 s of ours")
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    options = parser.parse_args()
    print("Each cell is ours / the plain node's, the median over the rounds. Times are in us.\n")
    columns = ("CPU a tick", "CPU ratio", "Delivered, %", "p99 jitter", "Median delay", "p99 delay")
    print_row("Case", *columns, header=True)
    for name, case in (MAIN | OTHERS).items():
        if options.only in name:
            compare(name, case, options.rounds if name in MAIN else 1, options.seconds)


if __name__ == "__main__":
    main()
