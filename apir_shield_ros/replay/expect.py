"""Hold a replay's outputs against an earlier result, or against what a live node sent."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import nanoseconds
from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.types import STRING
from apir_shield_ros.replay.compare import Comparison, Series, read_series
from apir_shield_ros.replay.folder import BAG, SUMMARY, read_summary
from apir_shield_ros.replay.reader import BagError, BagReader

RECORDED = "recorded"
# Between two replays, only another machine's last digits may differ.
_REPLAY_TOLERANCE = 1e-9
# A live node ticks at another phase, and hears each message at another moment than the recorder.
_LIVE_SHARE_OF_RANGE = 0.01
_LIVE_SECONDS = 0.05
_LONGEST_WINDOW = 60.0
_LONGEST_SKIP = 1e6


class ComparedTopic(NamedTuple):
    """A topic that is compared: the joints of the actuator topic, or the names of the modes."""

    topic: str
    type: str
    columns: Sequence[str]
    ranges: Floats | None
    channel: str
    period: float


@dataclass(frozen=True)
class Expectation:
    path: Path
    """The bag that holds the expected messages."""
    is_live: bool
    joints: Sequence[str] | None
    """Their order in that bag, if it is known."""
    tolerance: float | None
    time_tolerance: float | None
    skip: float
    """Seconds at the start that are not compared."""

    @classmethod
    def of(
        cls,
        expect: str | Path,
        bag: Path,
        tolerance: float | None,
        time_tolerance: float | None,
        skip: float,
    ) -> "Expectation":
        if not 0 <= skip <= _LONGEST_SKIP:
            raise ConfigError(f"--skip must be from 0 to {_LONGEST_SKIP:g} s, not {skip:g}")
        if not 0 <= (tolerance or 0) < math.inf:
            raise ConfigError(f"--tolerance must be 0 or more, not {tolerance}")
        if not 0 <= (time_tolerance or 0) <= _LONGEST_WINDOW:
            raise ConfigError(f"--time-tolerance must be from 0 to {_LONGEST_WINDOW:g} s")
        path = bag if expect == RECORDED else Path(expect)
        if not (path / SUMMARY).exists():
            return cls(path, True, None, tolerance, time_tolerance, skip)
        apir = read_summary(path).get("apir")
        joints = apir.get("joints") if isinstance(apir, dict) else None
        order = list(joints) if isinstance(joints, dict) else None
        return cls(path / BAG, False, order, tolerance, time_tolerance, skip)

    def select(self, outputs: Sequence[ComparedTopic]) -> list[ComparedTopic]:
        """The outputs that can be compared; checked before the replay, to fail early."""
        with BagReader(self.path) as expected:
            # A recording may lack the mode, but never the first output.
            chosen = [outputs[0], *(o for o in outputs[1:] if expected.holds(o.topic))]
            for output in chosen:
                advice = (
                    f"--expect compares that topic; to rename it, --remap {output.topic}:=TOPIC."
                )
                expected.require(output.topic, output.type, advice)
                if (
                    output.ranges is not None
                    and self.joints
                    and {*self.joints} != {*output.columns}
                ):
                    raise BagError(f"{self.path} has other joints: {', '.join(self.joints)}")
        return chosen

    def compare(
        self, ours: Path, outputs: Sequence[ComparedTopic], origin: int
    ) -> Iterator[Comparison]:
        with BagReader(ours) as replayed, BagReader(self.path) as expected:
            for output in outputs:
                with TemporaryDirectory(dir=ours.parent) as name:
                    vector, count = _vector(output, None), len(output.columns)
                    actual = read_series(replayed, output.topic, vector, count, Path(name, "a"))
                    vector = _vector(output, self.joints)
                    wanted = read_series(expected, output.topic, vector, count, Path(name, "b"))
                    yield self._compare(output, actual, wanted, origin)

    def _compare(
        self, output: ComparedTopic, actual: Series, wanted: Series, origin: int
    ) -> Comparison:
        tolerance = np.zeros(len(output.columns))
        if output.ranges is not None:
            default = _LIVE_SHARE_OF_RANGE * output.ranges if self.is_live else _REPLAY_TOLERANCE
            tolerance += default if self.tolerance is None else self.tolerance
        seconds = self.time_tolerance
        if seconds is None:
            seconds = _LIVE_SECONDS + output.period if self.is_live else 0.0
        labels = (
            output.columns if output.ranges is not None else [f"mode '{m}'" for m in output.columns]
        )
        comparison = Comparison(output.topic, labels, tolerance, nanoseconds(seconds), origin)
        other = "the recording" if self.is_live else "the expected result"
        span = slice(origin + nanoseconds(self.skip) if self.skip else 0, None)
        if self.is_live:
            # The recorder may have found the topic late, and the node may have left early. At
            # either end, a message's counterpart may fall outside the recording.
            span = slice(
                max(span.start, wanted.times[0] + comparison.window),
                wanted.times[-1] - comparison.window,
            )
        comparison.check(wanted.during(span), actual, (other, "the replay"))
        comparison.check(actual.during(span), wanted, ("the replay", other))
        return comparison


def _vector(output: ComparedTopic, order: Sequence[str] | None) -> Callable[[Any], Floats]:
    """A message as a row of numbers. What it lacks is NaN, which matches nothing."""
    if output.type == STRING:
        modes = np.array(output.columns)
        return lambda message: np.asarray(modes == message.data, np.float64)
    decoder = Decoder(output.type, order or output.columns, output.channel)
    places = np.array([output.columns.index(joint) for joint in order or output.columns])

    def vector(message: Any) -> Floats:
        row = np.full(len(places), np.nan)
        try:
            slots, values, _ = decoder.decode(message)
        except MessageError:
            return row
        row[places[slots]] = values
        return row

    return vector
