import pytest

from apir_shield_ros.isolation import isolated_environment


def test_runs_get_separate_domains_on_loopback_and_never_the_users_own(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv("ROS_STATIC_PEERS", "robot.invalid")
    monkeypatch.setenv("ROS_DOMAIN_ID", "60")
    with isolated_environment() as first, isolated_environment() as second:
        assert len({first["ROS_DOMAIN_ID"], second["ROS_DOMAIN_ID"], "60"}) == 3
        assert first["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert "ROS_STATIC_PEERS" not in first


@pytest.mark.parametrize(
    ("given", "used"),
    [("zenoh", "fastrtps"), ("connextdds", "fastrtps"), ("cyclonedds", "cyclonedds")],
)
def test_a_middleware_that_may_ignore_the_discovery_range_is_not_used(monkeypatch, given, used):
    monkeypatch.setenv("RMW_IMPLEMENTATION", f"rmw_{given}_cpp")
    with isolated_environment() as environment:
        assert environment["RMW_IMPLEMENTATION"] == f"rmw_{used}_cpp"
