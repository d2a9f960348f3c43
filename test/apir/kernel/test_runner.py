import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from apir_support import VELOCITY

import apir_shield_ros
from apir_shield_ros import APIR, Limiter
from apir_shield_ros.apir.kernel import runner
from apir_shield_ros.errors import ConfigError

numba = pytest.importorskip("numba")


@pytest.fixture
def fresh_verdict():
    runner.why_not_compiled.cache_clear()
    yield
    runner.why_not_compiled.cache_clear()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda patch: patch.setitem(sys.modules, "numba", None), "numba"),
        (lambda patch: patch.setattr(runner, "OLDEST_NUMBA", (99, 0)), "is older than 99.0"),
        (lambda patch: patch.setattr(numba.config, "DISABLE_JIT", 1), "NUMBA_DISABLE_JIT"),
    ],
)
def test_without_a_usable_numba_it_runs_on_numpy(fresh_verdict, monkeypatch, spoil, reason):
    compiled = APIR([-0.5], [1.0]).step([0.3], [-2.0], 0.02)
    assert Limiter(VELOCITY).kernel == "numba"
    runner.why_not_compiled.cache_clear()
    spoil(monkeypatch)
    assert Limiter(VELOCITY).kernel == "numpy"
    assert APIR([-0.5], [1.0]).step([0.3], [-2.0], 0.02) == pytest.approx(compiled, abs=1e-15)
    with pytest.raises(ConfigError, match=f"cannot be compiled: .*{reason}"):
        Limiter(VELOCITY, compiled=True)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_pickled_limiter_goes_on_where_it_was(compiled):
    limiter = Limiter(VELOCITY, compiled=compiled)
    limiter.run(0.0, [[1.0, -1.0]], 0.05)
    twin = pickle.loads(pickle.dumps(limiter))
    for each in (limiter, twin):
        np.testing.assert_allclose(each.tick(0.05).velocity, [0.12, -0.12])


def test_a_pickle_from_another_kernel_is_refused_but_an_apir_loads_anywhere(monkeypatch):
    apir = APIR([-0.5], [1.0])
    expected = apir.step([0.0], [1.0], 0.02)
    limiter, apir = pickle.dumps(Limiter(VELOCITY)), pickle.dumps(apir)
    monkeypatch.setattr("apir_shield_ros.apir.kernel.compiled._DIGEST", "another")
    with pytest.raises(pickle.UnpicklingError, match="another build"):
        pickle.loads(limiter)
    monkeypatch.undo()
    assert b"compiled" not in apir
    assert pickle.loads(apir).step([0.0], [1.0], 0.02) == expected


def test_the_cache_hides_no_edit_to_the_kernel_and_may_be_damaged(tmp_path):
    package = Path(apir_shield_ros.__file__).parent
    shutil.copytree(package, tmp_path / package.name)  # with whatever numba has cached in it
    script = f"""
from apir_shield_ros import Limiter
limiter = Limiter({VELOCITY!r}, compiled=True)
limiter.command(0, [1, 1])
print(limiter.tick(0).velocity[0])
"""

    def first_output():
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", script]
        return float(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert first_output() == 0.02
    assert list((tmp_path / package.name).rglob("*advance_into*.nbi"))
    for index in (tmp_path / package.name).rglob("*.nbi"):
        index.write_bytes(b"")  # as after a power cut
    assert first_output() == 0.02
    rate = tmp_path / package.name / "apir/kernel/limits/rate.py"
    rate.write_text(rate.read_text().replace("u + max_step)", "u + max_step / 2)"))
    assert first_output() == 0.01
