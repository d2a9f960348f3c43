"""A simulated robot, an example policy, and the safety nodes between them."""

import os
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.conditions import IfCondition
from launch_ros.actions import Node, SetRemap

from apir_shield_ros.config.file import read_sections
from apir_shield_ros.isolation import loopback_environment
from apir_shield_ros.share import config_dir

ARGUMENTS = {
    "params_file": "A parameter file in place of the robot's. With a section for the shield, or "
    "for a second policy called homing, those start too.",
    "model": "An MJCF file in place of the one that the parameter file names.",
    "policy": "sweep, bad, greedy or an .onnx file in place of the parameter file's; none starts "
    "no policy, so that you can run your own.",
    "namespace": "The robot's namespace, in which it also has its own clock topic.",
}


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "robot", default_value="arm", choices=["arm", "rover"], description="The robot."
            ),
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in ARGUMENTS.items()
            ),
            DeclareLaunchArgument(
                "viewer", default_value="false", description="Whether to open MuJoCo's viewer."
            ),
            DeclareLaunchArgument(
                "network",
                default_value="false",
                description="Whether other computers may see the nodes. A real robot among them "
                "would obey the simulated policy.",
            ),
            OpaqueFunction(function=simulated_robot),
        ]
    )


def simulated_robot(context):
    given = context.launch_configurations
    file = absolute(given["params_file"] or config_dir() / "sim" / f"{given['robot']}.yaml")
    sections = {section.name.rpartition("/")[2] for section in read_sections(file)}
    sim = {"model": absolute(given["model"])} if given["model"] else {}
    if IfCondition(given["viewer"]).evaluate(context):
        sim["viewer"] = True
    policy = given["policy"]
    chosen = {"policy": absolute(policy) if "." in policy else policy} if policy else {}

    def node(executable, name, parameters):
        return Node(
            package="apir_shield_ros",
            executable=executable,
            name=name,
            namespace=given["namespace"],
            parameters=[file, parameters],
            output="screen",
            on_exit=ended,
        )

    safety_nodes = IncludeLaunchDescription(
        str(Path(__file__).with_name("hardware.launch.py")),
        launch_arguments={
            "params_file": file,
            "use_sim_time": "true",
            "shield": str("shield" in sections),
        }.items(),
    )
    return [
        GroupAction(
            [
                *([] if IfCondition(given["network"]).evaluate(context) else loopback()),
                # Two simulators on one /clock would make time leap to and fro.
                SetRemap("/clock", "clock"),
                safety_nodes,
                node("sim_node", "sim", sim),
                *([node("policy_node", "policy", chosen)] if policy != "none" else []),
                *([node("policy_node", "homing", {})] if "homing" in sections else []),
            ]
        )
    ]


def loopback():
    wanted = loopback_environment()
    return [
        *(UnsetEnvironmentVariable(name) for name in os.environ if name not in wanted),
        *(SetEnvironmentVariable(*item) for item in wanted.items() - os.environ.items()),
    ]


def absolute(path):
    return str(Path(path).expanduser().absolute())


def ended(event, context):
    if event.returncode == 2:
        raise RuntimeError(f"{event.process_name} refused its settings; it gave the reason above")
    # A policy that dies is for the safety nodes to handle; without the simulator nothing is left.
    return (
        Shutdown()
        if event.process_name.startswith("sim_node") and not context.is_shutdown
        else None
    )
