import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from apir_shield_ros import APIR
from apir_shield_ros.errors import InputError

torch = pytest.importorskip("torch")
learn = pytest.importorskip("apir_shield_ros.learn")
runtime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")


def test_one_file_gives_what_the_policy_gives_and_the_policy_is_untouched(tmp_path):
    policy = torch.nn.Sequential(torch.nn.Linear(6, 2), torch.nn.Dropout(0.5)).double()
    learn.export_onnx(policy, tmp_path / "policy.onnx", 6)
    assert (policy.training, policy[0].weight.dtype) == (True, torch.float64)
    (path,) = tmp_path.iterdir()
    seen = torch.arange(6.0)[None]
    (command,) = runtime.InferenceSession(path).run(["command"], {"observation": seen.numpy()})
    np.testing.assert_allclose(command, policy[0](seen.double()).detach(), atol=1e-5)


def test_a_policy_that_would_be_limited_twice_is_refused(tmp_path):
    policy = torch.nn.Sequential(torch.nn.Linear(3, 1), learn.APIRLayer(APIR(-1, 1), 0.02))
    with pytest.raises(InputError, match="a second time"):
        learn.export_onnx(policy, tmp_path / "policy.onnx", 3)


def test_the_example_trains_exports_and_reaches_its_goal_under_the_nodes(ros_environment, tmp_path):
    pytest.importorskip("mujoco")
    command = [sys.executable, Path(__file__).parents[2] / "examples/reach.py", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    # The arm starts over 1 rad from the goal.
    assert float(re.search(r"worst joint ends (\S+) rad", result.stdout)[1]) <= 0.03
    assert re.search(r"heard: .*(careful|work)", result.stdout)
