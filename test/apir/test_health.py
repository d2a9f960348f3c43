import numpy as np
from apir_support import POSITION

from apir_shield_ros.apir.health import Health, Ticks
from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.apir import apir_settings


def test_time_near_a_limit_is_judged_by_the_limits_then_in_force_and_adds_up():
    settings = apir_settings(POSITION | {"modes": ["slow"], "profiles.slow.upper": 0.4})
    health, ticks = Health(settings), Ticks(SECOND)
    assert health.digest(ticks, 2 * SECOND)["time near upper limit (s)"] == "none"
    for tick in range(200):
        output = None if tick < 20 else np.array([0.4, -0.45])
        ticks.add(tick * 1000, output, settings.limits_in("slow" if tick >= 150 else None))
    assert "rate held (Hz)" not in health.digest(ticks, SECOND)
    assert health.digest(ticks, 3 * SECOND) == {
        "rate held (Hz)": "100.0",
        "jitter p99 (us)": "198",
        "jitter max (us)": "199",
        "time near lower limit (s)": "b 1.30",
        "time near upper limit (s)": "a 0.50",
    }
    assert health.digest(ticks, 3 * SECOND)["time near upper limit (s)"] == "a 1.00"
