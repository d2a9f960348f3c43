"""config_dir() in each layout that an installer produces."""

import runpy
import shutil
from pathlib import Path

import pytest

from apir_shield_ros import share


def config_dir_from(site):
    package = site / "apir_shield_ros"
    package.mkdir(parents=True)
    return runpy.run_path(shutil.copy(share.__file__, package))["config_dir"]()


def test_the_shipped_files_are_found():
    shipped = Path(__file__).parents[1] / "config" / "ros2_control" / "arm.urdf"
    assert (share.config_dir() / "ros2_control" / "arm.urdf").read_text() == shipped.read_text()


@pytest.mark.parametrize(
    "site", ["lib/python3.12/site-packages", "local/lib/python3.10/dist-packages", "."]
)
def test_an_install_uses_its_own_share_folder(tmp_path, site):
    config = tmp_path / "share" / "apir_shield_ros" / "config"
    config.mkdir(parents=True)
    (tmp_path / site / "config").mkdir(parents=True)  # another distribution's top-level package
    assert config_dir_from(tmp_path / site) == config


def test_a_broken_install_says_what_is_missing(tmp_path):
    with pytest.raises(FileNotFoundError, match="share/apir_shield_ros/config"):
        config_dir_from(tmp_path)
