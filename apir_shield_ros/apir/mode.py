"""The shield's mode as the limiter last heard it."""

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.clock import FOREVER, NEVER, nanoseconds


class Mode:
    """Times are in nanoseconds. Without modes in the settings, it is always fresh."""

    def __init__(self, settings: Settings) -> None:
        self.name: str | None = None
        """The last valid mode, whose profile stays in force even when it is stale."""
        self.heard = NEVER
        self.use(settings)

    def use(self, settings: Settings) -> None:
        """A new timeout."""
        self._timeout = nanoseconds(settings.mode_timeout) if settings.modes else None
        self.confirm(self.heard)

    def confirm(self, now: int, resolution: int = 0) -> None:
        """A sign of life from the shield, dated by a clock of this resolution."""
        self.heard = now
        self.fresh_until = FOREVER if self._timeout is None else now + resolution + self._timeout

    def forget(self) -> None:
        """Count it as stale until the next sign of life."""
        self.confirm(NEVER)
