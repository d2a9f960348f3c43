"""The `apir_shield` command. It exits 0 on success, 1 on a failed test and 2 on bad input."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from apir_shield_ros.cli.arguments import build_parser
from apir_shield_ros.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        # Each verb is imported only when it runs: most need neither ROS nor rosbags.
        if words[:1] == ["demo"]:
            return int(import_module("apir_shield_ros.demo").main(words[1:]) or 0)
        arguments = build_parser().parse_args(words)
        verb = import_module(f"{__name__}.{arguments.verb.replace('-', '_')}")
        status: int = verb.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would otherwise complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"apir_shield: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
