"""Finds the files that are installed beside the code, without needing ROS."""

from pathlib import Path


def config_dir() -> Path:
    """The shipped config/ folder, in a checkout, a pip install or a colcon install."""
    package = Path(__file__).resolve().parent
    checkout = package.parent
    if (checkout / "resource" / package.name).is_file():
        return checkout / "config"
    for prefix in package.parents:
        installed = prefix / "share" / package.name / "config"
        if installed.is_dir():
            return installed
    raise FileNotFoundError(
        f"no folder above {package} holds share/{package.name}/config; reinstall the package"
    )
