import math

import numpy as np
import pytest

from apir_shield_ros.config.file import (
    check_parameter_files,
    parameter_files,
    read_parameters,
    read_sections,
    stated_parameters,
    write_parameters,
)
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import MAX_FILE_BYTES

HEAD = "/**/apir:\n  ros__parameters:\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="params.yaml"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def test_values_are_flat_and_typed_as_ros_types_them(save):
    path = save(HEAD + "    a: 1e-3\n    b: {c: on, d: [y, n], e: '2', f: .inf, g: 0x10, h: ~}\n")
    assert repr(read_parameters(path)) == repr(
        {"a": 0.001, "b.c": True, "b.d": [True, False], "b.e": "2"}
        | {"b.f": math.inf, "b.g": 16, "b.h": "~"}
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(save, encoding):
    text = (HEAD + "    joints: [é, b] # ü\n    rate: 5\n").replace("\n", "\r\n")
    assert read_parameters(save(text.encode(encoding))) == {"joints": ["é", "b"], "rate": 5}


def test_the_later_matching_section_wins(save):
    path = save(
        "left:\n  apir: {ros__parameters: {a: 1, b: 1}}\n"
        "/*/apir: {ros__parameters: {b: 2, c: 2}}\n"
        "/**: {ros__parameters: {c: 3}}\n"
    )
    assert [section.name for section in read_sections(path)] == ["left/apir", "/*/apir", "/**"]
    assert read_parameters(path, "/left/apir") == {"a": 1, "b": 2, "c": 3}
    assert read_parameters(path, "/apir") == {"c": 3}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a: 1\n    a: 2", "line 4: 'a' is given twice"),
        ("a: {b: 1}\n    a: {c: 1}", "'a' is given twice"),
        ("a.b: 1\n    a: {b: 2}", "'a.b' is given twice"),
        ("a: [1, 2.5]", "mixes 1 and 2.5; write every number with a decimal point"),
        ("joints: [x, y]", "mixes 'x' and True; quote names"),
        ("a: &x 1\n    b: *x", "alias"),
        ("a:", "'a' has no value"),
        ("a: []", "empty list"),
        ("a: {}", "the empty 'a'"),
        ("a: [[1], [2]]", "only plain values"),
        ("rate: 0500", "octal number 320"),
        ("a: 1e999", "out of the range"),
        ("a: !degrees 90", "ignores the tag !degrees"),
        ('a: "b\\0c"', "NUL"),
        ("limits: {a.b: {upper: 1}, c: {upper: 2}}", "misplaces the keys after 'a.b'"),
        ("a: 1\n  b: 2", "'b' must be indented under ros__parameters"),
        ("a: 1\n\tb: 2", "line 4: not valid YAML"),
        ("a: 1\n" + HEAD + "    b: 1", "appears twice"),
        ("{a: " * 100 + "1" + "}" * 100, "32 levels"),
    ],
)
def test_a_trap_is_refused_with_its_cause(save, body, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        read_parameters(save(f"{HEAD}    {body}\n"))
    assert "params.yaml: line " in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "its sections are: none"),
        ("apri: {ros__parameters: {a: 1}}", "no section matches the node /apir.*are: apri"),
        ("apir: {ros_parameters: {a: 1}}", "expected 'ros__parameters:'"),
        ("ros__parameters: {a: 1}", "needs a node's name"),
        ("my-robot/apir: {ros__parameters: {a: 1}}", "not 'my-robot/apir'"),
        ("apir: {ros__parameters_old: {a: 1}}", "rename it"),
        ("- 1", "expected a node's name"),
        (b"# \xe9\n", "not UTF-8"),
        pytest.param(b"#" * (MAX_FILE_BYTES + 1), "limit of 4 MiB", id="huge"),
    ],
)
def test_a_file_that_gives_the_node_nothing_is_refused(save, content, message):
    with pytest.raises(ConfigError, match=message):
        read_parameters(save(content))


def test_a_doubt_in_another_nodes_section_is_not_ours(save):
    path = save(HEAD + "    a: 1\nplanner: {ros__parameters: {plugins: [], b: 1, b: 2}}")
    assert read_parameters(path) == {"a": 1}


def test_each_file_of_a_node_must_exist_and_match(save, tmp_path):
    from_launch = save(
        "/**:\n  ros__parameters:\n    a: !!python/tuple\n    - 1\n", "launch_params"
    )
    good = save(HEAD + "    a: 1\n")
    check_parameter_files([good, from_launch], "/left/apir")
    typo = save("apri: {ros__parameters: {a: 1}}", "typo.yaml")
    with pytest.raises(ConfigError, match=r"typo\.yaml: no section matches"):
        check_parameter_files([good, typo, from_launch], "/apir")
    with pytest.raises(ConfigError, match=r"absent\.yaml: cannot be read: No such file"):
        check_parameter_files([good, tmp_path / "absent.yaml"], "/apir")


def test_parameter_files_come_only_from_ros_arguments():
    argv = "x --params-file a --ros-args --params-file b -- --params-file c --ros-args -p d:=1"
    assert parameter_files([*argv.split(), "--params-file", "e"]) == ["b", "e"]


def test_arrays_and_mixed_numbers_are_written_as_ros_can_read_them(tmp_path):
    path = tmp_path / "out.yaml"
    write_parameters(path, {"a.b": np.array([0.5, 1]), "a.c": (1, 2.5), "d": np.float32(2)})
    assert repr(read_parameters(path)) == repr({"a.b": [0.5, 1.0], "a.c": [1.0, 2.5], "d": 2.0})


@pytest.mark.parametrize(
    "values", [{"a": []}, {"a": [1, "b"]}, {"a": None}, {"a": 2**63}, {"a": 1, "a.b": 2}, {"": 1}]
)
def test_what_ros_cannot_hold_is_refused_and_the_old_file_stays(save, values):
    path = save("old")
    with pytest.raises(ConfigError):
        write_parameters(path, values)
    assert path.read_text() == "old"


def test_the_command_line_is_read_in_its_order(save):
    file = str(save("/**/apir: {ros__parameters: {a: 1, b: 1, c: 1}}"))
    rules = ["b:=[1.5, 2.0]", "apir:c:=x y", "other:a:=9", "d.e:='2'", "f:=- 1\n- 2"]
    argv = ["node", "--ros-args", "-p", "a:=0", "--params-file", file]
    argv += [word for rule in rules for word in ("--param", rule)]
    assert stated_parameters(argv, "/apir") == {
        "a": 1,
        "b": [1.5, 2.0],
        "c": "x y",
        "d.e": "2",
        "f": [1, 2],
    }
