"""Every decision to start, to obey or to stop, as named states and their causes.

    WAITING, CANNOT_START -> DRIVING    a command, and for an interface that holds a pose
    DRIVING <-> TIMED_OUT               commands, the mode or measurements fail, or come back
    any -> LATCHED                      a request, the stop signal, a fault or a long timeout
    LATCHED -> STOPPING                 a reset or a deactivation, and nothing else
    any -> STOPPING -> WAITING          a reset or a deactivation, once the joints are at rest

Times are in nanoseconds: `now` and `time` on the limiter's clock, and `steady` on one that neither
pauses nor jumps.
"""

from enum import Enum, auto

from apir_shield_ros.apir.blockage import Blockage
from apir_shield_ros.apir.commands import Commands
from apir_shield_ros.apir.long_timeout import LongTimeout
from apir_shield_ros.apir.measurements import Measurements
from apir_shield_ros.apir.mode import Mode
from apir_shield_ros.apir.schedule import Schedule
from apir_shield_ros.apir.setpoint import Setpoint
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import DRIVING, Cause, State, Status
from apir_shield_ros.apir.watchdog import Heartbeat
from apir_shield_ros.arrays import Floats, Slots
from apir_shield_ros.clock import BACKLOG_TIME, EARLIEST, FOREVER, NEVER, SECOND, time_of
from apir_shield_ros.errors import MessageError, suggest

LONGEST_BLIND_HOLD = 2 * SECOND
"""How long a tracked position is still sent after its measurement went stale."""
LONGEST_DEACTIVATION = 8 * SECOND
"""Launch kills a process 10 s after it has asked it to end."""
STOP_REPEATS = 3
"""How often a completed stop is sent before silence, since subscribers may drop a message."""


class Verdict(Enum):
    """What a period is to send."""

    NOTHING = auto()
    START = auto()
    NEXT_OUTPUT = auto()


