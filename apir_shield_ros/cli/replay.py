"""`apir_shield replay`: the options, the progress line and the verdict."""

import sys
import time
from argparse import Namespace
from importlib.util import find_spec

from apir_shield_ros.errors import InputError


def run(arguments: Namespace) -> int:
    if find_spec("rosbags") is None:
        raise InputError("replay needs the rosbags library: pip install 'rosbags>=0.11,<0.12'")
    from apir_shield_ros.replay import replay
    from apir_shield_ros.replay.report import CLOCK_NAMES, HEADLINES, format_figure

    progress = _Progress()
    try:
        result = replay(
            arguments.bag,
            arguments.config,
            arguments.out,
            force=arguments.force,
            namespace=arguments.namespace,
            remap=dict(arguments.remap),
            clock=arguments.clock,
            shield=not arguments.no_shield,
            types=arguments.types,
            expect=arguments.expect,
            tolerance=arguments.tolerance,
            time_tolerance=arguments.time_tolerance,
            skip=arguments.skip,
            thresholds=dict(arguments.max),
            progress=None if arguments.quiet else progress,
        )
    finally:
        progress.clear()
    if not arguments.quiet:
        summary = result.summary
        print(f"Replayed {summary['duration_s']:.1f} s by {CLOCK_NAMES[summary['clock']]}.")
        for name, label in HEADLINES.items():
            if name in summary["figures"]:
                print(f"{format_figure(name, summary['figures'][name]):>9}  {label}")
        print(f"{'Passed' if result.passed else 'Failed'}. The report is {result.report}")
    for failure in result.failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return 0 if result.passed else 1


class _Progress:
    """One line that changes in a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._in_terminal = sys.stderr.isatty()
        self._started = self._shown = time.monotonic()

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if share and now - self._shown >= (0.2 if self._in_terminal else 5.0):
            self._shown = now
            left = (now - self._started) * (1 - share) / share
            end = "\033[K\r" if self._in_terminal else "\n"
            print(
                f"Replaying: {share:.0%}, {left:.0f} s left", end=end, file=sys.stderr, flush=True
            )

    def clear(self) -> None:
        if self._in_terminal and self._shown != self._started:
            print("\033[K", end="", file=sys.stderr, flush=True)
