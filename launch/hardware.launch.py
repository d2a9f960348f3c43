"""The safety nodes, in front of a driver that is already running."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

SETTINGS_REFUSED = 2


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("params_file", description="The nodes' parameter file."),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The robot's namespace."
            ),
            DeclareLaunchArgument(
                "controller_topic",
                default_value="",
                description="The topic that the driver obeys; empty keeps the file's output.topic.",
            ),
            DeclareLaunchArgument(
                "use_sim_time",
                default_value="",
                description="Whether to follow /clock; empty keeps the file's choice.",
            ),
            DeclareLaunchArgument(
                "shield", default_value="false", description="Whether to start the mode shield."
            ),
            DeclareLaunchArgument(
                "watchdog",
                default_value="true",
                description="Whether to start the watchdog, which stops velocities and efforts "
                "when the APIR node is killed or frozen.",
            ),
            OpaqueFunction(function=safety_nodes),
        ]
    )


def safety_nodes(context):
    given = context.launch_configurations
    clock, own = {}, {}
    if given["use_sim_time"]:
        clock["use_sim_time"] = IfCondition(given["use_sim_time"]).evaluate(context)
    if given["controller_topic"]:
        own["output.topic"] = given["controller_topic"]
    if IfCondition(given["watchdog"]).evaluate(context):
        own["wait_for_watchdog"] = True
    common = {"package": "apir_shield_ros", "namespace": given["namespace"], "output": "screen"}
    configured = {
        **common,
        # Not through `parameters`, which would drop a missing file with only a warning.
        "ros_arguments": ["--params-file", str(Path(given["params_file"]).expanduser())],
        "on_exit": end_launch_if_refused,
    }
    return [
        Node(executable="apir_node", name="apir", parameters=[clock | own], **configured),
        Node(
            executable="shield_node",
            name="shield",
            parameters=[clock],
            condition=IfCondition(LaunchConfiguration("shield")),
            **configured,
        ),
        Node(
            executable="watchdog_node",
            name="watchdog",
            parameters=[clock],
            condition=IfCondition(LaunchConfiguration("watchdog")),
            respawn=True,
            **common,
        ),
    ]


def end_launch_if_refused(event, context):
    # After any other death the watchdog has to send the stop, and the driver has to obey it.
    if event.returncode == SETTINGS_REFUSED:
        raise RuntimeError(f"{event.process_name} refused its settings; it gave the reason above")
