import math
import os

import numpy as np
import pytest
from apir_support import POSITION

from apir_shield_ros import APIR
from apir_shield_ros.config.file import read_parameters, write_parameters
from apir_shield_ros.config.system import read_system
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.share import config_dir

torch = pytest.importorskip("torch")
learn = pytest.importorskip("apir_shield_ros.learn")


@pytest.mark.parametrize("name", ["fr3", "go2", "diff_drive", "effort"])
def test_an_example_file_loads_and_comes_back_the_same(tmp_path, name):
    source = config_dir() / f"{name}.yaml"
    layer = learn.APIRLayer(source, 0.02)
    assert layer(torch.zeros(len(layer.joints))).isfinite().all()
    layer.write_parameters(tmp_path / "copy.yaml")
    assert read_parameters(tmp_path / "copy.yaml") == read_parameters(source)


def test_learned_gains_come_back_with_the_other_nodes_and_their_files(tmp_path):
    source, copy = config_dir() / "sim" / "arm.yaml", tmp_path / "copy.yaml"
    layer = learn.APIRLayer(source, 0.02, learn_gains=True).double()
    layer.log_gains["p2"].data += torch.linspace(-1, 1, 7)
    layer.write_parameters(copy, {"command_timeout": 0.3})
    apir, shield = read_system(copy)
    np.testing.assert_allclose(apir.apir.p2, 20 * np.exp(np.linspace(-1, 1, 7)), rtol=1e-6)
    assert (apir.command_timeout, shield.model.modes) == (0.3, ("rest", "careful", "work"))
    assert (tmp_path / read_parameters(copy, "/sim")["model"]).samefile(source.with_suffix(".xml"))
    assert read_parameters(copy, "/policy") == read_parameters(source, "/policy")
    actions = torch.linspace(-1, 1, 7, dtype=torch.float64).expand(80, 7)
    again = learn.APIRLayer(copy, 0.02).sequence(actions, "work")
    torch.testing.assert_close(again, layer.sequence(actions, "work"), atol=1e-12, rtol=0)


def test_a_layer_from_an_apir_asks_for_what_the_node_needs(tmp_path):
    layer, path = learn.APIRLayer(APIR([-0.5, 1], [1, 2], gamma=4), 0.02), tmp_path / "new.yaml"
    with pytest.raises(ConfigError, match=r"interface|rate"):
        layer.write_parameters(path)
    assert not path.exists()
    layer.write_parameters(path, {"interface": "position", "rate": 500, "max_tracking_error": 1})
    assert torch.equal(learn.APIRLayer(path, 0.02)(torch.ones(2)), layer(torch.ones(2)))


@pytest.mark.parametrize("key", ["p2", "max_rate"])
def test_a_change_for_all_joints_is_not_hidden_by_their_own_values(tmp_path, key):
    layer, path = learn.APIRLayer(APIR([-0.5, -1], 1), 0.02), tmp_path / "new.yaml"
    layer.write_parameters(path, {"interface": "velocity", "rate": 500, key: 3})
    assert getattr(read_system(path).apir.apir, key).tolist() == [3, 3]


@pytest.mark.parametrize("section", ["/**", "/**/apir"])
def test_one_robots_changes_stay_out_of_a_section_that_another_shares(tmp_path, section):
    write_parameters(path := tmp_path / "robots.yaml", POSITION, section)
    learn.APIRLayer(path, 0.02, node="/left/apir").write_parameters(path, {"p2": 5})
    assert read_parameters(path, "/left/apir")["p2"] == 5
    assert "p2" not in read_parameters(path, "/right/apir")


def test_a_bad_change_leaves_the_file_as_it_was(tmp_path):
    write_parameters(path := tmp_path / "robot.yaml", POSITION)
    before = path.read_bytes()
    with pytest.raises(ConfigError, match="p2"):
        learn.APIRLayer(path, 0.02).write_parameters(path, {"p2": math.nan})
    assert path.read_bytes() == before


def test_the_shield_loads_with_its_gains_from_any_working_folder(tmp_path, monkeypatch):
    model = os.path.relpath(config_dir() / "modes" / "quadruped.yaml", tmp_path)
    values = {"model": model, "assume_start": True, "beta": 2.5}
    write_parameters(tmp_path / "robot.yaml", values, "/**/shield")
    monkeypatch.chdir("/")
    shields, redistributor = learn.load_shield(tmp_path / "robot.yaml", 3)
    assert shields.observe({"upright": True, "battery": 90, "heat": 50}).shape == (3, 7)
    assert (redistributor.beta, redistributor.gamma) == (2.5, 1)
