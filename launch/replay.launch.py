"""Plays a bag through the live safety nodes, on loopback and in a ROS domain of their own."""

import atexit
import os
from contextlib import ExitStack
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from rclpy.expand_topic_name import expand_topic_name

from apir_shield_ros.config.apir_parameters import STOP_TOPIC
from apir_shield_ros.config.system import read_system
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.isolation import isolated_environment
from apir_shield_ros.shield.runner import ShieldRunner
from apir_shield_ros.shield.settings import OUTPUTS

HARDWARE = Path(__file__).with_name("hardware.launch.py")
CLOCK_RATE = 200  # Hz


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A rosbag2 folder, or one file of it."),
            DeclareLaunchArgument("params_file", description="The nodes' parameter file."),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The recorded robot's namespace."
            ),
            DeclareLaunchArgument(
                "shield",
                default_value="true",
                description="Whether to run the shield, if the file sets one up. "
                "Without it the recorded modes are played.",
            ),
            DeclareLaunchArgument("rate", default_value="1.0", description="The speed of play."),
            DeclareLaunchArgument(
                "delay", default_value="3.0", description="Seconds for the nodes to start."
            ),
            DeclareLaunchArgument(
                "domain_id",
                default_value="",
                description="A ROS domain that no robot on this computer uses; empty finds one.",
            ),
            OpaqueFunction(function=replay),
        ]
    )


def replay(context):
    from rosbag2_py import Info  # here, so that --show-args works without rosbag2

    given = context.launch_configurations
    bag, params_file = (Path(given[name]).expanduser() for name in ("bag", "params_file"))
    with_shield = IfCondition(given["shield"]).evaluate(context)
    system = read_system(params_file, given["namespace"], shield=with_shield, use_sim_time=True)
    recorded = Info().read_metadata(str(bag), "").topics_with_message_count
    names = [topic.topic_metadata.name for topic in recorded if topic.message_count]
    topics = inputs(system, "/" + given["namespace"].strip("/"), names)
    clock = [] if "/clock" in topics else ["--clock", str(CLOCK_RATE)]
    pace = ["--rate", given["rate"], "--delay", given["delay"], "--disable-keyboard-controls"]
    player = ExecuteProcess(
        cmd=["ros2", "bag", "play", str(bag), *pace, *clock, "--topics", *topics],
        name="player",
        output="screen",
        on_exit=end_launch,
    )
    nodes = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(HARDWARE)),
        launch_arguments={
            "params_file": str(params_file),
            "controller_topic": "replay/actuator/command",
            "use_sim_time": "true",
            "shield": str(system.shield is not None),
            "watchdog": "false",
        }.items(),
    )
    return [GroupAction([*isolation(given["domain_id"]), nodes, player])]


def inputs(system, namespace, recorded):
    """The recorded topics that the nodes read, less those that they now write themselves."""

    def full(node, topics):
        return {expand_topic_name(topic, node, namespace) for topic in topics}

    apir = system.apir
    if apir is None:
        raise ConfigError("the parameter file sets up no APIR node")
    commands = full("apir", [source.topic for source in apir.inputs])
    if commands.isdisjoint(recorded):
        missing = " or ".join(sorted(commands))
        raise ConfigError(f"the bag has no {missing}; it has {', '.join(recorded)}")
    stop = full("apir", [apir.stop_topic])
    if apir.stop_topic != STOP_TOPIC.default and stop.isdisjoint(recorded):
        raise ConfigError(f"the bag has no {min(stop)}, without which the node does not start")
    wanted = commands | stop | full("apir", ["/clock", apir.measurement_topic, apir.mode_topic])
    if system.shield is not None:
        wanted |= full("shield", [each.topic for each in ShieldRunner(system.shield).subscriptions])
        wanted -= full("shield", OUTPUTS)
    return [topic for topic in recorded if topic in wanted]


def isolation(domain_id):
    """Renaming the output is not enough: a live robot's nodes would obey the played commands."""
    reservation = ExitStack()
    atexit.register(reservation.close)
    wanted = reservation.enter_context(isolated_environment())
    wanted["ROS_DOMAIN_ID"] = domain_id or wanted["ROS_DOMAIN_ID"]
    changed = {name: value for name, value in wanted.items() if os.environ.get(name) != value}
    return [
        *(UnsetEnvironmentVariable(name) for name in os.environ if name not in wanted),
        *(SetEnvironmentVariable(name, value) for name, value in changed.items()),
        LogInfo(msg=f"To watch on this computer: export ROS_DOMAIN_ID={wanted['ROS_DOMAIN_ID']}"),
    ]


def end_launch(event, context):
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("the bag could not be played; the player gave the reason above")
    return Shutdown(reason="the bag has ended")
