"""examples/walk.py on holosoma's G1, which `make test` installs beside the environment."""

import sys
from pathlib import Path

import pytest

from apir_shield_ros.config.file import read_parameters, write_parameters

HOLOSOMA = Path(sys.prefix) / "holosoma"
pytestmark = pytest.mark.skipif(not HOLOSOMA.is_dir(), reason="holosoma's data is not installed")


@pytest.fixture
def example(monkeypatch):
    pytest.importorskip("mujoco"), pytest.importorskip("onnxruntime")
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "examples")
    import walk

    return walk


def run(example, monkeypatch, *options):
    monkeypatch.setattr(sys, "argv", ["walk.py", *map(str, options)])
    example.main()


@pytest.mark.parametrize("push", [0, 0.4])
def test_it_walks_under_the_imported_file_as_it_does_without(example, monkeypatch, capsys, push):
    run(example, monkeypatch, HOLOSOMA, "--push", push, "--seeds", 2)
    rows = [line.split("|")[2:4] for line in capsys.readouterr().out.splitlines()[-2:]]
    for free, limited in ([float(cell.split()[0]) for cell in row] for row in rows):
        assert free > 0.3
        assert abs(limited - free) <= 0.05


def test_it_falls_under_a_narrow_window(example, monkeypatch, capsys, tmp_path):
    path = example.import_limits(example.find_policy(HOLOSOMA, "g1"), tmp_path / "robot.yaml")
    values = read_parameters(path)
    write_parameters(path, values | {key: 0.2 for key in values if key.endswith("tracking_error")})
    with pytest.raises(SystemExit, match="made it fall"):
        run(example, monkeypatch, HOLOSOMA, "--params", path, "--seeds", 1)
    assert "m/s | fell at" in capsys.readouterr().out


def test_a_folder_without_a_policy_is_named(example, monkeypatch, capsys, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        run(example, monkeypatch, tmp_path)
    assert "must be a clone of unitree_rl_gym" in capsys.readouterr().err
