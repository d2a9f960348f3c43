"""Builds the package for pip and for colcon, which cannot read a [project] table."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

PACKAGE = "apir_shield_ros"
ROOT = Path(__file__).parent
MANIFEST = ElementTree.parse(ROOT / "package.xml").getroot()
NODES = ["apir_node", "shield_node", "watchdog_node", "sim_node", "policy_node"]
MESSAGES = ["diagnostic", "geometry", "nav", "sensor", "std", "trajectory"]
NUMBA, GYMNASIUM = "numba>=0.60", "gymnasium>=1.0"


def ros_wheels(rclpy_version, messages_version):
    """Community builds of ROS 2, for machines without an installation of it."""
    pins = [f"ros-rclpy[fastrtps]=={rclpy_version}"]
    pins += [f"ros-{name}-msgs=={messages_version}" for name in MESSAGES]
    pins += [f"ros-std-srvs=={messages_version}"]
    return [f"{pin}; sys_platform == 'linux' and platform_machine == 'x86_64'" for pin in pins]


def shared(folder, pattern):
    """Installs the matching files below `folder` to share/, keeping their layout."""
    paths = sorted(path.relative_to(ROOT) for path in (ROOT / folder).rglob(pattern))
    return [(f"share/{PACKAGE}/{path.parent}", [str(path)]) for path in paths]


setup(
    name=PACKAGE,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={"": ["py.typed", "*.css", "*.html", "*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"lib/{PACKAGE}", [f"resource/libexec/{name}" for name in ["apir_shield", *NODES]]),
        *shared("launch", "*.launch.py"),
        *shared("config", "*.*"),
    ],
    zip_safe=False,
    install_requires=["numpy>=1.21", "PyYAML>=5.4"],
    extras_require={
        "jazzy": ros_wheels("7.1.6", "5.3.6"),
        "kilted": ros_wheels("9.1.2", "5.5.1"),
        "fast": [NUMBA],
        "sim": ["mujoco>=3.2", NUMBA],
        "replay": ["rosbags>=0.11,<0.12", NUMBA],
        "onnx": ["onnxruntime>=1.17"],
        "gym": [GYMNASIUM, NUMBA],
        "learn": ["torch>=2.4", GYMNASIUM, NUMBA, "onnx", "onnxscript"],
        "experiments": ["stable-baselines3>=2.4", "sb3-contrib>=2.4", "matplotlib", "scipy"],
        # Jazzy's launch_testing plugin stops pytest 9 from starting.
        "test": ["pytest>=7.4,<9", "pytest-timeout", "coverage", "hypothesis", "scipy", "ruckig"],
        "lint": ["ruff==0.17.8", "mypy==2.5.0", "types-PyYAML"],
        "bench": ["sb3-contrib>=2.4", "scipy", "stormpy>=2"],
    },
    entry_points={
        "console_scripts": [
            f"apir_shield = {PACKAGE}.cli:main",
            *(f"{node} = {PACKAGE}.nodes.{node}:main" for node in NODES),
        ]
    },
)
