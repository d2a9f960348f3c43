"""The errors that bad input raises, and the wording that they share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_MOST_NAMES_LISTED = 20


class InputError(ValueError):
    """Something that the user supplied is wrong; the message names the cause."""


class ConfigError(InputError):
    """A parameter, a parameter file or a constructor's argument is wrong."""


class ModelError(InputError):
    """A mode model is wrong, or too large to solve."""


class MessageError(InputError):
    """A message cannot be obeyed. `cause` is the short key under which it is counted."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class Refusals(Counter[str]):
    """Refused messages by source and cause, as in `policy: not finite`."""

    last = ""

    def note(self, source: str, error: MessageError) -> MessageError:
        """Count one, and return it."""
        self[f"{source}: {error.cause}"] += 1
        self.last = f"{source}: {error}"
        return error

    def figures(self) -> dict[str, object]:
        """The counts under the names that diagnostics give them."""
        counts = {f"refused {cause}": count for cause, count in dict(self).items()}
        return {"refused": sum(counts.values()), "last refusal": self.last or "none", **counts}


def listed(items: Sequence[str], most: int) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def suggest(name: object, known: Iterable[str]) -> str:
    """The end of an error about an unknown name: the nearest known one, or the choices."""
    choices = list(known)
    nearest = get_close_matches(str(name)[:200], choices, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    more = ", ..." if len(choices) > _MOST_NAMES_LISTED else ""
    return f"the choices are: {', '.join(choices[:_MOST_NAMES_LISTED]) or 'none'}{more}"
