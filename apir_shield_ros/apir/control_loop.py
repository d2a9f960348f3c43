"""The supervisor, the schedule and the setpoint put together, in nanoseconds.

The node, replay and `Limiter` all run this. Events go straight to `supervisor`.
"""

from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.apir.schedule import Schedule
from apir_shield_ros.apir.setpoint import Setpoint
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.supervisor import Supervisor, Verdict
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import FOREVER
from apir_shield_ros.errors import Refusals


class ControlLoop:
    """It starts active and silent. Call `tick` at least once a period.

    Positions start only when each joint has been measured for `listens_for`.
    """

    def __init__(
        self, settings: Settings, compiled: bool | None = None, listens_for: int = 0
    ) -> None:
        self.setpoint = Setpoint(settings, compiled)
        self.schedule = Schedule(settings)
        self.supervisor = Supervisor(settings, self.setpoint, self.schedule, listens_for)
        self.refusals = Refusals()

    def tick(self, now: int, early: int = 0) -> Floats | None:
        """The output to send, or None if no period is due within `early` or it must be silent."""
        self.supervisor.see(now)
        latest = None
        for time in self.schedule.periods(now, early):
            if (output := self.run_period(time)) is not None:
                latest = output
        return latest

    def run_period(self, time: int) -> Floats | None:
        """The period that ends at `time`. Only `tick` calls it; a subclass may observe it."""
        supervisor = self.supervisor
        if supervisor.must_review or time > supervisor.review_at:
            verdict = supervisor.review(time)
            if verdict is not Verdict.NEXT_OUTPUT:
                return self.setpoint.output if verdict is Verdict.START else None
        output = self.setpoint.advance()
        return None if supervisor.counts_stops and supervisor.has_fallen_silent() else output

    def guard(self, output: Floats | None, now: int, steady: int) -> Floats | None:
        """The last step before an output is sent: the stop, if a watchdog may have sent that."""
        lapsed = self.supervisor.presumes_watchdog_stop(now, steady)
        return self.setpoint.stop if lapsed else output

    def tick_deactivation(self, steady: int) -> Floats | None:
        """After `supervisor.deactivate`: the next output of its stop, or None at the end."""
        return self.setpoint.advance() if self.supervisor.goes_on_deactivating(steady) else None

    def skip_through(self, name: str, values: Floats, ticks: int, outputs: Floats) -> int:
        """Fill `outputs` for rows of finite values that each come just before `ticks` periods.

        This takes as many rows as the supervisor has nothing to decide about, in one call of the
        kernel, and returns their number. The next row must then be sent as a command.
        """
        grid, commands = self.schedule.grid, self.supervisor.commands
        if grid is None or ticks * grid.period > commands.timeout:
            return 0
        steady_for = self.supervisor.steady_until(name) - grid.due
        rows = min(len(values), max(int(steady_for / (ticks * grid.period)) - 1, 0))
        if rows:
            self.setpoint.advance_through(
                commands.preview(name, values[:rows]), outputs[: rows * ticks]
            )
            self.schedule.skip(rows * ticks)
            self.supervisor.redate(self.schedule.due)
        return rows

    @property
    def settings(self) -> Settings:
        return self.supervisor.settings

    @property
    def next_tick(self) -> int | None:
        """When the next period is due; None if the next `tick` starts the count."""
        return None if self.schedule.due == FOREVER else self.schedule.due

    @property
    def limits(self) -> Limits:
        """The limits in force: the mode's profile, or the joints' own."""
        return self.supervisor.settings.limits_in(self.supervisor.mode.name)
