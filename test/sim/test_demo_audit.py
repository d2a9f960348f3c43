import numpy as np
import pytest
from sim_support import FOLDER, section

from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.demo.audit import Outputs, mode_violations, output_violations
from apir_shield_ros.shield import ModeModel

APIR = apir_settings(section("arm", "apir"))
TIMES = np.arange(1200) / APIR.rate
WALL = np.arange(1200) * 5


def broken(joint1, mode="work", kept=slice(None)):
    values = np.tile([0, 0, 0, -2.0, 0, 1.5, 0], (len(TIMES), 1))
    values[:, 0] = joint1
    outputs = Outputs(WALL[kept], TIMES[kept], values[kept])
    modes = [(time, mode) for time in WALL[::20]]
    return {kind for kind, count in output_violations(outputs, modes, APIR).items() if count}


def walk_back(speed):
    speeds = np.minimum(speed, np.maximum(0, 12 * (3 - TIMES)))
    return 2.7 - np.cumsum(speeds) / APIR.rate


@pytest.mark.parametrize(
    ("joint1", "mode", "kinds"),
    [
        (2.72, "work", set()),
        (np.sin(2 * TIMES), "work", set()),
        (np.sin(0.7 * TIMES), "careful", set()),
        (walk_back(0.7), "careful", set()),
        (2.7200001, "work", {"range"}),
        (np.sin(2.01 * TIMES), "work", {"rate"}),
        (0.1 * np.sin(11.1 * TIMES), "work", {"acceleration"}),
        (np.sin(0.71 * TIMES), "careful", {"profile"}),
        (1.501, "careful", {"profile"}),
        (walk_back(0.42), "careful", {"profile"}),
        (np.where(WALL == 500, np.nan, 0), "work", {"range", "rate", "acceleration"}),
    ],
)
def test_each_kind_of_violation_is_found_and_legal_motion_passes(joint1, mode, kinds):
    assert broken(joint1, mode) == kinds


def test_lost_messages_neither_cause_nor_hide_a_violation():
    kept = np.random.default_rng(0).random(len(TIMES)) < 0.5
    assert broken(np.sin(2 * TIMES), kept=kept) == set()
    assert broken(np.sin(2.01 * TIMES), kept=kept) == {"rate"}


def test_overheating_and_work_in_an_occupied_cell_are_found():
    spec = ModeModel.load(FOLDER / "arm_modes.yaml").spec
    readings = {"heat": [(0, 80.0), (1, 80.1)], "clear": [(0, True), (10, False)]}

    def work_until(end):
        modes = [(time + 0.5, "work" if time < end else "careful") for time in range(20)]
        return mode_violations(modes, readings, spec)

    assert work_until(11) == {"heat": 1, "clear": 0}
    assert work_until(15) == {"heat": 1, "clear": 2}
