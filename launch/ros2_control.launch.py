"""A whole robot: ros2_control with one controller, and the safety nodes in front of it."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from apir_shield_ros.share import config_dir

EXAMPLES = config_dir() / "ros2_control"
HARDWARE = Path(__file__).with_name("hardware.launch.py")


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "urdf",
                default_value=str(EXAMPLES / "arm.urdf"),
                description="The robot, with a <ros2_control> tag that names its hardware plugin.",
            ),
            DeclareLaunchArgument(
                "params_file",
                default_value=str(EXAMPLES / "arm_forward.yaml"),
                description="Parameters of controller_manager, of its controller named "
                "'controller', and of the safety nodes.",
            ),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The robot's namespace."
            ),
            OpaqueFunction(function=driver),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(HARDWARE)),
                launch_arguments=[("params_file", LaunchConfiguration("params_file"))],
            ),
        ]
    )


def driver(context):
    given = context.launch_configurations
    description = Path(given["urdf"]).expanduser().read_text(encoding="utf-8-sig")
    params_file = str(Path(given["params_file"]).expanduser().resolve(strict=True))
    common = {"namespace": given["namespace"], "output": "screen"}
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[{"robot_description": ParameterValue(description, value_type=str)}],
            **common,
        ),
        Node(
            package="controller_manager",
            executable="ros2_control_node",
            parameters=[params_file],
            remappings=[("~/robot_description", "robot_description")],  # Humble's name for it
            **common,
        ),
        Node(
            package="controller_manager",
            executable="spawner",
            arguments=["joint_state_broadcaster", "controller", "--param-file", params_file],
            **common,
        ),
    ]
