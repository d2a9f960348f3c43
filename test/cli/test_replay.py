import pytest

pytest.importorskip("rosbags")

from replay_support import VELOCITY, array, stream, write_bag, write_config

from apir_shield_ros.cli import main


def test_the_exit_status_tells_a_pass_from_a_failure_from_bad_input(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bag("walk", stream("/action", array(3, 0), 0, 1))
    write_config(tmp_path / "params.yaml", apir=VELOCITY)

    def run(options):
        status = main(f"replay walk --config params.yaml {options}".split())
        return status, *capsys.readouterr()

    status, out, err = run("--out first")
    assert (status, out) == (2, "")
    assert "/action  std_msgs/msg/Float64MultiArray  51" in err
    remap = "--remap policy/command:=/action"
    status, out, err = run(f"--out first {remap}")
    assert (status, err) == (0, "")
    assert "100.0%  of ticks cut back" in out
    assert run(f"--out second {remap} --expect first --quiet") == (0, "", "")
    status, out, err = run(f"--out second {remap} --force --max intervention_share=0.5")
    assert status == 1
    assert "FAILED: intervention_share is 1" in err
    assert "Failed." in (tmp_path / "second/report.html").read_text(encoding="utf-8")
