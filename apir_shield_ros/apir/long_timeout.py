"""When a timeout has lasted for `latch_after`. Times are in nanoseconds."""

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.clock import FOREVER, NEVER, SECOND


class LongTimeout:
    """It runs from the first tick that is timed out until every joint is obeyed again."""

    def __init__(self, settings: Settings) -> None:
        self.use(settings)
        self.forget()

    def use(self, settings: Settings) -> None:
        """A new `latch_after`, which also applies to a timeout that has begun."""
        self._longest = int(min(settings.latch_after * SECOND, FOREVER))

    def forget(self) -> None:
        """No timeout has begun."""
        self._since, self._excused_until = FOREVER, NEVER

    def excuse_until(self, time: int) -> None:
        """An input that has only just come to be obeyed needs time to speak."""
        self._excused_until = time

    def is_over(self, status: Status, now: int) -> bool:
        """Whether, with this status from now on, it is time to latch."""
        if status.state is State.TIMED_OUT:
            self._since = min(self._since, max(now, self._excused_until))
        elif status.state is State.DRIVING or status.cause is Cause.NO_INPUT:
            self._since = FOREVER
        return now > self.allowed_until

    @property
    def allowed_until(self) -> int:
        return self._since + self._longest - 1
