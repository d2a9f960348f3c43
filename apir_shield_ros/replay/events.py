"""What happened when: states, modes and refusals, counted in full and listed in part."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from apir_shield_ros.clock import SECOND
from apir_shield_ros.replay.svg import Lane
from apir_shield_ros.replay.traces import Lanes

Severity = Literal["good", "mode", "idle", "warn", "bad"]
MOST_EPISODES_LISTED = 50


class Kind(NamedTuple):
    """A kind of event. The configuration bounds how many there can be."""

    source: str
    label: str
    severity: Severity


@dataclass
class Tally:
    count: int = 0
    duration: int = 0
    episodes: list[tuple[int, int, str]] = field(default_factory=list)


class Events:
    """Times are nanoseconds since the start of the replay."""

    def __init__(self) -> None:
        self.tallies: dict[Kind, Tally] = {}
        self.lanes: Lanes[Kind] = Lanes()
        self._open: dict[str, tuple[Kind, int, str]] = {}

    def add(self, kind: Kind, start: int, end: int, detail: str = "") -> None:
        tally = self.tallies.setdefault(kind, Tally())
        tally.count += 1
        tally.duration += end - start
        if len(tally.episodes) < MOST_EPISODES_LISTED:
            tally.episodes.append((start, end, detail))
        self.lanes.mark(kind, start, end)

    def switch(self, track: str, kind: Kind | None, time: int, detail: str = "") -> None:
        """From now on `kind` holds on this track, in place of whatever held there before."""
        if track in self._open:
            held, start, first_detail = self._open[track]
            if held == kind:
                return
            del self._open[track]
            self.add(held, start, max(start, time), first_detail)
        if kind is not None:
            self._open[track] = kind, time, detail

    def finish(self, time: int) -> None:
        for track in list(self._open):
            self.switch(track, None, time)

    def ordered(self) -> list[Kind]:
        """By source, then from the ordinary to the alarming, then by first appearance."""
        rank = ("mode", "good", "idle", "warn", "bad").index
        sources = ("shield", "apir", "clock").index
        return sorted(
            self.tallies,
            key=lambda k: (sources(k.source), rank(k.severity), self.tallies[k].episodes[0]),
        )

    def plots(self) -> list[Lane]:
        return [
            Lane(
                kind.label,
                kind.severity,
                [(a / SECOND, b / SECOND) for a, b in self.lanes.spans[kind]],
            )
            for kind in self.ordered()
        ]

    def summary(self) -> list[dict[str, Any]]:
        return [
            {
                **kind._asdict(),
                "count": (tally := self.tallies[kind]).count,
                "duration_s": tally.duration / SECOND,
                "first_episodes": [
                    {"start_s": start / SECOND, "end_s": end / SECOND, "detail": detail}
                    for start, end, detail in tally.episodes
                ],
            }
            for kind in self.ordered()
        ]
