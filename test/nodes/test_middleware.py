"""How the nodes set Fast DDS up. benchmarks/stops.py measures what that buys."""

import os
import sys
from pathlib import Path

import pytest
from apir_support import VELOCITY
from launch_support import array, record_arrays, wait_until_at

from apir_shield_ros.messages.types import FLOAT64_ARRAY

USERS_PROFILE = '<dds xmlns="http://www.eprosima.com"><profiles/></dds>'


@pytest.fixture(autouse=True)
def fast_dds(ros_environment):
    if "fastrtps" not in ros_environment["RMW_IMPLEMENTATION"] or sys.platform != "linux":
        pytest.skip("this needs Fast DDS on Linux")


def maps_shared_memory(process):
    return "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()


def file_size_limit(process):
    return next(
        x for x in Path(f"/proc/{process}/limits").read_text().splitlines() if "file size" in x
    )


def drive(ros):
    node = ros.start("apir", VELOCITY | {"wait_for_watchdog": True, "command_timeout": 1})
    watchdog = ros.start("watchdog")
    ros.stream(FLOAT64_ARRAY, "policy/command", array(0.5, 0.5))
    wait_until_at(ros, record_arrays(ros, "actuator/command"), [0.5, 0.5])
    return node, watchdog


def test_the_nodes_use_no_shared_memory_and_leave_no_trace_of_that(ros):
    before = set(os.listdir("/dev/shm"))
    for process in drive(ros):
        assert not maps_shared_memory(process)
        assert "RTPS" not in process.log
        assert file_size_limit(process.pid) == file_size_limit("self")
    new = (Path("/dev/shm", name) for name in set(os.listdir("/dev/shm")) - before)
    assert not [
        path for path in new if path.name[-3:] not in ("_el", "_sl") and not path.stat().st_size
    ]


@pytest.mark.parametrize("given", ["variable", "working folder"])
def test_a_users_profile_is_left_in_force(ros, monkeypatch, tmp_path, given):
    for name in ("FASTRTPS", "FASTDDS"):
        (path := tmp_path / f"DEFAULT_{name}_PROFILES.xml").write_text(USERS_PROFILE)
        if given == "variable":
            monkeypatch.setenv(f"{name}_DEFAULT_PROFILES_FILE", str(path))
    if given == "working folder":
        monkeypatch.delenv("SKIP_DEFAULT_XML")
        monkeypatch.chdir(tmp_path)
    for process in drive(ros):
        assert maps_shared_memory(process)
        assert "note: Fast DDS is set up by" in process.log
