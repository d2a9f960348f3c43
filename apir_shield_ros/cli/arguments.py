"""The verbs and options of the command line."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="apir_shield",
        description="Set up and test the safety layer between a policy and a robot.",
        epilog="Exit status: 0 on success, 1 when a test fails, 2 on bad input.",
    )
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name, add_options, summary in (
        ("import-limits", _import_limits, "write a parameter file from a robot's description"),
        ("check", _check, "validate a parameter file or a mode model, and show what it means"),
        ("tune", _tune, "give a running node its part of a parameter file"),
        ("replay", _replay, "run a bag through the limiter and the shield, and write a report"),
    ):
        add_options(verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    verbs.add_parser("demo", help="run the nodes on a simulated arm under a bad policy")
    return parser


def _import_limits(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("description", type=Path, metavar="FILE", help="a URDF, or a joint_limits.yaml by itself")
    add("--overlay", type=Path, metavar="YAML", help="a MoveIt or ros2_control joint_limits.yaml")
    add("--interface", required=True, choices=("position", "velocity", "effort"))
    add(
        "--command-mode",
        required=True,
        choices=("direct", "target"),
        help="direct for a policy trained through APIR, target for every other source",
    )
    add(
        "--margin",
        type=float,
        default=0.01,
        metavar="SHARE",
        help="kept free at each end of a position range, and below other limits (%(default)s)",
    )
    add("--joints", nargs="+", metavar="NAME", help="only these, in this order")
    add("--rate", type=int, default=500, metavar="HZ", help="of the output (%(default)s)")
    add("--max-rate", type=float, metavar="X", help="a ceiling on every joint's max_rate")
    add("--max-tracking-error", type=float, metavar="X", help="for position (a first guess)")
    add("--stop-value", type=float, metavar="X", help="for effort: applied when commands stop")
    add("--out", type=Path, metavar="FILE", help="in place of standard output")
    add("--force", action="store_true", help="replace an existing --out")


def _check(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a parameter file or a mode model")
    add("--namespace", metavar="NS", help="of the nodes (each that the file names)")
    add("--command", type=float, metavar="X", help="to examine (each joint's two limits)")


def _tune(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a parameter file, whole or with a few keys")
    add("--node", default="/apir", metavar="NAME", help="its full name (%(default)s)")


def _replay(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", type=Path, metavar="BAG", help="a rosbag2 folder, or one .mcap or .db3 file")
    add("--config", type=Path, required=True, metavar="FILE", help="the nodes' parameter file")
    add("--out", type=Path, required=True, metavar="DIR", help="for bag, summary and report")
    add("--force", action="store_true", help="replace an earlier result in --out")
    add("--namespace", default="/", metavar="NS", help="of the nodes (%(default)s)")
    add(
        "--remap",
        type=_remapping,
        action="append",
        default=[],
        metavar="FROM:=TO",
        help="use the bag's topic TO where the nodes say FROM",
    )
    add(
        "--clock",
        choices=("auto", "bag", "sim", "stamps"),
        default="auto",
        help="the time of recording, /clock or the header stamps (auto: /clock if there is one)",
    )
    add("--no-shield", action="store_true", help="take the mode from the bag")
    add("--types", type=Path, metavar="DIR", help="PACKAGE/msg/*.msg files that the bag lacks")
    add(
        "--expect",
        metavar="RESULT",
        help="fail unless the outputs match an earlier result, another bag or, "
        "given as 'recorded', those in BAG",
    )
    add("--tolerance", type=float, metavar="X", help="for --expect, in the joints' units")
    add("--time-tolerance", type=float, metavar="S", help="for --expect, in seconds")
    add("--skip", type=float, default=0.0, metavar="S", help="for --expect: leave out the start")
    add(
        "--max",
        type=_threshold,
        action="append",
        default=[],
        metavar="FIGURE=X",
        help="fail if a figure is higher, as in intervention_share=0.05",
    )
    add("--quiet", action="store_true", help="print only failures")


def _remapping(text: str) -> tuple[str, str]:
    source, _, target = text.partition(":=")
    if not source or not target:
        raise ArgumentTypeError(f"expected FROM:=TO, not '{text}'")
    return source, target


def _threshold(text: str) -> tuple[str, float]:
    figure, _, value = text.partition("=")
    try:
        return figure, float(value)
    except ValueError:
        raise ArgumentTypeError(f"expected FIGURE=NUMBER, not '{text}'") from None
