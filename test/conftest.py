"""Fixtures for all tests: seeded property tests, and a ROS domain of its own for each node test."""

import importlib.util
import os
import platform

import pytest
from hypothesis import HealthCheck, settings

from apir_shield_ros.isolation import isolated_environment

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--without-ros", action="store_true", help="deselect the tests that need ROS")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--without-ros"):
        items[:] = [item for item in items if "ros_environment" not in item.fixturenames]


@pytest.fixture
def ros_environment(monkeypatch):
    """This process and its children on loopback, in a fresh domain. Needs the real rclpy."""
    if importlib.util.find_spec("rclpy") is None:
        if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
            pytest.fail("rclpy is missing, although this platform has wheels of it")
        pytest.skip("this platform has no rclpy wheels, and no ROS 2 is sourced")
    with isolated_environment() as environment:
        for name in set(os.environ) - set(environment):
            monkeypatch.delenv(name)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield environment


@pytest.fixture
def ros(ros_environment, tmp_path):
    """A `ros_support.Harness`: it starts nodes as processes and talks to them over DDS."""
    from ros_support import Harness

    harness = Harness(tmp_path)
    yield harness
    harness.close()