class Supervisor:
    """Hears every event, and tells the setpoint what to hold.

    The `on_` methods act at the time last given to `see`, and raise MessageError for what they
    refuse. A period needs `review` only if `must_review` is set, or after `review_at`.
    """

    def __init__(
        self, settings: Settings, setpoint: Setpoint, schedule: Schedule, listens_for: int
    ) -> None:
        self.settings, self._setpoint, self._schedule = settings, setpoint, schedule
        self.commands, self.measurements = Commands(settings), Measurements(settings, listens_for)
        self.blockage, self._long_timeout = Blockage(settings), LongTimeout(settings)
        self.mode, self.heartbeat = Mode(settings), Heartbeat()
        self._parts = self.commands, self.measurements, self.mode, self.blockage, self._long_timeout
        self.now, self._ignore_until = EARLIEST, NEVER
        self.review_at = self._cut_short_at = FOREVER
        self.timeouts = self._stops_sent = 0
        self.starts = self.halts = 0
        """How often the output has started, and how often it was stopped outright."""
        self.blind_since: int | None = None
        """Since when a tracked joint has had no fresh measurement."""
        self.status = Status(State.WAITING)
        self.forced: Status | None = None
        """A stop of all joints that no message can end."""
        self.stop_is_signalled = False
        self.outside_obstacle: Status | None = None
        """A reason not to start that only the node can see, such as a missing watchdog."""
        self._interrupted_by: Cause | None = None
        self._left_at: Floats | None = None
        """The last output before the driver was lost."""
        self._start_afresh()

    def see(self, now: int) -> None:
        """The time of a tick or a message, which shows a rewind or a stall."""
        step, schedule = now - self.now, self._schedule
        if step < 0:
            self._on_rewind()
        elif now - schedule.due > self.commands.timeout and self._is_stall(now):
            self._interrupt(now, Cause.STALL, has_stopped=self.settings.interface.holds)
        if step > schedule.coarse_step or (schedule.resolution and step > 0):
            schedule.measure_resolution(step)
        self.now = now

    def redate(self, now: int) -> None:
        """Take this time for the present, as one that shows nothing about the clock."""
        self.now = now

    def on_command(self, name: str, slots: Slots, values: Floats, stamp: int | None) -> None:
        """Values for some of an input's joints."""
        commands, mode, now = self.commands, self.mode, self.now
        values = commands.admit(name, slots, values)
        sent = self._time_of(stamp, self.settings.command_timeout)
        listening = sent >= self._ignore_until and now <= mode.fresh_until and not self.forced
        if listening and commands.obeys(name, mode.name):
            commands.allow_for(self._schedule.resolution)
            commands.take(name, slots, values, sent, stamp is not None)
            self._interrupted_by, self.must_review = None, True

    def on_measurement(self, slots: Slots, positions: Floats, stamp: int | None) -> None:
        """Some joints' positions."""
        measured = self._time_of(stamp, self.settings.measurement_timeout)
        if measured >= self._ignore_until:
            self.must_review = True
            self.measurements.allow_for(self._schedule.resolution)
            self.measurements.take(slots, positions, measured, self.started and not self.forced)

    def on_mode(self, name: str, stamp: int | None = None) -> None:
        """The shield's mode. An unknown one is a timeout."""
        mode, known, self.must_review = self.mode, self.settings.modes, True
        if name not in known or self.now > mode.fresh_until:
            self.commands.forget()
        if name not in known:
            mode.forget()
            detail = f"'{name:.80}' is not in modes; {suggest(name, known)}"
            raise MessageError("unknown mode", detail)
        sent = self._time_of(stamp, self.settings.mode_timeout)
        if stamp is not None and sent < mode.heard:  # it was overtaken on its way
            return
        if sent >= self._ignore_until:  # a queued mode is the best guess, but no sign of life
            mode.confirm(sent, self._schedule.resolution)
        if name != mode.name:
            self.commands.change_mode(mode.name, name)
            self._long_timeout.excuse_until(self.now + self.commands.timeout)
            mode.name = name
            self._setpoint.select(name)

    def on_stop_signal(self, is_on: bool) -> None:
        """The status of an emergency stop. Its release moves nothing; that takes a reset."""
        self.stop_is_signalled = is_on
        if is_on:
            self._latch(Cause.STOP_SIGNAL, f"a stop was signalled on '{self.settings.stop_topic}'")

    def retune(self, settings: Settings) -> None:
        """Use new limits, gains, profiles and timeouts from the next tick."""
        if self.now > self.mode.fresh_until:
            self.mode.forget()  # a longer timeout must not revive it
        self.measurements.forget_what_is_stale(self.now)
        self.settings, self.must_review = settings, True
        for part in self._parts:
            part.use(settings)
        self._setpoint.use(settings, self.mode.name)

    def stop(self) -> None:
        """Stop all joints, and obey no command until `reset`."""
        self._latch(Cause.REQUEST, "a stop was asked for")

    def reset(self) -> bool:
        """End a latch, unless the stop signal is on. The joints start afresh, once at rest."""
        if self.status.state is State.LATCHED and not self.stop_is_signalled:
            self._force(
                Status(State.STOPPING, Cause.RESET, "it was reset before its stop was complete")
            )
            self._review_forced_stop()
        return self.status.state is not State.LATCHED

    def deactivate(self, steady: int) -> None:
        """Stop all joints, for as long as `goes_on_deactivating`, and then start afresh."""
        if self._silences and self._stops_sent >= STOP_REPEATS:
            self.started = False
        self._force(Status(State.STOPPING, Cause.DEACTIVATION, "it is being deactivated"))
        self._cut_short_at, self._stops_sent = steady + LONGEST_DEACTIVATION, 0

    def goes_on_deactivating(self, steady: int) -> bool:
        """Whether a deactivation needs one more output."""
        if self.driving and steady > self._cut_short_at:
            self._halt()
        if not self.driving:
            self._stops_sent += 1
        if self.started and self._stops_sent <= STOP_REPEATS:
            return True
        self._forget_the_past()
        self._start_afresh()
        return False

    def presumes_watchdog_stop(self, now: int, steady: int) -> bool:
        """Whether a watchdog may have stopped the joints. If so, the output goes on from there."""
        if lapsed := self.heartbeat.has_lapsed(steady):
            self._interrupt(now, Cause.WATCHDOG, has_stopped=True)
        return lapsed

    def review(self, time: int) -> Verdict:
        """Bring the state up to date for the period that ends at `time`."""
        measurements = self.measurements
        if self.forced:
            self._review_forced_stop()
        elif self.started and (measurements.changed or time > measurements.fresh_until):
            self._review_measurements(time)
        if time > self.blockage.next_check:
            self._review_blockage(time)
        halt = self.forced or self._reason_to_halt(time)
        if halt:
            self.commands.forget()
        verdict = Verdict.NEXT_OUTPUT if self.started else self._try_to_start(time, halt)
        if verdict is not Verdict.NOTHING:
            self._review_commands(time, halt)
        self._review_long_timeout(time)
        self.must_review = bool(halt or self.forced) or verdict is not Verdict.NEXT_OUTPUT
        self.review_at = min(self.commands.fresh_until, self._next_deadline())
        return verdict

    def prepare(self) -> None:
        """Do now the work that new messages would cause in the next tick. No output changes."""
        if self.must_review and self.status is DRIVING and self.now <= self.review_at:
            self.review(self.now)

    def has_fallen_silent(self) -> bool:
        """For each output while `counts_stops`: whether the stop is to be sent no longer."""
        self._stops_sent = 0 if self.driving else self._stops_sent + 1
        is_silent = self._silences and self._stops_sent > STOP_REPEATS
        if is_silent and self.settings.interface.holds and not self.forced:
            self._let_go()  # it has made way for another source, which may move the joints
        return is_silent

    def steady_until(self, name: str) -> int:
        """Until when there is nothing to decide, as long as this input goes on sending in time."""
        commands = self.commands
        obeyed = self.status is DRIVING and commands.obeys(name, self.mode.name)
        if self.must_review or not obeyed:
            return NEVER
        return min(commands.fresh_without(name), self._next_deadline())

    @property
    def driving(self) -> bool:
        """Whether the driver has been told anything but the stop, or is about to be."""
        return self.started and (self.commands.driven_count > 0 or not self._setpoint.at_rest)

    @property
    def needs_measurements(self) -> bool:
        """Whether `on_measurement` can have any effect at present."""
        will_start = not self.started or self.forced is not None
        return self.settings.interface.holds and (will_start or len(self.measurements.tracked) > 0)

    def _next_deadline(self) -> int:
        """Other than that of a command."""
        return min(
            self.measurements.fresh_until,
            self.mode.fresh_until,
            self.blockage.next_check,
            self._long_timeout.allowed_until,
        )

    def _time_of(self, stamp: int | None, timeout: float) -> int:
        if stamp is None:
            return self.now
        return time_of(stamp, self.now, timeout + self._schedule.resolution / SECOND)

    def _on_rewind(self) -> None:
        self._forget_the_past()
        self._interrupted_by = Cause.REWIND
        # A velocity or an effort is still applied, so it keeps its state and ramps to the stop.
        if self.settings.interface.holds:
            self.started = False

    def _is_stall(self, now: int) -> bool:
        return now > self.now and now - self._schedule.due > self._schedule.catches_up_within

    def _try_to_start(self, time: int, halt: Status | None) -> Verdict:
        self.commands.refresh(time)
        obstacle = self.forced or self.outside_obstacle or self._obstacle_to_start(time) or halt
        if not obstacle and self._left_at is not None:
            obstacle = self._review_return(self._left_at)
        if obstacle or not self.commands.driven_count:
            self.status = obstacle or self._command_status(State.WAITING)
            return Verdict.NOTHING
        self._long_timeout.excuse_until(time + self.commands.timeout)
        if not self.settings.interface.holds:
            self._start_at(self.settings.stop_value)
            return Verdict.NEXT_OUTPUT
        self._start_at(self.measurements.start())
        self.blind_since = None
        self._review_measurements(time)
        return Verdict.START

    def _start_at(self, output: Floats) -> None:
        self.started = self.commands.changed = True
        self.starts, self._stops_sent, self._left_at = self.starts + 1, 0, None
        self._setpoint.start_at(output)

    def _let_go(self) -> None:
        """Send no more positions, until a start from the measured pose."""
        self.started, self.must_review = False, True
        self.blockage.forget()
        self.measurements.listen_afresh()

    def _review_return(self, left_at: Floats) -> Status | None:
        """A joint that was moved cannot be told from a dead sensor, to which a start would leap."""
        if fault := self.blockage.has_left(left_at, self.measurements.positions):
            self._latch(Cause.BAD_MEASUREMENT, fault)
        return self.forced

    def _obstacle_to_start(self, time: int) -> Status | None:
        return self.measurements.obstacle_to_start(time) if self.settings.interface.holds else None

    def _reason_to_halt(self, time: int) -> Status | None:
        """Why no command may be obeyed, if a measurement or the mode is missing."""
        if self.started and self.blind_since is not None:
            reason = f"no fresh positions on {self.settings.measurement_topic}"
            return Status(State.TIMED_OUT, Cause.NO_MEASUREMENT, reason)
        if time > self.mode.fresh_until:
            state = State.TIMED_OUT if self.started else State.WAITING
            return Status(state, Cause.NO_MODE, "no fresh mode")
        return None

    def _review_commands(self, time: int, halt: Status | None) -> None:
        commands, lost_one = self.commands, False
        if commands.changed or time > commands.fresh_until:
            lost_one = commands.refresh(time)
            self._setpoint.hold(commands.values, None if commands.drive_all else commands.driven)
        self.status = halt or self._command_status(State.TIMED_OUT)
        if lost_one and self.status.state is State.TIMED_OUT:
            self.timeouts += 1

    def _command_status(self, without_commands: State) -> Status:
        return self.commands.status(self.mode.name, without_commands, self._interrupted_by)

    def _review_measurements(self, time: int) -> None:
        """Follow a new measurement, or go blind on a stale one."""
        measurements, blind_since, self.blind_since = self.measurements, self.blind_since, None
        measurements.refresh()
        if time > measurements.fresh_until:
            self.commands.forget()
            self.blockage.pause()
            self.blind_since = time if blind_since is None else blind_since
            lost = time - self.blind_since > LONGEST_BLIND_HOLD
            if jump := measurements.lasting_jump(time):  # a fresh start would leap to that reading
                self._latch(Cause.BAD_MEASUREMENT, str(jump))
        else:
            self._setpoint.track(measurements.positions)
            self.blockage.watch(time)
            lost = blind_since is not None and measurements.is_far_from(self._setpoint.output)
        # A driver that was away may find its joints anywhere, and would leap to the held output.
        if lost and self._setpoint.at_rest:
            self._left_at = self._setpoint.output
            self._let_go()

    def _review_blockage(self, time: int) -> None:
        output, measured = self._setpoint.output, self.measurements.positions
        if fault := self.blockage.check(output, measured, self.commands, self.mode.name, time):
            self._latch(Cause.BLOCKED, fault)

    def _review_long_timeout(self, time: int) -> None:
        if self._long_timeout.is_over(self.status, time):
            self._latch(Cause.LONG_TIMEOUT, f"{self.status.reason}, for longer than latch_after")

    def _review_forced_stop(self) -> None:
        if self.driving:  # the next start must not use a pose that the joints have left
            self.measurements.forget()
            self._ignore_what_came_before(self.now)
        elif self.status.cause is Cause.RESET and not self._owes_a_stop():
            self._start_afresh()

    def _owes_a_stop(self) -> bool:
        return self.started and self._stops_sent < STOP_REPEATS

    def _ignore_what_came_before(self, time: int) -> None:
        self._ignore_until = max(self._ignore_until, time)

    def _latch(self, cause: Cause, reason: str) -> None:
        """The first cause is the one to show."""
        if self.status.state is not State.LATCHED:
            # A driver may still be applying what an earlier process has sent.
            if not (self.started or self.settings.interface.holds):
                self._start_at(self.settings.stop_value)
            self._force(Status(State.LATCHED, cause, f"{reason}; reset to go on"))

    def _force(self, status: Status) -> None:
        self.blockage.forget()
        self._long_timeout.forget()
        self._set_forced(status)
        self.commands.forget()
        self._review_commands(self.now, status)

    def _start_afresh(self) -> None:
        self._set_forced(None)
        self.started, self._interrupted_by, self._left_at = False, None, None
        self._ignore_what_came_before(self.now)
        self.measurements.listen_afresh()
        self.review(self.now)
        self.on_stop_signal(self.stop_is_signalled)

    def _set_forced(self, status: Status | None) -> None:
        self.forced, self.must_review = status, True
        self._setpoint.brake_only(status is not None)
        self._silences = self.settings.output.silent_when_stopped
        if status is not None:
            # A driver that is restarted must not find an old position on its topic, and a
            # multiplexer must not give way to another source of velocities.
            self._silences = self.settings.interface.holds
        self.counts_stops = self._silences or status is not None

    def _interrupt(self, now: int, cause: Cause, has_stopped: bool) -> None:
        """Go on with new commands only; those that come next may have queued for any time."""
        self.commands.forget()
        self._ignore_what_came_before(now + BACKLOG_TIME)
        self._interrupted_by, self.must_review = cause, True
        # A position that has fallen silent must stay so, since its joints may have been moved.
        if has_stopped and (self.driving if self.settings.interface.holds else self.started):
            self._halt()
            self._review_commands(now, self.forced)
            self._review_long_timeout(now)

    def _halt(self) -> None:
        self._setpoint.start_at(self._setpoint.stop)
        self.halts, self._stops_sent = self.halts + 1, 0

    def _forget_the_past(self) -> None:
        for part in self._parts:
            part.forget()
        self._schedule.restart()
        self._ignore_until, self._left_at, self.must_review = NEVER, None, True
