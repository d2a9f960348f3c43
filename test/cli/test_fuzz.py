"""Damaged files get a clear refusal, and never a traceback."""

import random
import re

import pytest

from apir_shield_ros.cli import main

URDF = """<?xml version="1.0" encoding="utf-8"?><robot name="r">
<joint name="a" type="revolute"><limit lower="-1" upper="3" velocity="2" effort="50"/>
<safety_controller soft_lower_limit="-0.9" soft_upper_limit="2.9"/></joint>
<joint name="b" type="prismatic"><mimic joint="a"/></joint><ros2_control><joint name="a">
<command_interface name="position"><param name="max">2.5</param></command_interface>
</joint></ros2_control></robot>"""
OVERLAY = """joint_limits:
  a: &a {min_position: !degrees -90, max_position: 1.5, has_velocity_limits: true, max_velocity: 2}
  b: {<<: *a, max_acceleration: 4}
"""
PARAMETERS = """/**/apir:
  ros__parameters:
    rate: 20
    interface: velocity
    command_mode: target
    joints: [a, b]
    modes: [slow, fast]
    lower: -1
    limits: {a: {upper: 2, max_rate: 50}, b: {upper: 1.5}}
    profiles: {slow: {upper: 0.5}}
    inputs: {policy: {scale: [1.0, 2.0], modes: [fast]}}
"""
TOKENS = [
    *"{}[]:,-&*!?|>#'\"<\t\n\0\\%.0",
    *("1e308", "-1e308", "1e-320", ".nan", ".inf", "inf", "9" * 5000, "on", "é", "---\n", "&#0;"),
]
IMPORT = ("--interface", "position", "--command-mode", "target")


def damage(text, chance):
    pieces = re.split(r"(-?[\w.]+)", text)
    for _ in range(chance.randint(1, 2)):
        place = chance.randrange(len(pieces))
        pieces[place] = chance.choice([chance.choice(TOKENS), chance.choice(pieces), ""])
    return "".join(pieces)


@pytest.mark.parametrize(
    ("verb", "name", "text", "options"),
    [
        ("import-limits", "robot.urdf", URDF, IMPORT),
        ("import-limits", "limits.yaml", OVERLAY, IMPORT),
        ("check", "params.yaml", PARAMETERS, ()),
    ],
    ids=["urdf", "overlay", "parameters"],
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_passes_or_gets_one_short_message(
    tmp_path, capsys, verb, name, text, options
):
    chance, path, statuses = random.Random(0), tmp_path / name, []
    for content in [text, *(damage(text, chance) for _ in range(200))]:
        path.write_text(content, encoding="utf-8")
        statuses.append(main([verb, str(path), *options]))
        message = capsys.readouterr().err
        assert message.startswith("apir_shield: ") == (statuses[-1] == 2), content
        assert message.count("\n") <= 3, content
    assert statuses[0] == 0
    assert set(statuses) == {0, 2}
