"""Whatever our reader accepts, rclpy's own parser must read to the same values."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from apir_shield_ros.config.file import read_parameters, write_parameters
from apir_shield_ros.errors import ConfigError

seeded = settings(max_examples=80, derandomize=True, deadline=None)


def exact(values):
    """A form in which 1, 1.0 and True differ and NaN equals itself."""
    return {name: repr(value) for name, value in values.items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "params.yaml"


@pytest.fixture
def ros_reads(path, ros_environment):
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    # Without one lasting node, each of the others would start DDS afresh.
    keeper = rclpy.create_node("keeper", context=context)

    def ros_reads(node):
        namespace, _, name = node.rpartition("/")
        arguments = ["--ros-args", "--params-file", str(path)]
        made = rclpy.create_node(
            name,
            namespace=namespace,
            cli_args=arguments,
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        values = {name: given.value for name, given in made._parameter_overrides.items()}
        made.destroy_node()
        return exact(values)

    yield ros_reads
    keeper.destroy_node()
    context.shutdown()


def agree(path, ros_reads, text, node="/apir"):
    """False if we refuse the file."""
    path.write_bytes(text.encode())
    try:
        ours = read_parameters(path, node)
    except ConfigError:
        return False
    assert exact(ours) == ros_reads(node)
    return True


def section(body, name="/**/apir"):
    return f"{name}:\n  ros__parameters:\n    {body}\n"


def test_the_known_oddities_are_accepted_and_agree(path, ros_reads):
    oddities = """
        1e-3 1E3 +5 -0 1. .5 -.5e+2 08 007 0x1F -0x1p-2 0x.8 0x 1_000 1,5 1:30 0b11 0o7 ~ null
        y N on Off oN yEs TRUE inf -Infinity NAN nan(1) .inf -.INF +.Inf .NaN .Nan -.nan 1e 1f
        9223372036854775807 9223372036854775808 -9223372036854775808 0e999 ٣ '1' "on" ''
    """
    words = oddities.split()
    words += ["!!str 5", "&anchor 5", ">-\n      5", "|\n      5", "[1.0, 1e3, .inf]", "[a, 'y']"]
    text = section("\n    ".join(f"k{i}: {word}" for i, word in enumerate(words)))
    assert agree(path, ros_reads, text)
    assert agree(path, ros_reads, "\ufeff" + text.replace("\n", "\r\n"))
    assert agree(path, ros_reads, section("a: 1") + "---\n" + section("a: 2", "/**"))


@pytest.mark.parametrize("body", ["a: [1, 2.5]", "a: [x, y]", "a: &x 1\n    b: *x", "a:"])
def test_what_we_say_ros_refuses_it_does_refuse(path, ros_reads, body):
    assert not agree(path, ros_reads, section(body))
    with pytest.raises(Exception, match="parse"):
        ros_reads("/apir")


def test_ros_really_misplaces_keys_after_a_dotted_group(path, ros_reads):
    assert not agree(path, ros_reads, section("limits: {a.b: {upper: 1}, c: {upper: 2}}"))
    assert "limits.c.upper" not in ros_reads("/apir")


PIECES = [*"0189+-.eExpnyf_", "0x", "inf", "nan", "On", "308", "e-3", "(", ")"]
scalars = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


@seeded
@given(scalars)
def test_scalars_agree(path, ros_reads, scalar):
    agree(path, ros_reads, section(f"a: {scalar}"))


def mappings(keys, values):
    entries = st.lists(st.tuples(keys, values), max_size=3, min_size=1, unique_by=lambda e: e[0])
    return entries.map(lambda pairs: "{" + ", ".join(f"'{k}': {v}" for k, v in pairs) + "}")


parameter_keys = st.sampled_from(["a", "b", "c", "a.b", "a.b.c", "b.", "ros__parameters"])
parameter_values = st.recursive(
    st.sampled_from(["1", "2.5", "on", "x", "[1, 2]", "[x]"]),
    lambda inner: mappings(parameter_keys, inner),
    max_leaves=6,
)
sections = mappings(parameter_keys, parameter_values).map("{{ros__parameters: {}}}".format)
node_keys = st.sampled_from(
    [
        "apir",
        "/apir",
        "/**",
        "**",
        "/*",
        "*",
        "ns",
        "/ns",
        "/ns/",
        "ns/apir",
        "/**/apir",
        "/*/*",
        "/",
    ]
)
files = mappings(
    node_keys, st.recursive(sections, lambda inner: mappings(node_keys, inner), max_leaves=3)
)


@seeded
@given(sections)
def test_nested_and_dotted_names_agree(path, ros_reads, text):
    agree(path, ros_reads, f"apir: {text}")


@seeded
@given(files, st.sampled_from(["/apir", "/ns/apir", "/ns/ns/apir"]))
def test_namespaces_and_wildcards_agree(path, ros_reads, text, node):
    agree(path, ros_reads, text, node)


texts = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=8)
kinds = [
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_subnormal=False),
    texts | scalars | st.sampled_from(["null", "~", "/**"]),
]
names = st.sampled_from(["a", "on", "y", "1", "limits.x.upper", "limits.y.upper", "limits.a b.é"])


@seeded
@given(
    st.dictionaries(names, st.one_of(*kinds, *(st.lists(k, min_size=1, max_size=3) for k in kinds)))
)
def test_written_values_come_back_to_ros_to_us_and_to_pyyaml(path, ros_reads, values):
    write_parameters(path, values)
    assert exact(read_parameters(path)) == ros_reads("/apir") == exact(values)
    # `ros2 param load` reads with PyYAML.
    plain = yaml.safe_load(path.read_bytes())["/**/apir"]["ros__parameters"]
    undotted = {name: value for name, value in values.items() if "." not in name}
    assert exact({name: plain[name] for name in undotted}) == exact(undotted)
