import math

import pytest

from apir_shield_ros import Limiter
from apir_shield_ros.cli import main
from apir_shield_ros.config.file import read_parameters

LIMIT = '<limit lower="-1" upper="3" velocity="2" effort="50"/>'


def joint(name, kind="revolute", inside=LIMIT):
    return f'<joint name="{name}" type="{kind}"><parent link="a"/>{inside}</joint>'


def robot(*parts):
    return f'<?xml version="1.0"?>\n<robot name="r">{"".join(parts)}</robot>'


@pytest.fixture
def run(tmp_path, capsys):
    """The imported parameters, or the message of a refusal."""

    def run(urdf, *options, overlay=None, interface="position", margin=0, name="robot.urdf"):
        (tmp_path / name).write_text(urdf, encoding="utf-8", newline="")
        if overlay is not None:
            (tmp_path / "overlay.yaml").write_text(overlay, encoding="utf-8", newline="")
            options = (*options, "--overlay", tmp_path / "overlay.yaml")
        fixed = f"--interface {interface} --command-mode target --margin {margin}".split()
        status = main(["import-limits", str(tmp_path / name), *fixed, *map(str, options)])
        printed = capsys.readouterr()
        if status:
            assert (status, printed.out) == (2, "")
            return printed.err
        if "--out" not in options:
            (tmp_path / "params.yaml").write_text(printed.out, encoding="utf-8")
        return read_parameters(tmp_path / "params.yaml")

    return run


def limits(parameters, *keys, name="a"):
    return tuple(parameters.get(f"limits.{name}.{key}") for key in keys)


def test_the_margin_moves_every_limit_to_the_safe_side(run):
    keys = "lower", "upper", "max_rate"
    urdf = robot(joint("a"))
    assert limits(run(urdf, margin=0.1), *keys) == (-0.6, 2.6, 1.8)
    assert limits(run(urdf, margin=0.1, interface="velocity"), *keys) == (-1.8, 1.8, None)
    effort = run(urdf, "--stop-value", 2, margin=0.1, interface="effort")
    assert limits(effort, "lower", "upper", "stop_value") == (-45, 45, 2)


def test_target_mode_has_no_lag_and_direct_mode_keeps_its_gains(run):
    assert run(robot(joint("a")))["p2"] == math.inf
    assert "p2" not in run(robot(joint("a")), "--command-mode", "direct")


@pytest.mark.parametrize(
    ("limit", "options", "window"),
    [
        (LIMIT, (), 0.2),
        (LIMIT, ("--max-rate", 0.2), 0.2),
        ('<limit lower="-0.26" upper="0.26" velocity="37"/>', (), 3.7),
        ('<limit lower="-1" upper="1"/>', ("--max-rate", 3), 0.3),
    ],
)
def test_the_window_is_a_tenth_of_a_second_at_the_rated_speed(run, limit, options, window):
    parameters = run(robot(joint("a", inside=limit)), *options, margin=0.01)
    assert limits(parameters, "max_tracking_error") == (window,)


def test_an_arm_that_sags_does_not_stall_at_a_careful_rate(run):
    limiter, position = Limiter(run(robot(joint("a")), "--max-rate", 0.2, "--rate", 100)), 0.0
    for tick in range(600):
        limiter.measure(tick / 100, [position])
        limiter.command(tick / 100, [1.0])
        position += 0.2 * (limiter.tick(tick / 100).position[0] - 0.03 - position)
    assert position == pytest.approx(0.97)


def test_soft_limits_and_those_of_ros2_control_tighten(run):
    soft = '<safety_controller soft_lower_limit="-0.5" soft_upper_limit="9" k_velocity="1"/>'
    control = """<ros2_control><joint name="a">
        <command_interface name="position"><param name="max">2.5</param></command_interface>
        <command_interface name="velocity"><param name="min">-1</param></command_interface>
        </joint></ros2_control>"""
    urdf = robot(joint("a", inside=LIMIT + soft), control)
    assert limits(run(urdf), "lower", "upper", "max_rate") == (-0.5, 2.5, 1)
    assert limits(run(urdf, interface="velocity"), "lower", "upper") == (-1, 2)


def test_a_gripper_with_five_mimic_joints_has_one_commanded_joint(run):
    mimics = [joint(f"m{i}", "continuous", '<mimic joint="a"/>') for i in range(5)]
    transmission = '<transmission><joint name="a"/></transmission>'
    urdf = robot(joint("base", "fixed", ""), joint("a"), *mimics, transmission)
    assert run(urdf)["joints"] == ["a"]


def test_a_continuous_joint_takes_velocities_but_not_positions(run):
    urdf = robot(joint("wheel", "continuous"), joint("a"))
    assert "'wheel' is continuous, so its position has no bounds" in run(urdf)
    assert run(urdf, "--joints", "a")["joints"] == ["a"]
    assert run(urdf, interface="velocity")["joints"] == ["wheel", "a"]


