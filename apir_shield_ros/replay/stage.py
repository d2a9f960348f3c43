"""What the player needs of a node's logic, and what it offers in return."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from apir_shield_ros.errors import MessageError
from apir_shield_ros.replay.events import Events, Kind


class Subscription(NamedTuple):
    topic: str
    """As the parameter file names it."""
    type: str
    receive: Callable[[Any, int], object]
    """Takes a message and the time."""
    is_wanted: Callable[[], bool] | None = None
    """While this is false, messages need not even be decoded."""
    is_optional: bool = False
    """Whether a bag may lack the topic."""


class Log:
    """The events of a run, on a time axis that starts at 0 and never goes back."""

    def __init__(self) -> None:
        self.events = Events()
        self.origin = 0
        """Subtract it from the nodes' time to get the time on that axis."""
        self.bad_messages = 0

    def refuse(self, node: str, source: str, error: MessageError, now: int) -> None:
        self.bad_messages += 1
        time = now - self.origin
        self.events.add(Kind(node, f"{source}: {error.cause}", "bad"), time, time, str(error))


class Stage(Protocol):
    """One node's logic. It makes every decision; the stage only watches and passes messages on."""

    name: str

    @property
    def subscriptions(self) -> list[Subscription]: ...

    @property
    def publications(self) -> dict[str, str]:
        """The type of each topic."""

    @property
    def next_tick(self) -> int: ...

    def tick(self, now: int) -> list[tuple[str, bytes]]:
        """The topic and bytes of each message that the node would publish."""

    def summary(self) -> tuple[dict[str, float], dict[str, Any]]:
        """After the last tick: the figures of the whole run, and the node's part of the summary."""
