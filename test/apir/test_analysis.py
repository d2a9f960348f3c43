import math

import numpy as np
import pytest
from apir_support import POSITION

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