def test_an_overlay_tightens_and_fills_in_but_never_widens(run):
    overlay = """/**/node:
      ros__parameters:
        joint_limits:
          a: &common {has_velocity_limits: true, max_velocity: 5e-1, max_position: 7,
              has_acceleration_limits: on, max_acceleration: 4}
          b: {<<: *common, has_acceleration_limits: false, max_velocity: 0}
    """
    keys = "lower", "upper", "max_rate", "max_acceleration"
    parameters = run(robot(joint("a"), joint("b")), overlay=overlay)
    assert limits(parameters, *keys) == (-1, 3, 0.5, 4)
    assert limits(parameters, *keys, name="b") == (-1, 3, 2, None)


def test_a_limits_file_in_degrees_serves_by_itself_and_is_never_wrapped(run):
    text = """joint_limits:
      a: {min_position: !degrees -360, max_position: !degrees 360.0, max_velocity: !degrees 180}"""
    lower, upper, rate = limits(run(text, name="limits.yaml"), "lower", "upper", "max_rate")
    assert 2 * math.pi - 1e-5 < upper == -lower <= 2 * math.pi
    assert math.pi - 1e-5 < rate <= math.pi


def test_names_stay_names(run):
    names = ["y", "arm.1", "1", "a: b # c", "é"]
    mimic = joint("m&#10;rate: 1", inside='<mimic joint="y"/>')
    assert run(robot(*map(joint, names), mimic))["joints"] == names


def test_files_saved_on_windows_give_the_same(run):
    urdf, overlay = robot(joint("a")), "joint_limits:\n  a:\n    max_velocity: 1\n"
    saved = ["\ufeff" + text.replace("\n", "\r\n") for text in (urdf, overlay)]
    assert limits(run(saved[0], overlay=saved[1]), "upper", "max_rate") == (3, 1)


def test_max_rate_fills_a_gap_and_never_widens(run):
    urdf = robot(joint("a", inside='<limit lower="0" upper="1" velocity="0"/>'), joint("b"))
    assert "'a' has no velocity limit; give one with --max-rate" in run(urdf)
    parameters = run(urdf, "--max-rate", 3)
    assert (parameters["limits.a.max_rate"], parameters["limits.b.max_rate"]) == (3, 2)


@pytest.mark.parametrize(
    ("urdf", "message"),
    [
        ('<robot xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/></robot>', "expand it first"),
        ("<robot><xacro:arm/></robot>", "expand it first"),
        (robot(joint("a", inside='<limit lower="${-pi}"/>')), "expand it first"),
        (robot(joint("a", inside='<limit lower="0,5"/>')), "lower is '0,5', which is not a number"),
        (robot(joint("a", inside='<limit velocity="1"/>')), "empty position range 0 to 0"),
        (robot(joint("a"), joint("a")), "'a' is defined twice"),
        (robot(joint("a", "revolut")), "did you mean 'revolute'"),
        (robot(joint("a", "fixed")), "no joint that takes a command"),
        ("<mujoco/>", "not a URDF"),
        ("<robot>", "not valid XML"),
    ],
)
def test_a_bad_description_is_refused_with_its_cause(run, urdf, message):
    assert message in run(urdf)


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("joint_limits: {elbow: {max_velocity: 1}}", "the URDF has no joint 'elbow'"),
        ("joint_limits: {a: {max_velocty: 1}}", "did you mean 'max_velocity'"),
        ("joint_limits: {a: {max_velocity: 1, max_velocity: 2}}", "given twice"),
        ("joint_limits: {a: {max_velocity: .nan}}", "expected a plain number"),
        ("joint_limits: {a: {max_velocity: !rpm 1}}", "unknown unit !rpm"),
        ("joint_limits: {a: {max_position: -2}}", "empty position range"),
        ("joint_limits: {a: &a {<<: [*a, *a]}}", "without end"),
        ("a: &a {b: *a, c: *a, d: *a}", "without end"),
        ("[" * 99 + "]" * 99, "nested more than"),
        ("", "expected one 'joint_limits' section"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_overlay_is_refused_with_its_cause(run, overlay, message):
    assert message in run(robot(joint("a")), overlay=overlay)


def test_what_has_no_safe_default_is_asked_for(run):
    assert "drops an arm" in run(robot(joint("a")), interface="effort")
    assert "--margin is a share" in run(robot(joint("a")), margin=5)


def test_no_file_is_replaced_unasked(run, tmp_path):
    urdf, out = robot(joint("a")), tmp_path / "params.yaml"
    out.write_text("tuned by hand")
    assert "pass --force" in run(urdf, "--out", out)
    assert out.read_text() == "tuned by hand"
    assert "is an input" in run(urdf, "--out", tmp_path / "robot.urdf", "--force")
    assert run(urdf, "--out", out, "--force")["joints"] == ["a"]


def test_grippers_are_exempt_from_the_latch_for_blocked_joints(run):
    grippers = ["panda_finger_joint1", "Gripper", "robotiq_85_left_knuckle_joint", "Jaw"]
    parameters = run(robot(*map(joint, [*grippers, "wrist_3_joint", "hand_roll"])))
    exempt = [key.split(".")[1] for key in parameters if key.endswith("blocked_timeout")]
    assert exempt == grippers
    assert limits(parameters, "blocked_timeout", name="Jaw") == (math.inf,)
