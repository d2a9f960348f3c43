import math

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, VELOCITY, Rig

from apir_shield_ros.apir import analysis
from apir_shield_ros.config.apir import apir_settings


def test_a_lag_and_a_ramp_have_their_textbook_figures():
    values = POSITION | {"rate": 1000, "limits.a.max_rate": np.inf, "limits.b.p2": np.inf}
    response = analysis.step_response(apir_settings(values), np.array([0.8, -9]))
    np.testing.assert_allclose(response.settles_at, [0.8, -0.5])
    np.testing.assert_allclose(response.margin, [0.2, 0])
    np.testing.assert_allclose(response.rise_time, [math.log(10) / 20, 0.225], atol=1e-3)
    np.testing.assert_allclose(response.fastest_slew, [0.8 * 20, 2], rtol=0.02)


def test_a_rise_that_takes_too_long_is_infinite(monkeypatch):
    monkeypatch.setattr(analysis, "MAX_RESPONSE_TICKS", 5)
    settings = apir_settings(POSITION | {"modes": ["slow"], "profiles.slow.upper": 0.4})
    response = analysis.step_response(settings, np.array([1, 0]), "slow")
    assert response.rise_time.tolist() == [math.inf, 0]
    assert response.settles_at[0] == pytest.approx(0.4)


def test_the_rise_is_measured_from_neutral():
    values = POSITION | {"rate": 1000, "lower": -3, "upper": -1, "max_rate": np.inf}
    response = analysis.step_response(apir_settings(values), np.array([-1.5, -2]))
    np.testing.assert_allclose(response.rise_time, [math.log(10) / 20, 0], atol=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        POSITION | {"max_acceleration": 10, "lower": -5, "upper": 5},
        VELOCITY | {"limits.b.max_slowdown_rate": 0.5},
        VELOCITY | {"limits.b.max_slowdown_rate": 0.5, "scale_together": True},
        EFFORT | {"lower": 0},
    ],
)
def test_the_longest_stop_is_the_one_that_the_limiter_makes(values):
    modes = {"modes": ["work", "careful"], "profiles.careful.max_rate": 0.1, "p2": np.inf}
    rig = Rig(values | modes, pose=[0, 0])
    before = rig.run(1, [9, 9], mode_name="work")[-1]
    rig.supervisor.commands.forget()
    path = np.vstack([before, rig.run(5, mode_name="careful")])
    stop = analysis.longest_stop(rig.settings, "careful")
    np.testing.assert_allclose((path != path[-1]).sum(0) / 100, stop.seconds, atol=0.011)
    if values["interface"] != "effort":
        covered = path[-1] - before if values["interface"] == "position" else path.sum(0) / 100
        np.testing.assert_allclose(covered, stop.distance, atol=0.011)
