"""A policy, and then a driver, beyond a link that is cut and restored.

Each host is a network namespace of this test's own, and the link leads nowhere else.
"""

import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from apir_support import POSITION, VELOCITY

from apir_shield_ros.config.file import write_parameters

NEAR, FAR = "10.213.0.1", "10.213.0.2"
PEER = """
import json, sys, time
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray as Array

rclpy.init(args=[])
node, roles, pose = rclpy.create_node("peer"), sys.argv[1:], [0.0, 0.0]

def obey(message):
    print(json.dumps([time.monotonic(), *message.data]), flush=True)
    pose[:] = message.data

if "policy" in roles:
    commands = node.create_publisher(Array, "policy/command", 1)
    node.create_timer(0.02, lambda: commands.publish(Array(data=[0.9, 0.9])))
if "listener" in roles:
    node.create_subscription(Array, "actuator/command", obey, 100)
if "encoders" in roles:
    states = node.create_publisher(JointState, "joint_states", 1)
    node.create_timer(0.01, lambda: states.publish(JointState(name=["a", "b"], position=pose)))
rclpy.spin(node)
"""


def ip(words, check=True):
    return subprocess.run(["ip", *words.split()], capture_output=True, text=True, check=check)


class Hosts:
    def __init__(self, ros):
        self.ros, self.names = ros, {NEAR: f"apir{os.getpid()}n", FAR: f"apir{os.getpid()}f"}

    def make(self):
        near, far = self.names.values()
        for name in (near, far):
            ip(f"netns add {name}")
        ip(f"link add wire netns {near} type veth peer name wire netns {far}")
        for address, name in self.names.items():
            ip(f"-n {name} address add {address}/24 dev wire")
            ip(f"-n {name} link set lo up")
            ip(f"-n {name} link set wire up")
        for name in self.names.values():  # Fast DDS passes over a link that is not yet running
            self.ros.wait_for(lambda host=name: "state UP" in ip(f"-n {host} link").stdout)

    def start(self, address, *arguments):
        from ros_support import NodeProcess

        other = f"ROS_STATIC_PEERS={FAR if address == NEAR else NEAR}"
        command = ["ip", "netns", "exec", self.names[address], "env", other, sys.executable]
        log = self.ros.folder / f"host{len(self.ros.processes)}.log"
        self.ros.processes.append(NodeProcess([*command, *arguments], log))
        return self.ros.processes[-1]

    def start_apir(self, values):
        write_parameters(file := self.ros.folder / "apir.yaml", values)
        return self.start(
            NEAR, "-m", "apir_shield_ros.nodes.apir_node", "--ros-args", "--params-file", file
        )

    def cut(self):
        """As when a cable beyond a switch is pulled: our side is up, and nobody answers."""
        ip(f"-n {self.names[FAR]} address flush dev wire")
        ip(f"-n {self.names[NEAR]} neighbour flush dev wire")
        return time.monotonic()

    def restore(self):
        ip(f"-n {self.names[FAR]} address add {FAR}/24 dev wire")
        return time.monotonic()


@pytest.fixture
def hosts(ros):
    if shutil.which("ip") is None:
        pytest.skip("the ip command is not installed")
    hosts = Hosts(ros)
    try:
        try:
            hosts.make()
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be made here: {error.stderr.strip()}")
        yield hosts
    finally:
        for process in ros.processes:
            process.terminate()
        for name in hosts.names.values():
            ip(f"netns delete {name}", check=False)


def heard(peer, since=0.0):
    """Rows of the time and the two values."""
    rows = [
        json.loads(line)
        for line in peer.log.split("\n")[:-1]
        if line.startswith("[") and line[1].isdigit()
    ]
    return np.array([row for row in rows if row[0] > since]).reshape(-1, 3)


def test_a_base_stops_when_its_policy_is_cut_off_and_ramps_when_that_is_back(ros, hosts):
    hosts.start_apir(VELOCITY | {"rate": 500, "command_timeout": 0.5, "p2": np.inf})
    driver = hosts.start(NEAR, "-c", PEER, "listener")
    recorder = hosts.start(FAR, "-c", PEER, "policy", "listener")
    ros.wait_for(lambda: len(heard(recorder)) and (heard(driver)[-1:, 1] == 0.9).any())
    cut = hosts.cut()
    ros.wait_for(lambda: (heard(driver, cut)[:, 1] == 0).sum() > 1500, "three seconds of the stop")
    restored = hosts.restore()
    ros.wait_for(lambda: (heard(driver, restored)[:, 1] == 0.9).any(), "the policy's return")
    times, speeds, _ = heard(driver, cut).T
    # A publisher that waited for the lost recorder would starve the driver for seconds.
    assert np.diff(times).max() < 0.5
    assert abs(np.diff(speeds)).max() < 0.1
    assert not heard(recorder, cut + 0.5)[:, 0].min(initial=np.inf) < restored - 0.5


def test_a_watchdog_beside_the_driver_stops_a_base_that_is_cut_off(ros, hosts):
    hosts.start_apir(VELOCITY | {"command_timeout": 0.5, "p2": np.inf, "wait_for_watchdog": True})
    hosts.start(NEAR, "-c", PEER, "policy")
    hosts.start(FAR, "-m", "apir_shield_ros.nodes.watchdog_node")
    driver = hosts.start(FAR, "-c", PEER, "listener")
    ros.wait_for(lambda: (heard(driver)[-1:, 1] == 0.9).any())
    cut = hosts.cut()
    ros.wait_for(lambda: (heard(driver, cut)[-1:, 1] == 0).any(), "the stop")
    time.sleep(1)
    restored = hosts.restore()
    # The node learns of that stop from the first answer, and then ramps up from it.
    ros.wait_for(lambda: (abs(heard(driver, restored)[:, 1] - 0.45) < 0.4).sum() > 30, "a ramp")
    ros.wait_for(lambda: heard(driver)[-1, 1] == 0.9)


def test_an_arm_holds_when_its_driver_is_cut_off_and_goes_on_from_where_that_is(ros, hosts):
    slow = {"max_rate": 0.1, "max_tracking_error": 0.2, "command_timeout": 0.5}
    node = hosts.start_apir(POSITION | slow)
    watcher = hosts.start(NEAR, "-c", PEER, "policy", "listener")
    driver = hosts.start(FAR, "-c", PEER, "listener", "encoders")
    ros.wait_for(lambda: len(heard(watcher)) and (heard(driver)[-1:, 1] > 0.05).any())
    cut = hosts.cut()
    ros.wait_for(lambda: time.monotonic() - heard(watcher)[-1, 0] > 1, "the node's silence")
    assert "no fresh position" in node.log
    left_at = heard(driver)[-1, 1]
    assert heard(watcher, cut)[:, 1].max() < left_at + 0.1
    restored = hosts.restore()
    ros.wait_for(lambda: (heard(driver, restored)[:, 1] > left_at + 0.1).any(), "its return")
    assert abs(np.diff(heard(driver, cut - 0.2)[:, 1])).max() < 0.1
